"""Affinity-weighted averages over fitted rows, which place new rows in a Laplacian eigenmap."""

import numpy as np
import scipy.sparse as sp

from lowdim._routines.arrays import Matrix
from lowdim._routines.keys import key_matrix
from lowdim._routines.metrics import Metric
from lowdim._routines.pairwise import distance_matrix
from lowdim._routines.projection import project

_BLOCK_VALUES = 2**22


def weighted_average(affinities: Matrix, values: np.ndarray) -> np.ndarray:
    """The average of `values` under each row of affinities; 0 for a row of zeros."""
    sums = project(affinities, np.c_[values, np.ones(len(values))], dtype=np.float64)
    totals = sums[:, -1:]
    return sums[:, :-1] / np.where(totals > 0, totals, 1)  # The inverse of a tiny total would overflow.


def rbf_average(
    queries: Matrix, X: Matrix, gamma: float, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The averages under exp(-gamma |query - x|²), and each query's first equal row of X or -1."""
    averages, twins, size = [], [], max(1, _BLOCK_VALUES // X.shape[0])
    for first in range(0, queries.shape[0], size):
        squares = distance_matrix(queries[first : first + size], X, Metric("sqeuclidean", {}))
        nearest = squares.argmin(axis=1)
        least = squares[np.arange(len(squares)), nearest]
        if not np.isfinite(least).all():
            raise ValueError("The queries are so far from the fitted data that squared distances overflow.")
        # Relative to the nearest row, the weights of a far query do not all underflow.
        squares -= least[:, None]
        squares *= -gamma
        averages.append(weighted_average(np.exp(squares, out=squares), values))
        twins.append(np.where(least == 0, nearest, -1))
    return np.concatenate(averages), np.concatenate(twins)


class RowFinder:
    """Finds the rows of a matrix by their values, through one sum for each row."""

    def __init__(self, X: Matrix) -> None:
        self.X = X
        self._direction = np.random.default_rng(0).uniform(1, 2, X.shape[1])
        self._marks, self._firsts = np.unique(self._mark(X), return_index=True)

    def find(self, queries: Matrix) -> np.ndarray:
        """Each query's first equal row, or -1."""
        queries = sp.csr_array(queries) if sp.issparse(self.X) else queries
        queries = queries.toarray() if sp.issparse(queries) and not sp.issparse(self.X) else queries
        marks = self._mark(queries)
        slots = np.searchsorted(self._marks, marks).clip(max=len(self._marks) - 1)
        twins = np.where(self._marks[slots] == marks, self._firsts[slots], -1)
        rows = np.flatnonzero(twins >= 0)
        twins[rows[np.ravel((queries[rows] != self.X[twins[rows]]).sum(axis=1)) > 0]] = -1
        return twins

    def _mark(self, X: Matrix) -> np.ndarray:
        """Both products add up each row in one order, on every tier, so equal rows get equal marks."""
        if sp.issparse(X):
            return X @ self._direction
        return key_matrix("product", 2, self._direction[None], np.ascontiguousarray(X))[0]
