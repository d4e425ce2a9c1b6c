"""A data matrix that is centred, scaled and weighted only as it is used."""

from functools import cached_property

import numpy as np

from lowdim._routines.arrays import Matrix
from lowdim._routines.blocks import DOUBLE, row_slices, take
from lowdim._routines.projection import project, project_transposed
from lowdim._routines.scatter import gram_about, scatter_about
from lowdim._routines.sparse_product import sparse_product
from lowdim._routines.transposition import transposed

_MOST_ROWS = 2**15


class Centred:
    """A = sqrt(weights)[:, None] * (X - mean) / scale, for dense or CSR X. A part may be None."""

    def __init__(
        self, X: Matrix, mean: np.ndarray | None, scale: np.ndarray | None, weights: np.ndarray | None
    ) -> None:
        self.X, self.mean, self.scale, self.weights = X, mean, scale, weights
        self._roots = None if weights is None else np.sqrt(weights)[:, None]
        self._centre = np.zeros(X.shape[1]) if mean is None else mean

    @cached_property
    def _transposed(self) -> Matrix:
        return self.X.T if isinstance(self.X, np.ndarray) else transposed(self.X)

    def times(self, right: np.ndarray, dtype: np.dtype, rows: slice | None = None) -> np.ndarray:
        """A[rows] @ right."""
        right = right if self.scale is None else right / self.scale[:, None]
        out = project(self.X if rows is None else self.X[rows], right, self.mean, dtype=dtype)
        if self._roots is not None:
            out *= self._roots[rows or slice(None)]
        return out

    def transposed_times(self, left: np.ndarray, dtype: np.dtype) -> np.ndarray:
        """A.T @ left."""
        left = left if self._roots is None else left * self._roots
        if isinstance(self.X, np.ndarray):
            out = project_transposed(self.X, left, self._centre, dtype)
        else:
            out = sparse_product(self._transposed.astype(dtype, copy=False), left)
            if self.mean is not None:
                out -= self.mean[:, None] * np.einsum("ij->j", left)
        if self.scale is not None:
            out /= self.scale[:, None]
        return out

    def scatter_times(self, right: np.ndarray, dtype: np.dtype) -> np.ndarray:
        """A.T @ A @ right. Dense rows are taken in blocks, so that the memory does not grow with them."""
        if not isinstance(self.X, np.ndarray) or len(self.X) <= _MOST_ROWS:
            return self.transposed_times(self.times(right, dtype), dtype)
        total = np.zeros(right.shape)
        for rows in row_slices(0, len(self.X), self.X.shape[1], _MOST_ROWS):
            block = Centred(self.X[rows], self.mean, self.scale, take(self.weights, rows))
            total += block.transposed_times(block.times(right, dtype), dtype)
        return total.astype(dtype, copy=False)

    def rotated_scatter(self, rotation: np.ndarray) -> np.ndarray:
        """B'B in float64, for B = A @ rotation."""
        scatter = np.zeros(rotation.shape)
        for rows in row_slices(0, self.X.shape[0], self.X.shape[1], 8192):
            scatter += scatter_about(
                (self.times(rotation, DOUBLE, rows),), np.zeros((1, len(scatter))), DOUBLE
            )
        return scatter

    def gram(self, dtype: np.dtype, rotation: np.ndarray | None = None) -> np.ndarray:
        """BB' in float64 from products in `dtype`, for B = A or rotation.T @ A."""
        factors = np.ones(self.X.shape[1]) if self.scale is None else 1 / self.scale
        if rotation is not None:
            left = rotation if self._roots is None else rotation * self._roots
            return gram_about(self._transposed, self._centre, factors, dtype, left.T)
        gram = gram_about(self._transposed, self._centre, factors, dtype)
        return gram if self._roots is None else gram * self._roots * self._roots.T
