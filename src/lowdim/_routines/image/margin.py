"""The Laplacian margin criterion of 2DLMMDA.

The criterion needs only the sum of M_ij Xi' P Xj for projectors P. With Z = HX for any H with H + H' = M, that is
the sum of Xi' P Zi and its transpose. So the pairs are visited once, on one side of the diagonal, block by block.
"""

import math
from typing import NamedTuple

import numpy as np

from lowdim._routines.blocks import DOUBLE, SINGLE, float_type, high_and_low, row_slices
from lowdim._routines.image.products import product_sum
from lowdim._routines.image.subspaces import Axes, top_axes
from lowdim._routines.moments import require_finite_squares
from lowdim._routines.pairwise import kernel_matrix
from lowdim._routines.scatter import column_moments
from lowdim._runtime.blas import blas_threads
from lowdim._runtime.memory import require_memory
from lowdim._runtime.pool import map_ranges, map_tasks, reduce_tasks, split
from lowdim._runtime.progress import progress

_BLOCK = 768


class Margin(NamedTuple):
    centred: np.ndarray  # X, sorted by class.
    mixed: np.ndarray  # Z
    mean: np.ndarray
    width: float  # t

    def best_axes(self, k: int, *, transposed: bool = False, basis: np.ndarray | None = None) -> Axes:
        """The best axes of one side, given those of the other."""
        dtype = self.centred.dtype
        matrix = product_sum(self.centred, dtype, partners=self.mixed, transposed=transposed, basis=basis)
        return top_axes(matrix, k)


def laplacian_margin(images: np.ndarray, labels: np.ndarray, alpha: float, width: float | None) -> Margin:
    n, rows = len(images), images.reshape(len(images), -1)
    _, mean, squares = column_moments(rows)
    require_finite_squares(squares)
    mean_square = 2 * float(squares.sum()) / (n - 1)
    width = (mean_square or 1.0) if width is None else width
    is_single = float_type(images) == SINGLE and 1e-20 < mean_square < 1e20 and alpha < 1e6
    dtype = SINGLE if is_single else DOUBLE
    require_memory(2 * rows.size * dtype.itemsize, "The working copies", "Use fewer or smaller images.")
    order = np.argsort(labels, kind="stable")
    centred = _centred_copy(rows, order, mean, dtype)
    with blas_threads(1):
        mixed = _half_laplacian_product(centred, labels[order], alpha, min(1 / width, 1e300))
    shape = images.shape
    return Margin(centred.reshape(shape), mixed.reshape(shape), mean.reshape(shape[1:]), width)


def alternate(
    margin: Margin, n_rows: int, n_columns: int, max_iter: int, tol: float
) -> tuple[Axes, Axes, list[float], bool]:
    """U, V, the objective after each sweep, and whether it has settled."""
    right, objectives = margin.best_axes(n_columns), []
    with progress("sweeps", max_iter) as advance:
        for _ in range(max_iter):
            left = margin.best_axes(n_rows, transposed=True, basis=right.vectors)
            right = margin.best_axes(n_columns, basis=left.vectors)
            objectives.append(float(right.values.sum()))
            advance()
            noise = 8 * float(np.finfo(margin.centred.dtype).eps)
            if objectives[-1] - left.values.sum() <= max(tol, noise) * np.abs(right.values).sum():
                return left, right, objectives, True
    return left, right, objectives, False


def _centred_copy(rows: np.ndarray, order: np.ndarray, mean: np.ndarray, dtype: np.dtype) -> np.ndarray:
    centred, centre = np.empty(rows.shape, dtype), mean.astype(dtype)

    def work(start: int, stop: int) -> None:
        for part in row_slices(start, stop, rows.shape[1]):
            np.subtract(rows[order[part]], centre, out=centred[part])

    map_ranges(work, len(rows), rows.size * 1e-9)
    return centred


def _half_laplacian_product(X: np.ndarray, labels: np.ndarray, alpha: float, gamma: float) -> np.ndarray:
    """HX for sorted labels, where H + H' is the Laplacian of s * (1 / N - (1 + alpha) / n_c within class c)."""
    n, counts = len(X), np.bincount(labels)
    edges, mixed = np.concatenate([[0], np.cumsum(counts)]), np.empty_like(X)
    n_strips = -(-n // _BLOCK)
    strips = [slice(n * i // n_strips, n * (i + 1) // n_strips) for i in range(n_strips)]

    def negated_weights(rows: slice, columns: slice) -> np.ndarray:
        block = X[rows]
        weights = kernel_matrix(block, block if rows == columns else X[columns], "rbf", gamma=gamma)
        weights *= -1 / n
        for label in range(labels[rows.start], labels[columns.stop - 1] + 1):
            members = (slice(max(edges[label] - s.start, 0), edges[label + 1] - s.start) for s in (rows, columns))
            weights[tuple(members)] *= float(1 - (1 + alpha) * n / counts[label])
        return np.tril(weights, -1) if rows == columns else weights

    def mix(strip: int) -> np.ndarray:
        rows, degrees = strips[strip], np.zeros(n)
        for columns in strips[strip::-1]:
            weights = negated_weights(rows, columns)
            degrees[rows] -= weights.sum(axis=1, dtype=np.float64)
            degrees[columns] -= weights.sum(axis=0, dtype=np.float64)
            if rows == columns:
                _triangular_product(weights, X[rows], mixed[rows])
            else:
                mixed[rows] += weights @ X[columns]
        return degrees

    scratch_bytes = 4 * _BLOCK * (X.shape[1] + _BLOCK) * X.itemsize
    # The longest strips start first.
    degrees = reduce_tasks(mix, np.add, range(n_strips)[::-1], scratch_bytes=scratch_bytes, label="pairs")
    halves = (degrees / 2).astype(X.dtype)[:, None]

    def add_diagonal(start: int, stop: int) -> None:
        for part in row_slices(start, stop, 8 * X.shape[1]):
            mixed[part] += halves[part] * X[part]

    map_ranges(add_diagonal, n, X.size * 1e-9)
    return mixed


def _triangular_product(lower: np.ndarray, X: np.ndarray, out: np.ndarray) -> None:
    """out = lower @ X, in bands that leave out most of the zeros."""

    def work(start: int, stop: int) -> None:
        for first in range(0, len(X), 96):
            band = slice(first, first + 96)
            np.matmul(lower[band, : band.stop], X[: band.stop, start:stop], out=out[band, start:stop])

    map_ranges(work, X.shape[1], len(X) * X.nbytes * 1.2e-12, multiple=384)
