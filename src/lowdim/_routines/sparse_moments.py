"""Moments of a finite CSR matrix from its stored entries alone."""

import operator

import numpy as np

from lowdim._routines.arrays import Matrix
from lowdim._routines.blocks import float_type, take
from lowdim._runtime.cpu import loops
from lowdim._runtime.pool import reduce_tasks, split


@np.errstate(invalid="ignore", over="ignore")
def sparse_column_moments(X: Matrix, weights: np.ndarray | None) -> tuple[float, np.ndarray, np.ndarray]:
    """The total weight, and each column's mean and sum of squares about it."""
    (n, d), dtype = X.shape, float_type(X)
    total = float(n if weights is None else weights.sum())
    entries = X.data.astype(dtype, copy=False), X.indices, X.indptr.astype(X.indices.dtype, copy=False)

    def sums_about(centre: np.ndarray) -> np.ndarray:
        sums = np.zeros((d, 4))
        loops("sparse_product", dtype).add_column_sums(*entries, weights, centre, sums)
        return sums.T

    stored, stored_weight, values, squares = sums_about(np.zeros(d))
    mean = values / (total or 1)
    if (total * mean**2 <= squares / 2).all():  # No digits cancel.
        return total, mean, squares - total * mean**2
    absent = np.where(stored == n, 0, total - stored_weight)
    # A second pass gives a constant column its exact mean.
    mean += (sums_about(mean)[2] - absent * mean) / (total or 1)
    return total, mean, sums_about(mean)[3] + absent.clip(0) * mean**2


def outer_product_seconds(X: Matrix) -> float:
    lengths = np.diff(X.indptr).astype(np.float64)
    return float(np.einsum("i,i->", lengths, lengths + 10)) * 5e-10


@np.errstate(invalid="ignore", over="ignore")
def sparse_scatter(X: Matrix, mean: np.ndarray, weights: np.ndarray | None) -> np.ndarray | None:
    """X'X less the mean's part; None if that would be slower than dense blocks, or would cancel digits."""
    (n, d), seconds = X.shape, outer_product_seconds(X)
    if X.dtype not in (np.float32, np.float64) or seconds > n * d * (d + 100) / 1e11:
        return None
    kernel, indptr = loops("sparse_product", X.dtype), X.indptr.astype(X.indices.dtype, copy=False)

    def add(bounds: tuple[int, int]) -> np.ndarray:
        (start, stop), lower = bounds, np.zeros((d, d))
        rows = indptr[start : stop + 1]
        kernel.add_outer_products(X.data, X.indices, rows, take(weights, slice(start, stop)), lower)
        return lower

    # Each task clears and merges a whole matrix, so it must have more than that to do.
    least_rows = int(n * min(1, d * d * 1e-8 / (seconds or 1))) + 1
    scatter = reduce_tasks(add, operator.iadd, split(n, seconds, least_rows), scratch_bytes=8 * d * d)
    total = n if weights is None else weights.sum()
    if (total * mean**2 > 0.9 * scatter.diagonal()).any():
        return None
    scatter += np.tril(scatter, -1).T
    scatter -= total * np.outer(mean, mean)
    return scatter
