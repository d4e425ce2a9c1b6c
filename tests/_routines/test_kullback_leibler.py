import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

from lowdim._routines.kullback_leibler import balanced_rows, padded_rows, ratio_product
from lowdim.reference import nmf as reference


@pytest.mark.usefixtures("tier")
@pytest.mark.parametrize("k", [1, 5, 16, 20, 40, 67])
def test_ratio_product(k, dtype):
    rng = np.random.default_rng(k)
    dense = rng.random((30, 200)) * (rng.random((30, 200)) < np.linspace(0, 1, 30)[:, None])
    X, W, H = sp.csr_array(dense.astype(dtype)), rng.random((30, k)), rng.random((k, 200))
    out, log_terms = ratio_product(X, slice(0, 29), padded_rows(W, dtype), padded_rows(H.T, dtype), True)
    tolerance = 50 * np.finfo(dtype).eps
    assert_allclose(out[:, :k], reference.ratio_product(X, W, H)[:29], rtol=tolerance)
    assert not out[:, k:].any()
    x, y = dense[:29], (W @ H)[:29]
    assert_allclose(log_terms + (y - x).sum(), reference.beta_divergence(x, y, 1), rtol=tolerance)


def test_balanced_rows_cover_every_row_once():
    X = sp.csr_array(np.arange(100)[:, None] > np.arange(60, 1060) / 20 + 40)
    tasks = balanced_rows(X, 0.01)
    assert len(tasks) > 4
    assert [row for task in tasks for row in range(100)[task]] == list(range(100))
    assert max(X[task].nnz for task in tasks) < X.nnz / len(tasks) + 2000
