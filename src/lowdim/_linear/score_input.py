"""Check the input of `inverse_transform`."""

import numpy as np
from numpy.typing import ArrayLike

from lowdim._base.data import check_matrix


def check_scores(scores: ArrayLike, n_components: int, name: str = "X") -> np.ndarray:
    scores = check_matrix(scores, name)
    if scores.shape[1] != n_components:
        raise ValueError(f"{name} has {scores.shape[1]} columns, but there are {n_components} components.")
    return scores
