"""CCA and the three kinds of partial least squares, each a function of a pair of views."""

import math
from contextlib import nullcontext
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas

from lowdim._routines.arrays import peak_magnitude, unit_scale
from lowdim._routines.blocks import DOUBLE
from lowdim._routines.eigen import canonical_signs
from lowdim._routines.moments import degrees_of_freedom
from lowdim._routines.projection import inverse_or_zero, project
from lowdim._routines.scatter import scatter_about
from lowdim._routines.views import Pair, View
from lowdim._routines.whitening import inverse_cholesky, lapack_threads, leading_eigenpairs, whitener
from lowdim._runtime.blas import blas_threads
from lowdim._runtime.progress import progress

# Above this ratio of its extreme eigenvalues, a Gram matrix has cost no more than four digits.
_FLAT = 1e-4
# A Gram matrix of fewer products than this is formed in less time than NumPy takes to update it.
_LEAST_UPDATED = 4e5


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
    x_scores: np.ndarray | None  # Of the training rows, if the route met them on its way.


def cross_covariance_axes(pair: Pair, k: int) -> Decomposition:
    """The leading singular vectors of the cross-covariance. `strengths` are its singular values."""
    short, long = sorted(pair.cross.shape)
    # Products along a long side wake BLAS's threads too.
    with lapack_threads(max(short, min(long, 1000))):
        left, values, right = _leading_singular_vectors(pair.cross, k)
    x, y = np.array([left] * 3), np.array([right] * 3)
    return _finished(pair, x, y, values / degrees_of_freedom(pair.n), k)


def partial_least_squares(pair: Pair, k: int, *, canonical: bool) -> Decomposition:
    """Wold's PLS by deflating only the cross scatter (Dayal and MacGregor, 1997).

    X is deflated by its own scores, and Y by its own if `canonical`, else by X's. `strengths` are the sums of
    squares of X's scores.
    """
    cross = _Cross(pair.cross)
    x, y = _Deflation(pair.x, k), _Deflation(pair.y, k)
    # Idle BLAS threads would spin against our passes over the rows. Small products never wake them.
    limit = blas_threads(1) if max(pair.cross.shape) > 64 else nullcontext()
    found = 0
    with limit, progress("PLS", k) as advance:
        while found < k:
            y_weight, x_weight = cross.leading_pair()
            if not x.take_out(x_weight, found) or (canonical and not y.take_out(y_weight, found)):
                break
            covariances = cross.matrix.dot(x.weights[found])
            if not canonical:
                y.loadings[found] = covariances / x.squares[found]
            found += 1
            advance()
            if found < k:
                cross.subtract(covariances, x.loadings[found - 1])
                if canonical:
                    cross.subtract(y.loadings[found - 1], y.weights[found - 1].dot(cross.matrix))
                cross.renew(x.weights[:found])
        if not canonical:
            y.weights[:], y.rotations[:] = y.loadings, _dual_rows(y.loadings)
        return _finished(pair, x.side[..., :found], y.side[..., :found], x.squares[:found], k)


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
        coupling = project(x_white.T, project(pair.cross, y_white))
        left, values, right = _leading_singular_vectors(coupling, k)
        values = np.minimum(values / dof, 1)
        if any(ridges):  # A ridge lends rank to directions in which a view does not vary at all.
            real = values > 1e-10 * values.max(initial=0)
            left, values, right = left[:, real], values[real], right[:, real]
        x, precision = _unit_variance_side(pair.x, x_white @ left, dof)
        y, _ = _unit_variance_side(pair.y, y_white @ right, dof)
        regression = pair.cross.T @ Side(*x).rotations @ precision / dof
        return _finished(pair, x, y, values, k, regression), coupling.shape


class _Cross:
    """The deflated cross scatter (q, p). Targets are few, and NumPy is slow along short rows.

    The leading pair comes from the Gram matrix of the shorter side. A large one is updated at each deflation,
    and formed anew only once it has faded so far that its rounding would show.
    """

    def __init__(self, cross: np.ndarray) -> None:
        self.matrix = np.array(cross.T, order="C")
        self._is_wide = cross.shape[1] <= cross.shape[0]
        self._short = self.matrix if self._is_wide else self.matrix.T
        self._is_updated = self.matrix.size * len(self._short) > _LEAST_UPDATED
        self._form_gram()

    def _form_gram(self) -> None:
        self._unit = unit_scale(peak_magnitude(self.matrix))
        scaled = self._short * self._unit
        self._gram = scaled.dot(scaled.T)
        self._faded = self._gram.trace() / 16 if self._is_updated else 0

    def leading_pair(self) -> tuple[np.ndarray, np.ndarray]:
        """The first left and right singular vectors, or zeros for a matrix of zeros."""
        near = leading_eigenpairs(self._gram, 1)[1][:, 0]
        far = near.dot(self._short) * self._unit
        if not (length := math.sqrt(far.dot(far))):
            return self.matrix[:, 0], self.matrix[0]
        return (near, far / length) if self._is_wide else (far / length, near)

    def subtract(self, column: np.ndarray, row: np.ndarray) -> None:
        if self._is_updated:
            near, far = (column, row) if self._is_wide else (row, column)
            size = peak_magnitude(far) or 1
            near, far = near * size * self._unit, far / size
            change = np.outer(near, self._short.dot(far) * self._unit - far.dot(far) / 2 * near)
            self._gram -= change + change.T
        blas.dger(-1, row, column, a=self.matrix.T, overwrite_a=True)

    def renew(self, weights: np.ndarray) -> None:
        """The cross fades quickly, and the rounding left along earlier `weights` would soon swamp it."""
        if not self._is_updated or self._gram.trace() < self._faded:
            self.matrix -= self.matrix.dot(weights.T).dot(weights)
            self._form_gram()


class _Deflation:
    """The directions taken out of one view, as rows, and the sums of squares of their scores."""

    def __init__(self, view: View, k: int) -> None:
        self._view = view
        rows = np.zeros((3, k, len(view.squares)))
        self.weights, self.loadings, self.rotations = rows[0], rows[1], rows[2]
        self.side, self.squares = rows.transpose(0, 2, 1), np.zeros(k)

    def take_out(self, weight: np.ndarray, index: int) -> bool:
        """Make a unit `weight` of the deflated view component `index`, unless nothing is left along it."""
        rotation = weight
        if index:
            # In exact arithmetic the weights are orthogonal already.
            weight = weight - self.weights[:index].dot(weight).dot(self.weights[:index])
            length = math.sqrt(weight.dot(weight))
            if length < 1e-6:
                return False
            weight /= length
            rotation = weight - self.loadings[:index].dot(weight).dot(self.rotations[:index])
        product = self._view.scatter_times(rotation)
        squares = rotation.dot(product)
        if squares <= 1e-13 * self._view.squares.dot(rotation * rotation):
            return False
        self.weights[index], self.rotations[index] = weight, rotation
        self.loadings[index], self.squares[index] = product / squares, squares
        return True


def _dual_rows(rows: np.ndarray) -> np.ndarray:
    """The transposed pseudo-inverse."""
    if rows.shape[1] == 1:
        return rows / (np.vdot(rows, rows) or 1)
    short = rows if len(rows) <= rows.shape[1] else rows.T
    if 1e-100 < peak_magnitude(rows) < 1e100:
        squares, axes = leading_eigenpairs(short @ short.T)
        if squares[-1] > _FLAT * squares[0]:
            dual = (axes / squares) @ (axes.T @ short)
            return dual if short is rows else dual.T
    return np.linalg.pinv(rows, 1e-7).T


def _leading_singular_vectors(matrix: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Up to k left vectors as columns, singular values and right vectors as columns."""
    if matrix.shape[0] < matrix.shape[1]:
        return _leading_singular_vectors(matrix.T, k)[::-1]
    if matrix.size and (peak := np.abs(matrix).max()):
        scaled = matrix / peak
        gram = scaled.T @ scaled
        squares, span = leading_eigenpairs(gram, k)
        if squares[-1] > _FLAT * squares[0]:
            values = np.sqrt(squares)
            return scaled @ (span / values), values * peak, span
        is_spanned = squares[-1] > 1e-6 * squares[0]  # Otherwise squaring has lost too many digits.
        if is_spanned or len(matrix) > 3 * len(gram) > 60:
            span = span if is_spanned else leading_eigenpairs(gram)[1]
            if found := _nearly_orthogonal_svd(project(scaled, span), k):
                return found[0], found[1] * peak, span @ found[2]
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    return left[:, :k], values[:k], right[:k].T


def _nearly_orthogonal_svd(matrix: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    """For such columns, of any lengths, a Cholesky factor loses no digits. None if they are far from it."""
    overlap = scatter_about((matrix,), np.zeros((1, matrix.shape[1])), DOUBLE)
    inverse = inverse_or_zero(np.sqrt(overlap.diagonal()))[:, None]
    if (root := inverse_cholesky(overlap * inverse * inverse.T, 0.01)) is None:
        return None
    root = root * inverse
    left, values, right = np.linalg.svd(np.triu(root.T @ overlap))
    return project(matrix, root @ left[:, :k]), values[:k], right[:k].T


def _unit_variance_side(view: View, rotations: np.ndarray, dof: float) -> tuple[np.ndarray, np.ndarray]:
    """The stacked Side whose scores have unit variance, and the inverse of their covariance."""
    covariances = view.scatter_times(rotations) / dof
    inverse = inverse_or_zero(np.sqrt(np.einsum("jk,jk->k", rotations, covariances).clip(0)))
    rotations, covariances = rotations * inverse, covariances * inverse
    precision = np.linalg.inv(rotations.T @ covariances + 1e-15 * np.eye(len(inverse)))
    # The weights for the successively deflated view are the rotations, made orthonormal in turn.
    basis, triangle = np.linalg.qr(rotations)
    weights = basis * np.copysign(1, triangle.diagonal())
    return np.array([weights, covariances @ precision, rotations]), precision


def _finished(
    pair: Pair,
    x: np.ndarray,
    y: np.ndarray,
    strengths: np.ndarray,
    k: int,
    regression: np.ndarray | None = None,
) -> Decomposition:
    """Take stacked Sides (3, d, found) to the features, apply the sign rule, and pad to k components."""
    x = pair.x.lift(x)
    signs = canonical_signs(x[0])
    x, y = _padded(x * signs, k), _padded(pair.y.lift(y) * signs, k)
    x_side, y_side = Side(x[0], x[1], x[2]), Side(y[0], y[1], y[2])
    regression = y_side.loadings if regression is None else _padded(pair.y.lift(regression) * signs, k)
    found = len(strengths)
    x_scores = _padded(np.array(pair.x.scores[:found]).T * signs, k) if found and pair.x.scores else None
    return Decomposition(x_side, y_side, regression, _padded(strengths, k), found, x_scores)


def _padded(values: np.ndarray, k: int) -> np.ndarray:
    missing = k - values.shape[-1]
    return np.concatenate([values, np.zeros((*values.shape[:-1], missing))], axis=-1) if missing else values
