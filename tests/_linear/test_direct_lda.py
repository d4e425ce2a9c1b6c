import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from lowdim import DirectLDA
from lowdim.reference.linear import direct_discriminants
from tests.datasets import arrays, normal


@pytest.mark.parametrize("shape", [(100, 7), (30, 200)])
def test_agrees_with_the_reference(shape):
    y = np.arange(shape[0]) % 6 % 5
    X = normal(*shape) + normal(5, shape[1], seed=1)[y]
    lda = DirectLDA(3).fit(X + 1e4, y)
    assert_allclose(np.abs(lda.components_), np.abs(direct_discriminants(X, y).T[:3]), atol=1e-9)
    assert_allclose(lda.transform(X + 1e4).var(axis=0), 1 + lda.eigenvalues_)


def test_no_spread_within_classes():
    scores = DirectLDA().fit_transform([[0], [1], [1]], [0, 1, 1]).ravel()
    assert_allclose(scores, np.array([-2, 1, 1]) / 2**0.5 / 1e-4)


def test_collinear_means_give_a_zero_column(dtype):
    X = np.tile(normal(10, 5), (3, 1)) + np.arange(3).repeat(10)[:, None] * normal(1, 5, seed=1)
    lda = DirectLDA().fit(X.astype(dtype), np.arange(3).repeat(10))
    assert lda.components_.any(axis=1).tolist() == [True, False]


def test_recognises_faces():
    faces, rng, accuracies = arrays("orl_faces"), np.random.default_rng(0), []
    order = np.argsort(faces["y"], kind="stable")
    X, y = faces["X"][order].reshape(400, -1), faces["y"][order]
    for _ in range(20):
        train = rng.permuted(np.tile(np.arange(10) < 5, (40, 1)), axis=1).ravel()
        scores = DirectLDA(39).fit(X[train], y[train]).transform(X)
        accuracies.append(np.mean(y[train][cdist(scores[~train], scores[train]).argmin(axis=1)] == y[~train]))
    assert np.mean(accuracies) >= 0.94


@pytest.mark.parametrize("shape", [(1000, 3), (100, 200)])
def test_float32_keeps_its_digits_under_a_large_mean(shape):
    y = np.arange(shape[0]) % 4
    X = (normal(*shape) + normal(4, shape[1], seed=1)[y] + 1e4).astype(np.float32)
    expected = np.abs(direct_discriminants(X.astype(float), y).T)
    assert_allclose(np.abs(DirectLDA().fit(X, y).components_), expected, atol=1e-5 * expected.max())


def test_the_least_tol_gives_finite_scores(dtype):
    scores = DirectLDA(tol=1e-300).fit_transform(np.array([[0], [1], [1]], dtype), [0, 1, 1]).ravel()
    assert_allclose(scores / scores[1], [-2, 1, 1], rtol=1e-6)
