import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.datasets import load_digits, load_iris
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score

from lowdim import KernelFDA, LinearDiscriminantAnalysis, pairwise_kernels
from lowdim._routines.kernels import function, landmarks
from lowdim.reference.kernel import centre_kernel, kernel_fda, kernel_fda_temperature, nystroem
from tests.datasets import normal
from tests.kernels import assert_same_columns, usps

either_route = pytest.mark.parametrize("n_landmarks", [None, 25])


def labelled(n):
    X = normal(n, 4)
    return X, np.digitize(X[:, 0] ** 2 + X[:, 1], [-0.5, 0.5, 2])


@either_route
@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_equals_the_reference(kernel, n_landmarks):
    X, y = labelled(120)
    model = KernelFDA(kernel=kernel, gamma=0.3, n_landmarks=n_landmarks, random_state=0).fit(X, y)
    K, scores = pairwise_kernels(X, metric=kernel, gamma=0.3), model.transform(X)
    assert_same_columns(
        scores, kernel_fda(nystroem(K, model.landmark_indices_) if n_landmarks else K, y, 0.1)
    )
    assert_allclose(model.centroids_, [scores[y == label].mean(axis=0) for label in range(4)], atol=1e-8)
    assert_allclose(model.eigenvalues_, model.priors_ @ model.centroids_**2)


@either_route
def test_linear_kernel_is_lda(n_landmarks):
    X, y = load_iris(return_X_y=True)
    X, y = X[20:] + 1e6, y[20:]
    model = KernelFDA(1, kernel="linear", ridge=1e-7, n_landmarks=n_landmarks).fit(X, y)
    lda = LinearDiscriminantAnalysis(solver="eigen").fit(X, y)
    assert model.transform(X).shape == (130, 1)
    untempered = softmax(model.decision_function(X) * model.temperature_, axis=1)
    assert_allclose(untempered, lda.predict_proba(X), atol=1e-3)
    assert_allclose(np.exp(model.predict_log_proba(X)), model.predict_proba(X))


@either_route
def test_temperature_equals_that_of_refits(n_landmarks):
    X, y = labelled(70)
    model = KernelFDA(gamma=0.5, n_landmarks=n_landmarks, random_state=0).fit(X, y)
    K = pairwise_kernels(X, metric="rbf", gamma=0.5)
    expected = kernel_fda_temperature(nystroem(K, model.landmark_indices_) if n_landmarks else K, y, 0.1)
    assert expected > 1.2
    assert_allclose(model.temperature_, expected, rtol=1e-4)


@pytest.mark.parametrize("options", [{}, {"ridge": 1e-6}, {"n_landmarks": 100, "random_state": 0}])
@pytest.mark.parametrize(("flipped", "most_loss"), [(0, 0.15), (0.2, 1.5)])
def test_new_rows_get_calibrated_probabilities(flipped, most_loss, options):
    (X, y), rng = load_digits(return_X_y=True), np.random.default_rng(0)
    y = np.where(rng.random(len(y)) < flipped, rng.integers(10, size=len(y)), y)
    train, test = np.split(rng.permutation(len(y)), [900])
    model = KernelFDA(**options).fit(X[train], y[train])
    probabilities = model.predict_proba(X[test])
    assert log_loss(y[test], probabilities) < most_loss
    assert abs(probabilities.max(axis=1).mean() - model.score(X[test], y[test])) < 0.015 + flipped * 0.75


def test_a_sample_of_candidates_gives_nearly_the_same_temperature(monkeypatch):
    (X, y), model = labelled(1500), KernelFDA(n_landmarks=60, random_state=0)
    expected = model.fit(X, y).temperature_
    monkeypatch.setattr(landmarks, "_LEAST_CANDIDATES", 700)
    assert_allclose(model.fit(X, y).temperature_, expected, rtol=0.15)


def test_temperature_ignores_the_order_of_sampled_rows():
    X, y = labelled(600)
    model, order = KernelFDA(gamma=0.5), np.argsort(y)
    assert_allclose(model.fit(X[order], y[order]).temperature_, model.fit(X, y).temperature_, rtol=1e-7)


def test_blocks_may_lack_a_class(monkeypatch):
    X, y = labelled(2500)
    X, y = X[np.argsort(y)], np.sort(y)
    model = KernelFDA(n_landmarks=20, random_state=0)
    expected = model.fit_transform(X, y)
    monkeypatch.setattr(function, "_BLOCK_VALUES", 1)
    assert_allclose(model.fit_transform(X, y), expected, atol=1e-8)


@either_route
def test_precomputed_kernel_is_split_both_ways(n_landmarks):
    X, y = labelled(90)
    model, K = (
        KernelFDA(gamma=0.3, n_landmarks=n_landmarks, random_state=0),
        pairwise_kernels(X, None, "rbf", gamma=0.3),
    )
    expected = cross_val_score(model, X, y, cv=2)
    assert_array_equal(cross_val_score(model.set_params(kernel="precomputed"), K, y, cv=2), expected)


@either_route
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("ridge", [0, 0.1])
@pytest.mark.parametrize(("X", "y"), [([[0], [1], [1]], [0, 1, 1]), (normal(6, 40), list("aabbbc"))])
def test_degenerate_classes_are_separated(X, y, ridge, kernel, n_landmarks):
    model = KernelFDA(kernel=kernel, ridge=ridge, n_landmarks=n_landmarks).fit(X, y)
    assert_array_equal(model.predict(X), y)


@either_route
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
def test_constant_data_gives_the_priors(kernel, n_landmarks):
    X = np.full((40, 2), 0.3)
    with pytest.warns(UserWarning, match="only 0 of"):
        model = KernelFDA(kernel=kernel, n_landmarks=n_landmarks).fit(X, np.arange(40) < 10)
    assert_allclose(model.predict_proba(X[:1]), [[0.75, 0.25]])


def test_indefinite_kernel_gives_its_positive_part():
    X, y = labelled(60)
    values, vectors = np.linalg.eigh(centre_kernel(np.tanh(4 * X @ X.T + 1)))
    with pytest.warns(UserWarning, match="indefinite"):
        scores = KernelFDA(kernel="sigmoid", gamma=4).fit_transform(X, y)
    assert_same_columns(scores, kernel_fda(vectors * values.clip(0) @ vectors.T, y, 0.1))


def test_beats_the_nearest_neighbour_on_usps():
    assert KernelFDA().fit(*usps("train")).score(*usps("test")) > 0.95


def test_refusals():
    X, y = labelled(40)
    with pytest.raises(ValueError, match="n_classes - 1"):
        KernelFDA(4).fit(X, y)
    with pytest.raises(ValueError, match="at least 2 classes"):
        KernelFDA().fit(X, 0 * y)


def test_a_linear_kernel_with_a_small_ridge_keeps_float32_accurate():
    X = (np.random.default_rng(0).standard_normal((300, 3)) + 0.3).astype(np.float32)
    model, y = KernelFDA(kernel="linear", ridge=1e-6), X[:, 0] > 0.3
    assert_allclose(*(model.fit(rows, y).transform(rows) for rows in (X, X.astype(float))), atol=1e-4)
