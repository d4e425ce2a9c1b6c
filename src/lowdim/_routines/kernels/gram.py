"""The centred Gram matrix of all training rows, and ridge regression on it."""

import math
import warnings
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from lowdim._routines.arrays import Matrix, peak_magnitude
from lowdim._routines.blocks import DOUBLE
from lowdim._routines.kernels.function import Expansion, Kernel
from lowdim._routines.moments import data_precision
from lowdim._routines.scatter import group_means
from lowdim._routines.whitening import lapack_threads
from lowdim._runtime.cpu import loops
from lowdim._runtime.memory import require_memory
from lowdim._runtime.pool import map_ranges


class Gram(NamedTuple):
    """`centred` holds the dot products of the rows' features, less the mean feature."""

    kernel: Kernel
    basis: Matrix
    centred: np.ndarray
    means: np.ndarray  # Of the columns, before centring.
    peak: float  # The largest magnitude, before centring.
    eps: float  # The relative precision of the entries.

    @property
    def noise(self) -> float:
        """The size of the eigenvalues that rounding the entries can make."""
        n = len(self.means)
        return self.eps * self.peak * (8 * math.sqrt(n) + (n if self.centred.dtype == DOUBLE else 0))

    def expansion(self, weights: np.ndarray) -> Expansion:
        """The centred kernel times `weights`. Once these sum to 0, a new row's own mean drops out."""
        weights = np.ascontiguousarray(weights - weights.mean(axis=0))
        return Expansion(self.kernel, self.basis, self.centred.dtype.name, self.means, weights)


def centred_gram(kernel: Kernel, X: Matrix, dtype: np.dtype, copies: float = 1) -> Gram:
    """`copies` is the number of such matrices that the caller will come to hold."""
    n = X.shape[0]
    require_memory(copies * n * n * dtype.itemsize, f"The kernel of {n:,} rows", "Set n_landmarks.")
    K = kernel.gram(X, dtype)
    peak = 1.0 if kernel.name in ("rbf", "laplacian", "chi2") else peak_magnitude(K)
    means = group_means(K)[1][0]
    offsets, centre = means - means.mean(), loops("gram", K.dtype).centre
    map_ranges(lambda start, stop: centre(K[start:stop], means, offsets[start:stop]), n, K.size * 3e-10)
    eps = max(float(np.finfo(K.dtype).eps), data_precision(X) if kernel.name == "precomputed" else 0)
    return Gram(kernel, kernel.basis(X, dtype=dtype), K, means, peak, eps)


class KernelRidge:
    """The Cholesky factor of a centred Gram matrix plus `penalty` × I, in float64.

    With `relative`, the ridge is in units of the features' total variance. Of an indefinite matrix only the
    positive part is used.
    """

    def __init__(self, kernel: Kernel, X: Matrix, ridge: float, *, relative: bool, copies: int = 1) -> None:
        self.gram = centred_gram(kernel, X, DOUBLE, copies + (0 if kernel.is_definite else 4))
        K, noise = self.gram.centred, self.gram.noise or 1.0
        with lapack_threads(len(K)):
            self._positive = None if kernel.is_definite else _keep_positive_part(K, noise)
            self.penalty = max(scaled_ridge(ridge, K.trace() / len(K) if relative else 1), 100 * noise)
            self.resolution = noise / self.penalty  # The error of `hat`'s eigenvalues.
            self._factor, failed = _cholesky(K, self.penalty)
        if failed:
            raise ValueError("Rounding has made the kernel matrix indefinite. Raise the regularisation.")

    def solve(self, targets: np.ndarray) -> np.ndarray:
        """(K + penalty × I)⁻¹ targets."""
        with lapack_threads(len(targets)):
            return lapack.dpotrs(self._factor, targets, lower=True)[0]

    def hat(self) -> np.ndarray:
        """K (K + penalty × I)⁻¹ in the lower triangle."""
        with lapack_threads(len(self._factor)):
            hat = lapack.dpotri(self._factor, lower=True)[0]
        hat *= -self.penalty
        hat[np.diag_indices_from(hat)] += 1
        return hat

    def residual_shares(self, rows: np.ndarray) -> np.ndarray:
        """1 - leverage: these rows' residuals over what each would be if it were left out of the fit."""
        n = len(self._factor)
        units = np.full((len(rows), n), -1 / n)  # Centred, since the intercept takes the constant direction.
        units[np.arange(len(rows)), rows] += 1
        with lapack_threads(n):
            solved = blas.dtrsm(1.0, self._factor, units.T, lower=True, overwrite_b=True)
        return self.penalty * np.einsum("ij,ij->j", solved, solved)

    def expansion(self, weights: np.ndarray) -> Expansion:
        if self._positive is not None:
            weights = self._positive @ (self._positive.T @ weights)
        return self.gram.expansion(weights)


def scaled_ridge(ridge: float, variance: float) -> float:
    """Their product, held in range. So large a penalty already leaves nothing of the data."""
    return min(float(ridge) * float(variance), 1e305)


def warn_indefinite(lowest: float, highest: float) -> None:
    warnings.warn(
        f"The kernel is indefinite: its centred matrix has eigenvalues from {lowest:.3g} to {highest:.3g}. "
        "Only the positive part is used.",
        stacklevel=6,
    )


def _cholesky(K: np.ndarray, shift: float) -> tuple[np.ndarray, int]:
    """In place. The transpose of a symmetric matrix is itself, in LAPACK's order."""
    K.flat[:: len(K) + 1] += shift
    return lapack.dpotrf(K.T, lower=True, overwrite_a=True, clean=False)


def _keep_positive_part(K: np.ndarray, noise: float) -> np.ndarray | None:
    """If K has negative eigenvalues, set them to 0 and return the eigenvectors of the positive ones."""
    if not _cholesky(K.copy(), 10 * noise)[1]:
        return None
    values, vectors = np.linalg.eigh(K)
    warn_indefinite(values[0], values[-1])
    kept = values > noise
    root = vectors[:, kept] * np.sqrt(values[kept])
    np.matmul(root, root.T, out=K)
    return vectors[:, kept]
