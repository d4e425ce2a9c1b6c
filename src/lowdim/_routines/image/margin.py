"""The Laplacian margin criterion of 2DLMMDA.

The criterion needs only the sum of M_ij Xi' P Xj for projectors P. With Z = HX for any H with
H + H' = M, that is the sum of Xi' P Zi and its transpose. So the pairs are visited once, on one side of the
diagonal, block by block.
"""

import operator
from functools import reduce
from typing import NamedTuple

import numpy as np

from lowdim._routines.blocks import DOUBLE, SINGLE, float_type, row_slices
from lowdim._routines.image.products import product_sum
from lowdim._routines.image.stacks import SPARE, image_blocks, readable, row_stride, scratch
from lowdim._routines.image.subspaces import Axes, image_classes, top_axes
from lowdim._routines.moments import require_finite_squares
from lowdim._routines.scatter import gram_about
from lowdim._runtime.blas import blas_threads
from lowdim._runtime.cpu import loops
from lowdim._runtime.memory import require_memory
from lowdim._runtime.pool import map_ranges, map_tasks, reduce_tasks
from lowdim._runtime.progress import progress

_BLOCK = 512
# For some rows: a term of HX, and a term of the sums of the weights of every row.
_Part = tuple[slice, np.ndarray, np.ndarray]


class Margin(NamedTuple):
    images: np.ndarray
    mean: np.ndarray
    mixed: np.ndarray  # Z, for the centred images.
    width: float  # t

    def matrix(self, *, transposed: bool = False, basis: np.ndarray | None = None) -> np.ndarray:
        """The matrix whose leading eigenvectors are one side's best axes, given those of the other."""
        stacks = {"partners": self.mixed, "centres": self.mean[None]}
        matrix = product_sum(self.images, self.mixed.dtype, **stacks, transposed=transposed, basis=basis)
        require_finite_squares(np.abs(matrix))
        return matrix


def laplacian_margin(images: np.ndarray, labels: np.ndarray, alpha: float, width: float | None) -> Margin:
    stack = image_classes(images)
    images, mean, dtype = stack.images, stack.mean(), float_type(images)
    squares = _squared_distances(images, mean, dtype)
    # float32 needs its range, and loses the exponents of a narrow similarity.
    typical = float(squares.sum()) / len(squares)
    if dtype == SINGLE and not (1e-20 < typical < 1e20 and 100 * (width or typical) > typical):
        dtype, squares = DOUBLE, _squared_distances(images, mean, DOUBLE)
    require_finite_squares(squares)
    width = width or 2 * float(squares.sum()) / (len(images) - 1) or 1.0
    require_memory(images.size * dtype.itemsize, "A float copy of the images", "Use fewer or smaller images.")
    pairs = _Pairs(images.reshape(len(images), -1), mean.ravel().astype(dtype), squares, labels, alpha, width)
    return Margin(images, mean, pairs.mix().reshape(images.shape), width)


def alternate(
    margin: Margin, n_rows: int, n_columns: int, max_iter: int, tol: float
) -> tuple[Axes, Axes, list[float], bool]:
    """U, V, the objective after each sweep, and whether it has settled."""
    one_sided = margin.matrix()
    right, objectives = top_axes(one_sided, n_columns), []
    # Where no direction has a positive margin, the objective may tend to 0 and no relative test would pass.
    floor = (
        max(min(tol, 1) ** 2, float(np.finfo(margin.mixed.dtype).eps)) * np.abs(one_sided.diagonal()).sum()
    )
    with progress("sweeps", max_iter) as advance:
        for _ in range(max_iter):
            left = top_axes(margin.matrix(transposed=True, basis=right.vectors), n_rows)
            right = top_axes(margin.matrix(basis=left.vectors), n_columns)
            objectives.append(float(right.values.sum()))
            advance()
            if objectives[-1] - left.values.sum() <= tol * float(np.abs(right.values).sum()) + floor:
                return left, right, objectives, True
    return left, right, objectives, False


def _squared_distances(images: np.ndarray, mean: np.ndarray, dtype: np.dtype) -> np.ndarray:
    squares, centre, kernel = np.empty(len(images)), mean.ravel().astype(dtype), loops("margin", dtype)

    def work(start: int, stop: int) -> None:
        image = scratch(len(centre) + 4 * SPARE, dtype)
        for part, block in image_blocks(images, start, stop):
            kernel.squared_distances(block, centre, image, squares[part])

    map_ranges(work, len(images), images.size * 1e-10)
    return squares


class _Pairs:
    """M is the Laplacian of s / N, less (1 + alpha) s / n_c within class c. H is its lower half."""

    def __init__(
        self,
        X: np.ndarray,
        centre: np.ndarray,
        squares: np.ndarray,
        labels: np.ndarray,
        alpha: float,
        width: float,
    ) -> None:
        (n, _), dtype = X.shape, centre.dtype
        self._X, self._centre, self._mixed = X, centre, np.empty(X.shape, dtype)
        within = (1 + alpha) / np.bincount(labels)[labels] - 1 / n
        self._terms = (
            *(part.astype(dtype) for part in (squares, labels, within)),
            -1 / n,
            min(1 / width, 1e300),
        )
        n_strips = -(-n // _BLOCK) if n > 2 * _BLOCK else 1  # A lone strip has all the threads.
        self._strips = [slice(n * i // n_strips, n * (i + 1) // n_strips) for i in range(n_strips)]

    def mix(self) -> np.ndarray:
        """HX"""
        (n, d), mixed, strips = self._X.shape, self._mixed, self._strips
        scratch_bytes = 4 * _BLOCK * (d + _BLOCK) * mixed.itemsize
        map_tasks(self._mix_within, strips, scratch_bytes=scratch_bytes)
        if len(strips) == 1:
            return mixed
        # Each task centres its own strip again, so a strip makes 16 at most.
        sums, size = np.zeros(n), -(-len(strips) // 16)
        tasks = [
            (rows, strips[j : min(j + size, i)]) for i, rows in enumerate(strips) for j in range(0, i, size)
        ]

        def add(part: _Part, following: _Part) -> _Part:
            mixed[part[0]] += part[1]
            sums[:] += part[2]
            return following

        with blas_threads(1):
            last = reduce_tasks(self._mix_between, add, tasks, scratch_bytes=scratch_bytes, label="pairs")
        add(last, last)
        halves = (sums / 2).astype(mixed.dtype)[:, None]

        def add_diagonal(start: int, stop: int) -> None:
            for rows in row_slices(start, stop, 8 * d):
                mixed[rows] -= halves[rows] * self._centred(rows)

        map_ranges(add_diagonal, n, n * d * 1e-9)
        return mixed

    def _mix_between(self, task: tuple[slice, list[slice]]) -> _Part:
        """The pairs of a strip with some earlier ones."""
        (rows, earlier), sums = task, np.zeros(len(self._X))
        own = self._centred(rows)

        def term(columns: slice) -> np.ndarray:
            other = self._centred(columns)
            block = own @ other.T
            row_sums, sums[columns] = self._weigh(block, rows, columns)
            sums[rows] += row_sums
            return block @ other

        return rows, reduce(operator.iadd, map(term, earlier)), sums

    def _mix_within(self, rows: slice) -> None:
        """The pairs inside a strip."""
        centre, out, kernel = self._centre, self._mixed[rows], loops("margin", self._centre.dtype)
        (n, d), dtype = out.shape, out.dtype
        weights = gram_about(self._X[rows].T, centre, np.ones(d), dtype).astype(dtype, copy=False)
        np.fill_diagonal(weights, np.add(*self._weigh(weights, rows, rows)) / -2)
        lower, images = scratch((n + SPARE, row_stride(n, dtype)), dtype), readable(self._X[rows, None])
        lower[:n, :n] = weights

        def work(start: int, stop: int) -> None:
            kernel.mix_lower(images, centre, lower, start, stop, scratch((n, kernel.panel_width), dtype), out)

        map_ranges(
            work, d, n * out.size * 8e-11 / loops("image_products", dtype).lanes, multiple=kernel.panel_width
        )

    def _weigh(self, gram: np.ndarray, rows: slice, columns: slice) -> tuple[np.ndarray, np.ndarray]:
        row_sums, column_sums = np.empty(len(gram)), scratch(gram.shape[1] + SPARE, gram.dtype)
        loops("margin", gram.dtype).weigh(
            gram, rows.start, columns.start, *self._terms, column_sums, row_sums
        )
        return row_sums, column_sums[: gram.shape[1]]

    def _centred(self, rows: slice) -> np.ndarray:
        return np.subtract(self._X[rows], self._centre, dtype=self._centre.dtype, order="C")
