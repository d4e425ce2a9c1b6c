import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import discriminant_analysis
from sklearn.covariance import OAS

from lowdim import LinearDiscriminantAnalysis, config_context
from lowdim.reference.linear import fisher_discriminants
from tests.datasets import arrays, fashion, normal

PRIORS = [0.1, 0.2, 0.3, 0.4]


def classes(n=120, d=6, n_classes=4):
    y = np.arange(n) % (n_classes + 1) % n_classes
    X = normal(n, d) * (1 + y[:, None] / 4) + normal(n_classes, d, seed=1)[y]
    return X @ (np.eye(d) + normal(d, d, seed=2) / d**0.5) + 2, y


def assert_same_classifier(ours, theirs, X):
    for name in ("means_", "priors_", "coef_", "intercept_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-8, err_msg=name)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-8)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-9)
    assert_array_equal(ours.predict(X), theirs.predict(X))


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("solver", ["svd", "eigen"])
def test_agrees_with_scikit_learn(solver, n_classes):
    X, y = classes(n_classes=n_classes)
    ours = LinearDiscriminantAnalysis(solver).fit(X, y)
    theirs = discriminant_analysis.LinearDiscriminantAnalysis(solver="eigen").fit(X, y)
    assert_allclose(np.abs(ours.scalings_), np.abs(fisher_discriminants(X, y)))
    assert_allclose(ours.explained_variance_ratio_, theirs.explained_variance_ratio_)
    assert_allclose(
        np.abs(ours.transform(X)), np.abs(theirs.transform(X - (solver == "svd") * X.mean(axis=0)))
    )
    if solver == "eigen":
        assert_same_classifier(ours, theirs, X)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-9)
    assert_allclose((X @ ours.coef_.T + ours.intercept_).squeeze(), ours.decision_function(X))


@pytest.mark.parametrize("shape", [(120, 6), (30, 50), (60, 30)])
@pytest.mark.parametrize("priors", [None, PRIORS])
@pytest.mark.parametrize(
    "option", [{"shrinkage": 0.3}, {"shrinkage": "auto"}, {"covariance_estimator": OAS()}]
)
def test_shrinkage_agrees_with_scikit_learn(shape, priors, option):
    X, y = classes(*shape)
    X[:, 1] = 4
    options = {"solver": "lsqr", "priors": priors, "store_covariance": True, **option}
    ours = LinearDiscriminantAnalysis(**options).fit(X, y)
    theirs = discriminant_analysis.LinearDiscriminantAnalysis(**options).fit(X, y)
    assert_allclose(ours.covariance_, theirs.covariance_, atol=1e-12)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-9)
    assert_allclose(ours.scalings_.T @ ours.covariance_ @ ours.scalings_, np.eye(3), atol=1e-10)
    if priors is None:
        assert_allclose(
            ours.set_params(solver="svd").fit(X, y).predict_proba(X), theirs.predict_proba(X), atol=1e-9
        )


@pytest.mark.parametrize(
    "options",
    [{}, {"shrinkage": 0.2, "priors": PRIORS}, {"shrinkage": "auto"}, {"solver": "eigen", "priors": PRIORS}],
)
def test_partial_fit(options):
    X, y = classes()
    streamed = LinearDiscriminantAnalysis(**options)
    assert streamed.partial_fit(X[:1], y[:1], classes=range(4)).predict(X[5:7]).tolist() == [0, 0]
    for rows in np.array_split(np.argsort(y[1:], kind="stable") + 1, 17):
        streamed.partial_fit(X[rows], y[rows])
    whole = LinearDiscriminantAnalysis(**options).fit(X, y)
    assert_same_classifier(streamed, whole, X)
    assert_allclose(streamed.transform(X), whole.transform(X))
    with pytest.raises(ValueError, match="holds 9"):
        streamed.partial_fit(X[:1], [9])


@pytest.mark.parametrize("shrinkage", [None, 0.5, "auto"])
@pytest.mark.parametrize(
    ("X", "y"),
    [
        (np.array([[0.0], [1], [1]]), np.array([0, 1, 1])),
        (np.c_[normal(40, 3), np.arange(40) % 2 * 1e-3], np.arange(40) % 2),
        (classes(20, 300)[0], classes(20, 300)[1]),
        (np.r_[classes(40)[0], np.full((1, 6), 30)], np.r_[classes(40)[1] * 0, 1]),
    ],
)
def test_finds_the_separating_direction(X, y, shrinkage, dtype):
    if shrinkage and X.shape[1] == 4:
        X = X * [1, 1, 1, 1e4]  # Shrinkage rightly hides a gap that is small in the data's units.
    lda = LinearDiscriminantAnalysis(shrinkage=shrinkage).fit(X.astype(dtype), y)
    assert_array_equal(lda.predict(X.astype(dtype)), y)
    assert np.ptp(lda.transform(X)[:, 0]) > 1


def test_wide_route_equals_the_tall_one_without_its_matrix():
    X, y = classes(20, 60)
    tall = LinearDiscriminantAnalysis().partial_fit(X, y)
    assert_allclose(LinearDiscriminantAnalysis().fit(X, y).scalings_, tall.scalings_, atol=1e-3)
    X = np.tile(X, 200)
    with config_context(memory_limit=2e7):
        assert LinearDiscriminantAnalysis("eigen", "auto").fit(X, y).score(X, y) == 1


def test_partial_fit_continues_a_wide_fit():
    X, y = classes(60, 30)
    streamed = LinearDiscriminantAnalysis().fit(X[:20], y[:20]).partial_fit(X[20:], y[20:])
    assert_same_classifier(streamed, LinearDiscriminantAnalysis().fit(X, y), X)


@pytest.mark.parametrize("n", [100, 300])
def test_wide_images_are_classified_no_worse_than_by_scikit_learn(n):
    X, y = fashion(2000, np.float64), arrays("fashion_mnist")["y_train"][:2000]
    ours, theirs = (
        cls().fit(X[:n], y[:n]).score(X[n:], y[n:])
        for cls in (LinearDiscriminantAnalysis, discriminant_analysis.LinearDiscriminantAnalysis)
    )
    assert ours >= theirs


def test_wide_data_keeps_a_gap_outside_the_span_of_its_residuals():
    y = np.arange(360) % 3
    X = normal(360, 2000) + 0.15 * normal(3, 2000, seed=1)[y]
    assert LinearDiscriminantAnalysis().fit(X[:60], y[:60]).score(X[60:], y[60:]) > 0.95


def test_a_separating_column_ranks_first_in_wide_data(dtype):
    y = np.arange(200) % 2
    X = np.c_[normal(200, 300), y * 1e-3].astype(dtype)
    assert LinearDiscriminantAnalysis().fit(X[:20], y[:20]).score(X, y) == 1


def test_shift_units_and_redundant_columns_change_nothing():
    X, y = classes()
    expected = LinearDiscriminantAnalysis().fit(X, y).predict_proba(X)
    for Z in (X + 1e7, X * np.geomspace(1e-9, 1e9, 6), np.c_[X, X[:, 0] - X[:, 1], np.full(120, 0.1)]):
        assert_allclose(LinearDiscriminantAnalysis().fit(Z, y).predict_proba(Z), expected, atol=1e-6)


def test_equal_means_give_zeros():
    lda = LinearDiscriminantAnalysis().fit(np.ones((6, 2)), [0, 0, 0, 0, 1, 1])
    assert not lda.transform([[3, 4]]).any()
    assert_allclose(lda.predict_proba([[3, 4]]), [[2 / 3, 1 / 3]])


def test_faces():
    faces = arrays("orl_faces")
    X, y, train = faces["X"].reshape(400, -1), faces["y"], faces["shot"] <= 5
    assert LinearDiscriminantAnalysis().fit(X[train], y[train]).score(X[~train], y[~train]) >= 0.88


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"n_components": 4}, "at most"),
        ({"priors": [1]}, "one value"),
        ({"priors": [1, 1, 0, -1]}, "negative"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(ValueError, match=cause):
        LinearDiscriminantAnalysis(**options).fit(*classes())
