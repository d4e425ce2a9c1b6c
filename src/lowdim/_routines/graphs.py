"""Sparse graphs of distances. A stored zero is an edge, so nothing here goes through sparse arithmetic."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import reverse_cuthill_mckee

from lowdim._routines.arrays import Matrix, index_type
from lowdim._routines.neighbors.index import NeighborIndex
from lowdim._routines.transposition import symmetrised
from lowdim._runtime.cpu import loops

_MOST_ORDERED_EDGES = 256


def rows_to_graph(
    values: np.ndarray, neighbors: np.ndarray, n_columns: int, csr: type = sp.csr_array
) -> Matrix:
    """The CSR array with values[i] in the columns neighbors[i] of row i, in that order."""
    n, k = neighbors.shape
    narrow = index_type(max(n * k, n_columns))
    indptr = np.arange(0, n * k + 1, k, dtype=narrow)
    return csr((values.ravel(), neighbors.ravel().astype(narrow), indptr), shape=(n, n_columns))


def neighbor_lists(index: NeighborIndex, queries: Matrix | None, k: int) -> tuple[np.ndarray, np.ndarray]:
    """`NeighborIndex.nearest`, with every distance checked to be finite and non-negative."""
    distances, neighbors = index.nearest(queries, k)
    _require_lengths(distances[:, 0], distances[:, -1])
    return distances, neighbors


def neighbor_graph(index: NeighborIndex, queries: Matrix | None, k: int) -> Matrix:
    """The float64 distances to the k nearest rows; see `NeighborIndex.nearest`."""
    return rows_to_graph(*neighbor_lists(index, queries, k), index.X.shape[0])


def radius_graph(index: NeighborIndex, queries: Matrix | None, radius: float) -> Matrix:
    """The float64 distances up to `radius`. A query with none is linked to its nearest row."""
    graph = index.within(queries, radius)
    _require_lengths(graph.data, graph.data)
    alone = np.flatnonzero(np.diff(graph.indptr) == 0)
    if queries is None or not len(alone):
        return graph
    lengths, nearest = neighbor_lists(index, queries[alone], 1)
    return with_edges(graph, alone, nearest.ravel(), lengths.ravel())


def _require_lengths(shortest: np.ndarray, longest: np.ndarray) -> None:
    if not (shortest.min(initial=0) >= 0 and longest.max(initial=0) < np.inf):
        raise ValueError("The metric gives a negative, infinite or undefined distance between neighbors.")


def with_edges(graph: Matrix, rows: np.ndarray, columns: np.ndarray, lengths: np.ndarray) -> Matrix:
    """The graph with these edges, none of which it has yet."""
    old = graph.tocoo()
    ends = np.r_[old.row, rows].astype(old.row.dtype), np.r_[old.col, columns].astype(old.row.dtype)
    return sp.csr_array((np.r_[old.data, lengths], ends), shape=graph.shape)


def component_labels(graph: Matrix) -> tuple[int, np.ndarray]:
    """The number of connected components of a CSR graph, edges taken both ways, and each vertex's."""
    labels, indptr = np.arange(graph.shape[0], dtype=np.intc), graph.indptr.astype(graph.indices.dtype)
    return loops("union_find").label(indptr, graph.indices, labels), labels


def renumbered(graph: Matrix) -> tuple[Matrix, np.ndarray]:
    """The graph with its vertices in a breadth-first order, and the new number of each vertex."""
    outline, degrees = graph, np.diff(graph.indptr)
    if degrees.max() > _MOST_ORDERED_EDGES:  # SciPy sorts each vertex's neighbours in quadratic time.
        kept = np.arange(graph.nnz) < np.repeat(graph.indptr[:-1] + _MOST_ORDERED_EDGES, degrees)
        indptr = np.r_[0, np.minimum(degrees, _MOST_ORDERED_EDGES).cumsum()]
        outline = sp.csr_array((graph.data[kept], graph.indices[kept], indptr), shape=graph.shape)
    order = reverse_cuthill_mckee(outline, symmetric_mode=True)
    position = np.empty(len(order), np.intc)
    position[order] = np.arange(len(order))
    rows = graph[order]
    return sp.csr_array((rows.data, position[rows.indices], rows.indptr), shape=graph.shape), position


def undirected(graph: Matrix) -> Matrix:
    """Each edge in both directions, at the lower length where both were given."""
    return symmetrised(graph, "shorter")
