"""Exact float64 keys, computed without the tile."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from lowdim._routines.arrays import Matrix
from lowdim._routines.direct import DIRECT_MEASURES, IDENTITY, fill_directly
from lowdim._runtime.cpu import loops
from lowdim._runtime.pool import map_ranges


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
    n, m = X.shape[0], Y.shape[0]
    out = np.empty((n, m))
    if (
        isinstance(X, np.ndarray)
        and measure in DIRECT_MEASURES
        and fill_directly(measure, X, Y, IDENTITY, out)
    ):
        return out
    keys, seconds = exact_keys(measure, p, X, Y), n * m * pair_seconds(measure, X, Y)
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


class KeyBlocks(NamedTuple):
    """`fill(first, out)` writes the keys of len(out) rows; all rows take about `seconds`.

    The keys are within `relative` × key + `absolute` of those of `exact`, or are themselves exact.
    A key equal to `tie`, which many may be, is exact in any case.
    """

    fill: Callable[[int, np.ndarray], None]
    seconds: float
    exact: Any = None
    relative: float = 0.0
    absolute: float = 0.0
    tie: float = math.nan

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
    return X.data, X.indptr.astype(np.int64, copy=False), X.indices
