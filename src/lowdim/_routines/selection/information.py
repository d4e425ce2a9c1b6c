"""The mutual information between each column and the class."""

import numpy as np
from scipy.special import digamma

from lowdim._routines.arrays import Matrix
from lowdim._routines.blocks import row_slices
from lowdim._routines.metrics import peak_of
from lowdim._routines.transposition import transposed
from lowdim._runtime.cpu import loops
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
    columns: Matrix = X.T if isinstance(X, np.ndarray) else transposed(X)
    starts, table = np.concatenate([[0], np.bincount(labels).cumsum()]), digamma(np.arange(n + 1))

    def work(start: int, stop: int) -> None:
        scratch = np.empty(n + 2 * native.padding), np.empty((4, n + 1), np.intp)
        for which in row_slices(start, stop, 4 * n, least=8):
            block = columns[which] if isinstance(X, np.ndarray) else columns[which].toarray()
            block = np.ascontiguousarray(block, np.float64)
            native.information(block, block.argsort(), labels, starts, min(k, n), table, *scratch, out[which])

    map_ranges(work, len(out), n * len(out) * 3e-8, scratch_bytes=200 * n, label="columns")
    return out
