"""What the estimators that project rows on a few directions share."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from lowdim._base.data import require_finite
from lowdim._base.estimator import Transformer
from lowdim._linear.inputs import require_squarable
from lowdim._routines.arrays import Matrix, peak_magnitude
from lowdim._routines.projection import project

# Up to this many values, checking them first costs next to nothing.
_SMALL = 10000


class Projecting(Transformer):
    """Reads its input only as often as the method must, and converts it only block by block."""

    def _rows(self, X: Any, *, reset: bool, min_samples: int = 1) -> Matrix:
        """`_validate`, but integers stay as they are, and large dense X is not yet known to be finite."""
        is_large = type(X) in (np.ndarray, np.memmap) and X.size > _SMALL and X.ndim == 2
        if is_large and X.dtype.kind in "iubf" and X.flags.aligned and X.dtype.isnative and X.itemsize <= 8:
            self._validate(X[:min_samples], reset=reset, min_samples=min_samples)
            rows = np.asarray(X)
        else:
            rows = self._validate(X, reset=reset, min_samples=min_samples)
        if reset:
            require_squarable(rows)
        return rows


def checked_projection(
    X: Matrix,
    weights: np.ndarray,
    mean: np.ndarray | None = None,
    offset: np.ndarray | None = None,
    dtype: DTypeLike | None = None,
) -> np.ndarray:
    """`project` for what `_rows` returns. NaN or infinity in X shows in the smaller result."""
    if X.size <= _SMALL:
        return project(X, weights, mean, offset, dtype=dtype)
    with np.errstate(invalid="ignore"):
        out = project(X, weights, mean, offset, dtype=dtype)
    if math.isnan(peak_magnitude(out)) and isinstance(X, np.ndarray):
        require_finite(X if X.dtype == np.float32 else X.astype(np.float64, copy=False))
    return out


def share_of(parts: np.ndarray, total: float) -> np.ndarray:
    return parts / total if total > 0 else np.zeros_like(parts)


def narrowed(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Non-negative float64 values in `dtype`, unless they would overflow or vanish there."""
    if dtype == np.float64 or values.max(initial=0) > 1e37 or ((values > 0) & (values < 1e-37)).any():
        return values
    return values.astype(dtype)
