"""Hierarchical alternating least squares: coordinate descent on one factor for the squared error."""

import numpy as np

from lowdim._routines.arrays import Matrix
from lowdim._routines.blocks import contiguous, read_rows, round_up, row_slices
from lowdim._routines.cross_product import cross_product, serial_cross_product
from lowdim._routines.kullback_leibler import padded_rows
from lowdim._routines.nmf.gaps import Gaps
from lowdim._routines.nmf.objective import Factor, stored_values
from lowdim._routines.projection import project, q_residuals
from lowdim._runtime.cpu import loops
from lowdim._runtime.pool import map_ranges, map_tasks, reduce_tasks, split

_MOST_SWEEPS = 6
_SWEEPS_WITH_MISSING = 2


class Hals:
    """Updates for complete data, of factors that are stored by columns. `rng` shuffles the coordinates."""

    def __init__(self, X: Matrix, rng: np.random.RandomState | None) -> None:
        self._rng = rng
        self._grams: dict[Factor, np.ndarray] = {}
        self.loss_at_zero, self._n_non_zeros = _half_squares_and_count(stored_values(X))
        self._eps = float(np.finfo(X.dtype).eps)
        self.rounding = self.loss_at_zero * (
            100 * self._eps**2 if isinstance(X, np.ndarray) else 4 * self._eps
        )

    def update(self, X: Matrix, own: Factor, other: Factor, momentum: float, measure: bool) -> float:
        """The loss is that after the update."""
        if other not in self._grams:
            self._grams[other] = cross_product(other.ahead, other.ahead)
        products = _product(X, other.ahead)
        # Sweeps repeat while they cost less than the product and its overhead (Gillis and Glineur, 2012).
        n_sweeps = min(_MOST_SWEEPS, 1 + (self._n_non_zeros + 100_000) // products.size)
        turn = _order(own.k, self._rng)
        objective, self._grams[own] = descend(
            products, self._grams[other], own, n_sweeps, turn, momentum, measure
        )
        loss = self.loss_at_zero + objective
        if measure and isinstance(X, np.ndarray) and loss < 1e3 * self._eps * self.loss_at_zero:
            # That sum has cancelled most of its digits.
            loss = half_squared_error(X.T, other.ahead, own.plain.T) + own.penalty.of(own.plain)
        return loss


class HalsWithMissing:
    """Updates for data with gaps, as `with_guesses` marks them."""

    def __init__(self, X: Matrix, gaps: Gaps, rng: np.random.RandomState | None) -> None:
        self._gaps, self._rng = gaps, rng
        self.loss_at_zero = _half_squares_and_count(np.fmax(stored_values(X), 0))[0]
        self.rounding = self.loss_at_zero * 100 * float(np.finfo(X.dtype).eps) ** 2

    def update(self, X: Matrix, own: Factor, other: Factor, momentum: float, measure: bool) -> float:
        """The loss is that before the update."""
        (n, d), k, kernel = X.shape, own.k, loops("hals", X.dtype)
        components, order = padded_rows(other.ahead[:, :k].T, X.dtype, 2), _order(k, self._rng)
        penalty = own.penalty.of(own.ahead) if measure else 0.0

        def work(start: int, stop: int) -> float:
            loss = 0.0
            for rows in row_slices(start, stop, d):
                block, ahead, plain = read_rows(X, rows, X.dtype), own.ahead[rows], own.plain[rows]
                loss += kernel.descend_weighted(
                    np.ascontiguousarray(block), ahead[:, :k] @ components, components, order,
                    self._gaps.trust, *own.penalty, _SWEEPS_WITH_MISSING, momentum, ahead, plain,
                )  # fmt: skip
            return loss

        return penalty + sum(map_ranges(work, n, n * k * (d * X.dtype.itemsize / 4e10 + 3e-8)))


def descend(
    products: np.ndarray,
    gram: np.ndarray,
    factor: Factor,
    n_sweeps: int,
    turn: np.ndarray,
    momentum: float = 0.0,
    measure: bool = False,
) -> tuple[float, np.ndarray]:
    """Lower w G w / 2 - b w and the penalty for each row w of `factor` and its row b of `products`.

    Column j has turn[j] in a sweep. Returns the sum of the objectives if `measure` is set, and the Gram
    matrix of the extrapolated factor.
    """
    (n, k), dtype, (l1, l2) = products.shape, products.dtype, factor.penalty
    kernel = loops("hals", dtype)
    size = round_up(k, kernel.COORDINATE_GROUP)
    problem = np.zeros((size + 1, size), dtype)
    kernel.quadratic(gram, turn, l1, l2, problem)

    def work(bounds: tuple[int, int]) -> tuple[float, np.ndarray]:
        objective = kernel.descend(
            products, problem, turn, l1, n_sweeps, momentum, measure, factor.ahead.T, factor.plain.T, *bounds
        )
        updated = factor.ahead[slice(*bounds)]
        return objective, serial_cross_product(updated, updated)

    tasks = split(n, n * k * (k * (n_sweeps + 2) + 200) * dtype.itemsize / 4e11, kernel.TILE_HEIGHT)
    if len(tasks) == 1:
        return work(tasks[0])
    return reduce_tasks(work, lambda a, b: (a[0] + b[0], a[1] + b[1]), tasks)


def half_squared_error(X: np.ndarray, W: np.ndarray, H: np.ndarray) -> float:
    return float(q_residuals(X, W, H, np.zeros(X.shape[1])).sum(dtype=np.float64)) / 2


def _product(X: Matrix, factor: np.ndarray) -> np.ndarray:
    if not isinstance(X, np.ndarray):
        return project(X, contiguous(factor))
    if X.size * factor.shape[1] < 100_000:
        return np.ascontiguousarray(X @ factor)
    if X.shape[1] > 16 * len(X):  # Too few rows to share among the threads.
        return np.ascontiguousarray(cross_product(factor, X.T).T, X.dtype)
    return project(X, factor)


def _half_squares_and_count(values: np.ndarray) -> tuple[float, int]:
    def work(rows: slice) -> tuple[float, int]:
        block = values[rows].astype(np.float64, copy=False).ravel()
        return float(block @ block), int(np.count_nonzero(values[rows] > 0))

    parts = map_tasks(work, list(row_slices(0, len(values), values[:1].size)))
    return sum(squares for squares, _ in parts) / 2, sum(count for _, count in parts)


def _order(k: int, rng: np.random.RandomState | None) -> np.ndarray:
    return np.arange(k, dtype=np.intp) if rng is None else rng.permutation(k).astype(np.intp)
