"""The two passes behind moments: means, then the scatter about them."""

import operator

import numpy as np

from lowdim._routines.arrays import Matrix
from lowdim._routines.blocks import float_type, read_blocks, read_rows, round_up, take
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
    if labels is None:
        totals = np.array([n if weights is None else weights.sum()], float)
        members = np.array([0 if weights is None else weights.argmax()])
    else:
        totals, members = np.bincount(labels, weights, n_groups).astype(float), np.zeros(n_groups, np.intp)
        counted = np.arange(n) if weights is None else np.flatnonzero(weights)
        members[labels[counted]] = counted
    origins = read_rows(X[members], slice(None), np.float64)
    origins[totals == 0] = 0

    def add(bounds: tuple[int, int]) -> np.ndarray:
        sums = np.zeros((n_groups, d))
        for rows, (block,) in read_blocks((X,), *bounds, dtype):
            loops("scatter", dtype).add_offsets(block, take(labels, rows), take(weights, rows), origins, sums)
        return sums

    with np.errstate(invalid="ignore", over="ignore"):
        sums = reduce_tasks(add, operator.iadd, split(n, n * d / 1e10, multiple=16 * n_groups))
        means = origins + sums / np.where(totals > 0, totals, 1)[:, None]
    if not np.isfinite(means).all():
        raise ValueError(f"Input contains {_what_is_not_finite(X)}.")
    return totals, means


def column_moments(X: Matrix, weights: np.ndarray | None = None) -> tuple[float, np.ndarray, np.ndarray]:
    """The total weight, and each column's mean and sum of squares about it. Sparse X must be finite."""
    if not isinstance(X, np.ndarray):
        return _sparse_column_moments(X, weights)
    (total,), (mean,) = group_means(X, weights=weights)
    dtype = float_type(X)

    def add(bounds: tuple[int, int]) -> np.ndarray:
        sums = np.zeros(len(mean))
        for rows, (block,) in read_blocks((X,), *bounds, dtype):
            loops("scatter", dtype).add_squares(block, take(weights, rows), mean, sums)
        return sums

    return float(total), mean, reduce_tasks(add, operator.iadd, split(len(X), X.size / 1e10, multiple=16))


def scatter_about(
    views: tuple[Matrix, ...],
    centres: np.ndarray,
    dtype: np.dtype,
    labels: np.ndarray | None = None,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """The float64 sum of weight * z z', where z is a row of one or two views, less centres[label].

    Products are formed in `dtype`, and summed in it over a few hundred rows at most.
    """
    d = centres.shape[1]
    require_memory(32 * d * d, f"A {d} x {d} scatter matrix", "Use fewer features, or a low n_components.")
    route = _tiled if d <= _WIDEST_TILED else _through_blas
    with np.errstate(invalid="ignore", over="ignore"):
        return route(views, centres, dtype, labels, None if weights is None else np.sqrt(weights))


def _sparse_column_moments(X: Matrix, weights: np.ndarray | None) -> tuple[float, np.ndarray, np.ndarray]:
    (n, d), columns = X.shape, X.indices.astype(np.intp)
    total = float(n if weights is None else weights.sum())
    entry_weights = None if weights is None else np.repeat(weights, np.diff(X.indptr))

    def sums(values: np.ndarray) -> np.ndarray:
        return np.bincount(columns, values if entry_weights is None else values * entry_weights, d)

    stored = np.bincount(columns, minlength=d)
    absent = np.where(stored == n, 0, total - (stored if weights is None else sums(np.ones(1))))
    mean = sums(X.data) / total
    gaps = X.data - mean[columns]
    if (stored == n).any():  # A second pass gives a constant column its exact mean.
        mean += (sums(gaps) - absent * mean) / total
        gaps = X.data - mean[columns]
    with np.errstate(over="ignore"):
        return total, mean, sums(np.square(gaps, out=gaps)) + absent.clip(0) * mean**2


def _tiled(
    views: tuple[Matrix, ...],
    centres: np.ndarray,
    dtype: np.dtype,
    labels: np.ndarray | None,
    root_weights: np.ndarray | None,
) -> np.ndarray:
    kernel, (n, dx), d = loops("scatter", dtype), views[0].shape, centres.shape[1]
    columns = np.arange(d)
    if len(views) == 2:
        columns = np.concatenate([columns[:dx], np.full(-dx % kernel.lanes, -1), columns[dx:]])
    width, padded = len(columns), round_up(len(columns), kernel.panel)
    exact = np.zeros((len(centres), padded))
    exact[:, :dx], exact[:, width - (d - dx) : width] = centres[:, :dx], centres[:, dx:]
    high = exact.astype(dtype)
    low = (exact - high).astype(dtype)
    n_tiles = sum(-((first - width) // kernel.tile_rows) for first in range(0, width, kernel.panel))

    def add(bounds: tuple[int, int]) -> np.ndarray:
        tiles, packed = np.zeros(n_tiles * kernel.tile_size), aligned_empty(padded * kernel.depth, dtype)
        packed[-kernel.panel * kernel.depth :] = 0
        for rows, (X, *Y) in read_blocks(views, *bounds, dtype, kernel.depth):
            rest = take(labels, rows), take(root_weights, rows), high, low, width, packed, tiles
            kernel.add_scatter(X, Y[0] if Y else None, *rest)
        return tiles

    # A task has a triangle of its own to clear and merge, which takes as long as some tens of rows.
    n_tasks = len(split(n, n * width * (width + 64) * dtype.itemsize / 8e11))
    n_tasks = min(n_tasks, max(2, 2 * (n // 8192)), -(-n // kernel.depth))
    ranges = [(n * task // n_tasks, n * (task + 1) // n_tasks) for task in range(n_tasks)]
    scatter = np.empty((d, d))
    tiles = reduce_tasks(add, operator.iadd, ranges, scratch_bytes=8 * d * d, label="scatter")
    kernel.unpack(tiles, columns, scatter)
    return scatter


def _through_blas(
    views: tuple[Matrix, ...],
    centres: np.ndarray,
    dtype: np.dtype,
    labels: np.ndarray | None,
    root_weights: np.ndarray | None,
) -> np.ndarray:
    high, scatter = centres.astype(dtype), np.zeros((centres.shape[1],) * 2)
    low = (centres - high).astype(dtype)
    for start in range(0, views[0].shape[0], 4096):
        rows = slice(start, start + 4096)
        block = np.hstack([read_rows(X, rows, dtype) for X in views])
        for part in (high, low):
            block -= part if labels is None else part[labels[rows]]
        if root_weights is not None:
            block *= root_weights[rows, None].astype(dtype)
        scatter += block.T @ block
    return scatter


def _what_is_not_finite(X: Matrix) -> str:
    low, high = X.min(), X.max()
    if np.isnan(high):
        return "NaN. Remove or impute the missing values"
    return "infinity" if np.isinf(low) or np.isinf(high) else "values too large to sum in float64"
