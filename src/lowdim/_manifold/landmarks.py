"""Choose the rows that stand for all the others."""

from typing import Any

import numpy as np
from sklearn.utils.random import sample_without_replacement

from lowdim._base.parameters import NONE, integer, legacy_generator

LANDMARK_RULES = {"n_landmarks": integer(2) | NONE}


def choose_landmarks(
    n: int, n_landmarks: int | None, n_components: int, random_state: Any
) -> np.ndarray | None:
    """A sorted random sample, or None for every row. Unlike far-apart rows, it is not drawn to outliers."""
    if n_landmarks is None or n_landmarks >= n:
        return None
    if n_landmarks <= n_components:
        raise ValueError(f"n_landmarks={n_landmarks} must be greater than n_components={n_components}.")
    return np.sort(sample_without_replacement(n, n_landmarks, random_state=legacy_generator(random_state)))
