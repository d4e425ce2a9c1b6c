import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from lowdim import config_context
from lowdim._routines.graphs import rows_to_graph
from lowdim._routines.transposition import symmetrised, transposed

pytestmark = pytest.mark.hot_loop


def assert_same_arrays(ours, theirs):
    assert ours.shape == theirs.shape
    assert ours.dtype == theirs.dtype
    for part in ("indptr", "indices", "data"):
        assert_array_equal(getattr(ours, part), getattr(theirs, part))


def neighbor_graph(n, k, dtype):
    """Unsorted rows, loops, a hub, edges in both directions, and stored zeros."""
    rng = np.random.default_rng(n)
    neighbors = (np.arange(n)[:, None] + rng.permuted(np.tile(np.arange(-k, k), (n, 1)), axis=1)[:, :k]) % n
    neighbors[(neighbors != 0).all(axis=1), 0] = 0
    return rows_to_graph(rng.integers(0, 8, (n, k)).astype(dtype) / 8, neighbors, n)


@pytest.mark.parametrize("integer", [np.int32, np.int64])
@pytest.mark.parametrize(
    ("shape", "density"),
    [((1, 1), 1), ((3, 4), 0), ((0, 5), 0), ((40, 256), 0.3), ((7, 70_001), 0.01), ((3000, 513), 0.2)],
)
def test_the_transpose_is_scipys(shape, density, integer, dtype):
    rng = np.random.default_rng(0)
    X = sp.csr_array(rng.random(shape, dtype) * (rng.random(shape) < density))
    X.indices, X.indptr = X.indices.astype(integer), X.indptr.astype(integer)
    assert_same_arrays(transposed(X), X.T.tocsr())


def test_the_transpose_sorts_and_keeps_zeros_when_one_column_holds_many():
    graph = neighbor_graph(40_000, 6, np.float32)
    assert_same_arrays(transposed(graph), graph.T.tocsr())


def test_each_rule_against_dense_arithmetic(dtype):
    graph = neighbor_graph(300, 5, dtype)
    A, is_stored = graph.toarray(), sp.csr_array((graph.data + 1, graph.indices, graph.indptr)).toarray() > 0
    lengths = np.where(is_stored, A, np.inf)
    shorter, larger = symmetrised(graph, "shorter"), symmetrised(graph, "larger")
    blend = symmetrised(graph, "blend", 0.75, -0.5)
    assert_array_equal(shorter.toarray(), np.nan_to_num(np.minimum(lengths, lengths.T), posinf=0))
    assert shorter.nnz == (is_stored | is_stored.T).sum()
    assert_array_equal(larger.toarray(), np.maximum(A, A.T))
    assert_allclose(blend.toarray(), 0.75 * (A + A.T) - 0.5 * A * A.T, rtol=1e-6)
    assert larger.nnz == blend.nnz == np.count_nonzero(A + A.T)


def test_a_graph_with_no_edges():
    assert symmetrised(sp.csr_array((4, 4)), "shorter").nnz == 0


def test_threads_change_nothing():
    graph = neighbor_graph(40_000, 6, np.float64)
    with config_context(n_threads=1):
        alone = symmetrised(graph, "blend")
    with config_context(n_threads=8):
        assert_same_arrays(symmetrised(graph, "blend"), alone)
    assert_same_arrays(alone.sorted_indices(), (graph + graph.T).sorted_indices())
