"""CCA and the three kinds of partial least squares, each a function of a pair of views."""

from typing import NamedTuple

import numpy as np

from lowdim._routines.eigen import canonical_signs, largest_eigenpairs
from lowdim._routines.moments import degrees_of_freedom
from lowdim._routines.projection import inverse_or_zero
from lowdim._routines.views import Pair, View
from lowdim._routines.whitening import lapack_threads, leading_eigenpairs, whitener
from lowdim._runtime.blas import blas_threads
from lowdim._runtime.progress import progress


class Side(NamedTuple):
    """One view's directions, as columns (d, k). The scaled view times `rotations` gives the scores."""

    weights: np.ndarray
    loadings: np.ndarray
    rotations: np.ndarray


class Decomposition(NamedTuple):
    """Components past `found` are zero. What `strengths` measures depends on the method."""

    x: Side
    y: Side
    regression: np.ndarray  # X's scores times its transpose predict the scaled Y.
    strengths: np.ndarray
    found: int


def cross_covariance_axes(pair: Pair, k: int) -> Decomposition:
    """The leading singular vectors of the cross-covariance. `strengths` are its singular values."""
    with lapack_threads(min(pair.cross.shape)):
        left, values, right = _leading_singular_vectors(pair.cross, k)
    x, y = Side(left, left, left), Side(right, right, right)
    return _finished(pair, x, y, values / degrees_of_freedom(pair.n), k)


def partial_least_squares(pair: Pair, k: int, *, canonical: bool) -> Decomposition:
    """Wold's PLS by deflating only the cross scatter (Dayal and MacGregor, 1997).

    X is deflated by its own scores, and Y by its own if `canonical`, else by X's. `strengths` are the sums of
    squares of X's scores.
    """
    cross = np.array(pair.cross)
    x, y = _Deflation(pair.x, k), _Deflation(pair.y, k)
    with blas_threads(1), progress("PLS", k) as advance:
        for found in range(k):
            # The cross fades quickly, and the rounding left along earlier weights would soon swamp it.
            cross -= x.weights[:found].T @ (x.weights[:found] @ cross)
            if not cross.any():
                break
            left, right = _leading_pair(cross)
            if not x.extend(left) or (canonical and not y.extend(right)):
                x.count = found
                break
            covariances = x.weights[found] @ cross
            cross -= x.loadings[found][:, None] * covariances
            if canonical:
                cross -= (cross @ y.weights[found])[:, None] * y.loadings[found]
            else:
                y.loadings[found] = covariances / x.squares[found]
            advance()
        found = x.count
        if not canonical:
            y.weights, y.rotations[:found] = y.loadings, np.linalg.pinv(y.loadings[:found].T, 1e-7)
        return _finished(pair, x.side(found), y.side(found), x.squares[:found], k)


def canonical_correlations(
    pair: Pair, k: int, ridges: tuple[float, float]
) -> tuple[Decomposition, tuple[int, int]]:
    """Whiten each view, then take the singular vectors of the cross-covariance. Scores have unit variance.

    The ranks of the whitened views are returned too.
    """
    assert pair.x.moments is not None
    assert pair.y.moments is not None
    dof = degrees_of_freedom(pair.n)
    with lapack_threads(max(pair.cross.shape)):
        x_white = whitener(pair.x.moments, ridge=ridges[0])
        y_white = whitener(pair.y.moments, ridge=ridges[1])
        coupling = np.linalg.multi_dot([x_white.T, pair.cross, y_white])
        left, values, right = _leading_singular_vectors(coupling, k)
        values = np.minimum(values / dof, 1)
        if any(ridges):  # A ridge lends rank to directions in which a view does not vary at all.
            real = values > 1e-10 * values.max(initial=0)
            left, values, right = left[:, real], values[real], right[:, real]
        x, x_precision = _unit_variance_side(pair.x, x_white @ left, dof)
        y, _ = _unit_variance_side(pair.y, y_white @ right, dof)
        regression = pair.cross.T @ x.rotations @ x_precision / dof
        return _finished(pair, x, y, values, k, regression), coupling.shape


class _Deflation:
    """The directions taken out of one view so far, as rows."""

    def __init__(self, view: View, k: int) -> None:
        self._view = view
        self.weights, self.loadings, self.rotations = np.zeros((3, k, len(view.squares)))
        self.squares = np.zeros(k)
        self.count = 0

    def extend(self, weight: np.ndarray) -> bool:
        """Take out the scores of the deflated view along a unit `weight`, unless nothing is left there."""
        count = self.count
        # In exact arithmetic the weights are orthogonal already.
        weight = weight - (self.weights[:count] @ weight) @ self.weights[:count]
        length = np.sqrt(weight @ weight)
        if length < 1e-6:
            return False
        weight /= length
        rotation = weight - (self.loadings[:count] @ weight) @ self.rotations[:count]
        product = self._view.scatter_times(rotation)
        squares = rotation @ product
        if squares <= 1e-13 * (rotation * rotation @ self._view.squares):
            return False
        self.weights[count], self.rotations[count] = weight, rotation
        self.loadings[count], self.squares[count] = product / squares, squares
        self.count += 1
        return True

    def side(self, count: int) -> Side:
        return Side(self.weights[:count].T, self.loadings[:count].T, self.rotations[:count].T)


def _leading_pair(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first left and right singular vectors of a matrix that is not zero."""
    if matrix.shape[0] < matrix.shape[1]:
        return _leading_pair(matrix.T)[::-1]
    matrix = matrix / max(matrix.max(), -matrix.min())
    right = _leading_right_vectors(matrix, 1)[1][:, 0] if matrix.shape[1] > 1 else np.ones(1)
    left = matrix @ right
    return left / np.sqrt(left @ left), right


def _leading_right_vectors(matrix: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The k largest squared singular values of a tall matrix, and their right vectors as columns."""
    width = matrix.shape[1]
    if width > 400 + 40 * k:
        return largest_eigenpairs(lambda rows: rows @ matrix.T @ matrix, width, k, 1e-12)
    return leading_eigenpairs(matrix.T @ matrix, k)


def _leading_singular_vectors(matrix: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Up to k left vectors as columns, singular values and right vectors as columns."""
    if matrix.shape[0] < matrix.shape[1]:
        return _leading_singular_vectors(matrix.T, k)[::-1]
    if matrix.shape[1] > max(48, 2 * k) and (peak := np.abs(matrix).max()):
        squares, span = _leading_right_vectors(matrix / peak, k)
        if squares[-1] > 1e-6 * squares[0]:  # Otherwise squaring has lost too many digits.
            left, values, turn = np.linalg.svd(matrix @ span, full_matrices=False)
            return left, values, span @ turn.T
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    return left[:, :k], values[:k], right[:k].T


def _unit_variance_side(view: View, rotations: np.ndarray, dof: float) -> tuple[Side, np.ndarray]:
    """The side whose scores have unit variance, and the inverse of their covariance."""
    covariances = view.scatter_times(rotations) / dof
    inverse = inverse_or_zero(np.sqrt(np.einsum("jk,jk->k", rotations, covariances).clip(0)))
    rotations, covariances = rotations * inverse, covariances * inverse
    precision = np.linalg.inv(rotations.T @ covariances + 1e-15 * np.eye(len(inverse)))
    # The weights for the successively deflated view are the rotations, made orthonormal in turn.
    basis, triangle = np.linalg.qr(rotations)
    return Side(basis * np.copysign(1, triangle.diagonal()), covariances @ precision, rotations), precision


def _finished(
    pair: Pair, x: Side, y: Side, strengths: np.ndarray, k: int, regression: np.ndarray | None = None
) -> Decomposition:
    """Over the features, under the sign rule, and padded with zeros to k components."""
    x, y = Side(*map(pair.x.lift, x)), Side(*map(pair.y.lift, y))
    signs = canonical_signs(x.weights)
    x, y = (Side(*(_padded(columns * signs, k) for columns in side)) for side in (x, y))
    regression = y.loadings if regression is None else _padded(pair.y.lift(regression) * signs, k)
    return Decomposition(x, y, regression, _padded(strengths, k), len(strengths))


def _padded(values: np.ndarray, k: int) -> np.ndarray:
    missing = k - values.shape[-1]
    return np.concatenate([values, np.zeros((*values.shape[:-1], missing))], axis=-1) if missing else values
