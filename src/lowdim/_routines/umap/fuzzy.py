"""UMAP's fuzzy graph: how strongly each row belongs among the neighbours of another."""

import math
from functools import partial

import numpy as np

from lowdim._routines.arrays import Matrix, entry_rows, with_values
from lowdim._routines.graphs import rows_to_graph
from lowdim._routines.transposition import symmetrised, transposed
from lowdim._runtime.cpu import loops
from lowdim._runtime.pool import map_ranges

# An edge between classes keeps at least e to minus this power, so that a row alone in its class keeps edges.
_LARGEST_PENALTY = 40.0


def memberships(lengths: np.ndarray, connectivity: float) -> np.ndarray:
    """Weights for k ascending lengths a row: 1 up to rank `connectivity`, and log2(k + 1) in sum."""
    lengths, weights = np.ascontiguousarray(lengths), np.empty(lengths.shape)
    wanted = math.log2(lengths.shape[1] + 1)
    work = partial(loops("umap_rows").memberships, lengths, connectivity, wanted, weights)
    map_ranges(work, len(lengths), lengths.size * 2e-8)
    return weights


def fuzzy_graph(weights: np.ndarray, neighbors: np.ndarray, union_share: float) -> Matrix:
    """The symmetric float32 CSR blend of the fuzzy union and intersection of each edge's two directions."""
    directed = rows_to_graph(weights.astype(np.float32), neighbors, len(neighbors))
    return _symmetric(directed, union_share)


def with_labels(graph: Matrix, labels: np.ndarray, weight: float) -> Matrix:
    """Weaken edges between classes, and less so at an unknown label (-1). Each row regains a full one."""
    owners, penalty = entry_rows(graph), min(2.5 / max(1 - weight, 1e-9), _LARGEST_PENALTY)
    own, other = labels[owners], labels[graph.indices]
    values = graph.data * np.where((own < 0) | (other < 0), math.exp(-1), np.exp(-penalty * (own != other)))
    peaks = np.zeros(len(labels))
    np.maximum.at(peaks, owners, values)
    return _symmetric(with_values(graph, (values / peaks[owners]).astype(np.float32)), 1.0)


def _symmetric(directed: Matrix, union_share: float) -> Matrix:
    graph = symmetrised(directed, "blend", union_share, 1 - 2 * union_share)
    np.minimum(graph.data, 1, out=graph.data)
    return transposed(graph)  # The same matrix, with sorted indices.
