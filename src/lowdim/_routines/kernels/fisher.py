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
from lowdim._routines.moments import merge_classes, summarise_classes
from lowdim._routines.projection import inverse_or_zero
from lowdim._routines.whitening import lapack_threads, leading_eigenpairs


class Discriminants(NamedTuple):
    """One fewer than the classes, scaled so that the regularised covariance within classes is I."""

    separations: np.ndarray  # The variance of the class means along each.
    class_means: np.ndarray
    expansion: Expansion


def exact_discriminants(kernel: Kernel, X: Matrix, labels: np.ndarray, ridge: float) -> Discriminants:
    counts, regression = np.bincount(labels), KernelRidge(kernel, X, ridge, relative=True)
    indicators = (labels[:, None] == np.arange(len(counts))) / np.sqrt(counts)
    indicators -= indicators.mean(axis=0)
    solved = regression.solve(indicators)
    with lapack_threads(len(labels)):
        explained = indicators.T @ (indicators - regression.penalty * solved)
        separations, class_means, mix = _rotation(explained, counts)
        return Discriminants(separations, class_means, regression.expansion(solved @ mix))


def landmark_discriminants(
    landmarks: Landmarks, X: Matrix, labels: np.ndarray, ridge: float
) -> Discriminants:
    counts, landmarks = np.bincount(labels), landmarks.for_ridge(ridge, len(labels))
    summaries = (
        summarise_classes(landmarks.block(X[rows]), labels[rows], len(counts))
        for rows in block_slices(len(labels), len(landmarks.indices))
    )
    _, means, within = reduce(merge_classes, summaries)
    between = landmarks.finish(np.sqrt(counts)[:, None] * (means - within.mean))
    with lapack_threads(between.shape[1]):
        total = landmarks.finish_scatter(within.scatter) + between.T @ between
        total.flat[:: len(total) + 1] += landmarks.penalty(ridge, total, len(labels))
        solved = scipy.linalg.cho_solve(scipy.linalg.cho_factor(total), between.T)
        separations, class_means, mix = _rotation(between @ solved, counts)
        return Discriminants(separations, class_means, landmarks.expansion(within.mean, solved @ mix))


def _rotation(explained: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From B (St + penalty × I)⁻¹ B': the separations, the class means, and the mix of the solutions."""
    shares, mix = leading_eigenpairs(explained, len(counts) - 1)
    shares = np.where(shares > 1e-10, np.minimum(shares, 1 - 1e-15), 0)
    mix = mix * canonical_signs(mix) * inverse_or_zero(np.sqrt(shares * (1 - shares) / counts.sum()))
    return shares / (1 - shares), mix * shares / np.sqrt(counts)[:, None], mix
