"""Directions that separate class means, relative to the scatter within the classes."""

import math
from typing import NamedTuple

import numpy as np

from lowdim._routines.eigen import canonical_signs, small_eigenpairs
from lowdim._routines.moments import EPS64
from lowdim._routines.whitening import inverse_cholesky, lapack_threads
from lowdim._runtime.memory import require_memory


class Within(NamedTuple):
    """The covariance `matrix + diag(diagonal)`, or if `is_factor`, `matrix.T @ matrix + diag(diagonal)`."""

    matrix: np.ndarray
    diagonal: np.ndarray  # All positive, or all zero.
    is_factor: bool

    def unshrunk_variances(self) -> np.ndarray:
        return np.einsum("ij,ij->j", self.matrix, self.matrix) if self.is_factor else self.matrix.diagonal()

    def shrunk(self, amount: float) -> "Within":
        """Moved by this share towards the multiple of the identity with the same trace."""
        # A factor is measured in units of the diagonal, and less than rounding would overflow it.
        amount = max(float(amount), EPS64) if amount and self.is_factor else float(amount)
        diagonal = np.full(len(self.diagonal), amount * self.unshrunk_variances().mean())
        kept = math.sqrt(1 - amount) if self.is_factor else 1 - amount
        return Within(self.matrix * kept, diagonal, self.is_factor)

    def covariance(self) -> np.ndarray:
        require_memory(24 * len(self.diagonal) ** 2, "covariance_", "Pass store_covariance=False.")
        return (self.matrix.T @ self.matrix if self.is_factor else self.matrix) + np.diag(self.diagonal)


class Discriminants(NamedTuple):
    scalings: np.ndarray  # (d, rank), whitening the covariance, best first.
    separations: np.ndarray  # The variance of the class means along each.
    solved: np.ndarray  # (d, classes + 1): the inverse covariance times each centred mean, then their centre.
    is_degenerate: bool  # Whether some classes differ where none varies.


def discriminants(
    within: Within, means: np.ndarray, priors: np.ndarray, tol: float, data_eps: float, dof: float = math.inf
) -> Discriminants:
    """Fisher's directions. A standardised spread within classes counts as at least `tol`.

    So a direction in which no class varies ranks first if the means differ along it, and is dropped if not.
    But if the covariance has fewer degrees of freedom than varying columns, such directions are bound to
    exist. Their spread is unseen, not zero, so they get the mean precision of the other directions.
    """
    centre = priors @ means
    rows = np.vstack([means - centre, centre])
    between, variances = priors @ rows[:-1] ** 2, within.unshrunk_variances() + within.diagonal
    used = np.flatnonzero(variances + between > ((data_eps + 4 * EPS64) * centre) ** 2)
    is_shrunk = bool(within.diagonal.any())
    tol = min(float(tol), 1e8)  # No standardised spread comes near this, and its square must be finite.
    floor = max(tol, math.sqrt(8 * EPS64 * len(centre)))
    varies = np.sqrt(variances) > tol * np.sqrt(between)
    is_undersampled = not is_shrunk and bool(dof < np.count_nonzero(varies[used]))
    # A column that is constant within every class is no accident of sampling, and must still rank first.
    squares = np.where(varies, variances, between * floor**2 if is_undersampled else between)
    units = np.sqrt(within.diagonal if within.is_factor and is_shrunk else squares)[used]
    rows, every = rows[:, used] / units, len(used) == len(centre)
    with lapack_threads(min(within.matrix.shape)):
        if within.is_factor:
            # Every solution lies in the span of the residuals and means, which has at most n dimensions.
            spanning = np.vstack([within.matrix if every else within.matrix[:, used], rows])
            spanning[: len(within.matrix)] /= units
            lift, coordinates = _span(spanning, len(within.matrix))
            residuals, rows = coordinates[: len(within.matrix)], coordinates[len(within.matrix) :]
            covariance = residuals.T @ residuals + is_shrunk * np.eye(lift.shape[1])
        else:
            covariance = (within.matrix if every else within.matrix[np.ix_(used, used)]) / units
            covariance /= units[:, None]
            covariance.flat[:: len(used) + 1] += within.diagonal[used] / units**2
        weighted = np.sqrt(priors)[:, None] * rows[:-1]
        basis, is_degenerate = _whitening_basis(covariance, weighted, floor, is_undersampled)
        is_degenerate = is_degenerate or not varies[used].all()
        _, singular, rotation = np.linalg.svd(weighted @ basis, full_matrices=False)
        rank = min(len(priors) - 1, np.count_nonzero(singular > 1e-10 * singular.max(initial=0)))
        found = basis @ np.hstack([rotation[:rank].T, (rows @ basis).T])
        weights = np.zeros((len(centre), found.shape[1]))
        weights[used] = (spanning.T @ (lift @ found) if within.is_factor else found) / units[:, None]
    scalings = weights[:, :rank] * canonical_signs(weights[:, :rank])
    return Discriminants(scalings, singular[:rank] ** 2, weights[:, rank:], is_degenerate)


def _span(rows: np.ndarray, n_residuals: int) -> tuple[np.ndarray, np.ndarray]:
    """L such that rows.T @ L is an orthonormal basis of the rows' span, and the rows' coordinates in it."""
    gram = rows @ rows.T
    # Means may be far longer than residuals, and must not hide them.
    lengths = np.sqrt(gram.diagonal())
    lengths[:n_residuals] = lengths[:n_residuals].max()
    lengths[lengths == 0] = 1
    values, vectors = small_eigenpairs(gram / lengths / lengths[:, None])
    kept = values > 1e-13 * values[0]
    roots = np.sqrt(values[kept])
    return vectors[:, kept] / roots / lengths[:, None], vectors[:, kept] * roots * lengths[:, None]


def _whitening_basis(
    covariance: np.ndarray, means: np.ndarray, floor: float, is_undersampled: bool
) -> tuple[np.ndarray, bool]:
    root = inverse_cholesky(covariance, floor**2)
    if root is not None:
        return root, False
    values, vectors = small_eigenpairs(covariance)
    weak = values <= max(floor**2, 8 * EPS64 * values[0])
    _, gaps, rotation = np.linalg.svd(means @ vectors[:, weak], full_matrices=False)
    separating = vectors[:, weak] @ rotation[gaps > floor].T
    seen = vectors[:, ~weak] / np.sqrt(values[~weak])
    if is_undersampled and seen.size:
        return np.hstack([seen, separating * math.sqrt(np.mean(1 / values[~weak]))]), False
    return np.hstack([seen, separating / floor]), separating.size > 0
