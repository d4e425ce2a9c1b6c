"""What a metric's name means: how rows are prepared and compared, and how a key becomes a distance."""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from lowdim._routines.arrays import Matrix, peak_magnitude, unit_scale, with_values
from lowdim._routines.blocks import contiguous
from lowdim._routines.keys import row_squares
from lowdim._routines.other_metrics import complete_parameters, require_matching_shapes

_ALIASES = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan", "infinity": "chebyshev"}
_MINKOWSKI = {1: "manhattan", 2: "euclidean", math.inf: "chebyshev"}
_MEASURES = {
    "euclidean": "squares",
    "sqeuclidean": "squares",
    "haversine": "squares",
    "manhattan": "absolute",
    "chebyshev": "maximum",
    "minkowski": "power",
    "cosine": "cosine",
    "correlation": "correlation",
}
ANGULAR = ("cosine", "correlation")


class Metric(NamedTuple):
    """`params` belong to a metric that has no hot loop, and `p` to the Minkowski family."""

    name: str | Callable[..., float]
    params: dict[str, Any]
    p: float = 2.0

    @property
    def measure(self) -> str | None:
        """The key that the hot loops compute (see measure.pxd), or None."""
        return _MEASURES.get(self.name) if isinstance(self.name, str) and not self.params else None

    @property
    def keeps_values(self) -> bool:
        """Whether `prepare` changes at most the layout, and refuses nothing."""
        return self.name != "haversine" and self.measure not in (None, *ANGULAR)

    def prepare(self, X: Matrix) -> Matrix:
        """The rows that the measure applies to. Dense ones are C-contiguous."""
        if self.measure is None:
            if sp.issparse(X) and isinstance(self.name, str) and self.name != "precomputed":
                raise TypeError(
                    f"Sparse input is not supported with metric={self.name!r} and these parameters."
                )
            if isinstance(self.name, str):
                require_matching_shapes(self.name, self.params, X.shape[1])
            return X
        if self.name == "haversine":
            X = _on_unit_sphere(X)
        elif self.name == "correlation":
            X = _centre_rows(_moderate_rows(X))
        if self.name in ANGULAR:
            X = _moderate_rows(X)
        return contiguous(X) if isinstance(X, np.ndarray) else X

    def distances(self, keys: np.ndarray, scale: float) -> np.ndarray:
        """Turn the keys of rows that were multiplied by `scale` into distances, in place."""
        if self.name in ("euclidean", "haversine"):
            np.sqrt(keys, out=keys)
        self.unscale(keys, scale)
        if self.name == "haversine":
            keys[...] = 2 * np.arcsin(np.minimum(keys / 2, 1))
        return keys

    def unscale(self, values: np.ndarray, scale: float) -> None:
        if scale != 1:
            with np.errstate(over="ignore"):
                values /= scale
                if self.name == "sqeuclidean":
                    values /= scale

    def key_bound(self, distance: float, scale: float) -> float:
        """A key that no pair within this distance exceeds."""
        if self.name == "haversine":
            distance = 2 * math.sin(min(distance, math.pi) / 2)
        key = float(distance) * scale
        if self.measure == "squares":
            key *= scale if self.name == "sqeuclidean" else key
        return key * (1 + 1e-14)


def resolve_metric(metric: Any, params: dict[str, Any], X: Matrix | None) -> Metric:
    """Check a user's metric and parameters. Those that are estimated from data are estimated from X."""
    if metric == "pyfunc" and "func" in params:
        params = dict(params)
        metric = params.pop("func")
    if callable(metric):
        return Metric(metric, params)
    if not isinstance(metric, str):
        raise ValueError(f"metric must be a string or a callable; got {metric!r}.")
    name, params = _ALIASES.get(metric, metric), dict(params)
    if name in ("minkowski", "p"):
        p, weights = params.pop("p", 2), params.pop("w", None)
        if params:
            raise TypeError(f"The minkowski metric takes only p and w; got {', '.join(params)}.")
        if not isinstance(p, Real) or not float(p) > 0:
            raise ValueError(f"p must be a positive number; got {p!r}.")
        if weights is not None:
            weights = np.asarray(weights, np.float64)
            if weights.ndim != 1 or not (np.isfinite(weights) & (weights >= 0)).all():
                raise ValueError("w must hold one finite, non-negative weight for each column.")
            # Weighting the rows before they are subtracted would round away close points' differences.
            return Metric("minkowski", {"p": p, "w": weights}, float(p))
        p = float(p) if p < 1e18 else math.inf  # Beyond that, the largest difference is all that shows.
        return Metric(_MINKOWSKI.get(p, "minkowski"), {}, p)
    if name == "euclidean":  # The norms are scikit-learn's shortcuts, and change no result.
        params.pop("X_norm_squared", None)
        params.pop("Y_norm_squared", None)
        name = "sqeuclidean" if params.pop("squared", False) else name
    if name == "precomputed" or (name in _MEASURES and not params):
        return Metric(name, {})
    return Metric(name, complete_parameters(name, params, X))


def peak_of(X: Matrix) -> float:
    return peak_magnitude(X if isinstance(X, np.ndarray) else X.data)


def safe_scale(peak: float) -> float:
    """1, or the power of two by which to multiply data whose squares would leave float64's range."""
    return 1.0 if peak == 0 or 1e-100 < peak < 1e100 else unit_scale(peak)


def scaled(X: Matrix, scale: float) -> Matrix:
    if scale == 1:
        return X
    with np.errstate(over="ignore"):
        return X.astype(np.float64) * scale


def _on_unit_sphere(X: Matrix) -> np.ndarray:
    """Chords order pairs as arcs do, so the Euclidean routes serve."""
    if sp.issparse(X) or X.shape[1] != 2:
        raise ValueError("The haversine metric needs two dense columns: latitude and longitude in radians.")
    latitude, longitude = X.T.astype(np.float64)
    ring = np.cos(latitude)
    return np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])


def _moderate_rows(X: Matrix) -> Matrix:
    """Scale rows by powers of two if the product of two squared norms could leave float64's range."""
    if X.dtype == np.float32:
        return X
    if sp.issparse(X):
        sizes = np.abs(X.data)
        if sizes.max(initial=1) < 1e45 and sizes.min(initial=1) > 1e-45:
            return X
        exponents = np.frexp(abs(X).max(axis=1).toarray().ravel())[1]
        return with_values(X, np.ldexp(X.data, -np.repeat(exponents, np.diff(X.indptr))))
    squares = row_squares(X := contiguous(X))
    if squares.max() < 1e100 and not X[squares < 1e-100].any():
        return X
    return np.ldexp(X, -np.frexp(np.abs(X).max(axis=1, keepdims=True))[1])


def _centre_rows(X: Matrix) -> Matrix:
    if not sp.issparse(X):
        # Taking off one entry first makes a constant row exactly zero.
        X = np.subtract(X, X[:, :1], dtype=np.float64, order="C")
        X -= X.mean(axis=1, keepdims=True)
        return X
    # The loops centre sparse rows implicitly, which cannot cancel much where half of a row is zero.
    full = 2 * np.diff(X.indptr) > X.shape[1]
    if not full.any():
        return X
    parts = [sp.csr_array(_centre_rows(X[full].toarray())), X[~full]]
    return sp.vstack(parts, format="csr")[np.argsort(np.argsort(~full, kind="stable"))]
