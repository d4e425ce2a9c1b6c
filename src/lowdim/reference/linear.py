"""Moments, projections and the linear methods, as their definitions read."""

from typing import Any

import numpy as np


def class_scatter(
    X: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The mean of each class, and the weighted scatter about those means."""
    weights = np.ones(len(X)) if weights is None else weights
    means = np.array([np.average(X[labels == c], 0, weights[labels == c]) for c in range(labels.max() + 1)])
    centred = X - means[labels]
    return means, centred.T * weights @ centred


def project(X: np.ndarray, weights: np.ndarray, mean: Any = 0, offset: Any = 0) -> np.ndarray:
    return (X - mean) @ weights + offset


def sparse_product(X: Any, dense: np.ndarray) -> np.ndarray:
    return X @ dense
