"""Matrices of distances in which entries are weighted or missing."""

import math
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import breadth_first_tree

from lowdim._routines.arrays import peak_magnitude
from lowdim._routines.geodesics import geodesics
from lowdim._routines.graphs import component_labels
from lowdim._runtime.memory import require_memory

# Paths along about this many of a row's known distances estimate its missing ones well enough for a start.
_EDGES_PER_ROW = 32


class Known(NamedTuple):
    """Finite distances, and their weights over `unit`: at most 1, 0 where missing, or None for all 1."""

    distances: np.ndarray
    weights: np.ndarray | None
    unit: float = 1.0


def known_distances(D: np.ndarray, weights: np.ndarray | None, *, own: bool, zero_is_missing: bool) -> Known:
    """NaN is missing. With `own`, D is between the rows themselves: its diagonal is ignored."""
    has_zeros = zero_is_missing and np.count_nonzero(D) < D.size - own * (
        len(D) - np.count_nonzero(D.diagonal())
    )
    if weights is None and not has_zeros and not math.isnan(peak_magnitude(D)):
        return Known(D, None)
    require_memory(3 * D.nbytes + 8 * D.size, "Weighting the distances", "Pass fewer rows.")
    present = D > 0 if zero_is_missing else D >= 0
    if own:
        present &= present.T
        np.fill_diagonal(present, False)
    unit = 1.0
    if weights is None:
        weights = present
    else:
        weights = np.minimum(weights, weights.T) if own else weights.copy()
        weights *= present
        # New rows are placed one by one, so each has a unit of its own.
        peak = weights.max(axis=None if own else 1, keepdims=True)
        weights /= np.where(peak > 0, peak, 1)
        unit = float(peak.max())
    weights = np.ascontiguousarray(weights, D.dtype)
    return Known(np.where(weights > 0, D, 0), weights, unit)


def require_connected(known: Known) -> None:
    if known.weights is None:
        return
    linked = known.weights > 0
    if 2 * np.count_nonzero(linked, axis=1).min() >= len(linked) - 1:  # Any two rows share a neighbour.
        return
    count, labels = component_labels(sp.csr_array(linked))
    if count > 1:
        raise ValueError(
            f"The rows fall into {count} groups with no known distance between them; rows 0 and "
            f"{np.argmax(labels != labels[0])} are in different ones. Embed each group on its own."
        )


def completed(known: Known) -> np.ndarray:
    """The distances of a connected set, each missing one replaced by a short path along known ones."""
    D, n = known.distances, len(known.distances)
    if known.weights is None or np.count_nonzero(linked := known.weights > 0) == n * (n - 1):
        return D
    share = _EDGES_PER_ROW / np.count_nonzero(linked, axis=1)
    edges = sp.csr_array(linked & (np.random.default_rng(0).random((n, n), np.float32) < share[:, None]))
    if component_labels(edges)[0] > 1:
        edges = edges + breadth_first_tree(sp.csr_array(linked), 0)
    graph = sp.csr_array((D[edges.nonzero()].astype(np.float64), edges.indices, edges.indptr), D.shape)
    paths = geodesics(graph, None, D.dtype)
    np.copyto(paths, D, where=linked)
    return paths


def matching_rows(D: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    """For each row of D, the first fitted row at distance 0 that has the same distances, or −1."""
    twins = np.full(len(D), -1)
    peaks = np.fmax.reduce(D, axis=1, initial=0)
    zero = 1e-14 * peaks[:, None] >= D
    for i in np.flatnonzero(zero.any(axis=1)):
        row, tolerance, candidates = D[i], 1e-3 * peaks[i], np.flatnonzero(zero[i])
        probe = np.argmax(row == peaks[i])  # Where 0 means missing, one column rules out most candidates.
        for j in candidates[np.abs(fitted[candidates, probe] - row[probe]) <= tolerance]:
            if not (np.abs(fitted[j] - row) > tolerance).any():
                twins[i] = j
                break
    return twins
