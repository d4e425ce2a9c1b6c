from functools import reduce

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from lowdim._routines import moments, scatter
from lowdim.reference.linear import class_scatter
from tests.datasets import normal


@pytest.mark.usefixtures("tier", "small_tasks")
@pytest.mark.parametrize(("dx", "dy"), [(1, 0), (7, 3), (16, 16), (49, 0), (101, 30)])
def test_scatter_of_two_weighted_views_by_class(dx, dy, dtype):
    rng = np.random.default_rng(0)
    Z, labels, weights = normal(603, dx + dy, dtype) + 1000, rng.integers(3, size=603), rng.random(603)
    means, expected = class_scatter(Z.astype(float), labels, weights)
    views = (Z[:, :dx], Z[:, dx:]) if dy else (Z,)
    assert_allclose(scatter.group_means(Z, labels, 3, weights)[1], means, rtol=1e-13)
    actual = scatter.scatter_about(views, means, np.dtype(dtype), labels, weights)
    assert_allclose(actual, expected, atol=3000 * np.finfo(dtype).eps)
    assert_array_equal(actual, actual.T)


def test_many_columns_go_through_blas(monkeypatch):
    monkeypatch.setattr(scatter, "_WIDEST_TILED", 2)
    X, labels, weights = normal(5000, 5), np.arange(5000) % 3, np.linspace(0, 1, 5000)
    found = moments.summarise_classes(X, labels, 3, weights=weights)
    assert_allclose(found.within.scatter, class_scatter(X, labels, weights)[1])


@pytest.mark.parametrize("form", [np.asfortranarray, sp.csr_array, lambda X: X.astype(">i2"), np.uint8])
def test_any_form_is_read_in_blocks(form):
    X = np.random.default_rng(0).integers(200, size=(9000, 40)).astype(float)
    assert_allclose(moments.summarise(form(X)).covariance(), np.cov(X.T), atol=1e-9)


def test_merged_blocks_with_absent_classes():
    X, labels = normal(90, 4) + 1e6, np.arange(90) // 30
    blocks = [moments.summarise_classes(X[i : i + 7], labels[i : i + 7], 3) for i in range(0, 90, 7)]
    merged, (means, within) = reduce(moments.merge_classes, blocks), class_scatter(X, labels)
    assert_allclose(merged.means, means, rtol=1e-14)
    assert_allclose(merged.within.scatter, within, atol=1e-7)


def test_constant_column_has_no_scatter(dtype):
    X = normal(5000, 50, dtype)
    X[:, 3] = 0.1
    assert not moments.summarise(X).scatter[3].any()


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_float32_squares_out_of_range(scale):
    X = normal(5000, 50, np.float32) * np.float32(scale)
    assert_allclose(moments.summarise(X, arithmetic="fast").spread(), X.astype(float).std(0, ddof=1))


def test_float32_products_are_kept_only_if_they_resolve_every_direction():
    X = normal(5000, 50, np.float32)
    assert moments.summarise(X).product_eps == moments.EPS32
    X[:, 0] = X[:, 1] + 1e-4 * X[:, 0]
    assert moments.summarise(X).product_eps == moments.EPS64


@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), (-np.inf, "infinity"), (1e200, "too large")])
def test_bad_values_are_named(value, cause):
    X = normal(20, 3)
    X[5, 1] = value
    with pytest.raises(ValueError, match=cause):
        moments.summarise(X)


@pytest.mark.usefixtures("tier", "small_tasks")
@pytest.mark.parametrize("shift", [0, 1e4])
def test_sparse_scatter_with_and_without_a_column_that_would_cancel(shift, dtype):
    X, weights = normal(3000, 200, dtype) * (normal(3000, 200, seed=1) > 2.5), np.arange(3000) % 3.0
    X[:, 7] += shift
    expected = class_scatter(X.astype(float), np.zeros(3000, int), weights)[1]
    found = moments.summarise(sp.csr_array(X), weights=weights, arithmetic="double")
    assert_allclose(found.scatter, expected, atol=1e-11)


@pytest.mark.usefixtures("tier", "small_tasks")
@pytest.mark.parametrize("shape", [(1, 1), (19, 601), (67, 257)])
def test_gram_matrix(shape, dtype):
    X, factors = normal(*shape, dtype) + 1000, np.linspace(1, 2, shape[1])
    mean = X.mean(axis=0, dtype=float)
    centred, actual = (X - mean) * factors, scatter.gram_about(X.T, mean, factors, np.dtype(dtype))
    assert_allclose(actual, centred @ centred.T, atol=1e4 * np.finfo(dtype).eps)
