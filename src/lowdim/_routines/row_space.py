"""Wide data in the coordinates of the space that its rows span, so that no d x d matrix is needed."""

import math

import numpy as np

from lowdim._routines.blocks import DOUBLE
from lowdim._routines.moments import EPS64, data_precision
from lowdim._routines.projection import project, project_transposed
from lowdim._routines.scatter import gram_about
from lowdim._routines.whitening import leading_eigenpairs


class RowSpace:
    """An orthonormal basis for the rows of (X - mean) * factors, kept as combinations of those rows.

    `coordinates` (n, rank) has orthogonal columns whose sums of `squares` descend.
    """

    def __init__(self, X: np.ndarray, mean: np.ndarray, factors: np.ndarray | float = 1.0) -> None:
        self._X, self._mean, self._factors = X, mean, np.broadcast_to(factors, mean.shape)
        squares, left = leading_eigenpairs(gram_about(X.T, mean, self._factors, DOUBLE))
        eps, offset = data_precision(X), mean * factors
        # The rounding of the products, and that of the values themselves.
        noise = 8 * len(X) * EPS64 * squares[0] + eps**2 * (64 * squares.sum() + offset @ offset)
        rank = min(np.count_nonzero(squares > noise), len(X) - 1)
        self.squares = squares[:rank]
        self.coordinates = left[:, :rank] * np.sqrt(self.squares)

    def lift(self, vectors: np.ndarray) -> np.ndarray:
        """Columns (..., rank, k) in these coordinates, as columns (..., d, k) over the features."""
        mix = (vectors / self.squares[:, None]).mT
        weights = project(mix.reshape(math.prod(mix.shape[:-1]), len(self.squares)), self.coordinates.T).T
        lifted = project_transposed(self._X, weights, self._mean, DOUBLE) * self._factors[:, None]
        return lifted.T.reshape(*mix.shape[:-1], len(lifted)).mT
