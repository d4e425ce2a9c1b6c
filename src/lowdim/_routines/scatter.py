"""The two passes behind moments: means, then the scatter about them."""

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from lowdim._routines.arrays import Matrix, peak_magnitude
from lowdim._routines.blocks import (
    DOUBLE,
    SINGLE,
    float_type,
    high_and_low,
    read_rows,
    readable_blocks,
    row_slices,
    take,
)
from lowdim._routines.sparse_moments import sparse_column_moments, sparse_scatter
from lowdim._runtime.blas import blas_threads
from lowdim._runtime.cpu import loops
from lowdim._runtime.memory import require_memory
from lowdim._runtime.pool import reduce_tasks, split
from lowdim._runtime.settings import thread_count

# Beyond this, a triangle of sums for each task outgrows the cache, and BLAS on centred blocks is faster.
_WIDEST_TILED = 1600

T = TypeVar("T")


def group_means(
    X: Matrix, labels: np.ndarray | None = None, n_groups: int = 1, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The total weight (n_groups,) and float64 mean (n_groups, d) of the rows with each label.

    Labels are intp in range(n_groups); an empty group has mean 0. Rows are summed as differences from one of
    their group, so a constant column has an exact mean. NaN or infinity in X raises ValueError.
    """
    n = X.shape[0]
    labels, weights = _adjacent(labels, np.intp), _adjacent(weights, np.float64)
    if labels is None and not isinstance(X, np.ndarray):
        total, mean, _ = sparse_column_moments(X, weights)
        return np.array([total]), _finite(mean[None], X)
    if labels is None:
        member, total = (0, n) if weights is None else (int(weights.argmax()), weights.sum())
        totals, divisors = np.array([total], float), total or 1
        origins = np.array(X[member : member + 1], np.float64, order="C")
    else:
        totals, members = np.bincount(labels, weights, n_groups).astype(float), np.zeros(n_groups, np.intp)
        counted = slice(None) if weights is None else np.flatnonzero(weights)
        members[labels[counted]] = np.arange(n)[counted]
        chosen = X[members] if isinstance(X, np.ndarray) else X[members].toarray()
        origins, divisors = np.ascontiguousarray(chosen, np.float64), totals[:, None]
        if np.count_nonzero(totals) < n_groups:
            origins[totals == 0], divisors = 0, np.where(divisors > 0, divisors, 1)
    return totals, origins + _finite(_sum_offsets(X, labels, weights, origins, squared=False), X) / divisors


def column_moments(X: Matrix, weights: np.ndarray | None = None) -> tuple[float, np.ndarray, np.ndarray]:
    """The total weight, and each column's mean and sum of squares about it. Sparse X must be finite."""
    if not isinstance(X, np.ndarray):
        return sparse_column_moments(X, weights)
    weights = _adjacent(weights, np.float64)
    (total,), (mean,) = group_means(X, weights=weights)
    return float(total), mean, _sum_offsets(X, None, weights, mean[None], squared=True)[0]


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
    roots = None if weights is None else np.sqrt(weights, dtype=np.float64)
    return route(views, np.asarray(centres, np.float64), dtype, _adjacent(labels, np.intp), roots)


def scatter_of_bytes(
    X: np.ndarray, counts: np.ndarray, means: np.ndarray, labels: np.ndarray | None
) -> np.ndarray:
    """`scatter_about` the means of uint8 rows, as accurate as in float64 and at the speed of float32.

    About whole numbers, float32 holds the sum of 256 products exactly. Moving on to the means takes off at
    most half of a column's sum of squares.
    """
    if X.shape[1] > _WIDEST_TILED:
        return scatter_about((X,), means, DOUBLE, labels)
    whole = np.rint(means)
    gaps = (means - whole) * np.sqrt(counts)[:, None]
    scatter = scatter_about((X,), whole, SINGLE, labels)
    with blas_threads(1):
        scatter -= gaps.T @ gaps
    return scatter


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

    def add(triangle: Any, start: int, stop: int) -> None:
        for parts in blocks(start, stop, kernel.depth):
            triangle.add_columns(*parts)

    if left is None and n <= _WIDEST_TILED:
        return _sum_triangles(add, d, n, n, None, dtype)
    gram = np.zeros((n, n))
    for block, centre, rest, factor in blocks(0, d, 4096):
        block = (block - centre - rest) * factor
        block = block if left is None else left @ block
        gram += block @ block.T
    return gram


def _adjacent(values: np.ndarray | None, dtype: type) -> np.ndarray | None:
    return None if values is None else np.ascontiguousarray(values, dtype)


def _sum_tasks(
    add: Callable[[Any], T], merge: Callable[[T, T], T], tasks: Sequence[Any], scratch_bytes: float = 0
) -> T:
    """Overflow passes silently, since callers look at the sum."""
    if len(tasks) == 1:
        return add(tasks[0])
    with np.errstate(invalid="ignore", over="ignore"):
        return reduce_tasks(add, merge, tasks, scratch_bytes=scratch_bytes)


def _sum_offsets(
    X: Matrix, labels: np.ndarray | None, weights: np.ndarray | None, origins: np.ndarray, squared: bool
) -> np.ndarray:
    """For each label, the weighted sum of its rows' differences from its origin, or of their squares."""
    (n, d), dtype = X.shape, float_type(X)

    def add(bounds: tuple[int, int]) -> np.ndarray:
        sums, add_offsets = np.zeros(origins.shape), loops("scatter", dtype).add_offsets
        for rows, (block,) in readable_blocks((X,), *bounds, dtype):
            add_offsets(block, take(labels, rows), take(weights, rows), origins, sums, squared)
        return sums

    return _sum_tasks(add, operator.iadd, split(n, n * d / 1e10, multiple=16 * len(origins)))


def _sum_triangles(
    add: Callable[[Any, int, int], None], n: int, dx: int, d: int, centres: np.ndarray | None, dtype: np.dtype
) -> np.ndarray:
    """The d x d matrix that `add(triangle, start, stop)` builds up over range(n)."""
    kernel = loops("scatter", dtype)
    # A range of rows has a triangle of its own to clear and merge, which takes as long as some tens of rows.
    most_tasks = len(split(n, n * (d + 8) * (d + 64) * dtype.itemsize / 8e11))
    n_ranges = min(most_tasks, max(2, 2 * (n // 8192)), -(-n // kernel.depth))
    # Threads to spare share the tiles of a range, which changes no bit. Each must pack all of its rows.
    n_parts = 1
    if most_tasks > n_ranges:
        n_parts = max(1, min(min(most_tasks, thread_count()) // n_ranges, d // 64))

    def task(number: int) -> Any:
        which, part = divmod(number, n_parts)
        triangle = kernel.Triangle(dx, d, centres, part, n_parts)
        add(triangle, n * which // n_ranges, n * (which + 1) // n_ranges)
        return triangle

    tasks = range(n_ranges * n_parts)
    return _sum_tasks(task, kernel.Triangle.merge, tasks, scratch_bytes=8 * d * d).matrix()


def _tiled(
    views: tuple[Matrix, ...],
    centres: np.ndarray,
    dtype: np.dtype,
    labels: np.ndarray | None,
    root_weights: np.ndarray | None,
) -> np.ndarray:
    def add(triangle: Any, start: int, stop: int) -> None:
        for rows, blocks in readable_blocks(views, start, stop, dtype, loops("scatter", dtype).depth):
            triangle.add_rows(blocks, take(labels, rows), take(root_weights, rows))

    X, (n, dx), d = views[0], views[0].shape, centres.shape[1]
    is_plain = labels is None and root_weights is None and isinstance(X, np.ndarray) and X.flags.c_contiguous
    if is_plain and dx == d <= 4 and n > 4096:
        # Rows this short would leave most of a tile empty, so several are taken as one.
        group = 8 // d
        joined = X[: n - n % group].reshape(-1, group * d)
        sums = _tiled((joined,), np.tile(centres, group), dtype, None, None).reshape(group, d, group, d)
        rest = _tiled((X[n - n % group :],), centres, dtype, None, None) if n % group else 0
        return np.einsum("gigj->ij", sums) + rest
    return _sum_triangles(add, n, dx, d, centres, dtype)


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
