"""Float64 keys without the tile: exact ones pair by pair, and sparse ones through an inverted index."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from lowdim._routines.arrays import Matrix, entry_rows, with_values
from lowdim._runtime.cpu import loops
from lowdim._runtime.pool import map_ranges

_EPS = float(np.finfo(np.float64).eps)


def exact_keys(measure: str, p: float, X: Matrix, Y: Matrix) -> Any:
    """A `keys.Keys` for two C-contiguous arrays or two canonical CSR arrays."""
    if isinstance(X, np.ndarray) and measure == "correlation":
        measure = "cosine"  # Dense rows have been centred already.
    x = _parts(X)
    return loops("keys").Keys(measure, p, X.shape[1], x, x if Y is X else _parts(Y))


def require_common_scale(measure: str | None, X: Matrix, scale: float) -> None:
    """Refuse rows whose smaller values would lose their squares under the `scale` that the largest needs."""
    if scale < 1 and measure == "squares":
        sizes = np.abs(X if isinstance(X, np.ndarray) else X.data)
        if (least := sizes[sizes > 0].min()) * scale < 1e-140:
            raise ValueError(
                f"Values from {least:.3g} to {sizes.max():.3g} span too wide a range to rank Euclidean "
                "distances. Remove or clip the largest."
            )


def pair_seconds(measure: str, X: Matrix, Y: Matrix) -> float:
    """About how long one exact key takes."""
    per_term = 2e-8 if measure == "power" else 1.5e-10
    if isinstance(X, np.ndarray):
        return 5e-9 + X.shape[1] * per_term
    return 1e-8 + (X.nnz / X.shape[0] + Y.nnz / Y.shape[0]) * (4e-9 + per_term)


def key_matrix(measure: str, p: float, X: Matrix, Y: Matrix) -> np.ndarray:
    """All exact keys. For a few rows on one side this beats packing the other."""
    keys, (n, m) = exact_keys(measure, p, X, Y), (X.shape[0], Y.shape[0])
    out, seconds = np.empty((n, m)), n * m * pair_seconds(measure, X, Y)
    if n <= m:
        map_ranges(lambda start, stop: keys.block(0, start, out[:, start:stop]), m, seconds)
    else:
        map_ranges(lambda start, stop: keys.block(start, 0, out[start:stop]), n, seconds)
    return out


def row_squares(X: Matrix) -> np.ndarray:
    """The squared norm of each row, in float64."""
    keys, out = exact_keys("product", 2, X, X), np.empty(X.shape[0])
    seconds = len(out) * pair_seconds("product", X, X)
    map_ranges(lambda start, stop: keys.diagonal(start, out[start:stop]), len(out), seconds)
    return out


def inverse_norms(squares: np.ndarray) -> np.ndarray:
    """1 / √squares, and 0 for a zero row."""
    return 1 / np.sqrt(np.where(squares > 0, squares, np.inf))


class SparseKeys:
    """Keys from any sparse rows to the rows of Y, which is indexed once."""

    def __init__(self, measure: str, p: float, Y: Matrix) -> None:
        self.measure, self.p, self.Y = measure, p, Y
        self.angular = measure in ("cosine", "correlation")
        self.indexed = self.angular or measure in ("squares", "absolute", "product")
        if self.indexed:
            data, self._terms = self._describe(Y)
            columns = with_values(Y, data).tocsc()
            self._columns = columns.indptr.astype(np.int64), columns.indices, columns.data
            self._longest_row = int(np.diff(Y.indptr).max())
        self._y = _parts(Y)

    def blocks_from(self, X: Matrix) -> "KeyBlocks":
        x, (n, d), m = _parts(X), X.shape, self.Y.shape[0]
        exact = loops("keys").Keys(self.measure, self.p, d, x, self._y)
        if not self.indexed:
            seconds = n * m * pair_seconds(self.measure, X, self.Y)
            return KeyBlocks(lambda first, out: exact.block(first, 0, out), seconds)
        data, terms = self._describe(X)
        rounding = 4 * (self._longest_row + int(np.diff(X.indptr).max()) + 8) * _EPS
        guard = 2 * rounding if self.angular else min(rounding / 1e-10, 1 / 8)
        measure, block = "cosine" if self.angular else self.measure, loops("sparse_keys").block

        def fill(first: int, out: np.ndarray) -> None:
            block(measure, *x[1:], data, *self._columns, terms, self._terms, exact, guard, first, out)

        starts = self._columns[0]
        seconds = 1e-9 * (2 * n * m + int((starts[X.indices + 1] - starts[X.indices]).sum()))
        relative, absolute = (0, rounding) if self.angular else (rounding / guard, 1e-300)
        return KeyBlocks(fill, seconds, exact, relative, absolute)

    def _describe(self, X: Matrix) -> tuple[np.ndarray, np.ndarray]:
        """The values to multiply, and each row's own term."""
        data, rows = X.data.astype(np.float64), entry_rows(X)

        def row_sums(values: np.ndarray) -> np.ndarray:
            return np.bincount(rows, values, X.shape[0]).astype(np.float64, copy=False)

        if not self.angular:
            return data, row_sums(np.abs(data) if self.measure == "absolute" else data * data)
        totals = row_sums(data) / np.sqrt(X.shape[1]) * (self.measure == "correlation")
        scales = inverse_norms(row_sums(data * data) - totals * totals)
        return data * scales[rows], totals * scales


class KeyBlocks(NamedTuple):
    """`fill(first, out)` writes the keys of len(out) rows; all rows take about `seconds`.

    The keys are within `relative` × key + `absolute` of those of `exact`, or are themselves exact.
    """

    fill: Callable[[int, np.ndarray], None]
    seconds: float
    exact: Any = None
    relative: float = 0.0
    absolute: float = 0.0

    def each(self, start: int, stop: int, width: int) -> Iterator[tuple[int, np.ndarray]]:
        """The blocks of these rows, each small enough for the cache and valid until the next."""
        scratch = np.empty((min(stop - start, max(1, 2**16 // width)), width))
        for first in range(start, stop, len(scratch)):
            block = scratch[: stop - first]
            self.fill(first, block)
            yield first, block


def _parts(X: Matrix) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | None]:
    if isinstance(X, np.ndarray):
        return X.ravel(), None, None
    return X.data, X.indptr.astype(np.int64, copy=False), X.indices.astype(np.int64, copy=False)
