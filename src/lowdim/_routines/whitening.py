"""Whitening, principal axes and generalised eigenproblems that know the rank of their matrices."""

from contextlib import AbstractContextManager, nullcontext

import numpy as np
import scipy.linalg
from scipy.linalg import lapack

from lowdim._routines.arrays import peak_magnitude, unit_scale
from lowdim._routines.eigen import canonical_signs, is_small, small_eigenpairs
from lowdim._routines.lanczos import narrow_lanczos
from lowdim._routines.moments import EPS64, Moments, degrees_of_freedom
from lowdim._routines.projection import inverse_or_zero, project
from lowdim._routines.small_lanczos import small_lanczos
from lowdim._runtime.blas import blas_threads


def lapack_threads(order: int) -> AbstractContextManager[None]:
    """One BLAS thread for mid-sized matrices: more gain little, then spin against our own threads.

    OpenBLAS's `eigh` wakes its threads from order 26 on.
    """
    return blas_threads(1) if 25 < order <= 1200 else nullcontext()


def leading_eigenpairs(
    matrix: np.ndarray, k: int | None = None, eps: float = EPS64
) -> tuple[np.ndarray, np.ndarray]:
    """The k largest eigenvalues of a dense symmetric matrix, descending, and their vectors (d, k).

    `eps` is the relative precision of the entries.
    """
    d = len(matrix)
    k = d if k is None else min(k, d)
    if k and d >= 8 * k + 300:
        found = small_lanczos(matrix, k, eps) or narrow_lanczos(
            lambda rows: project(matrix, rows.T).T, d, k, eps, max_products=d // 2
        )
        if found is not None:
            return found
    if is_small(d, k):
        values, vectors = small_eigenpairs(matrix, k)
        return values[:k], vectors
    values = np.empty(0)
    with lapack_threads(d):
        if 2 * k < d < 16 * k:
            values, vectors = _through_tridiagonal(matrix, k)
        elif 0 < 2 * k < d:
            values, vectors = scipy.linalg.eigh(matrix.T, subset_by_index=(d - k, d - 1), check_finite=False)
        # LAPACK's search by index can come back short among equal eigenvalues.
        if len(values) < k or not k:
            values, vectors = np.linalg.eigh(matrix)
    return values[::-1][:k], vectors[:, ::-1][:, :k]


def _through_tridiagonal(matrix: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The last k pairs. Solving the whole tridiagonal problem costs less than searching it for many pairs."""
    unit, d = unit_scale(peak_magnitude(matrix)), len(matrix)
    scaled = np.multiply(matrix.T, unit, dtype=np.float64)
    reflectors, diagonal, beside, factors, _ = lapack.dsytrd(scaled, lower=1, lwork=16 * d, overwrite_a=1)
    values, vectors = scipy.linalg.eigh_tridiagonal(diagonal, beside, check_finite=False)
    vectors = vectors[:, -k:].copy()
    vectors[1:] = lapack.dormqr("L", "N", reflectors[1:, :-1], factors, vectors[1:], 64 * (k + 65))[0]
    return values[-k:] / unit, vectors


def whitener(moments: Moments, *, ddof: int = 1, ridge: float = 0, tol: float = 0) -> np.ndarray:
    """W (d, rank) with W' (covariance + ridge * I) W = I, in no particular rotation.

    The rank does not depend on the columns' units. It leaves out constant columns, directions within the
    rounding of the data or of the products, and those whose standardised spread is at most `tol`.
    """
    dof = degrees_of_freedom(moments.weight, ddof)
    if ridge:
        ridge = min(float(ridge), 1e280)  # So that its sum over the rows is finite.
        moments = moments._replace(scatter=moments.scatter + dof * ridge * np.eye(len(moments.mean)))
    varying, lengths, correlation, rounding = _standardise(moments)
    with lapack_threads(len(varying)):
        root = inverse_cholesky(correlation, _noise(moments, len(varying), tol) + rounding.max(initial=0))
        if root is None:
            values, vectors = _significant_eigenpairs(moments, correlation, rounding, tol)
            root = vectors / np.sqrt(values)
    weights = np.zeros((len(moments.mean), root.shape[1]))
    weights[varying] = root * (np.sqrt(dof) / lengths)[:, None]
    return weights


def principal_axes(moments: Moments, k: int | None = None, *, ddof: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """The k largest variances, descending, and their orthonormal axes (k, d), under the sign rule.

    Variances beyond the rank, as `whitener` judges it, are exactly 0. The principal whitening is
    `axes[:rank].T / sqrt(variances[:rank])`.
    """
    values, vectors = leading_eigenpairs(moments.scatter, k, moments.product_eps)
    k = len(values)
    if k and not stands_clear(moments, values, vectors):
        # The root of the correlation matrix keeps the digits of columns in small units.
        varying, lengths, correlation, rounding = _standardise(moments)
        with lapack_threads(len(moments.mean)):
            strengths, directions = _significant_eigenpairs(moments, correlation, rounding, 0)
            root = np.zeros((len(moments.mean), len(strengths)))
            root[varying] = directions * np.sqrt(strengths) * lengths[:, None]
            vectors, singular, _ = np.linalg.svd(root, full_matrices=k > len(strengths))
        values, vectors = np.concatenate([singular**2, np.zeros(k)])[:k], vectors[:, :k]
    return values / degrees_of_freedom(moments.weight, ddof), (vectors * canonical_signs(vectors)).T


def stands_clear(moments: Moments, values: np.ndarray, vectors: np.ndarray) -> bool:
    """Whether these leading eigenpairs of the scatter are far above every source of rounding."""
    floor, share = max(1e-9, 4 * _relative_noise(moments)) * values[0], 100 * moments.correlation_noise()
    # No column has more scatter than the first axis, which gives a cheap bound.
    rounding = 4 * _squared_rounding(moments)
    if values[-1] > floor + share * values[0] + rounding.max():
        return True
    return bool((values > floor + (share * moments.scatter.diagonal() + rounding) @ vectors**2).all())


def generalized_eigenpairs(
    A: np.ndarray, B: np.ndarray | Moments, k: int | None = None, *, smallest: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The k largest (or smallest) solutions of A v = value * B v in the range of B, the extreme one first.

    A is symmetric. B is positive semi-definite, or moments that stand for their scatter. The vectors
    (d, min(k, rank)) satisfy V' B V = I and the sign rule.
    """
    if not isinstance(B, Moments):
        eps = float(np.finfo(B.dtype).eps)
        B = Moments(1.0, np.zeros(len(B)), B.astype(np.float64, copy=False), EPS64, eps)
    weights, sign = whitener(B, ddof=0) / np.sqrt(B.weight), -1 if smallest else 1
    with lapack_threads(len(A)):
        values, vectors = leading_eigenpairs(sign * (weights.T @ A @ weights), k)
        vectors = weights @ vectors
    return sign * values, vectors * canonical_signs(vectors)


def _squared_rounding(moments: Moments) -> np.ndarray:
    """For each column, the most scatter that the rounding of its values could explain."""
    return moments.weight * (moments.data_eps * moments.mean) ** 2


def _standardise(moments: Moments) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The columns that vary; their lengths, correlation matrix and relative squared rounding."""
    squares, rounding = moments.scatter.diagonal(), _squared_rounding(moments)
    varying = np.flatnonzero(squares > rounding)
    scatter = moments.scatter if len(varying) == len(squares) else moments.scatter[np.ix_(varying, varying)]
    lengths = np.sqrt(squares[varying])
    inverse = inverse_or_zero(lengths)
    correlation = scatter * inverse
    correlation *= inverse[:, None]
    return varying, lengths, correlation, rounding[varying] / squares[varying]


def _noise(moments: Moments, largest: float, tol: float) -> float:
    """The level below which an eigenvalue of the correlation matrix, given its largest, means nothing."""
    return max(tol**2, moments.correlation_noise() + _relative_noise(moments) * largest)


def _relative_noise(moments: Moments) -> float:
    # A value computed from its whole row, as by taking off the row's mean, carries the rounding of all of it.
    return 8 * EPS64 + 64 * len(moments.mean) * moments.data_eps**2


def inverse_cholesky(correlation: np.ndarray, noise: float) -> np.ndarray | None:
    """A whitener at a tenth of the cost of eigenvectors, if every eigenvalue is provably above `noise`."""
    if not len(correlation):
        return correlation
    factor, failed = lapack.dpotrf(correlation.T, lower=True)
    if failed:
        return None
    inverse = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0].T
    # The squares sum to the trace of the inverse. Where that bound is too loose, shift and factor again.
    if np.einsum("ij,ij->", inverse, inverse) * noise < 1:
        return inverse
    return None if lapack.dpotrf(correlation - noise * np.eye(len(correlation)))[1] else inverse


def _significant_eigenpairs(
    moments: Moments, correlation: np.ndarray, rounding: np.ndarray, tol: float
) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = small_eigenpairs(correlation)
    kept = values > _noise(moments, values.max(initial=0), tol) + rounding @ vectors**2
    return values[kept], vectors[:, kept]
