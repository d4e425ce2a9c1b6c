"""Alternating least squares over the stored entries of a sparse users × items matrix.

Tasks call BLAS, so whoever draws from an `iterate` holds it to one thread.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lowdim._routines.arrays import Matrix
from lowdim._routines.blocks import round_up
from lowdim._routines.cross_product import cross_product, serial_cross_product
from lowdim._routines.projection import project
from lowdim._routines.transposition import transposed
from lowdim._runtime.blas import blas_threads
from lowdim._runtime.cpu import loops
from lowdim._runtime.memory import aligned_empty, padded_copy
from lowdim._runtime.pool import map_ranges, map_tasks, reduce_tasks, split

# A bias multiplies 1 and a factor about a third of that; the preconditioner evens them out.
_BIAS_SCALE = 0.1
# Rounding makes conjugate gradients need more steps than unknowns on ill-conditioned rows.
_EXACT_STEPS_PER_UNKNOWN = 20
_NEGLIGIBLE = 1e-20
# Without a floor, the penalty on noiseless ratings would fall for ever.
_LEAST_NOISE = 0.01
_FIXED_POINT_STEPS = 6


class Entries:
    """The rows of a CSR matrix as the loop reads them, in tasks of equal work for `n_columns` factors."""

    def __init__(self, matrix: Matrix, n_columns: int, dtype: np.dtype) -> None:
        self.indptr = np.asarray(matrix.indptr, np.int64)
        self.columns = np.asarray(matrix.indices, np.int32)
        self.values = np.asarray(matrix.data, dtype)
        self.tasks = _equal_tasks(self.indptr, n_columns, dtype)

    def solve(
        self,
        task: slice,
        free: np.ndarray,
        fixed: np.ndarray,
        scale: np.ndarray,
        ridge: float,
        per_entry: float,
        alpha: float | None,
        steps: int | None,
    ) -> tuple[float, float]:
        """The hot loop on one task's rows. With `steps=None` it runs until only rounding error is left."""
        indptr, steps = (
            self.indptr[task.start : task.stop + 1],
            steps or _EXACT_STEPS_PER_UNKNOWN * len(scale),
        )
        solve_rows = loops("least_squares", fixed.dtype).solve_rows
        return solve_rows(
            indptr, self.columns, self.values, fixed, free, scale, ridge, per_entry, alpha, steps
        )


class Side(Entries):
    """Users or items, with their factors padded to whole cache lines."""

    def __init__(self, matrix: Matrix, n_columns: int, dtype: np.dtype) -> None:
        super().__init__(matrix, n_columns, dtype)
        self.factors = _zero_rows(len(self.indptr) - 1, _padded_width(n_columns, dtype), dtype)

    @cached_property
    def n_filled(self) -> int:
        """The number of rows that have entries."""
        return int(np.count_nonzero(np.diff(self.indptr)))


def _padded_width(n_columns: int, dtype: np.dtype) -> int:
    return round_up(n_columns, 64 // dtype.itemsize)


def _zero_rows(n: int, width: int, dtype: np.dtype) -> np.ndarray:
    if n == 1:  # Aligning one row takes longer than it saves.
        return np.zeros((1, width), dtype)
    rows = aligned_empty((n, width), dtype)
    rows.fill(0)
    return rows


def _padded(rows: np.ndarray) -> np.ndarray:
    return padded_copy(rows, _padded_width(rows.shape[1], rows.dtype), rows.dtype)


def both_sides(matrix: Matrix, start: np.ndarray, n_columns: int) -> tuple[Side, Side]:
    """Users with zero factors, and items whose factors begin with `start`."""
    users, items = (Side(rows, n_columns, matrix.dtype) for rows in (matrix, transposed(matrix)))
    items.factors[:, : start.shape[1]] = start
    return users, items


@dataclass
class RatingLoss:
    """sum((rating - p.q - user bias - item bias)^2) + regularization sum((count + count_offset) |row|^2).

    A user's row is (p, bias, 1) and an item's (q, 1, bias), so that one product gives the prediction.
    """

    n_components: int
    biases: bool
    regularization: float
    count_offset: float

    def sides(self, ratings: Matrix, start: np.ndarray) -> tuple[Side, Side]:
        users, items = both_sides(ratings, start, self.n_components + 2 * self.biases)
        if self.biases:
            users.factors[:, self.n_components + 1] = items.factors[:, self.n_components] = 1
        return users, items

    def iterate(
        self, users: Side, items: Side, steps: int | None, follow_noise: bool = False
    ) -> Iterator[float]:
        """Update the users and then the items for ever, and yield the loss after each round.

        With `follow_noise`, the regularization falls between rounds to its first value times the RMSE,
        or times the mean squared error expected on new ratings if that is more.
        """
        first, share, measured_at = self.regularization, 1.0, math.inf
        while True:
            _, user_penalty = self._sweep(users, items.factors, self.n_components, steps)
            objective, item_penalty = self._sweep(items, users.factors, self.n_components + 1, steps)
            yield max(objective, 0) + user_penalty
            if follow_noise:
                error = math.sqrt(max(objective - item_penalty, 0) / len(users.values))
                if error < 0.9 * measured_at:  # The share follows the error, and is dear on small data.
                    share, measured_at = self._unfitted_share(users, items), error
                noise = max(error, (error / share) ** 2, _LEAST_NOISE)
                self.regularization = min(self.regularization, first * noise)

    def _unfitted_share(self, users: Side, items: Side) -> float:
        """1 - degrees of freedom / ratings, for a regression of mean length on the side of shorter rows.

        The training RMSE is this share of the RMSE on new ratings (generalised cross-validation). Followed
        alone, it would lower the penalty, and so itself, until short rows fitted their noise.
        """
        short, long = (users, items) if users.n_filled > items.n_filled else (items, users)
        count, factors = len(short.values) / short.n_filled, long.factors[:, : self.n_components]
        spreads = np.linalg.eigvalsh(cross_product(factors, factors)).clip(0) / long.n_filled
        ridge = self.regularization * (count + self.count_offset)
        # Few random ratings act as many do under a higher ridge, which is this fixed point.
        felt = ridge + spreads.sum()
        for _ in range(_FIXED_POINT_STEPS):
            felt = ridge + felt * spreads.dot(1 / (count * spreads + felt))
        return float(ridge / felt)

    def fixed_items(self, factors: np.ndarray, biases: np.ndarray) -> np.ndarray:
        rows = np.column_stack([factors, np.ones_like(biases), biases]) if self.biases else factors
        return _padded(rows)

    def fold_in(self, ratings: Matrix, fixed_items: np.ndarray) -> np.ndarray:
        """The exact rows of new users."""
        users = Side(ratings, fixed_items.shape[1], fixed_items.dtype)
        if self.biases:
            users.factors[:, self.n_components + 1] = 1
        self._sweep(users, fixed_items, self.n_components, None)
        return users.factors

    def _sweep(
        self, side: Side, fixed: np.ndarray, bias_column: int, steps: int | None
    ) -> tuple[float, float]:
        scale = np.zeros(fixed.shape[1], fixed.dtype)
        scale[: self.n_components] = 1
        if self.biases:
            scale[bias_column] = _BIAS_SCALE
        # Below rounding level, a ridge could not hold the directions that a short row leaves open.
        per_entry = max(self.regularization, 16 * float(np.finfo(fixed.dtype).eps))
        ridge = self.regularization * self.count_offset
        parts = map_tasks(
            lambda task: side.solve(task, side.factors[task], fixed, scale, ridge, per_entry, None, steps),
            side.tasks,
        )
        return sum(part[0] for part in parts), sum(part[1] for part in parts)


class Whitened(NamedTuple):
    """Factors Y as Y L'^-1, where L L' = Y'Y + regularization I.

    In this basis the pairs that were never seen and the penalty add up to a plain unit ridge. So the loop for
    ratings serves, no step multiplies by Y'Y, and conjugate gradients come preconditioned.
    """

    factors: np.ndarray
    lower: np.ndarray
    inverse: np.ndarray
    ridge: float
    scale: np.ndarray  # Ones, as there is nothing left to precondition.


class ImplicitLoss(NamedTuple):
    """sum((1 + alpha count) ([count > 0] - x.y)^2) over all pairs + regularization (|X|^2 + |Y|^2)."""

    alpha: float
    regularization: float

    def iterate(self, users: Side, items: Side, steps: int | None) -> Iterator[float]:
        """Update the users and then the items for ever, and yield the loss after each round."""
        spare = aligned_empty(max(users.factors.shape, items.factors.shape), users.factors.dtype)
        item_gram = cross_product(items.factors, items.factors)
        while True:
            _, user_gram = self._sweep(users, self._whiten(items.factors, item_gram, spare), steps)
            fixed = self._whiten(users.factors, user_gram, spare)
            objective, item_gram = self._sweep(items, fixed, steps)
            user_square, item_square = float(user_gram.trace()), float(item_gram.trace())
            misfit = max(objective - fixed.ridge * item_square, 0)
            if min(user_square, item_square) > _NEGLIGIBLE:
                # Equal norms give the same products for the least penalty. Sweeps alone get there slowly.
                shift = (user_square / item_square) ** 0.25
                users.factors /= shift
                items.factors *= shift
                item_gram *= shift**2
                user_square = item_square = item_square * shift**2
            yield misfit + self.regularization * (user_square + item_square)

    def fixed_items(self, factors: np.ndarray) -> Whitened:
        """For `implicit_fold_in`. The inverse lacks the columns of the padding."""
        rows = _padded(factors)
        with blas_threads(1):
            items = self._whiten(rows, cross_product(rows, rows), aligned_empty(rows.shape, rows.dtype))
        return items._replace(inverse=items.inverse[:, : factors.shape[1]].copy())

    def _whiten(self, factors: np.ndarray, gram: np.ndarray, spare: np.ndarray) -> Whitened:
        eps = float(np.finfo(factors.dtype).eps)
        # The ridge must outweigh the rounding error of a singular Gram matrix.
        ridge = max(self.regularization, 16 * eps * float(gram.trace()), eps**2)
        lower = np.linalg.cholesky(gram + ridge * np.eye(len(gram)))
        inverse = np.linalg.inv(lower).astype(factors.dtype)
        out = spare[: len(factors)]
        map_ranges(
            lambda start, stop: np.matmul(factors[start:stop], inverse.T, out=out[start:stop]),
            len(factors),
            factors.nbytes * factors.shape[1] * 3e-12,
        )
        return Whitened(out, lower.astype(factors.dtype), inverse, ridge, np.ones(len(gram), factors.dtype))

    def _sweep(self, side: Side, fixed: Whitened, steps: int | None) -> tuple[float, np.ndarray]:
        """Update a side. Returns its objective and new Gram matrix, summed while each block is in cache."""

        def work(task: slice) -> tuple[float, np.ndarray]:
            block = side.factors[task]
            free = np.matmul(block, fixed.lower, out=aligned_empty(block.shape, block.dtype))
            objective, _ = side.solve(task, free, fixed.factors, fixed.scale, 1, 0, self.alpha, steps)
            np.matmul(free, fixed.inverse, out=block)
            return objective, serial_cross_product(block, block)

        return reduce_tasks(work, lambda a, b: (a[0] + b[0], a[1] + b[1]), side.tasks)


def implicit_fold_in(counts: Matrix, items: Whitened, alpha: float) -> np.ndarray:
    """The exact factors of new users."""
    factors, _, inverse, _, scale = items
    users = Entries(counts, len(scale), scale.dtype)
    free = _zero_rows(len(users.indptr) - 1, len(scale), scale.dtype)
    if len(users.tasks) == 1:
        users.solve(users.tasks[0], free, factors, scale, 1, 0, alpha, None)
        return free.dot(inverse)
    map_tasks(lambda task: users.solve(task, free[task], factors, scale, 1, 0, alpha, None), users.tasks)
    return project(free, inverse)


def pair_products(left: np.ndarray, right: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """left[rows[e]] . right[columns[e]] for each e, or 0 where either index is -1."""
    left, right = np.ascontiguousarray(left), np.ascontiguousarray(right, left.dtype)
    rows, columns = np.ascontiguousarray(rows, np.intp), np.ascontiguousarray(columns, np.intp)
    out, products = np.empty(len(rows), left.dtype), loops("least_squares", left.dtype).pair_products
    if len(rows) < 1000:
        products(left, right, rows, columns, out)
        return out
    map_ranges(
        lambda start, stop: products(left, right, rows[start:stop], columns[start:stop], out[start:stop]),
        len(rows),
        len(rows) * (left[:1].nbytes + 100) * 1e-11,
    )
    return out


def _equal_tasks(indptr: np.ndarray, n_columns: int, dtype: np.dtype) -> list[slice]:
    # A row costs about as much as one more entry for each factor.
    n_rows = len(indptr) - 1
    if n_rows == 1:
        return [slice(0, 1)]
    total, row_bytes = int(indptr[-1]) + n_columns * n_rows, _padded_width(n_columns, dtype) * dtype.itemsize
    cuts = [stop for _, stop in split(total, total * (row_bytes + 100) * 2e-11)]
    if len(cuts) < 2:
        return [slice(0, n_rows)]
    ends = np.searchsorted(indptr + n_columns * np.arange(n_rows + 1), [0, *cuts])
    return [slice(*pair) for pair in pairwise(np.unique(ends).tolist())]
