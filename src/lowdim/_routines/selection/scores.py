"""Column scores that assume no distribution: mutual information and ReliefF."""

import numpy as np
from scipy.special import digamma

from lowdim._routines.arrays import Matrix
from lowdim._routines.blocks import row_slices
from lowdim._routines.metrics import Metric, peak_of
from lowdim._routines.neighbors.index import NeighborIndex
from lowdim._runtime.cpu import loops
from lowdim._runtime.memory import require_memory
from lowdim._runtime.pool import map_ranges


def column_information(X: Matrix, labels: np.ndarray, k: int) -> np.ndarray:
    """Each column's mutual information with the labels, in nats. A class of one row is left out."""
    out, native = np.zeros(X.shape[1]), loops("information")
    if not (paired := np.bincount(labels)[labels] > 1).all():
        X, labels = X[paired], np.unique(labels[paired], return_inverse=True)[1]
    if not (n := len(labels)):
        return out
    if peak_of(X) > 1e307:
        X = X / 4
    columns: Matrix = X.T if isinstance(X, np.ndarray) else X.T.tocsr()
    starts, table = np.concatenate([[0], np.bincount(labels).cumsum()]), digamma(np.arange(n + 1))

    def work(start: int, stop: int) -> None:
        scratch = np.empty(n + 2 * native.padding), np.empty((4, n + 1), np.intp)
        for which in row_slices(start, stop, 4 * n, least=8):
            block = columns[which] if isinstance(X, np.ndarray) else columns[which].toarray()
            block = np.ascontiguousarray(block, np.float64)
            native.information(block, block.argsort(), labels, starts, min(k, n), table, *scratch, out[which])

    map_ranges(work, len(out), n * len(out) * 3e-8, scratch_bytes=200 * n, label="columns")
    return out


def relief_weights(X: np.ndarray, labels: np.ndarray, k: int) -> np.ndarray:
    """ReliefF over every row, with Manhattan distances between columns scaled to [0, 1]."""
    require_memory(32 * X.size, "ReliefF", "Pass a sample of the rows.")
    n, counts, order = len(X), np.bincount(labels), np.argsort(labels, kind="stable")
    rows = np.multiply(X[order], 0.5, dtype=np.float64, order="C")  # Halved, so that no range overflows.
    rows -= rows.min(axis=0)
    spans = rows.max(axis=0)
    rows /= np.where(spans > 0, spans, 1)
    others, scores = n - counts[labels[order]], np.zeros(X.shape[1])
    for count, stop in zip(counts, counts.cumsum(), strict=True):
        own = slice(stop - count, stop)
        index = NeighborIndex(rows[own], Metric("manhattan", {}, 1))
        if count > 1:
            hits = index.nearest(None, min(k, count - 1))[1]
            scores -= _mean_gaps(rows[own], rows[own], hits, np.ones(count))
        for part in (slice(0, stop - count), slice(stop, n)):
            if part.start < part.stop:
                misses = index.nearest(rows[part], min(k, count))[1]
                scores += _mean_gaps(rows[part], rows[own], misses, count / others[part])
    return scores / n


def _mean_gaps(
    queries: np.ndarray, rows: np.ndarray, neighbors: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The weighted sum over queries of the mean absolute difference from their neighbours."""

    def add(start: int, stop: int) -> np.ndarray:
        part, sums = slice(start, stop), np.zeros(rows.shape[1])
        loops("column_sums").add_neighbor_gaps(queries[part], rows, neighbors[part], weights[part], sums)
        return sums

    seconds = neighbors.size * rows.shape[1] * 1e-10
    return np.sum(map_ranges(add, len(queries), seconds), axis=0) / neighbors.shape[1]
