"""Fisher's discriminants in a kernel's feature space.

They solve Sb w = share × (St + penalty × I) w. Sb = B'B has a row of B for each class, so one linear system
with a right-hand side for each class leaves an eigenproblem of that size.
"""

from functools import reduce
from typing import NamedTuple

import numpy as np
import scipy.linalg

from lowdim._routines.arrays import Matrix
from lowdim._routines.eigen import canonical_signs
from lowdim._routines.kernels.function import Expansion, Kernel, block_slices
from lowdim._routines.kernels.gram import KernelRidge
from lowdim._routines.kernels.landmarks import Landmarks
from lowdim._routines.kernels.temperature import best_temperature, telling_rows
from lowdim._routines.moments import EPS64, merge_classes, summarise_classes
from lowdim._routines.projection import inverse_or_zero, project
from lowdim._routines.whitening import lapack_threads, leading_eigenpairs


class Discriminants(NamedTuple):
    """One fewer than the classes, scaled so that the regularised covariance within classes is I."""

    separations: np.ndarray  # The variance of the class means along each.
    class_means: np.ndarray
    expansion: Expansion
    temperature: float  # Of `class_logits`, on rows left out of the fit one at a time.


def class_logits(scores: np.ndarray, class_means: np.ndarray, priors: np.ndarray) -> np.ndarray:
    """The log posteriors of Gaussians with covariance I, up to a constant for each row."""
    return project(scores, class_means.T, offset=np.log(priors) - (class_means**2).sum(axis=1) / 2)


def exact_discriminants(kernel: Kernel, X: Matrix, labels: np.ndarray, ridge: float) -> Discriminants:
    counts, regression = np.bincount(labels), KernelRidge(kernel, X, ridge, relative=True)
    indicators = _indicators(labels, counts)
    with lapack_threads(len(labels)):
        solved = regression.solve(indicators)
        residuals = regression.penalty * solved
        separations, class_means, mix = _rotation(project(indicators.T, indicators - residuals), counts)
        expansion = regression.expansion(project(solved, mix))
        rows, weights = telling_rows(np.linalg.norm(residuals, axis=1))
        left_out = project(
            indicators[rows] - residuals[rows] / regression.residual_shares(rows)[:, None], mix
        )
    temperature = _temperature(left_out, labels[rows], weights, class_means, counts)
    return Discriminants(separations, class_means, expansion, temperature)


def landmark_discriminants(
    landmarks: Landmarks, X: Matrix, labels: np.ndarray, ridge: float
) -> Discriminants:
    n, counts, landmarks = len(labels), np.bincount(labels), landmarks.for_ridge(ridge, len(labels))
    summaries = (
        summarise_classes(landmarks.block(X[rows]), labels[rows], len(counts))
        for rows in block_slices(n, len(landmarks.indices))
    )
    _, means, within = reduce(merge_classes, summaries)
    between = landmarks.finish(np.sqrt(counts)[:, None] * (means - within.mean))
    with lapack_threads(between.shape[1]):
        total = landmarks.finish_scatter(within.scatter) + between.T @ between
        total.flat[:: len(total) + 1] += landmarks.penalty(ridge, total, n)
        upper = scipy.linalg.cholesky(total)
        solved = scipy.linalg.cho_solve((upper, False), between.T)
        separations, class_means, mix = _rotation(between @ solved, counts)
        expansion = landmarks.expansion(within.mean, solved @ mix)
        assert landmarks.sample is not None
        (rows, features), root = landmarks.sample, scipy.linalg.lapack.dtrtri(upper)[0]
        whitened = project(features, root, landmarks.finish(within.mean[None])[0])
        shares = np.maximum(1 - 1 / n - np.einsum("ij,ij->i", whitened, whitened), EPS64)
        targets = project(_indicators(labels[rows], counts), mix)
        residuals = targets - project(whitened, root.T @ between.T @ mix)
    left_out, weights = targets - residuals / shares[:, None], np.full(len(rows), n / len(rows))
    temperature = _temperature(left_out, labels[rows], weights, class_means, counts)
    return Discriminants(separations, class_means, expansion, temperature)


def _indicators(labels: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Centred targets. The discriminants are mixes of their ridge regressions on the features."""
    return (labels[:, None] == np.arange(len(counts))) / np.sqrt(counts) - np.sqrt(counts) / counts.sum()


def _temperature(
    left_out: np.ndarray, labels: np.ndarray, weights: np.ndarray, class_means: np.ndarray, counts: np.ndarray
) -> float:
    kept = counts[labels] > 1  # A class's only row cannot be recognised without itself.
    logits = class_logits(left_out, class_means, counts / counts.sum())
    return best_temperature(logits[kept], labels[kept], weights[kept])


def _rotation(explained: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From B (St + penalty × I)⁻¹ B': the separations, the class means, and the mix of the solutions."""
    shares, mix = leading_eigenpairs(explained, len(counts) - 1)
    shares = np.where(shares > 1e-10, np.minimum(shares, 1 - 1e-15), 0)
    mix = mix * canonical_signs(mix) * inverse_or_zero(np.sqrt(shares * (1 - shares) / counts.sum()))
    return shares / (1 - shares), mix * shares / np.sqrt(counts)[:, None], mix
