import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from lowdim._routines.blocks import contiguous
from lowdim._routines.projection import best_columns, project, project_and_check
from lowdim._routines.sparse_product import sparse_product
from lowdim._runtime.cpu import loops
from lowdim.reference import linear as reference
from tests.datasets import normal


@pytest.mark.usefixtures("tier", "small_tasks")
@pytest.mark.parametrize(
    "shape", [(1, 9, 2), (3, 2100, 1030), (4999, 1, 1), (301, 37, 50), (53, 2100, 17), (99, 300, 131)]
)
def test_projection_keeps_its_digits_under_a_large_mean(shape, dtype):
    n, d, k = shape
    X, weights, mean = normal(n, d, dtype) + 10000, normal(d, k, seed=1), normal(1, d)[0] + 10000
    actual = project(X, weights, mean, np.arange(k))
    assert actual.dtype == dtype
    expected = reference.project(X, weights, mean, np.arange(k))
    assert_allclose(actual, expected, atol=30 * np.finfo(dtype).eps * np.abs(expected).max())


def layouts(values):
    return values, np.asfortranarray(values), np.repeat(values, 2, axis=1)[:, ::2], values[::-1].copy()[::-1]


@pytest.mark.usefixtures("tier", "small_tasks")
@pytest.mark.parametrize("stored", ["u1", "i2", "f4", "f8", ">f4"])
@pytest.mark.parametrize(
    "shape", [(1, 3, 3), (2, 1101, 35), (2100, 2, 3), (1100, 3, 1), (70, 1, 2), (131, 37, 5), (50, 1030, 3)]
)
def test_every_layout_and_type_gives_the_exact_product_of_small_integers(shape, stored, dtype):
    (n, d, k), rng = shape, np.random.default_rng(0)
    X, weights, mean = rng.integers(0, 256, (n, d)), rng.integers(0, 4, (d, k)), rng.integers(0, 256, d)
    for rows, columns in zip(layouts(X.astype(stored)), layouts(weights.astype(stored)), strict=True):
        assert_array_equal(project(rows, columns, mean.astype(stored), dtype=dtype), (X - mean) @ weights)
        copy = contiguous(rows, dtype)
        assert (copy.dtype, copy.flags.c_contiguous) == (dtype, True)
        assert_array_equal(copy, X)


@pytest.mark.usefixtures("tier", "small_tasks")
@pytest.mark.parametrize("shape", [(1, 5, 1), (2500, 2, 1), (333, 9, 7)])
def test_one_value_that_is_not_finite_is_seen_wherever_it_is(shape, dtype):
    n, d, k = shape
    for order, row in zip("CFC", (0, n // 2, n - 1), strict=True):
        X = np.ones((n, d), dtype, order)
        assert project_and_check(X, np.ones((d, k)), None, None, None)[1]
        X[row, -1] = np.inf
        assert not project_and_check(X, np.zeros((d, k)), None, None, None)[1]


def test_best_columns_takes_the_first_of_equal_scores(dtype):
    scores = np.log(np.random.default_rng(0).integers(1, 4, (500, 5))).astype(dtype)
    scores[::3, 0] = -np.inf
    assert_array_equal(best_columns(scores), scores.argmax(axis=1))


@pytest.mark.usefixtures("tier", "small_tasks")
@pytest.mark.parametrize("k", [1, 7, 32, 45, 150])
def test_sparse_product_with_empty_and_long_rows(k, dtype):
    X = normal(30, 2500, dtype) * (np.arange(2500) < np.arange(-3, 27)[:, None] * 100)
    X, dense = sp.csr_array(X), normal(2500, k, dtype, seed=1)
    expected = reference.sparse_product(X.astype(float), dense)
    assert_allclose(sparse_product(X, dense), expected, atol=3000 * np.finfo(dtype).eps)
    offset = np.arange(k) - 3.5
    assert_allclose(
        sparse_product(X, dense, offset=offset), expected + offset, atol=3000 * np.finfo(dtype).eps
    )


@pytest.mark.usefixtures("tier", "small_tasks")
@pytest.mark.parametrize("shape", [(203, 5, 1), (203, 5, 3), (203, 2, 17), (999, 7, 65), (72, 1030, 51)])
def test_rows_read_in_place_and_ragged_edges_give_the_exact_product(shape, dtype):
    (n, d, k), rng = shape, np.random.default_rng(0)
    X, weights = rng.integers(0, 256, (n, d)), rng.integers(0, 4, (d, k))
    for rows in layouts(X.astype(dtype)):
        assert_array_equal(project(rows, weights.astype(dtype), offset=np.arange(k)), X @ weights + range(k))


@pytest.mark.usefixtures("tier")
def test_a_range_of_rows_writes_nothing_beyond_itself(dtype):
    for k in (1, 3, 17, 50):
        out = np.zeros((200, k), dtype)
        projection = loops("projection", dtype).Projection(np.ones((5, k)), None, None)
        projection.apply(np.ones((200, 5), dtype), out, 48, 144)
        assert_array_equal(out.T, np.tile(np.repeat([0, 5, 0], [48, 96, 56]), (k, 1)))


@pytest.mark.usefixtures("tier")
def test_results_whose_sum_overflows_are_still_finite(dtype):
    X = np.full((100, 4), np.finfo(dtype).max / 8, dtype)
    assert project_and_check(X, np.ones((4, 40)), None, None, None)[1]


@pytest.mark.usefixtures("tier")
def test_sliding_windows_whose_rows_and_columns_are_both_adjacent(dtype):
    X = np.lib.stride_tricks.sliding_window_view(np.arange(1000, dtype=dtype) % 7, 900)
    assert_array_equal(project(X, np.ones((900, 2)), np.ones(900)), (X - 1) @ np.ones((900, 2)))
