"""Join the connected components of a neighbour graph."""

import warnings

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from lowdim._routines.arrays import Matrix
from lowdim._routines.graphs import with_edges
from lowdim._routines.neighbors.index import NeighborIndex

# Links between all pairs of more components than this would outnumber the graph's own edges.
_MOST_FULLY_LINKED = 100


def connect(graph: Matrix, index: NeighborIndex) -> tuple[Matrix, np.ndarray]:
    """Join the components of the index's own graph by their shortest links, and warn.

    Returns the graph and each row's component before joining.
    """
    count, labels = connected_components(graph, directed=False)
    if count == 1:
        return graph, labels
    rows, columns, lengths = _shortest_links(index, labels, count)
    # Ranks stand in for lengths, since the spanning tree would drop a zero.
    by_length = np.argsort(lengths, kind="stable")
    ranks = np.arange(1.0, len(lengths) + 1)
    tree = minimum_spanning_tree(
        sp.csr_array((ranks, (labels[rows[by_length]], labels[columns[by_length]])), shape=(count, count))
    )
    if tree.nnz < count - 1:
        raise ValueError(
            f"The precomputed graph falls into {count - tree.nnz} connected components, with no distance "
            "between them. Build it with more neighbors, or pass the data or a dense distance matrix."
        )
    warnings.warn(
        f"The neighbors graph has {count} connected components, which were joined by their shortest links; "
        "see component_labels_. More neighbors would avoid this.",
        stacklevel=4,
    )
    used = by_length if count <= _MOST_FULLY_LINKED else by_length[tree.data.astype(np.intp) - 1]
    return with_edges(graph, rows[used], columns[used], lengths[used]), labels


def _shortest_links(index: NeighborIndex, labels: np.ndarray, count: int) -> tuple[np.ndarray, ...]:
    """The ends and length of the shortest known link between each pair of components."""
    precomputed = index.metric.name == "precomputed"
    if precomputed and sp.issparse(index.X):
        stored = index.X.tocoo()
        return _shortest_by_pair(stored.row, stored.col, stored.data.astype(np.float64), labels, count)
    links = []
    for component in range(1, count):
        members, earlier = np.flatnonzero(labels == component), np.flatnonzero(labels < component)
        if precomputed:
            lengths, nearest = np.full(len(earlier), np.inf), np.zeros(len(earlier), np.intp)
            for position, row in enumerate(members):
                closer = index.X[row, earlier] < lengths
                lengths[closer], nearest[closer] = index.X[row, earlier[closer]], position
        else:
            lengths, nearest = map(np.ravel, index.subset(members).nearest(index.X[earlier], 1))
        links.append(_shortest_by_pair(members[nearest], earlier, lengths, labels, count))
    return tuple(np.concatenate(parts) for parts in zip(*links, strict=True))


def _shortest_by_pair(
    rows: np.ndarray, columns: np.ndarray, lengths: np.ndarray, labels: np.ndarray, count: int
) -> tuple[np.ndarray, ...]:
    a, b = labels[rows].astype(np.int64), labels[columns]
    crossing = np.flatnonzero((a != b) & np.isfinite(lengths))
    crossing = crossing[np.argsort(lengths[crossing], kind="stable")]
    pairs = (np.maximum(a, b) * count + np.minimum(a, b))[crossing]
    best = crossing[np.unique(pairs, return_index=True)[1]]
    return rows[best], columns[best], lengths[best]
