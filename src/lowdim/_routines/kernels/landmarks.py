"""The low-rank route: project the features on the span of a few landmark rows.

`choose_landmarks` needs only a sample. The pass over all rows summarises each `Landmarks.block`, merges
the moments, and ends with `Landmarks.finish`.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from lowdim._routines.arrays import Matrix
from lowdim._routines.blocks import DOUBLE, SINGLE
from lowdim._routines.kernels.function import Expansion, Kernel, block_slices
from lowdim._routines.kernels.gram import scaled_ridge
from lowdim._routines.moments import EPS32, EPS64, data_precision
from lowdim._routines.projection import project
from lowdim._routines.scatter import column_moments
from lowdim._runtime.blas import blas_threads
from lowdim._runtime.cpu import loops
from lowdim._runtime.memory import require_memory
from lowdim._runtime.pool import map_ranges
from lowdim._runtime.progress import progress
from lowdim._runtime.settings import config_context

_LEAST_CANDIDATES, _CANDIDATES_PER_LANDMARK = 4096, 4
_PROPOSALS, _TASK_ROWS = 192, 528


class Sample(NamedTuple):
    """The rows that landmarks were chosen from, and their features, which the choice leaves behind."""

    rows: np.ndarray
    features: np.ndarray


class Landmarks(NamedTuple):
    """A row's features are kernel(row, basis) @ whitener: their dot products approximate the kernel."""

    kernel: Kernel
    indices: np.ndarray
    basis: Matrix
    whitener: np.ndarray
    variances: np.ndarray  # Of each feature among the candidates, roughly descending.
    rounding: dict[str, float]  # By type: the variance that whitening can make of rounded moments.
    noise: float  # The variance that rounded kernel values give a feature.
    sample: Sample | None = None
    dtype: str = "float64"
    whiten_rows: bool = True  # If not, only the moments are whitened, at a third of the cost.

    def resolving(self, variance: float, dtype: np.dtype = DOUBLE) -> "Landmarks":
        """With the cheapest arithmetic, `dtype` at least, in which this variance stands clear of rounding."""
        if dtype == SINGLE and self.rounding["float32"] < 0.2 * variance:
            basis = self.basis.astype(SINGLE, copy=False) if self.kernel.origin is not None else self.basis
            return self._replace(basis=basis, dtype="float32", whiten_rows=False)
        return self._replace(whiten_rows=not self.rounding["float64"] < 1e-5 * variance)

    def for_ridge(self, ridge: float, n: int) -> "Landmarks":
        return self.resolving(scaled_ridge(ridge, self.variances.sum() / n))

    def penalty(self, ridge: float, scatter: np.ndarray, n: int) -> float:
        """The ridge in units of the total variance, and never less than the rounding of this scatter."""
        total = scatter.trace()
        return max(scaled_ridge(ridge, total / n), 1e-13 * total, 100 * n * self.noise) or 1.0

    def block(self, X: Matrix) -> np.ndarray:
        """What to summarise: the features of X's rows, or their kernel values, which `finish` will whiten."""
        K = self.kernel.between(X, self.basis, np.dtype(self.dtype))
        return project(K, self.whitener) if self.whiten_rows else K

    def blocks(self, X: Matrix) -> Iterator[np.ndarray]:
        return (self.block(X[rows]) for rows in block_slices(X.shape[0], len(self.indices)))

    def finish(self, columns: np.ndarray) -> np.ndarray:
        """Turn each row of `columns`, a difference of rows of `blocks`, into a difference of features."""
        return columns if self.whiten_rows else project(columns, self.whitener)

    def block_row(self, features: np.ndarray) -> np.ndarray:
        """The row of a `block` that has these features."""
        if self.whiten_rows:
            return features
        return blas.dtrsv(self.whitener, features, trans=1)

    def finish_scatter(self, scatter: np.ndarray) -> np.ndarray:
        return self.finish(np.ascontiguousarray(self.finish(scatter).T))

    def expansion(self, mean: np.ndarray, axes: np.ndarray) -> Expansion:
        """The centred features times `axes`, given the mean row of `blocks`."""
        weights = project(self.whitener, axes)
        if self.whiten_rows:
            return Expansion(self.kernel, self.basis, self.dtype, np.zeros(len(mean)), weights, -mean @ axes)
        return Expansion(self.kernel, self.basis, self.dtype, mean, weights)


def landmark_candidates(n: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """The ascending rows among which landmarks are chosen. Of so few rows, all are candidates."""
    count = min(int(count), n)
    size = min(n, max(_LEAST_CANDIDATES, _CANDIDATES_PER_LANDMARK * count))
    require_memory(8 * count * (size + 8 * count), f"Choosing {count:,} landmarks", "Lower n_landmarks.")
    return np.arange(n) if size == n else np.sort(rng.choice(n, size, replace=False))


def choose_landmarks(kernel: Kernel, X: Matrix, count: int, rng: np.random.Generator) -> Landmarks:
    """Randomly pivoted Cholesky on a uniform sample of the rows. It stops early at the kernel's rank."""
    count, candidates = min(int(count), X.shape[0]), landmark_candidates(X.shape[0], count, rng)
    with blas_threads(1):
        pivots, factor = _pivoted_cholesky(kernel, X, candidates, count, rng)
        if len(pivots):
            lower = np.tril(factor[pivots])
            whitener = lapack.dtrtri(lower.T)[0]
        else:  # The kernel is 0.
            pivots, factor = np.zeros(1, int), np.zeros((len(candidates), 1))
            lower, whitener = np.zeros((2, 1, 1))
        columns = project(lower[:: 1 + len(lower) // 64], lower.T)
    gains = np.einsum("ij,ij->i", whitener, whitener)
    spread, peak = columns.var(axis=0), float(np.abs(columns).max())
    rounding = {
        "float32": EPS32 * (spread + EPS32 * peak**2) @ gains if 1e-12 < peak < 1e12 else np.inf,
        "float64": EPS64 * (spread + EPS64 * peak**2) @ gains,
    }
    indices = candidates[pivots]
    basis, variances = kernel.basis(X, indices), column_moments(factor)[2] / len(factor)
    return Landmarks(
        kernel, indices, basis, whitener, variances, rounding, EPS64 * peak, Sample(candidates, factor)
    )


def coordinate_axes(kernel: Kernel, d: int) -> Landmarks:
    """For the linear kernel, the unit vectors are landmarks that lose nothing."""
    axes, rounding = np.eye(d), {"float32": np.inf, "float64": 0.0}
    return Landmarks(kernel, np.arange(d), axes, axes, np.ones(d), rounding, 0.0)


def _pivoted_cholesky(
    kernel: Kernel, X: Matrix, candidates: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Pivots drawn in proportion to the residual diagonal, and the factor (candidates, pivots).

    A block is proposed at once and thinned by rejection, which gives the distribution of drawing one at a
    time at the speed of matrix products (Epperly, Tropp and Webber, 2024).
    """
    # A precomputed row is as long as X, so only the candidates' own columns are taken.
    if kernel.name == "precomputed" and len(candidates) < X.shape[0]:
        return _pivoted_cholesky(
            kernel, X[np.ix_(candidates, candidates)], np.arange(len(candidates)), count, rng
        )
    sample = X if len(candidates) == X.shape[0] else X[candidates]
    residuals = _diagonal(kernel, X, candidates)
    peak = np.abs(residuals).max()
    floor = peak * (max(1e-12, 30 * data_precision(X)) if kernel.name == "precomputed" else 1e-12)
    # Only a kernel that is 0 throughout can be semi-definite with a diagonal of zeros.
    is_hollow = not peak and kernel.between(sample, kernel.basis(X, candidates[:_PROPOSALS]), DOUBLE).any()
    factor, pivots, found = np.empty((len(candidates), count)), np.empty(count, np.intp), 0
    with progress("landmarks", None) as advance, config_context(verbose=False):
        while True:
            if residuals.min() < -1e-3 * peak or is_hollow:
                raise ValueError("n_landmarks needs a positive semi-definite kernel, and this one is not.")
            weights = np.where(residuals > floor, residuals, 0)
            if found == count or not weights.any():
                return pivots[:found], factor[:, :found]
            n_proposals = min(_PROPOSALS, 2 * (count - found) + 8)
            proposed = rng.choice(len(weights), n_proposals, p=weights / weights.sum())
            known, rows = factor[proposed, :found], sample[proposed].astype(DOUBLE, copy=False)
            proposals = proposed if kernel.name == "precomputed" else kernel.basis(rows)
            block = kernel.between(rows, proposals, DOUBLE) - known @ known.T
            residuals[proposed] = block.diagonal()
            thresholds = np.maximum(rng.random(n_proposals) * weights[proposed], floor)
            accepted = np.empty(n_proposals, np.intp)
            block = np.ascontiguousarray(block)
            accepted = accepted[: loops("gram").accept_pivots(block, thresholds, count - found, accepted)]
            if not len(accepted):
                continue
            inverse = lapack.dtrtri(np.triu(block[np.ix_(accepted, accepted)]))[0]
            new = slice(found, found + len(accepted))
            residuals -= _extend(kernel, sample, proposals[accepted], known[accepted], inverse, factor)
            pivots[new], found = proposed[accepted], new.stop
            residuals[pivots[new]] = 0
            advance()


def _extend(
    kernel: Kernel, X: Matrix, basis: Matrix, known: np.ndarray, inverse: np.ndarray, factor: np.ndarray
) -> np.ndarray:
    """Fill the columns of the new pivots, whose own rows so far are `known`. Return each row's squares."""
    (count, found), (n, d), weights = known.shape, X.shape, np.ascontiguousarray(known.T)

    def work(start: int, stop: int) -> np.ndarray:
        columns = kernel.between(X[start:stop], basis, DOUBLE)
        if found:
            columns = columns - project(factor[start:stop, :found], weights)
        factor[start:stop, found : found + count] = columns = project(columns, inverse)
        return np.einsum("ij,ij->i", columns, columns)

    # Each task packs the pivots again, so it takes more rows than that. A callable holds the GIL.
    seconds = 0 if callable(kernel.name) else n * count * (d + found + count) * 2e-11
    return np.concatenate(map_ranges(work, n, seconds, multiple=_TASK_ROWS))


def _diagonal(kernel: Kernel, X: Matrix, rows: np.ndarray) -> np.ndarray:
    if kernel.name in ("rbf", "laplacian", "chi2"):
        return np.ones(len(rows))
    if kernel.name == "precomputed":
        return X.diagonal()[rows].astype(DOUBLE)
    size = 1 if callable(kernel.name) else 96
    with config_context(verbose=False):
        parts = [rows[start : start + size] for start in range(0, len(rows), size)]
        return np.concatenate([kernel.gram(X[part], DOUBLE).diagonal() for part in parts])
