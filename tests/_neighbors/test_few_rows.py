"""A few rows take routes of their own, which must give what a batch gives."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from lowdim import NearestNeighbors, pairwise_distances, pairwise_kernels, reference
from lowdim._routines import direct
from lowdim._routines.keys import exact_keys
from lowdim._routines.neighbors import few
from tests.datasets import normal

LAYOUTS = [np.ascontiguousarray, np.asfortranarray, lambda X: np.repeat(X[::-1], 2, axis=1)[::-1, ::2]]


@pytest.fixture
def shared_out(small_tasks, monkeypatch):
    monkeypatch.setattr(direct, "_TERMS_FOR_ONE_THREAD", 0)
    monkeypatch.setattr(few, "_SECONDS_FOR_ONE_THREAD", 0)


def in_general(search, queries, k):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(few.FewSearch, "nearest", lambda *_: None)
        return search.kneighbors(queries, k)


@pytest.mark.parametrize("measure", direct.DIRECT_MEASURES)
@pytest.mark.parametrize("kind", [np.uint8, np.float32, np.float64])
@pytest.mark.usefixtures("tier", "shared_out")
def test_one_pass_has_the_bits_of_the_exact_keys(measure, kind):
    for n, m, d in [(1, 1, 1), (2, 3, 8), (1, 21, 2), (3, 1043, 19), (40, 2, 263)]:
        X, Y = (
            (np.abs(normal(size, d, seed=size + seed)) * 40 + 1).astype(kind)
            for seed, size in enumerate((n, m))
        )
        expected = np.empty((n, m))
        exact_keys(measure, 2, X.astype(float), Y.astype(float)).block(0, 0, expected)
        for layout in LAYOUTS:
            out = np.full((n, m), np.nan)
            direct.fill_directly(measure, layout(X), layout(Y), direct.IDENTITY, out)
            assert_array_equal(out, expected)


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "manhattan", "cosine"])
@pytest.mark.parametrize(("m", "d"), [(60, 3), (301, 19), (6000, 2), (1500, 51)])
@pytest.mark.usefixtures("tier", "shared_out")
def test_a_few_queries_get_the_answers_of_a_batch(metric, m, d, dtype):
    for X in (normal(m, d, dtype), np.abs(normal(m, d, dtype)).round()):
        search, queries = NearestNeighbors(metric=metric).fit(X), np.vstack([X[:3] + 1, X[:3]])
        for k in (1, 7, 8, min(m, 70)):
            batch = in_general(search, queries, k)
            for rows in (slice(1), slice(2, 6)):
                for actual, expected in zip(search.kneighbors(queries[rows], k), batch, strict=True):
                    assert_array_equal(actual, expected[rows], strict=True)


@pytest.mark.parametrize("case", ["plain", "outlier", "sorted", "copies", "offset", "far queries"])
@pytest.mark.usefixtures("tier")
def test_repeated_single_queries(case, dtype):
    """From the second on they meet the quantised screen, which most of these cases defeat."""
    X, queries = normal(901, 37, dtype), normal(3, 37, dtype, seed=1)
    if case == "outlier":
        X[5] = 1e9
    elif case == "sorted":
        X = X[np.argsort(-np.linalg.norm(X - queries[1], axis=1))]
    elif case == "copies":
        X[:] = X[0]
    elif case == "offset":
        X, queries = X + 1e5, queries + 1e5
    elif case == "far queries":
        queries *= np.array([[1], [2], [1e4]], dtype)
    search = NearestNeighbors().fit(X)
    for k in (1, 20, 256, 257):
        distances, indices = reference.kneighbors(X, k, queries)
        for i in range(3):
            actual = search.kneighbors(queries[i : i + 1], k)
            assert_array_equal(actual[1][0], indices[i])
            assert_allclose(actual[0][0], distances[i], rtol=1e-6)


@pytest.mark.parametrize("kind", [np.uint8, np.float32, np.float64, ">f8", np.int64])
@pytest.mark.usefixtures("tier")
def test_small_matrices_in_any_layout(kind):
    for n, m, d in [(70, 3, 2), (9, 70, 11), (65, 65, 1)]:
        X, Y = ((np.abs(normal(size, d, seed=seed)) * 40).astype(kind) for seed, size in enumerate((n, m)))
        for layout in LAYOUTS:
            actual = pairwise_distances(layout(X), layout(Y))
            assert actual.dtype == (np.float32 if kind is np.float32 else np.float64)
            assert_allclose(actual, reference.pairwise_distances(X.astype(float), Y.astype(float)), rtol=1e-6)


@pytest.mark.parametrize(("bad", "word"), [(np.nan, "NaN"), (np.inf, "infinity")])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_values_that_are_not_finite_are_refused(metric, bad, word, dtype):
    for m, d in [(30, 11), (6000, 2), (900, 37)]:
        X, row = normal(m, d, dtype), np.eye(1, d, dtype=dtype)
        search = NearestNeighbors(metric=metric).fit(X.copy())
        search.kneighbors(row)
        X[-1, -1] = bad
        with pytest.raises(ValueError, match=f"X contains {word}"):
            search.kneighbors(X[-2:])
        with pytest.raises(ValueError, match=f"Y contains {word}"):
            pairwise_distances(row, X, metric)
        with pytest.raises(ValueError, match=f"X contains {word}"):
            pairwise_kernels(X, row, "sigmoid")


@pytest.mark.parametrize("scale", [1e-200, 1e200])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_extreme_scales(metric, scale):
    X, Y = normal(1, 9), normal(20, 9, seed=1)
    expected = pairwise_distances(X, Y, metric) * (scale if metric == "euclidean" else 1)
    assert_allclose(pairwise_distances(X * scale, Y * scale, metric), expected, rtol=1e-12)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.usefixtures("small_tasks")
def test_sparse_rows(metric, dtype):
    Y = normal(200, 30, dtype).clip(0.5) - dtype(0.5)
    Y[7] = 0
    X = Y[6:9] * dtype(1.00001)
    expected = reference.pairwise_distances(X, Y, metric)
    close = {"rtol": 1e-6, "atol": 1e-14 * (metric == "cosine")}
    assert_allclose(pairwise_distances(sp.csr_array(X), sp.csr_array(Y), metric), expected, **close)
    assert_allclose(pairwise_distances(sp.csr_array(Y), sp.csr_array(X), metric), expected.T, **close)
