"""A data matrix that is centred, scaled and weighted only as it is used."""

import operator
from functools import cached_property

import numpy as np

from lowdim._routines.arrays import Matrix
from lowdim._routines.blocks import read_rows, row_slices
from lowdim._routines.projection import project, project_transposed
from lowdim._routines.scatter import scatter_about
from lowdim._routines.sparse_product import sparse_product
from lowdim._runtime.blas import blas_threads
from lowdim._runtime.memory import require_memory
from lowdim._runtime.pool import reduce_tasks, split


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
        return self.X.T if isinstance(self.X, np.ndarray) else self.X.T.tocsr()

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
                out -= np.outer(self.mean, left.sum(axis=0))
        if self.scale is not None:
            out /= self.scale[:, None]
        return out

    def rotated_scatter(self, rotation: np.ndarray) -> np.ndarray:
        """B'B in float64, for B = A @ rotation."""
        scatter, double = np.zeros_like(rotation), np.dtype(np.float64)
        for rows in row_slices(0, *self.X.shape, least=8192):
            scatter += scatter_about(
                (self.times(rotation, double, rows),), np.zeros((1, len(scatter))), double
            )
        return scatter

    def gram(self, dtype: np.dtype, rotation: np.ndarray | None = None) -> np.ndarray:
        """BB' in float64 from products in `dtype`, for B = A or rotation.T @ A."""
        (n, d), transposed = self.X.shape, self._transposed
        require_memory(48 * n * n, f"A {n} x {n} Gram matrix", "Pass a lower n_components.")
        high = self._centre.astype(dtype)
        low = (self._centre - high).astype(dtype)

        def add(bounds: tuple[int, int]) -> np.ndarray:
            gram = np.zeros((n, n))
            for columns in row_slices(*bounds, n, least=1024):
                block = transposed[columns]
                block = block if isinstance(block, np.ndarray) else read_rows(block, slice(None), dtype)
                block = np.subtract(block.T, high[columns], dtype=dtype)
                if dtype == np.float32:
                    block -= low[columns]
                if self.scale is not None:
                    block /= self.scale[columns].astype(dtype)
                if self._roots is not None:
                    block *= self._roots.astype(dtype)
                block = block if rotation is None else rotation.T @ block
                gram += block @ block.T
            return gram

        ranges = split(d, n * n * d * dtype.itemsize / 8e11, multiple=1024)
        if len(ranges) == 1:
            return add(ranges[0])
        with blas_threads(1):
            return reduce_tasks(add, operator.iadd, ranges, scratch_bytes=16 * n * n, label="Gram matrix")
