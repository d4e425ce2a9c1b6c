import pytest
from numpy.testing import assert_allclose

from lowdim._routines.views import pair_from_rows
from tests.datasets import normal


@pytest.mark.usefixtures("tier", "small_tasks")
@pytest.mark.parametrize(("n", "d"), [(2, 1), (7, 8), (101, 37), (70, 3001)])
def test_passes_over_rows_are_exact_in_float64(n, d, dtype):
    X, Y, direction = normal(n, d, dtype) + 1000, normal(n, 3, dtype, seed=1), normal(1, d, seed=2)[0]
    pair = pair_from_rows(X, Y, scale=False)
    X, Y = X - X.mean(axis=0, dtype=float), Y - Y.mean(axis=0, dtype=float)
    assert_allclose(pair.cross, X.T @ Y, atol=1e-9)
    assert_allclose(pair.x.squares, (X * X).sum(axis=0))
    assert_allclose(pair.x.scatter_times(direction), X.T @ (X @ direction), atol=1e-8)
    assert_allclose(pair.x.scores, [X @ direction], atol=1e-10)
