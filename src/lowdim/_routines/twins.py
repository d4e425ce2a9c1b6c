"""Give the copies of a row one place in an embedding, where ties among neighbours would set them apart."""

import numpy as np
import scipy.sparse as sp

from lowdim._routines.arrays import Matrix, entry_rows
from lowdim._routines.eigen import canonical_signs
from lowdim._routines.graphs import component_labels
from lowdim._routines.neighbors.copies import stand_ins

# Of a unit vector, less than this is what the eigensolver's error leaves.
_VANISHED = 1e-5


def first_copies(X: Matrix) -> np.ndarray | None:
    """The first row that equals each row. None if all differ."""
    return stand_ins(np.ascontiguousarray(X) if isinstance(X, np.ndarray) else X, 1)


def first_copies_in_graph(graph: Matrix) -> np.ndarray | None:
    """The first row that edges of length zero join to each row. None if there is no such edge."""
    rows, columns = zero_edges(graph)
    if not len(rows):
        return None
    joined = sp.csr_array((np.ones(len(rows), bool), (rows, columns)), shape=graph.shape)
    labels = component_labels(joined)[1]
    return np.unique(labels, return_index=True)[1][labels]


def zero_edges(graph: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of the zeros that a CSR array stores."""
    slots = np.flatnonzero(graph.data == 0)
    return np.searchsorted(graph.indptr, slots, side="right") - 1, graph.indices[slots]


def merged(vectors: np.ndarray, firsts: np.ndarray, masses: np.ndarray) -> np.ndarray:
    """Columns that are orthonormal under `masses`, averaged over copies and made orthonormal again.

    A column that did nothing but tell copies apart becomes zero.
    """
    totals = np.bincount(firsts, masses)
    out = np.zeros((len(totals), vectors.shape[1]))
    for j, column in enumerate(vectors.T):
        means = np.bincount(firsts, masses * column) / np.where(totals > 0, totals, 1)
        means -= out @ ((totals * means) @ out)
        if (length := np.sqrt((totals * means) @ means)) > _VANISHED:
            out[:, j] = means / length
    return out[firsts] * canonical_signs(out)


def degrees(affinity: Matrix) -> np.ndarray:
    """The masses of an eigenmap: row sums without the diagonal, which would swamp faint affinities."""
    if sp.issparse(affinity):
        rows = entry_rows(affinity)
        return np.bincount(rows, affinity.data * (rows != affinity.indices), affinity.shape[0])
    return affinity.sum(axis=1, dtype=np.float64, where=~np.eye(len(affinity), dtype=bool))
