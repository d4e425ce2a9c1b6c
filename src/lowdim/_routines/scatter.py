"""The two passes behind moments: means, then the scatter about them."""

import math
import operator
from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np

from lowdim._routines.arrays import Matrix, peak_magnitude
from lowdim._routines.blocks import (
    float_type,
    high_and_low,
    read_blocks,
    read_rows,
    round_up,
    row_slices,
    take,
)
from lowdim._routines.sparse_moments import sparse_column_moments, sparse_scatter
from lowdim._runtime.cpu import loops
from lowdim._runtime.memory import aligned_empty, require_memory
from lowdim._runtime.pool import reduce_tasks, split

# Beyond this, a triangle of sums for each task outgrows the cache, and BLAS on centred blocks is faster.
_WIDEST_TILED = 1600


def group_means(
    X: Matrix, labels: np.ndarray | None = None, n_groups: int = 1, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The total weight (n_groups,) and float64 mean (n_groups, d) of the rows with each label.

    Labels are intp in range(n_groups); an empty group has mean 0. Rows are summed as differences from one of
    their group, so a constant column has an exact mean. NaN or infinity in X raises ValueError.
    """
    (n, d), dtype = X.shape, float_type(X)
    if labels is None and not isinstance(X, np.ndarray):
        total, mean, _ = sparse_column_moments(X, weights)
        return np.array([total]), _finite(mean[None], X)
    if labels is None:
        member, total = (0, n) if weights is None else (int(weights.argmax()), weights.sum())
        totals, divisors = np.array([total], float), total or 1
        origins = np.array(X[member : member + 1], np.float64, order="C")
    else:
        totals, members = np.bincount(labels, weights, n_groups).astype(float), np.zeros(n_groups, np.intp)
        counted = np.arange(n) if weights is None else np.flatnonzero(weights)
        members[labels[counted]] = counted
        origins = np.ascontiguousarray(read_rows(X[members], slice(None), np.float64))
        origins[totals == 0], divisors = 0, np.where(totals > 0, totals, 1)[:, None]

    def add(bounds: tuple[int, int]) -> np.ndarray:
        sums = np.zeros((n_groups, d))
        for rows, (block,) in read_blocks((X,), *bounds, dtype):
            loops("scatter", dtype).add_offsets(block, take(labels, rows), take(weights, rows), origins, sums)
        return sums

    sums = _finite(_sum_tasks(add, split(n, n * d / 1e10, multiple=16 * n_groups)), X)
    return totals, origins + sums / divisors


def column_moments(X: Matrix, weights: np.ndarray | None = None) -> tuple[float, np.ndarray, np.ndarray]:
    """The total weight, and each column's mean and sum of squares about it. Sparse X must be finite."""
    if not isinstance(X, np.ndarray):
        return sparse_column_moments(X, weights)
    (total,), (mean,) = group_means(X, weights=weights)
    dtype = float_type(X)

    def add(bounds: tuple[int, int]) -> np.ndarray:
        sums = np.zeros(len(mean))
        for rows, (block,) in read_blocks((X,), *bounds, dtype):
            loops("scatter", dtype).add_squares(block, take(weights, rows), mean, sums)
        return sums

    return float(total), mean, _sum_tasks(add, split(len(X), X.size / 1e10, multiple=16))


def scatter_about(
    views: tuple[Matrix, ...],
    centres: np.ndarray,
    dtype: np.dtype,
    labels: np.ndarray | None = None,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """The float64 sum of weight * z z', where z is a row of one or two views, less centres[label].

    Products are formed in `dtype`, and summed in it over a few hundred rows at most. For sparse X
    with no labels, the centre must be the mean.
    """
    d = centres.shape[1]
    require_memory(32 * d * d, f"A {d} x {d} scatter matrix", "Use fewer features, or a low n_components.")
    route = _tiled if d <= _WIDEST_TILED else _through_blas
    if not isinstance(views[0], np.ndarray) and len(views) == 1 and labels is None:
        scatter = sparse_scatter(views[0], centres[0], weights)
        if scatter is not None:
            return scatter
    return route(views, centres, dtype, labels, None if weights is None else np.sqrt(weights))


def gram_about(
    transposed: Matrix,
    mean: np.ndarray,
    factors: np.ndarray,
    dtype: np.dtype,
    left: np.ndarray | None = None,
) -> np.ndarray:
    """The float64 ZZ' from products in `dtype`, for Z = left @ (X - mean) * factors, given X.T."""
    (d, n), kernel = transposed.shape, loops("scatter", dtype)
    require_memory(48 * n * n, f"A {n} x {n} Gram matrix", "Pass a lower n_components.")
    (high, low), factors = high_and_low(mean, dtype), factors.astype(dtype)

    def blocks(start: int, stop: int, least: int) -> Iterator[tuple[np.ndarray, ...]]:
        for columns in row_slices(start, stop, n, least):
            block = read_rows(transposed[columns].T, slice(None), dtype)
            yield block, high[columns], low[columns], factors[columns]

    def add(start: int, stop: int, packed: np.ndarray, tiles: np.ndarray) -> None:
        for parts in blocks(start, stop, kernel.depth):
            kernel.add_gram(*parts, packed, tiles)

    if left is None and n <= _WIDEST_TILED:
        return _sum_triangles(add, d, n, n, dtype)
    gram = np.zeros((n, n))
    for block, centre, rest, factor in blocks(0, d, 4096):
        block = (block - centre - rest) * factor
        block = block if left is None else left @ block
        gram += block @ block.T
    return gram


def _sum_tasks(
    add: Callable[[tuple[int, int]], np.ndarray], ranges: list[tuple[int, int]], scratch_bytes: float = 0
) -> np.ndarray:
    """Overflow passes silently, since callers look at the sum."""
    if len(ranges) == 1:
        return add(ranges[0])
    with np.errstate(invalid="ignore", over="ignore"):
        return reduce_tasks(add, operator.iadd, ranges, scratch_bytes=scratch_bytes)


@lru_cache(maxsize=16)
def _layout(dx: int, d: int, lanes: int, panel: int, tile_rows: int) -> tuple[np.ndarray, int]:
    """Which column each packed one is (-1 in the gap between two views), and the number of tiles."""
    columns = np.insert(np.arange(d), dx, np.full(-dx % lanes if dx < d else 0, -1))
    return columns, sum(-((first - len(columns)) // tile_rows) for first in range(0, len(columns), panel))


def _sum_triangles(
    add: Callable[[int, int, np.ndarray, np.ndarray], None], n: int, dx: int, d: int, dtype: np.dtype
) -> np.ndarray:
    """The d x d matrix that `add(start, stop, packed, tiles)` builds up over range(n)."""
    kernel = loops("scatter", dtype)
    columns, n_tiles = _layout(dx, d, kernel.lanes, kernel.panel, kernel.tile_rows)

    def task(bounds: tuple[int, int]) -> np.ndarray:
        tiles = np.zeros(n_tiles * kernel.tile_size)
        packed = aligned_empty(round_up(len(columns), kernel.panel) * kernel.depth, dtype)
        packed[-kernel.panel * kernel.depth :] = 0
        add(*bounds, packed, tiles)
        return tiles

    # A task has a triangle of its own to clear and merge, which takes as long as some tens of rows.
    n_tasks = len(split(n, n * d * (d + 64) * dtype.itemsize / 8e11))
    n_tasks = min(n_tasks, max(2, 2 * (n // 8192)), -(-n // kernel.depth))
    ranges = [(n * task // n_tasks, n * (task + 1) // n_tasks) for task in range(n_tasks)]
    matrix = np.empty((d, d))
    kernel.unpack(_sum_tasks(task, ranges, scratch_bytes=8 * d * d), columns, matrix)
    return matrix


def _tiled(
    views: tuple[Matrix, ...],
    centres: np.ndarray,
    dtype: np.dtype,
    labels: np.ndarray | None,
    root_weights: np.ndarray | None,
) -> np.ndarray:
    kernel, (n, dx), d = loops("scatter", dtype), views[0].shape, centres.shape[1]
    width = round_up(dx, kernel.lanes) + d - dx if dx < d else d
    padded = np.zeros((len(centres), round_up(width, kernel.panel)))
    padded[:, :dx], padded[:, width - (d - dx) : width] = centres[:, :dx], centres[:, dx:]
    high, low = high_and_low(padded, dtype)

    def add(start: int, stop: int, packed: np.ndarray, tiles: np.ndarray) -> None:
        for rows, (X, *Y) in read_blocks(views, start, stop, dtype, kernel.depth):
            rest = take(labels, rows), take(root_weights, rows), high, low, width, packed, tiles
            kernel.add_scatter(X, Y[0] if Y else None, *rest)

    return _sum_triangles(add, n, dx, d, dtype)


@np.errstate(invalid="ignore", over="ignore")
def _through_blas(
    views: tuple[Matrix, ...],
    centres: np.ndarray,
    dtype: np.dtype,
    labels: np.ndarray | None,
    root_weights: np.ndarray | None,
) -> np.ndarray:
    (high, low), scatter = high_and_low(centres, dtype), np.zeros((centres.shape[1],) * 2)
    for start in range(0, views[0].shape[0], 4096):
        rows = slice(start, start + 4096)
        block = np.hstack([read_rows(X, rows, dtype) for X in views])
        for part in (high, low):
            block -= part if labels is None else part[labels[rows]]
        if root_weights is not None:
            block *= root_weights[rows, None].astype(dtype)
        scatter += block.T @ block
    return scatter


def _finite(sums: np.ndarray, X: Matrix) -> np.ndarray:
    if not math.isnan(peak_magnitude(sums)):
        return sums
    low, high = X.min(), X.max()
    if np.isnan(high):
        raise ValueError("Input contains NaN. Remove or impute the missing values.")
    cause = "infinity" if np.isinf(low) or np.isinf(high) else "values too large to sum in float64"
    raise ValueError(f"Input contains {cause}.")
