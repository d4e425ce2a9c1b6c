import numpy as np
import pytest
from numpy.testing import assert_allclose

from lowdim._routines.kernels.symmetric import symmetric_product
from tests.datasets import normal


@pytest.mark.usefixtures("tier", "small_tasks")
def test_product(dtype):
    for n, count in [(1, 1), (7, 3), (8, 16), (33, 17), (1037, 8)]:
        K, rows = normal(n, n, dtype), normal(count, n, seed=1)
        K = K + K.T
        assert_allclose(symmetric_product(K, rows), rows @ K, rtol=0, atol=3 * (n + 10) * np.finfo(dtype).eps)
