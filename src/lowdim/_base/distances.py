"""Check matrices of distances."""

import numpy as np

from lowdim._base.data import require_non_negative, require_symmetric
from lowdim._routines.arrays import Matrix


def require_distances(D: Matrix, what: str = "A precomputed distance matrix") -> None:
    """D, which has passed `check_matrix`, is square, non-negative and, if dense, symmetric."""
    if D.shape[0] != D.shape[1]:
        raise ValueError(f"{what} must be square; got shape {D.shape}.")
    require_non_negative(D, what[0].lower() + what[1:])
    if isinstance(D, np.ndarray):
        require_symmetric(D, what)
