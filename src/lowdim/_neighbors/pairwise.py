"""Matrices of distances and kernels between all pairs of rows."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from lowdim._base.data import check_matrix, require_finite, require_non_negative
from lowdim._base.matrices import column_count, flattened
from lowdim._base.parameters import CALLABLE, FINITE, number, one_of
from lowdim._routines.arrays import Matrix
from lowdim._routines.metrics import peak_of, resolve_metric
from lowdim._routines.other_metrics import require_whole_rows
from lowdim._routines.pairwise import (
    KERNEL_PARAMETERS,
    column_sum_matrix,
    direct_distances,
    direct_kernel,
    distance_matrix,
    function_matrix,
    kernel_matrix,
)
from lowdim._runtime.scope import running

_KERNEL = one_of(*KERNEL_PARAMETERS, "precomputed") | CALLABLE
_KERNEL_RULES = {"gamma": number(0), "degree": number(0), "coef0": FINITE}


def pairwise_distances(
    X: ArrayLike,
    Y: ArrayLike | None = None,
    metric: str | Callable[..., float] = "euclidean",
    *,
    n_jobs: int | None = None,
    ensure_all_finite: bool | str = True,
    **kwds: Any,
) -> np.ndarray:
    """The distance between each row of X and each row of Y.

    Close points far from the origin keep their distance, copies are at exactly 0, and without Y the result
    is exactly symmetric.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
    Y : array-like or sparse matrix of shape (m, d), optional
        By default X, at half the work.
    metric : str or callable, default="euclidean"
        "euclidean", "sqeuclidean", "manhattan", "chebyshev", "minkowski", "cosine" and "correlation" run in
        lowdim's loops, dense or sparse. So does "haversine". "nan_euclidean" skips missing values, and
        "precomputed" returns X. Other names go to SciPy's ``cdist``. A function of two rows gets them as they
        were given, so X may also be a list of strings or other items. "column_sum" takes matrices
        (n, rows, columns), or flat rows with ``n_columns``, and sums the distances between their columns.
    n_jobs : int, optional
        Threads. By default every usable core.
    ensure_all_finite : bool or "allow-nan", default=True
        Whether NaN and infinity are refused for "precomputed", a callable or one of SciPy's metrics. lowdim's
        own always refuse them.
    **kwds
        Arguments of the metric, such as ``p`` and ``w`` for "minkowski".

    Returns
    -------
    ndarray of shape (n, m)
        float32 if both inputs are, else float64.

    Examples
    --------
    >>> from lowdim import pairwise_distances
    >>> pairwise_distances([[1e9], [1e9 + 1]])
    array([[0., 1.],
           [1., 0.]])
    """
    if n_jobs is not None:  # Even an idle `with` would be a fifth of a small call.
        with running(n_jobs):
            return pairwise_distances(X, Y, metric, ensure_all_finite=ensure_all_finite, **kwds)
    if not kwds and type(metric) is str and (direct := direct_distances(X, Y, metric)) is not None:
        return direct
    if metric == "precomputed":
        distances = _precomputed(X, Y, ensure_all_finite)
        require_non_negative(distances, "a precomputed distance matrix")
        return distances
    if callable(metric):
        return _by_function(X, Y, metric, kwds, ensure_all_finite)
    if metric == "column_sum":
        return _column_sums(X, Y, kwds)
    rows, others = _check_pair(X, Y, check_finite=False)
    resolved, peak = resolve_metric(metric, kwds, rows if others is rows else None), None
    if resolved.measure or ensure_all_finite:
        allow_nan = metric == "nan_euclidean" or ensure_all_finite == "allow-nan"
        peak = _checked_peak(rows, others, allow_nan and not resolved.measure)
    return distance_matrix(rows, others, resolved, peak)


def pairwise_kernels(
    X: ArrayLike,
    Y: ArrayLike | None = None,
    metric: str | Callable[..., float] = "linear",
    *,
    filter_params: bool = False,
    n_jobs: int | None = None,
    **kwds: Any,
) -> np.ndarray:
    """The kernel between each row of X and each row of Y.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
    Y : array-like or sparse matrix of shape (m, d), optional
        By default X, at half the work; the result is then exactly symmetric.
    metric : str or callable, default="linear"
        "linear", "poly" (or "polynomial"), "rbf", "laplacian", "sigmoid", "cosine", "chi2", "additive_chi2",
        "precomputed" (which returns X), or a function of two rows.
    filter_params : bool, default=False
        Ignore arguments that the kernel does not take, instead of refusing them.
    n_jobs : int, optional
        Threads. By default every usable core.
    **kwds
        ``gamma`` (default 1 / d; 1 for "chi2"), ``degree`` (3) and ``coef0`` (1).

    Returns
    -------
    ndarray of shape (n, m)
        float32 if both inputs are, else float64.

    Examples
    --------
    >>> from lowdim import pairwise_kernels
    >>> pairwise_kernels([[0, 0], [1, 1]], metric="rbf", gamma=0.5).round(3)
    array([[1.   , 0.368],
           [0.368, 1.   ]])
    """
    if n_jobs is not None:
        with running(n_jobs):
            return pairwise_kernels(X, Y, metric, filter_params=filter_params, **kwds)
    _KERNEL.check("metric", metric)
    if metric == "precomputed":
        return _precomputed(X, Y)
    if callable(metric):
        return _by_function(X, Y, metric, kwds)
    params = _kernel_parameters(metric, kwds, filter_params) if kwds else kwds
    if (direct := direct_kernel(X, Y, metric, **params)) is not None:
        return direct
    rows, others = _check_pair(X, Y, check_finite=False)
    peak = _checked_peak(rows, others)
    if metric.endswith("chi2"):
        require_non_negative(rows, f"the {metric} kernel")
        require_non_negative(others, f"the {metric} kernel")
    return kernel_matrix(rows, others, metric, peak, **params)


def _kernel_parameters(kernel: str, given: dict[str, Any], ignore_unknown: bool) -> dict[str, Any]:
    params = {}
    for name, value in given.items():
        if name not in KERNEL_PARAMETERS[kernel]:
            if not ignore_unknown:
                raise TypeError(f"The {kernel} kernel does not take {name}.")
        elif value is not None:
            _KERNEL_RULES[name].check(name, value)
            params[name] = value
    return params


def _checked_peak(rows: Matrix, others: Matrix, allow_nan: bool = False) -> float:
    """The largest magnitude of both, from the same pass that looks for NaN and infinity."""
    peak = 0.0
    for name, Z in [("X", rows)] if others is rows else [("X", rows), ("Y", others)]:
        if math.isnan(own := peak_of(Z)):
            require_finite(Z, name, allow_nan=allow_nan)
        peak = max(peak, own)
    return peak


def _check_pair(X: ArrayLike, Y: ArrayLike | None, check_finite: bool = True) -> tuple[Matrix, Matrix]:
    rows = check_matrix(X, sparse=True, check_finite=check_finite)
    if Y is None or Y is X:
        return rows, rows
    others = check_matrix(Y, "Y", sparse=True, check_finite=check_finite)
    if rows.shape[1] != others.shape[1]:
        raise ValueError(
            f"Incompatible dimensions: X has {rows.shape[1]} columns and Y has {others.shape[1]}."
        )
    return rows, others


def _column_sums(X: Any, Y: Any, params: dict[str, Any]) -> np.ndarray:
    if sp.issparse(X) or sp.issparse(Y):
        raise TypeError("Sparse input is not supported with metric='column_sum'.")
    n_columns = column_count(np.shape(X), params)
    rows, others = _check_pair(flattened(X, n_columns), None if Y is None else flattened(Y, n_columns))
    require_whole_rows(rows.shape[1], n_columns)
    return column_sum_matrix(rows, others, n_columns)


def _by_function(
    X: Any, Y: Any, function: Callable[..., float], params: dict[str, Any], finite: bool | str = True
) -> np.ndarray:
    def items(Z: Any, name: str) -> Matrix:
        if not sp.issparse(Z):
            return check_array(Z, dtype=None, ensure_2d=False, ensure_all_finite=finite, input_name=name)
        rows = check_matrix(Z, name, sparse=True, allow_nan=finite == "allow-nan", check_finite=bool(finite))
        return sp.csr_matrix(rows) if sp.isspmatrix(Z) else rows  # The two classes differ in what * means.

    rows = items(X, "X")
    return function_matrix(rows, rows if Y is None or Y is X else items(Y, "Y"), function, params)


def _precomputed(X: ArrayLike, Y: ArrayLike | None, finite: bool | str = True) -> Matrix:
    matrix = check_matrix(X, sparse=True, allow_nan=finite == "allow-nan", check_finite=bool(finite))
    wanted = matrix.shape[0] if Y is None else check_matrix(Y, "Y", sparse=True).shape[0]
    if matrix.shape[1] != wanted:
        raise ValueError(f"A precomputed matrix needs {wanted} columns here; got shape {matrix.shape}.")
    return matrix
