"""(X - mean) @ weights, which every linear transform computes, and what a projection leaves out."""

import math
import operator

import numpy as np
from numpy.typing import DTypeLike

from lowdim._routines.arrays import Matrix, peak_magnitude, with_values
from lowdim._routines.blocks import (
    SINGLE,
    float_type,
    high_and_low,
    is_readable,
    read_rows,
    readable_blocks,
    row_slices,
)
from lowdim._routines.sparse_product import sparse_product
from lowdim._runtime.blas import blas_threads
from lowdim._runtime.cpu import loops
from lowdim._runtime.memory import require_memory
from lowdim._runtime.pool import map_ranges, map_tasks, reduce_tasks, split

# Up to this many rows, the loop reads the weights in place.
_FEW_ROWS = 4


def project(
    X: Matrix,
    weights: np.ndarray,
    mean: np.ndarray | None = None,
    offset: np.ndarray | None = None,
    *,
    dtype: DTypeLike | None = None,
) -> np.ndarray:
    """(X - mean) @ weights + offset, with no copy of X and no loss of digits to a large mean.

    X (n, d) is an array of any real type and layout, or CSR; `weights` is (d, k). A float64 mean keeps its
    digits for float32 X. The result is float32 for float32 X and otherwise float64, unless `dtype` is given.
    """
    return project_and_check(X, weights, mean, offset, dtype)[0]


def project_and_check(
    X: Matrix,
    weights: np.ndarray,
    mean: np.ndarray | None,
    offset: np.ndarray | None,
    dtype: DTypeLike | None,
) -> tuple[np.ndarray, bool]:
    """`project`, and whether the result is finite, which the loops see while it is in the cache."""
    (n, d), (height, k) = X.shape, weights.shape
    dtype = float_type(X) if dtype is None else np.dtype(dtype)
    if height != d or (mean is not None and mean.shape != (d,)):
        raise ValueError(f"Cannot project {d} columns with weights of shape {weights.shape}.")
    if n * k > 1000:
        remedy = "Lower n_components, or pass fewer rows at a time."
        require_memory(n * k * dtype.itemsize, "The result", remedy)
    if not (isinstance(X, np.ndarray) and d and k):
        return _project_sparse(X, weights, mean, offset, dtype)
    if offset is not None and offset.shape != (k,):
        offset = np.broadcast_to(offset, k)
    kernel, seconds = loops("projection", dtype), n * dtype.itemsize * (d * (k + 6) / 4e11 + (d + k) / 4e10)
    if n <= _FEW_ROWS and d * k > 2000 and dtype == SINGLE and weights.itemsize == 8:
        # Narrowing the result takes less time than narrowing the weights.
        with np.errstate(over="ignore"):
            out = project(X, weights, mean, offset, dtype=np.float64).astype(dtype)
        return out, not math.isnan(peak_magnitude(out))
    if (n <= _FEW_ROWS or seconds < 1e-4) and (found := kernel.project_at_once(X, weights, mean, offset)):
        return found
    projection = kernel.Projection(_readable(weights), _readable(mean), _readable(offset))
    out = np.empty((n, k), dtype)

    def work(start: int, stop: int) -> bool:
        blocks = readable_blocks((X,), start, stop, dtype, projection.block)
        return min(projection.apply(part, out[rows], 0, len(part)) for rows, (part,) in blocks)

    # Whole blocks suit the loop best, but few rows need a finer cut to share out evenly.
    with np.errstate(over="ignore"):
        return out, all(map_ranges(work, n, seconds, multiple=48 if n > 1500 else 8))


def project_transposed(X: np.ndarray, weights: np.ndarray, mean: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """(X - mean).T @ weights in `dtype`, for dense X (n, d) and `weights` (n, k), with no copy of X."""
    (n, d), k = X.shape, weights.shape[1]
    seconds = d * n * dtype.itemsize * ((k + 6) / 4e11 + 1 / 4e10)
    if n > 8 * d and len(ranges := split(n, seconds, multiple=512)) > 1:
        # Each range of rows needs a result of its own, which only a tall X can afford.
        return reduce_tasks(
            lambda rows: _transposed_product(X[rows], weights[rows], mean, dtype, 0),
            operator.iadd,
            [slice(*bounds) for bounds in ranges],
            scratch_bytes=8 * d * k,
        )
    return _transposed_product(X, weights, mean, dtype, seconds)


def _transposed_product(
    X: np.ndarray, weights: np.ndarray, mean: np.ndarray, dtype: np.dtype, seconds: float
) -> np.ndarray:
    """Threads share the columns."""
    projection = loops("projection", dtype).Projection(_readable(weights), None, None)
    out = np.zeros((X.shape[1], weights.shape[1]), dtype)

    def work(start: int, stop: int) -> None:
        for rows, (part,) in readable_blocks((X[:, start:stop],), 0, len(X), dtype, 64):
            projection.add_transposed(part, _readable(mean[start:stop]), out[start:stop], rows.start)

    map_ranges(work, len(out), seconds, multiple=256)
    return out


def best_columns(scores: np.ndarray) -> np.ndarray:
    """`argmax(axis=1)` for a result of `project` with no NaN."""
    is_narrow = len(scores) > 100 and scores.shape[1] < 32
    return loops("projection", scores.dtype).best_columns(scores) if is_narrow else scores.argmax(axis=1)


def hotelling_t2(scores: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Each row's sum of score² / variance. A component with no variance adds nothing."""
    standard = scores * inverse_or_zero(np.sqrt(variances)).astype(scores.dtype)
    return np.einsum("ij,ij->i", standard, standard)


def q_residuals(
    X: Matrix, scores: np.ndarray, loadings: np.ndarray, mean: np.ndarray, scale: np.ndarray | None = None
) -> np.ndarray:
    """Each row's |(x - mean) / scale - scores @ loadings|², for `loadings` (k, d).

    It is summed from differences, so that a small residual keeps its digits. The result has the type of the
    scores, unless float32 cannot hold it.
    """
    dtype = scores.dtype
    loadings, (high, low) = loadings.astype(dtype, copy=False), high_and_low(mean, dtype)

    def work(rows: slice) -> np.ndarray:
        residual = read_rows(X, rows, dtype) - high
        residual -= low
        if scale is not None:
            residual /= scale.astype(dtype, copy=False)
        residual -= scores[rows] @ loadings
        squares = np.einsum("ij,ij->i", residual, residual)
        if dtype == np.float32 and not 1e-30 < squares.max() < np.inf and residual.any():
            return np.einsum("ij,ij->i", residual, residual, dtype=np.float64)
        return squares

    blocks = list(row_slices(0, *X.shape))
    if len(blocks) == 1:
        return work(blocks[0])
    with blas_threads(1):
        return np.concatenate(map_tasks(work, blocks))


def inverse_or_zero(values: np.ndarray) -> np.ndarray:
    return np.divide(1, values, out=np.zeros(values.shape, values.dtype), where=values > 0)


@np.errstate(invalid="ignore", over="ignore")
def _project_sparse(
    X: Matrix, weights: np.ndarray, mean: np.ndarray | None, offset: np.ndarray | None, dtype: np.dtype
) -> tuple[np.ndarray, bool]:
    """For CSR, or for an empty product."""
    # The mean comes off after the product, and only float64 has digits to spare for that.
    working = dtype if mean is None else np.float64
    if mean is not None:
        offset = (0 if offset is None else offset) - mean.astype(np.float64, copy=False) @ weights
    if isinstance(X, np.ndarray):
        out = np.full((len(X), weights.shape[1]), 0.0 if offset is None else offset)
    elif X.shape[0] == 1:
        out = X.data.astype(working)[None] @ weights[X.indices] + (0 if offset is None else offset)
    else:
        rows = X if X.dtype == working else with_values(X, X.data.astype(working))
        out = sparse_product(rows, weights, offset=offset)
    out = out.astype(dtype, copy=False)
    return out, not math.isnan(peak_magnitude(out))


def _readable(values: np.ndarray | None) -> np.ndarray | None:
    return values if values is None or is_readable(values) else values.astype(np.float64)
