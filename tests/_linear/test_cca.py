import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import cross_decomposition
from sklearn.linear_model import LinearRegression

from lowdim import CCA
from lowdim.reference.two_views import cca
from tests.datasets import arrays, normal
from tests.two_views import SHAPES, related_views, standardised


@pytest.mark.parametrize("scale", [True, False])
def test_matches_converged_scikit_learn_up_to_column_scale(scale):
    X, Y = related_views()
    ours = CCA(4, scale=scale).fit(X, Y)
    theirs = cross_decomposition.CCA(4, scale=scale, tol=1e-26, max_iter=20000).fit(X, Y)
    assert_allclose(ours.x_weights_, theirs.x_weights_, atol=1e-7)
    assert_allclose(ours.y_weights_, theirs.y_weights_, atol=1e-7)
    scores, their_scores = ours.transform(X, Y), theirs.transform(X, Y)
    assert_allclose(scores, [standardised(view) for view in their_scores], atol=1e-7)
    assert_allclose(
        np.hstack(ours.inverse_transform(*scores)), np.hstack(theirs.inverse_transform(*their_scores))
    )
    assert_allclose(
        np.corrcoef(*scores, rowvar=False)[:4, 4:], np.diag(ours.canonical_correlations_), atol=1e-12
    )


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_ridges_match_the_reference_and_predict_by_least_squares(shape):
    X, Y = related_views(*shape)
    ours = CCA(3, ridge=(0.3, 2)).fit(X, Y)
    correlations, *vectors = cca(standardised(X), standardised(Y), 3, (0.3, 2))
    assert_allclose(ours.canonical_correlations_, correlations)
    for scores, view, columns in zip(ours.transform(X, Y), (X, Y), vectors, strict=True):
        assert_allclose(abs(scores), abs(standardised(standardised(view) @ columns)), atol=1e-7)
    scores = ours.transform(X)
    assert_allclose(ours.predict(X), LinearRegression().fit(scores, Y).predict(scores), atol=1e-8)


def test_one_view_passed_twice(dtype):
    X = related_views()[0].astype(dtype)
    ours = CCA(7).fit(X, X)
    assert_allclose(ours.canonical_correlations_, 1)
    assert ours.canonical_correlations_.max() <= 1
    assert_allclose(*ours.transform(X, X), atol=1e-4)


def test_collinear_trends():
    trend = np.linspace(0, 1, 200)[:, None]
    X, Y = np.c_[trend * [1, 2, -3], normal(200, 2)], np.c_[trend * [5, 1] + 7, normal(200, 2, seed=1)]
    ours = CCA(3).fit(X, Y)
    assert_allclose(ours.canonical_correlations_, cca(standardised(X[:, 2:]), standardised(Y[:, 1:]), 3)[0])
    assert ours.canonical_correlations_[0] == pytest.approx(1)
    assert (np.diff(ours.canonical_correlations_) < 0).all()


def test_units_do_not_matter():
    X, Y = related_views()
    rescaled = CCA(5, scale=False).fit(X * np.logspace(-9, 9, 7), Y * 1e-30)
    assert_allclose(rescaled.canonical_correlations_, CCA(5).fit(X, Y).canonical_correlations_)


@pytest.mark.parametrize(("shape", "ridge"), [((12, 7, 5), 0), ((30, 400, 6), 0), ((30, 400, 6), (0, 1))])
def test_warns_of_trivial_correlations(shape, ridge):
    X, Y = related_views(*shape)
    with pytest.warns(UserWarning, match="trivially"):
        x_scores, y_scores = CCA(1, ridge=ridge).fit_transform(X, Y)
    assert_allclose(x_scores, y_scores, atol=1e-6)


def test_no_warning_one_sample_later():
    assert CCA(1).fit(*related_views(13, 7, 5)).canonical_correlations_[0] < 1 - 1e-6


def test_a_ridge_carries_over_to_new_mice():
    genes, lipids = arrays("nutrimouse")["gene"], arrays("nutrimouse")["lipid"]
    scores = CCA(1, ridge=0.5).fit(genes[::2], lipids[::2]).transform(genes[1::2], lipids[1::2])
    assert np.corrcoef(*scores, rowvar=False)[0, 1] > 0.7


@pytest.mark.parametrize("ridge", [-1, (1, 2, 3), (1, np.nan), "auto"])
def test_bad_ridge(ridge):
    with pytest.raises(ValueError, match="ridge must be"):
        CCA(ridge=ridge).fit(*related_views())
