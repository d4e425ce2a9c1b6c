"""Metrics with no hot loop: SciPy's, callables, and Euclidean distance with missing values."""

from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.spatial.distance import cdist

from lowdim._routines.arrays import Matrix
from lowdim._runtime.memory import require_memory

_BOOLEAN = ("dice", "jaccard", "rogerstanimoto", "russellrao", "sokalmichener", "sokalsneath", "yule")
_SCIPY_NAMES = {"manhattan": "cityblock", "matching": "hamming", "sokalmichener": "rogerstanimoto"}
_PARAMETERS = {
    "seuclidean": ("V",),
    "mahalanobis": ("VI", "V"),
    "nan_euclidean": ("squared", "missing_values", "copy"),
    "haversine": (),
    "column_sum": ("n_columns",),
}
_SOUND_VALUES = {"w": np.ones(2), "p": 2, "V": np.ones(2), "VI": np.eye(2)}


def complete_parameters(name: str, params: dict[str, Any], X: Matrix | None) -> dict[str, Any]:
    """Fix what SciPy would otherwise estimate afresh from each block of rows."""
    _require_known(name, params)
    needed = {"seuclidean": "V", "mahalanobis": "VI"}.get(name)
    if name == "mahalanobis" and params.keys() == {"V"}:  # scikit-learn's trees take the covariance itself.
        return {"VI": _precision(params["V"])}
    if name == "mahalanobis" and "V" in params:
        raise TypeError("The mahalanobis metric takes VI or V, not both.")
    if needed and needed not in params and not sp.issparse(X):
        if X is None or len(X) < 2:
            raise ValueError(f"The {needed!r} parameter is required for the {name} metric with this input.")
        if name == "seuclidean":  # A constant column adds nothing, whatever its variance is taken to be.
            variances = np.var(X, axis=0, ddof=1, dtype=np.float64)
            return params | {"V": np.where(variances > 0, variances, 1)}
        what = f"The covariance of {X.shape[1]:,} columns for the mahalanobis metric"
        require_memory(40 * X.shape[1] ** 2, what, "Reduce the columns first, or change metric.")
        with np.errstate(over="ignore", invalid="ignore"):
            return params | {"VI": _precision(np.cov(X, rowvar=False))}
    return params


def _require_known(name: str, params: dict[str, Any]) -> None:
    """SciPy is asked, since its names have many aliases. Its own messages would print the data."""
    if name in _PARAMETERS:
        unknown = [key for key in params if key not in _PARAMETERS[name]]
    elif _scipy_takes(name, {}):
        sound = {key: _SOUND_VALUES.get(key) for key in params}
        # Some are taken only together, as `centered` is with `w`.
        suspects = {} if not sound or _scipy_takes(name, sound) else sound
        unknown = [key for key, value in suspects.items() if not _scipy_takes(name, {key: value})]
    else:
        raise ValueError(f"Unknown metric {name!r}: it is neither lowdim's nor SciPy's.")
    if unknown:
        taken = f" It takes {', '.join(_PARAMETERS[name])}." if _PARAMETERS.get(name) else ""
        raise TypeError(f"The {name} metric does not take {', '.join(unknown)}.{taken}")


def _scipy_takes(name: str, params: dict[str, Any]) -> bool:
    rows = np.array([[1.0, 2], [3, 1], [0, 4]])
    try:
        cdist(rows, rows, _SCIPY_NAMES.get(name, name), **params)
    except (TypeError, ValueError):
        return False
    return True


def require_whole_rows(n_features: int, n_columns: Any) -> None:
    if not isinstance(n_columns, Integral) or isinstance(n_columns, bool) or int(n_columns) < 1:
        raise ValueError(f"metric='column_sum' needs a positive integer n_columns; got {n_columns!r}.")
    if n_features % int(n_columns):
        raise ValueError(f"n_columns={n_columns} does not divide the {n_features} features of X.")


def require_matching_shapes(name: str, params: dict[str, Any], d: int) -> None:
    """The loops trust these sizes, and would read past the end of a short array."""
    if name == "column_sum":
        require_whole_rows(d, params.get("n_columns"))
    for key, shape in (("w", (d,)), ("V", (d,)), ("VI", (d, d))):
        if params.get(key) is None:
            continue
        values = np.asarray(params[key], np.float64)
        if values.shape != shape and not (d == values.size == 1 and key == "VI"):
            raise ValueError(
                f"{key} must have shape {shape} for the {name} metric on {d} columns; got {values.shape}."
            )
        if not np.isfinite(values).all():
            raise ValueError(f"{key} for the {name} metric contains NaN or infinity.")


def _precision(covariance: Any) -> np.ndarray:
    covariance = np.atleast_2d(np.asarray(covariance, np.float64))
    if covariance.shape != (len(covariance),) * 2:
        raise ValueError(
            f"V for the mahalanobis metric must be a square matrix; got shape {covariance.shape}."
        )
    if not np.isfinite(covariance).all():
        raise ValueError("The covariance of the data for the mahalanobis metric contains NaN or infinity.")
    spread = np.sqrt(np.where(covariance.diagonal() > 0, covariance.diagonal(), 1))
    units = np.outer(spread, spread)
    return np.linalg.pinv(covariance / units, rtol=1e-12, hermitian=True) / units


def call_on_pairs(
    function: Callable[..., float], X: Matrix, Y: Matrix, params: dict[str, Any], out: np.ndarray
) -> np.ndarray:
    """Fill `out` from rows of any type and shape. If Y is X, one call serves both orders of a pair."""
    rows, others = ([Z[[i]] for i in range(Z.shape[0])] if sp.issparse(Z) else list(Z) for Z in (X, Y))
    for i, x in enumerate(rows):
        for j in range(i if Y is X else 0, len(others)):
            out[i, j] = function(x, others[j], **params)
        if Y is X:
            out[i:, i] = out[i, i:]
    return out


def other_distances(
    X: Matrix, Y: Matrix, metric: str | Callable[..., float], params: dict[str, Any]
) -> np.ndarray:
    """The float64 matrix between the rows of X and Y."""
    if callable(metric):
        return call_on_pairs(metric, X, Y, params, np.empty((X.shape[0], Y.shape[0])))
    if metric == "nan_euclidean":
        return _nan_euclidean(X, Y, **params)
    if metric in _BOOLEAN:
        X, Y = X != 0, Y != 0
    distances = cdist(X, Y, _SCIPY_NAMES.get(metric, metric), **params)
    for i, j in zip(*np.nonzero(np.isnan(distances)), strict=True):
        if np.array_equal(X[i], Y[j]):  # Some of SciPy's ratios are 0 / 0 for two zero rows.
            distances[i, j] = 0
    return distances


def _nan_euclidean(
    X: np.ndarray, Y: np.ndarray, squared: bool = False, missing_values: float = np.nan, copy: bool = True
) -> np.ndarray:
    """The mean square over the columns that both rows have, times all columns; NaN if they share none."""
    X, Y = (np.where(missing_values == Z, np.nan, Z.astype(np.float64)) for Z in (X, Y))
    sums = np.empty((len(X), len(Y)))
    for i, x in enumerate(X):
        differences = Y - x
        differences *= differences
        sums[i] = np.fmax(differences, 0, out=differences).sum(axis=1)  # fmax turns NaN into 0.
    shared = (~np.isnan(X)).astype(float) @ ~np.isnan(Y.T)
    squares = sums * X.shape[1] / np.where(shared > 0, shared, np.nan)
    return squares if squared else np.sqrt(squares)
