import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import pairwise

from lowdim import pairwise_kernels, reference
from tests.datasets import normal

pytestmark = pytest.mark.usefixtures("either_route")

KERNELS = ["linear", "poly", "rbf", "laplacian", "sigmoid", "cosine", "chi2"]


def histograms(n, d, dtype):
    return normal(n, d, dtype, seed=n).clip(0) / dtype(np.sqrt(d))


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.usefixtures("tier")
def test_awkward_shapes(kernel, form, dtype):
    for n, m, d in [(1, 6, 4), (49, 17, 27), (200, 9, 3), (11, 5, 300)]:
        X, Y = histograms(n, d, dtype), histograms(m, d, dtype)
        for other in (Y, X):
            actual = pairwise_kernels(form(X), None if other is X else form(Y), kernel)
            assert actual.dtype == dtype
            expected = reference.pairwise_kernels(X, other, kernel)
            assert_allclose(actual, expected, rtol=100 * np.finfo(dtype).eps, atol=4 * np.finfo(dtype).eps)
        assert_array_equal(actual, actual.T)


@pytest.mark.parametrize("kernel", [*KERNELS, "polynomial", "additive_chi2"])
@pytest.mark.parametrize("params", [{}, {"gamma": 0.7, "degree": 2.5, "coef0": 0.3}])
def test_matches_scikit_learn(kernel, params):
    X = histograms(30, 6, np.float64)
    expected = pairwise.pairwise_kernels(X, metric=kernel, filter_params=True, **params)
    assert_allclose(pairwise_kernels(X, metric=kernel, filter_params=True, **params), expected, atol=1e-13)


def test_rbf_ignores_a_shift():
    X = (normal(50, 40) * 8).round() / 8
    assert_allclose(pairwise_kernels(X + 1e9, metric="rbf"), pairwise_kernels(X, metric="rbf"), rtol=1e-12)


@pytest.mark.parametrize(("kernel", "gamma"), [("rbf", 6), ("laplacian", 10)])
@pytest.mark.usefixtures("tier")
def test_faint_float32_values_are_not_subnormal(kernel, gamma):
    X, tiny = normal(70, 8, np.float32), np.finfo(np.float32).tiny
    actual = pairwise_kernels(X, metric=kernel, gamma=gamma)
    assert actual[actual > 0].min() >= tiny
    expected = pairwise.pairwise_kernels(X.astype(float), metric=kernel, gamma=gamma)
    assert_allclose(actual, expected, rtol=1e-4, atol=2 * tiny)


def test_callable_and_precomputed():
    X = normal(5, 3)
    assert_allclose(pairwise_kernels(X, metric=lambda x, y, c: x @ y + c, c=2), X @ X.T + 2)
    assert_array_equal(pairwise_kernels(X @ X.T, metric="precomputed"), X @ X.T)


@pytest.mark.parametrize(
    ("X", "params", "error", "cause"),
    [
        ([[-1.0]], {"metric": "chi2"}, ValueError, "Negative values"),
        ([[1.0]], {"metric": "rbf", "gamma": -1}, ValueError, "gamma must be"),
        ([[1.0]], {"metric": "rbf", "degree": 2}, TypeError, "does not take degree"),
        ([[1.0]], {"metric": "gauss"}, ValueError, "metric must be"),
        ([[2.0], [-2.0]], {"metric": "poly", "degree": 1.5}, ValueError, "must not be negative"),
        ([[1e200]], {}, ValueError, "overflow"),
    ],
)
def test_bad_input(X, params, error, cause):
    with pytest.raises(error, match=cause):
        pairwise_kernels(X, **params)
