"""Check weights, labels and scores."""

from typing import Any

import numpy as np
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from lowdim._base.data import check_matrix


def check_weights(sample_weight: Any, n: int, need_positive: bool = True) -> np.ndarray | None:
    if sample_weight is None:
        return None
    if np.isscalar(sample_weight):
        sample_weight = np.full(n, sample_weight)
    weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (n,):
        raise ValueError(f"sample_weight must have shape ({n},); got {weights.shape}.")
    if weights.min() < 0:
        raise ValueError("sample_weight must not be negative.")
    if need_positive and not weights.any():
        raise ValueError("sample_weight must not be all zero.")
    return np.require(weights, requirements=["C", "A"])


def check_labels(y: Any, n: int) -> np.ndarray:
    """One class label for each of n rows."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    if not (type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "iubU"):
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_classification_targets(y)
    if len(y) != n:
        raise ValueError(f"X and y have inconsistent numbers of samples: {n} and {len(y)}.")
    return y


def require_two_classes(classes: np.ndarray) -> None:
    if len(classes) < 2:
        raise ValueError(f"Discriminants need at least 2 classes; got {len(classes)} class.")


def check_scores(X: Any, n_components: int) -> np.ndarray:
    if n_components == 0 and np.shape(X)[1:] == (0,):
        return np.asarray(X, np.float64)
    scores = check_matrix(X)
    if scores.shape[1] != n_components:
        raise ValueError(f"X has {scores.shape[1]} columns, but the model has {n_components} components.")
    return scores
