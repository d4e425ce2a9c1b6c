"""Matrices of distances and kernels."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from lowdim._routines.arrays import Matrix, in_range
from lowdim._routines.blocks import DOUBLE, SINGLE
from lowdim._routines.direct import (
    DIRECT_MEASURES,
    FEW_ROWS,
    IDENTITY,
    ROOT,
    Finish,
    fill_directly,
    small_matrix,
)
from lowdim._routines.image.column_sum import ColumnSums
from lowdim._routines.keys import KeyBlocks, exact_keys, key_matrix, pair_seconds
from lowdim._routines.metrics import ANGULAR, Metric, peak_of, safe_scale, scaled
from lowdim._routines.other_metrics import call_on_pairs, other_distances
from lowdim._routines.sparse_keys import SparseKeys, keys_in_one_pass, suits_one_pass
from lowdim._routines.tile_matrix import TileMatrix
from lowdim._runtime.cpu import loops
from lowdim._runtime.memory import aligned_empty, require_memory
from lowdim._runtime.pool import map_ranges

KERNEL_PARAMETERS = {
    "linear": (),
    "poly": ("gamma", "degree", "coef0"),
    "polynomial": ("gamma", "degree", "coef0"),
    "rbf": ("gamma",),
    "laplacian": ("gamma",),
    "sigmoid": ("gamma", "coef0"),
    "cosine": (),
    "chi2": ("gamma",),
    "additive_chi2": (),
}
_DECAYING_KERNELS = {"rbf": "squares", "laplacian": "absolute", "chi2": "chi2"}
_FIXED_KERNELS = {
    "linear": ("product", IDENTITY),
    "cosine": ("cosine", Finish("identity", -1, 1)),
    "additive_chi2": ("chi2", Finish("identity", -1)),
}
_DIRECT_METRICS = {
    "euclidean": ("squares", ROOT),
    "l2": ("squares", ROOT),
    "sqeuclidean": ("squares", IDENTITY),
    "manhattan": ("absolute", IDENTITY),
    "cityblock": ("absolute", IDENTITY),
    "l1": ("absolute", IDENTITY),
    "cosine": ("cosine", IDENTITY),
}


def direct_distances(X: Any, Y: Any, metric: str) -> np.ndarray | None:
    """The distances of unchecked X and Y, if both are small or one has few rows, and nothing is amiss."""
    how = _DIRECT_METRICS.get(metric)
    return how and _direct_matrix(X, Y, *how)


def direct_kernel(X: Any, Y: Any, kernel: str, **params: Any) -> np.ndarray | None:
    """`direct_distances` for `kernel_matrix`."""
    if not (d := loops("direct").direct_columns(X)):
        return None
    measure, finish = _kernel_steps(kernel, d, **params)
    out = _direct_matrix(X, Y, measure, finish) if measure in DIRECT_MEASURES else None
    return None if out is None else _require_real(out, finish)


def distance_matrix(X: Matrix, Y: Matrix, metric: Metric, peak: float | None = None) -> np.ndarray:
    """Distances between the rows of X and of Y, which may be X itself. `peak` is their largest magnitude."""
    if metric.measure and (direct := direct_distances(X, Y, str(metric.name))) is not None:
        return direct
    out = _allocate(X, Y)
    X, Y = _prepared(X, Y, metric)
    if metric.measure is None:
        return _other_matrix(X, Y, metric, out)
    if metric.name in ANGULAR:
        peak = 1.0
    elif peak is None or metric.name == "haversine":
        peak = _joint_peak(X, Y)
    scale = safe_scale(peak)
    finish = ROOT if metric.name == "euclidean" else IDENTITY
    _fill(*_scaled_pair(X, Y, scale), metric.measure, metric.p, finish, peak * scale, out)
    if metric.name == "haversine":
        return metric.distances(out, scale)
    metric.unscale(out, scale)
    if scale < 1:
        _restore_small(X, Y, metric.measure, metric, out)
    if X is Y and metric.name in ANGULAR:
        np.fill_diagonal(out, 0)  # Even for a zero row, which is at distance 1 from all others.
    return out


def column_sum_matrix(X: np.ndarray, Y: np.ndarray, n_columns: int) -> np.ndarray:
    """The `ColumnSums` distances between dense rows, each a flattened matrix."""
    out = _allocate(X, Y)
    blocks = ColumnSums(Y, n_columns).blocks_from(X)

    def work(start: int, stop: int) -> None:
        for first, keys in blocks.each(start, stop, len(Y)):
            out[first : first + len(keys)] = keys

    map_ranges(work, len(X), blocks.seconds, label="distances")
    return in_range(out)


def function_matrix(
    X: Matrix, Y: Matrix, function: Callable[..., float], params: dict[str, Any]
) -> np.ndarray:
    """A user's function between the items of X and of Y, which may be X itself."""
    return call_on_pairs(function, X, Y, params, _allocate(X, Y))


def kernel_matrix(X: Matrix, Y: Matrix, kernel: str, peak: float | None = None, **params: Any) -> np.ndarray:
    """A kernel of `KERNEL_PARAMETERS` between the rows of X and of Y, as for `distance_matrix`."""
    if (direct := direct_kernel(X, Y, kernel, **params)) is not None:
        return direct
    out = _allocate(X, Y)
    X, Y = _prepared(X, Y, Metric("cosine" if kernel == "cosine" else "euclidean", {}))
    peak = 1.0 if kernel == "cosine" else peak or _joint_peak(X, Y)
    if peak > 1e150 / X.shape[1]:
        raise ValueError(
            f"Values as large as {peak:.3g} overflow float64 in the {kernel} kernel. Rescale the data."
        )
    measure, finish = _kernel_steps(kernel, X.shape[1], **params)
    _fill(X, Y, measure, 2, finish, peak, out)
    return _require_real(out, finish)


def _kernel_steps(
    kernel: str, d: int, gamma: float | None = None, degree: float = 3, coef0: float = 1.0
) -> tuple[str, Finish]:
    if gamma is None:
        gamma = 1 if kernel == "chi2" else 1 / d
    if kernel in ("poly", "polynomial"):
        return "product", Finish("raise", gamma, coef0, degree)
    if kernel == "sigmoid":
        return "product", Finish("tanh", gamma, coef0)
    if kernel in _DECAYING_KERNELS:
        return _DECAYING_KERNELS[kernel], Finish("exp", -gamma)
    return _FIXED_KERNELS[kernel]


def _require_real(out: np.ndarray, finish: Finish) -> np.ndarray:
    if finish.function == "raise" and finish.degree != int(finish.degree) and math.isnan(out.min()):
        raise ValueError(
            f"degree={finish.degree} is not whole, so gamma * <x, y> + coef0 must not be negative."
        )
    return out


def _direct_matrix(X: Any, Y: Any, measure: str, finish: Finish) -> np.ndarray | None:
    if (out := small_matrix(measure, X, Y, finish)) is not None:
        return out
    columns = loops("direct").direct_columns
    if X is Y or not 0 < columns(X) == columns(Y) or min(len(X), len(Y)) > FEW_ROWS:
        return None
    out = _allocate(X, Y)
    return out if fill_directly(measure, X, Y, finish, out) else None


def _allocate(X: Matrix, Y: Matrix) -> np.ndarray:
    n, m = X.shape[0], Y.shape[0]
    dtype = SINGLE if X.dtype == SINGLE == Y.dtype else DOUBLE
    if n * m <= 2**12:
        return np.empty((n, m), dtype)
    remedy = "Pass X in batches of rows, or keep only near pairs with kneighbors_graph(X, n_neighbors)."
    require_memory(n * m * dtype.itemsize, f"A {n:,} × {m:,} {dtype.type.__name__} matrix", remedy)
    return aligned_empty((n, m), dtype)


def _prepared(X: Matrix, Y: Matrix, metric: Metric) -> tuple[Matrix, Matrix]:
    if isinstance(X, np.ndarray) != isinstance(Y, np.ndarray):
        X, Y = sp.csr_array(X), sp.csr_array(Y)
    rows = metric.prepare(X)
    return rows, rows if Y is X else metric.prepare(Y)


def _joint_peak(X: Matrix, Y: Matrix) -> float:
    return peak_of(X) if Y is X else max(peak_of(X), peak_of(Y))


def _scaled_pair(X: Matrix, Y: Matrix, scale: float) -> tuple[Matrix, Matrix]:
    rows = scaled(X, scale)
    return rows, rows if Y is X else scaled(Y, scale)


def _restore_small(X: Matrix, Y: Matrix, measure: str, metric: Metric, out: np.ndarray) -> None:
    """Scaling for one huge value can flush other distances to 0, so unscaled keys count where finite."""
    exact = exact_keys(measure, metric.p, X, Y)
    blocks = KeyBlocks(
        lambda first, keys: exact.block(first, 0, keys), out.size * pair_seconds(measure, X, Y)
    )

    def work(start: int, stop: int) -> None:
        for first, keys in blocks.each(start, stop, out.shape[1]):
            np.copyto(out[first : first + len(keys)], metric.distances(keys, 1), where=keys < np.inf)

    with np.errstate(over="ignore"):
        map_ranges(work, len(out), blocks.seconds)


def _other_matrix(X: Matrix, Y: Matrix, metric: Metric, out: np.ndarray) -> np.ndarray:
    def work(start: int, stop: int) -> None:
        out[start:stop] = other_distances(X[start:stop], Y, metric.name, metric.params)

    # A callable holds the GIL, and need not be thread-safe.
    seconds = 0 if callable(metric.name) else out.size * X.shape[1] * 1e-9
    map_ranges(work, len(out), seconds, label="distances")
    return out


def _fill(X: Matrix, Y: Matrix, measure: str, p: float, finish: Finish, peak: float, out: np.ndarray) -> None:
    finish_keys = loops("pairwise").finish_in_place

    def write(first: int, keys: np.ndarray) -> None:
        finish_keys(finish, keys.ravel())
        with np.errstate(over="ignore"):
            out[first : first + len(keys)] = keys

    few = min(out.shape) <= FEW_ROWS and measure != "power"
    if not isinstance(X, np.ndarray) and not (few and suits_one_pass(measure, X, Y)):
        blocks = SparseKeys(measure, p, Y).blocks_from(X)

        def work(start: int, stop: int) -> None:
            for first, keys in blocks.each(start, stop, out.shape[1]):
                write(first, keys)

        map_ranges(work, len(out), blocks.seconds + out.size * 1e-9, label="pairs")
    elif few:
        write(
            0, key_matrix(measure, p, X, Y) if isinstance(X, np.ndarray) else keys_in_one_pass(measure, X, Y)
        )
    elif out.dtype == np.float32 and not _suits_float32(X, Y, measure, p, finish, peak):
        wide = np.empty(out.shape)
        TileMatrix(X, Y, measure, p, finish, wide).fill()
        with np.errstate(over="ignore"):
            out[...] = wide
    else:
        TileMatrix(X, Y, measure, p, finish, out).fill()


def _suits_float32(X: np.ndarray, Y: np.ndarray, measure: str, p: float, finish: Finish, peak: float) -> bool:
    """Whether float32 tiles keep their range, and the rows lose no digits on the way in."""
    in_range = (peak == 0 or 1e-12 < peak < 1e12) and (finish.gain == 0 or 1e-30 < abs(finish.gain) < 1e30)
    return in_range and p >= 0.25 and (measure in ANGULAR or X.dtype == Y.dtype == np.float32)
