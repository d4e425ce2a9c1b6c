"""Regularised canonical correlations between two kernels' feature spaces."""

from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from lowdim._routines.arrays import Matrix
from lowdim._routines.eigen import canonical_signs
from lowdim._routines.kernels.function import Expansion, Kernel, block_slices
from lowdim._routines.kernels.gram import KernelRidge
from lowdim._routines.kernels.landmarks import Landmarks
from lowdim._routines.moments import merge, summarise
from lowdim._routines.projection import inverse_or_zero, project
from lowdim._routines.whitening import lapack_threads, leading_eigenpairs

# A squared correlation below this is rounding.
_WEAKEST = 1e-10


class Correlations(NamedTuple):
    """The regularised correlations, and each view's scores, which have unit variance or are 0."""

    values: np.ndarray
    x: Expansion
    y: Expansion


def exact_correlations(
    kernels: list[Kernel], views: list[Matrix], ridges: list[float], k: int
) -> Correlations:
    """With H = K (K + penalty × I)⁻¹ for each view, X's scores are the leading eigenvectors of Hx Hy.

    A Cholesky factor of Hx makes that problem symmetric, so neither kernel needs all its eigenvectors.
    """
    x = KernelRidge(kernels[0], views[0], ridges[0], relative=True, copies=8)
    y = KernelRidge(kernels[1], views[1], ridges[1], relative=True, copies=7)
    x_hat, y_hat = x.hat(), y.hat()
    n = len(x_hat)
    with lapack_threads(n):
        factor, order, rank, _ = lapack.dpstrf(
            x_hat, max(x.resolution / n, 1e-15), lower=True, overwrite_a=True
        )
        factor[:, rank:], order = 0, order - 1
        y_hat = np.tril(y_hat)
        y_hat += np.tril(y_hat, -1).T
        # LAPACK forms L' A L in a third of the work of two products.
        reduced = lapack.dsygst(y_hat[np.ix_(order, order)].T, factor, itype=2, lower=True, overwrite_a=True)[
            0
        ]
        reduced = np.tril(reduced[: max(rank, 1), : max(rank, 1)])
        reduced += np.tril(reduced, -1).T
    values, vectors = _leading(np.ascontiguousarray(reduced), k)
    x_scores, inverse = np.empty((n, k)), inverse_or_zero(values)
    with lapack_threads(n):
        x_scores[order] = blas.dtrmm(
            1.0, factor, np.pad(vectors, ((0, n - len(vectors)), (0, 0))), lower=True
        )
        x_scores *= canonical_signs(x_scores)
        y_scores = y_hat @ x_scores * inverse
        x_weights, y_weights = x.solve(y_scores) * inverse, y.solve(x_scores) * inverse
        return Correlations(
            values,
            x.expansion(x_weights * inverse_or_zero(x_scores.std(axis=0, ddof=1))),
            y.expansion(y_weights * inverse_or_zero(y_scores.std(axis=0, ddof=1))),
        )


def landmark_correlations(
    landmarks: list[Landmarks], views: list[Matrix], ridges: list[float], k: int
) -> Correlations:
    n = views[0].shape[0]
    x, y = (chosen.for_ridge(ridge, n) for chosen, ridge in zip(landmarks, ridges, strict=True))
    p = len(x.indices)
    summaries = (
        summarise(x.block(views[0][rows]), y.block(views[1][rows]))
        for rows in block_slices(n, p + len(y.indices))
    )
    moments = reduce(merge, summaries)
    x_scatter, y_scatter = (
        x.finish_scatter(moments.scatter[:p, :p]),
        y.finish_scatter(moments.scatter[p:, p:]),
    )
    x_root = _inverse_root(x_scatter, x.penalty(ridges[0], x_scatter, n))
    y_root = _inverse_root(y_scatter, y.penalty(ridges[1], y_scatter, n))
    cross = project(x.finish(project(y.finish(moments.scatter[:p, p:]), y_root).T), x_root)
    values, x_vectors = _leading(project(cross.T, cross), k)
    x_vectors *= canonical_signs(x_vectors)
    x_axes, y_axes = project(x_root, x_vectors), project(y_root, project(cross, x_vectors))
    return Correlations(
        values,
        x.expansion(moments.mean[:p], _with_unit_variance(x_axes, x_scatter / (n - 1))),
        y.expansion(moments.mean[p:], _with_unit_variance(y_axes, y_scatter / (n - 1))),
    )


def _leading(matrix: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The roots of the k largest eigenvalues, and their vectors; zeros past the rank."""
    squares, vectors = leading_eigenpairs(matrix, k)
    found = int(np.count_nonzero(squares > _WEAKEST))
    values = np.sqrt(np.minimum(squares[:found], 1))
    return np.pad(values, (0, k - found)), np.pad(vectors[:, :found], ((0, 0), (0, k - found)))


def _inverse_root(scatter: np.ndarray, penalty: float) -> np.ndarray:
    """W with W' (scatter + penalty × I) W = I."""
    with lapack_threads(len(scatter)):
        return lapack.dtrtri(lapack.dpotrf(scatter + penalty * np.eye(len(scatter)))[0])[0]


def _with_unit_variance(axes: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    return axes * inverse_or_zero(np.sqrt(np.einsum("ij,ij->j", axes, project(covariance, axes)).clip(0)))
