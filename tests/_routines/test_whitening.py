import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose

from lowdim._routines.moments import summarise
from lowdim._routines.whitening import generalized_eigenpairs, leading_eigenpairs, principal_axes, whitener
from tests.datasets import arrays, normal


def ranks(X):
    moments = summarise(X)
    return whitener(moments).shape[1], np.count_nonzero(principal_axes(moments)[0])


def test_rank_ignores_units_and_constant_columns():
    X = normal(200, 5) * [1e-9, 1, 1e6, 0, 1] + [0, 0, 0, 0.1, 0]
    X[:, 4] = X[:, 1] + 1e9 * X[:, 0]
    assert ranks(X) == (3, 3)
    assert_allclose(np.cov((X @ whitener(summarise(X))).T), np.eye(3), atol=1e-12)


def test_rank_after_taking_off_the_row_mean(dtype):
    X = normal(3000, 10, dtype) + 5
    assert ranks(X) == (10, 10)
    assert ranks(X - X.mean(axis=1, keepdims=True)) == (9, 9)


def test_rank_of_float32_data_cast_to_float64(dtype):
    X = arrays("eeglab_sample")["X"].astype(np.float32)
    assert ranks(X.astype(dtype)) == (32, 32)
    assert ranks((X - X.mean(axis=1, keepdims=True)).astype(dtype)) == (31, 31)


def test_constant_data_has_rank_zero():
    assert ranks(np.full((9, 3), 0.1)) == (0, 0)


def test_ridge():
    moments = summarise(normal(4, 9))
    weights = whitener(moments, ridge=0.5)
    assert_allclose(weights.T @ (moments.covariance() + 0.5 * np.eye(9)) @ weights, np.eye(9), atol=1e-12)


def test_equal_eigenvalues_give_as_many_pairs_as_asked():
    for d in (50, 64, 200):
        values, vectors = leading_eigenpairs(np.eye(d) - 1 / d, 3)
        assert_allclose(values, [1, 1, 1])
        assert_allclose(vectors.T @ vectors, np.eye(3), atol=1e-12)


@pytest.mark.parametrize("smallest", [False, True])
def test_generalised_problem_with_a_singular_right_side(smallest):
    A, B, lift = np.cov(normal(6, 30)), np.cov(normal(6, 30, seed=1)), normal(9, 6, seed=2)
    expected = scipy.linalg.eigvalsh(A, B)[:: 1 if smallest else -1]
    A, B = lift @ A @ lift.T, lift @ B @ lift.T
    values, vectors = generalized_eigenpairs(A, B, 8, smallest=smallest)
    assert_allclose(values, expected)
    assert_allclose(A @ vectors, B @ vectors * values, atol=1e-10)
    assert_allclose(vectors.T @ B @ vectors, np.eye(6), atol=1e-10)


@pytest.mark.parametrize("scale", [0, 1e-280, 1, 1e280])
def test_many_leading_pairs_with_repeated_values(scale):
    values, basis = np.repeat([3.0, 2, 1, 0], 20), np.linalg.qr(normal(80, 80))[0]
    matrix = basis * values @ basis.T
    found, vectors = leading_eigenpairs(matrix * scale, 30)
    assert_allclose(found, values[:30] * scale)
    assert_allclose(vectors.T @ vectors, np.eye(30), atol=1e-12)
    assert_allclose(scale * matrix @ vectors, vectors * found, atol=1e-12 * scale)
