import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from lowdim import geodesic_distances, kneighbors_graph, reference
from tests.datasets import normal


def chain(lengths):
    return sp.diags_array(lengths, offsets=1, format="csr")


@pytest.mark.parametrize(("n", "d", "k"), [(2, 1, 1), (31, 2, 2), (67, 2, 1), (131, 9, 4), (403, 2, 5)])
@pytest.mark.usefixtures("tier", "small_tasks")
def test_matches_dijkstra(n, d, k, dtype):
    graph = kneighbors_graph(normal(n, d, dtype), k, mode="distance")
    expected, rtol = reference.geodesic_distances(graph), 20 * np.finfo(dtype).eps
    actual = geodesic_distances(graph)
    assert actual.dtype == dtype
    assert_allclose(actual, expected, rtol=rtol)
    assert_array_equal(actual, actual.T)
    for count in (3, 70):
        sources = np.random.default_rng(0).integers(n, size=count)
        assert_allclose(geodesic_distances(graph, sources), expected[sources], rtol=rtol)
    assert_allclose(geodesic_distances(graph, 1), expected[1], rtol=rtol)


def test_scattered_sources_give_dijkstras_bits():
    graph, sources = kneighbors_graph(normal(20_000, 2), 4, mode="distance"), np.arange(35)
    assert_array_equal(geodesic_distances(graph, sources), reference.geodesic_distances(graph, sources))


def test_thread_count_changes_no_bit(dtype):
    graph = kneighbors_graph(normal(700, 3, dtype), 5, mode="distance")
    assert_array_equal(geodesic_distances(graph, n_jobs=1), geodesic_distances(graph, n_jobs=5))


def test_long_float32_paths_keep_their_digits():
    step = np.float32(0.1)
    far = geodesic_distances(chain(np.full(20_000, step)), np.arange(40))[0, -1]
    assert far == pytest.approx(20_000 * float(step), rel=1e-7)


def test_stored_zeros_are_edges_and_the_shorter_direction_counts():
    graph = sp.coo_array(([0, 5, 2, 7], ([0, 1, 2, 3], [1, 2, 1, 3])), shape=(4, 4))
    assert_array_equal(geodesic_distances(graph)[0], [0, 0, 2, np.inf])


def test_no_edges():
    assert_array_equal(geodesic_distances(sp.csr_array((50, 50))), np.where(np.eye(50), 0, np.inf))


@pytest.mark.parametrize(
    ("graph", "sources", "cause"),
    [
        (chain([1.0, -1]), None, "Negative values"),
        (chain([1, np.nan]), None, "graph contains NaN"),
        (chain([1, np.inf]), None, "graph contains infinity"),
        (sp.csr_array((2, 3)), None, "must be square"),
        (np.eye(2), None, "must be a SciPy sparse matrix"),
        (chain([1.0]), [2], "between 0 and 1"),
        (chain([1.0]), [0.5], "vertex number"),
    ],
)
def test_bad_input(graph, sources, cause):
    with pytest.raises(ValueError, match=cause):
        geodesic_distances(graph, sources)


def test_matrix_too_large_is_refused():
    with pytest.raises(MemoryError, match=r"32\.0 TB.*fewer sources"):
        geodesic_distances(sp.csr_array((2_000_000, 2_000_000)))


def test_paths_that_overflow():
    lengths = np.linspace(1.7e308, 1e308, 59)
    lengths[7] = 0
    graph = sp.csr_array((lengths, (np.arange(59), np.arange(1, 60))), shape=(60, 60))
    assert_array_equal(geodesic_distances(graph), reference.geodesic_distances(graph))


def test_a_hub_takes_no_quadratic_time():
    n = 400_000
    leaves = np.arange(1, n)
    graph = sp.csr_array((np.ones(n - 1), (0 * leaves, leaves)), shape=(n, n)) + chain(1.0 * (leaves < n / 2))
    assert_array_equal(geodesic_distances(graph, 0)[2:], 1)
