"""The smallest eigenpairs of a sparse matrix from products alone: Chebyshev-filtered subspace iteration."""

import math
from functools import partial

import numpy as np
import scipy.linalg

from lowdim._routines.arrays import Matrix
from lowdim._routines.eigen import orthonormal_extension
from lowdim._runtime.cpu import loops
from lowdim._runtime.memory import aligned_empty, require_memory
from lowdim._runtime.pool import map_ranges

_SPARE_VECTORS = 5
# A round may favour one direction over another by e to this power before the block loses its rank.
_MOST_GAIN = 15.0
_BOUND_STEPS = 16


class FilteredBlock:
    """Iterates towards the k smallest eigenpairs of a product of CSR `factors`, beyond the rows of `null`.

    `remaining` estimates the products that are still needed, and is 0 once the residuals are small enough.
    """

    def __init__(self, factors: list[Matrix], k: int, null: np.ndarray, tol: float) -> None:
        self._factors, self._k, self._null, self._tol = factors, k, null, tol
        self._native, self._rng, n = loops("chebyshev"), np.random.default_rng(0), null.shape[1]
        size = self._native.width * math.ceil((k + _SPARE_VECTORS) / self._native.width)
        require_memory(48 * n * size, "The block of eigenvectors", "Lower n_components.")
        self._blocks = aligned_empty((3, n, self._native.width), np.float64)
        self._blocks.fill(0)
        self._ceiling, self.products = self._largest_value(), 0
        self._rotate(self._rng.random((size, n)) - 0.5)

    def advance(self) -> None:
        """Damp everything above the block's own eigenvalues."""
        degree = math.ceil(min(self.remaining, _MOST_GAIN / self._rate(0), 30 + 3 * self.products))
        self.products += degree
        radius, centre = (self._ceiling - self._cutoff) / 2, (self._ceiling + self._cutoff) / 2
        self._rotate(self._polynomial(self.rows, degree, 1 / radius, -centre / radius))

    def _rotate(self, rows: np.ndarray) -> None:
        rows = orthonormal_extension(self._null, rows, self._rng)
        images = self._polynomial(rows, 1, 1, 0)
        self.values, mix = np.linalg.eigh(images @ rows.T)
        self.rows, k = mix.T @ rows, self._k
        residual = np.linalg.norm(mix.T[:k] @ images - self.values[:k, None] * self.rows[:k], axis=1).max()
        self._ceiling = max(self._ceiling, 1.1 * self.values[-1])
        floor = 1e-14 * self._ceiling
        # A cutoff on a repeated eigenvalue would damp nothing more than it damps the wanted vectors.
        self._cutoff = min(max(self.values[-1], 1.1 * self.values[k - 1], floor), 0.95 * self._ceiling)
        excess = residual / max(self._tol * self.values[k - 1], floor)
        self.remaining = math.log(4 * excess) / self._rate(self.values[k - 1]) if excess > 1 else 0.0

    def _rate(self, value: float) -> float:
        """The logarithm of what each product gains at this eigenvalue."""
        return math.acosh(1 + 2 * (self._cutoff - value) / (self._ceiling - self._cutoff))

    def _polynomial(self, rows: np.ndarray, degree: int, gain: float, shift: float) -> np.ndarray:
        """The Chebyshev polynomial of gain × matrix + shift, applied to each row."""
        out, (current, previous, inner) = np.empty(rows.shape), self._blocks
        for first in range(0, len(rows), self._native.width):
            part = slice(first, first + self._native.width)
            current[:] = rows[part].T
            for step in range(degree):
                x, twice = current, 2.0 if step else 1.0
                if len(self._factors) == 2:
                    self._step(self._factors[1], current, 1, current, 0, inner, 0)
                    x = inner
                self._step(self._factors[0], x, twice * gain, current, twice * shift, previous, 1 - twice)
                current, previous = previous, current
            out[part] = current.T
        return out

    def _step(self, A: Matrix, *terms: object) -> None:
        work = partial(self._native.step, A.data, A.indices, A.indptr, *terms)
        map_ranges(work, A.shape[0], A.nnz * 5e-10)

    def _largest_value(self) -> float:
        """A little above the largest eigenvalue, from a few steps of Lanczos."""
        x: Matrix = self._rng.random(self._null.shape[1]) - 0.5
        before = np.zeros(len(x))
        diagonal: list[float] = []
        beside = [float(np.linalg.norm(x))]
        while len(diagonal) < _BOUND_STEPS and beside[-1] > 0:
            image = x = x / beside[-1]
            for factor in reversed(self._factors):
                image = factor @ image
            diagonal.append(image @ x)
            x, before = image - diagonal[-1] * x - beside[-1] * before, x
            beside.append(float(np.linalg.norm(x)))
        values, vectors = scipy.linalg.eigh_tridiagonal(diagonal, beside[1:-1])
        return 1.03 * values[-1] + abs(beside[-1] * vectors[-1, -1])


def product_seconds(factors: list[Matrix], k: int) -> float:
    """The estimated time of one product with the whole block."""
    n_blocks = math.ceil((k + _SPARE_VECTORS) / loops("chebyshev").width)
    return n_blocks * sum(A.nnz * 5e-10 + A.shape[0] * 4e-9 for A in factors)
