import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression

from lowdim import PLSCanonical, PLSRegression
from lowdim.reference.two_views import pls_scores
from tests.datasets import normal
from tests.two_views import SHAPES, related_views, standardised


@pytest.mark.parametrize("cls", [PLSRegression, PLSCanonical])
def test_scores_match_the_reference(cls):
    X, Y = related_views()
    expected = pls_scores(standardised(X), standardised(Y), 5, canonical=cls is PLSCanonical)
    assert_allclose(abs(cls(5).fit(X, Y).transform(X)), abs(expected), atol=1e-9)


def test_all_components_give_least_squares():
    X, y = normal(500, 40), normal(500, 1, seed=1)[:, 0]
    pls = PLSRegression(40).fit(X, y)
    assert_allclose(pls.predict(X), LinearRegression().fit(X, y).predict(X), atol=1e-12)
    assert_allclose(pls.inverse_transform(pls.x_scores_), X, atol=1e-10)


@pytest.mark.parametrize(("n", "d"), [(300, 100), (60, 700)])
def test_smooth_spectra_keep_their_weak_components(n, d, dtype):
    bands = np.exp(-(((np.linspace(0, 1, d) - np.linspace(0, 1, 12)[:, None]) / 0.22) ** 2))
    amounts = np.random.default_rng(0).random((n, 12))
    X, y = (amounts @ bands).astype(dtype), amounts[:, 5:6]
    scores = pls_scores(standardised(X.astype(float)), standardised(y), 12)
    assert scores[:, -1].std() < 1e-3 * scores[:, 0].std()
    expected = y.mean() + scores @ np.linalg.lstsq(scores, y - y.mean())[0]
    assert_allclose(PLSRegression(12).fit(X, y).predict(X.astype(float)), expected, atol=1e-6)


def test_fewer_components_need_no_refit():
    X, Y = related_views()
    pls = PLSRegression(5).fit(X, Y)
    assert_allclose(pls.predict(X, n_components=2), PLSRegression(2).fit(X, Y).predict(X))
    for k in (0, 6, 1.5):
        with pytest.raises(ValueError, match=r"n_components.* must be"):
            pls.predict(X, n_components=k)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_diagnostics_follow_their_definitions(shape):
    X, Y = related_views(*shape)
    pls = PLSRegression(3).fit(X, Y)
    scores, scaled = pls.x_scores_, standardised(X)
    x_share, y_share = (
        np.array([LinearRegression().fit(t[:, None], view).score(t[:, None], view) for t in scores.T])
        for view in (X, Y)
    )
    assert_allclose(pls.x_explained_variance_ratio_, x_share)
    assert_allclose(pls.y_explained_variance_ratio_, y_share)
    assert_allclose(pls.vip_scores_**2, X.shape[1] * np.average(pls.x_weights_**2, axis=1, weights=y_share))
    assert_allclose(pls.hotelling_t2(X), (standardised(scores) ** 2).sum(axis=1))
    residuals = scaled - scores @ np.linalg.lstsq(scores, scaled)[0]
    assert_allclose(pls.q_residuals(X), (residuals**2).sum(axis=1))


def test_vip_picks_the_informative_features():
    X = normal(500, 30)
    pls = PLSRegression(2).fit(X, X[:, 4] - X[:, 17] + normal(500, 1, seed=1)[:, 0] / 2)
    assert list(np.flatnonzero(pls.vip_scores_ > 1)) == [4, 17]


@pytest.mark.parametrize("shape", [(400, 60), (60, 400)])
@pytest.mark.parametrize("method", [PLSRegression, PLSCanonical])
def test_updating_the_gram_matrix_changes_nothing(method, shape, monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((500, shape[0]))
    Y = X @ rng.standard_normal(shape) + rng.standard_normal((500, shape[1]))
    updated = method(55).fit(X, Y)
    monkeypatch.setattr("lowdim._routines.cross_decomposition._LEAST_UPDATED", np.inf)
    np.testing.assert_allclose(updated.x_weights_, method(55).fit(X, Y).x_weights_, atol=1e-8)


@pytest.mark.parametrize("units", [(1e25, 1e-25), (1e-25, 1e25)])
def test_predicts_where_float32_cannot_hold_the_coefficients(units):
    X, Y = related_views()
    scaled = [(view * unit).astype(np.float32) for view, unit in zip((X, Y), units, strict=True)]
    predicted = PLSRegression(3).fit(*scaled).predict(scaled[0])
    assert_allclose(predicted / units[1], PLSRegression(3).fit(X, Y).predict(X), atol=1e-4)


def test_predictions_follow_a_new_batch_and_a_new_intercept():
    X, Y = related_views()
    model = PLSRegression(3).partial_fit(X[:40], Y[:40])
    model.predict(X)
    model.partial_fit(X[40:], Y[40:]).predict(X)
    model.intercept_ = model.intercept_ + 1
    assert_allclose(model.predict(X), PLSRegression(3).fit(X, Y).predict(X) + 1)
