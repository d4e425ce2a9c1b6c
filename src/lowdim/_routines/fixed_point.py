"""FastICA's fixed-point iteration over orthonormal rows, damped when it oscillates."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from lowdim._routines.eigen import small_eigenpairs
from lowdim._runtime.progress import progress

# Maps W (m, k) to E[g(W z) zᵀ] - diag(E[g'(W z)]) W, the Newton step for each row up to its scale.
Update = Callable[[np.ndarray], np.ndarray]

# Early swings mostly die out on their own, and damping them would change which optimum is reached.
_GRACE = 30


class Rotation(NamedTuple):
    """The orthonormal unmixing matrix, and 1 - |cos| of the largest turn that each iteration asked for."""

    unmixing: np.ndarray
    changes: np.ndarray


def rotate_together(update: Update, start: np.ndarray, tol: float, max_iter: int) -> Rotation:
    """Move all rows at once, each time to the nearest orthonormal matrix."""
    with progress("FastICA", None) as advance:
        return _iterate(update, _nearest_orthonormal(start), _nearest_orthonormal, tol, max_iter, advance)


def rotate_in_turn(update: Update, start: np.ndarray, tol: float, max_iter: int) -> Rotation:
    """Find one row at a time, orthogonal to the rows before it. `changes` has the worst of the rows."""
    unmixing, curves = np.empty_like(start), []
    with progress("FastICA", len(start)) as advance:
        for row in range(len(start)):
            first = _unit_remainder(unmixing[:0], start[row : row + 1])
            found = _iterate(update, first, partial(_unit_remainder, unmixing[:row]), tol, max_iter)
            unmixing[row] = found.unmixing
            curves.append(found.changes)
            advance()
    changes = np.zeros(max(map(len, curves)))
    for curve in curves:
        changes[: len(curve)] = np.maximum(changes[: len(curve)], curve)
    return Rotation(unmixing, changes)


def _iterate(
    update: Update,
    unmixing: np.ndarray,
    orthonormal: Callable[[np.ndarray], np.ndarray],
    tol: float,
    max_iter: int,
    advance: Callable[[], object] = lambda: None,
) -> Rotation:
    damping, changes = _Damping(), []
    for _ in range(max_iter):
        moved = update(unmixing)
        if not np.isfinite(moved).all():
            raise ValueError("The contrast function gave NaN or infinity. Check fun, and that X is white.")
        target = orthonormal(moved)
        cosines = np.vecdot(target, unmixing)
        # The test is on the full step, so a short damped step cannot pass for convergence.
        changes.append(abs(1 - np.abs(cosines).min()))
        advance()
        if changes[-1] < tol:
            break
        if len(changes) < _GRACE:
            unmixing = target
            continue
        # Rows flip freely, so steps are compared after undoing the flips.
        signs = np.copysign(1, cosines)[:, None]
        step = signs * target - unmixing
        share = damping.share_of(step, changes[-1])
        unmixing = target if share == 1 else signs * orthonormal(unmixing + share * step)
        damping.previous = signs * step
    return Rotation(target, np.array(changes))


class _Damping:
    """How much of each step to take. Damping changes the path, but not the set of fixed points."""

    _REVERSALS = 3
    _PATIENCE = 20

    def __init__(self) -> None:
        self.previous: np.ndarray | None = None
        self._share = 1.0
        self._restart()

    def _restart(self) -> None:
        self._reversals, self._stalled, self._best = 0, 0, math.inf

    def share_of(self, step: np.ndarray, change: float) -> float:
        """Halved if steps turn back without shrinking, or get nowhere; regained on a straight path."""
        if self.previous is None:
            return 1.0
        size, before = np.linalg.norm(step), np.linalg.norm(self.previous)
        cosine = np.vdot(step, self.previous) / (size * before) if size * before else 0.0
        self._reversals = self._reversals + 1 if cosine < -0.5 and size > 0.9 * before else 0
        self._stalled, self._best = (0, change) if change < self._best else (self._stalled + 1, self._best)
        if self._reversals >= self._REVERSALS or (self._stalled >= self._PATIENCE and cosine < 0.5):
            self._share /= 2
            self._restart()
        elif cosine > 0.9:
            self._share = min(1.0, 1.2 * self._share)
        return self._share


def _nearest_orthonormal(rows: np.ndarray) -> np.ndarray:
    """(W Wᵀ)^(-1/2) W. The eigenvectors cost half of the SVD, but square the condition number."""
    squares, axes = small_eigenpairs(rows.dot(rows.T))
    if squares[-1] > 1e-7 * squares[0]:
        return (axes / np.sqrt(squares)).dot(axes.T.dot(rows))
    left, _, right = np.linalg.svd(rows)
    return left @ right


def _unit_remainder(found: np.ndarray, row: np.ndarray) -> np.ndarray:
    """The unit row along the part of `row` (1, k) outside the span of `found`, or any such if none is."""
    remainder = row - (row @ found.T) @ found
    size = np.linalg.norm(remainder)
    if size > 1e-8 * np.linalg.norm(row):
        return remainder / size
    return _unit_remainder(found, np.eye(1, row.size, int(np.argmin((found**2).sum(axis=0)))))
