import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

from lowdim._routines.projection import project
from lowdim._routines.sparse_product import sparse_product
from lowdim.reference import linear as reference
from tests.datasets import normal


@pytest.mark.usefixtures("tier", "small_tasks")
@pytest.mark.parametrize("shape", [(1, 9, 2), (4999, 1, 1), (301, 37, 50), (53, 2100, 17), (99, 300, 131)])
def test_projection_keeps_its_digits_under_a_large_mean(shape, dtype):
    n, d, k = shape
    X, weights, mean = normal(n, d, dtype) + 10000, normal(d, k, seed=1), normal(1, d)[0] + 10000
    actual = project(X, weights, mean, np.arange(k))
    assert actual.dtype == dtype
    expected = reference.project(X, weights, mean, np.arange(k))
    assert_allclose(actual, expected, atol=30 * np.finfo(dtype).eps * np.abs(expected).max())


@pytest.mark.usefixtures("tier", "small_tasks")
@pytest.mark.parametrize("k", [1, 7, 32, 45, 150])
def test_sparse_product_with_empty_and_long_rows(k, dtype):
    X = normal(30, 2500, dtype) * (np.arange(2500) < np.arange(-3, 27)[:, None] * 100)
    X, dense = sp.csr_array(X), normal(2500, k, dtype, seed=1)
    expected = reference.sparse_product(X.astype(float), dense)
    assert_allclose(sparse_product(X, dense), expected, atol=3000 * np.finfo(dtype).eps)
