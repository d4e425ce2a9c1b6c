"""How well the distances in an embedding agree with given ones, from sums over blocks of pairs."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lowdim._routines.arrays import Matrix, peak_magnitude, unit_scale
from lowdim._routines.metrics import Metric
from lowdim._routines.pairwise import distance_matrix
from lowdim._runtime.cpu import loops
from lowdim._runtime.pool import map_ranges, map_tasks

_BLOCK_ROWS = 960


class Agreement(NamedTuple):
    """Sums over pairs of the given distance g and the embedded one x, both times `scale`.

    `given` holds the sums of g, g² and 1. Each row of `embedded` holds those of x, x², x g and (x − g)², with
    one dimension more than the row before.
    """

    given: np.ndarray
    embedded: np.ndarray
    scale: float

    def residual_variances(self) -> np.ndarray:
        """1 − r² between g and x."""
        means = np.vstack([self.given, self.embedded[:, :3]]) / max(self.given[2], 1)
        first, second, mixed = means.T
        variances = second - first**2
        spread = np.where(variances > 1e-12 * second, variances, np.inf)
        explained = (mixed[1:] - first[1:] * first[0]) ** 2 / (spread[1:] * spread[0])
        # Equal distances have no variance left to explain.
        return np.clip(1 - explained, 0, 1) * np.isfinite(spread[0])


def residual_variances(D: np.ndarray, embedding: np.ndarray, sources: np.ndarray | None = None) -> np.ndarray:
    """For each count of leading columns: 1 − r² between the embedded distances and D.

    D is C-contiguous. It holds all pairs, or the distances from `sources` to every row.
    """
    scale = unit_scale(peak_magnitude(D[0]))
    points = np.multiply(embedding, scale, dtype=np.float64, order="C")
    if sources is None:
        sums = _sums(D, scale, points, points, 0, points.shape[1])
    else:
        sums = _sums(D, scale, points[sources], points, len(points), points.shape[1])
        sums[0, 2] -= len(sources)  # A source and itself are no pair.
    return Agreement(sums[0, :3], sums[1:], scale).residual_variances()


def agreement(X: Matrix, metric: Metric, embedding: np.ndarray, *, keep_size: bool) -> Agreement:
    """Over all pairs of rows of X, a block at a time. Unless `keep_size`, the embedding is rescaled."""
    n, given = len(embedding), metric.name == "precomputed"
    points = np.subtract(embedding, embedding[0], dtype=np.float64, order="C")
    # By the triangle inequality, any one row has the size of the whole.
    sample = X if given else distance_matrix(X[:1], X, metric)
    peak = peak_magnitude(sample)
    peak = float(np.fmax.reduce(sample, axis=None, initial=0)) if math.isnan(peak) else peak
    scale = unit_scale(max(peak, peak_magnitude(points)) if keep_size else peak)
    points *= scale if keep_size else unit_scale(peak_magnitude(points))

    def work(corner: tuple[int, int]) -> np.ndarray:
        rows, columns = (slice(first, first + _BLOCK_ROWS) for first in corner)
        if given:
            D = np.ascontiguousarray(X[rows, columns])
        else:
            block = X[rows]
            D = distance_matrix(block, block if rows == columns else X[columns], metric)
            if not peak_magnitude(D) < math.inf and np.isinf(D).any():
                raise ValueError("The metric gives an infinite distance. Rescale the data.")
        return _sums(D, scale, points[rows], points[columns], 0 if rows == columns else n, 1)

    corners = list(_corners(n))
    # A callable holds the GIL, and need not be thread-safe.
    parts = map(work, corners) if callable(metric.name) else map_tasks(work, corners, label="pairs")
    sums = np.sum(list(parts), axis=0)
    return Agreement(sums[0, :3], sums[1:], scale)


def _corners(n: int) -> Iterator[tuple[int, int]]:
    return ((i, j) for i in range(0, n, _BLOCK_ROWS) for j in range(0, i + 1, _BLOCK_ROWS))


def _sums(
    D: np.ndarray, scale: float, points: np.ndarray, others: np.ndarray, n_first: int, n_sums: int
) -> np.ndarray:
    """Row r of D runs from points[r] to the first `n_first` + r `others`."""
    columns, moments = np.ascontiguousarray(others.T), loops("scaling").distance_moments

    def work(start: int, stop: int) -> np.ndarray:
        sums = np.zeros((n_sums + 1, 4))
        moments(D[start:stop], scale, points[start:stop], columns, n_first + start, sums)
        return sums

    return np.sum(map_ranges(work, len(D), D.size * len(columns) * 3e-10), axis=0)
