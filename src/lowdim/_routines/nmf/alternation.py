"""Alternate updates of W and H, with extrapolation, until the loss stops falling."""

import math
from typing import NamedTuple

import numpy as np

from lowdim._routines.arrays import Matrix
from lowdim._routines.blocks import contiguous, has_plain_rows
from lowdim._routines.nmf.gaps import Gaps
from lowdim._routines.nmf.hals import Hals, HalsWithMissing
from lowdim._routines.nmf.multiplicative import Multiplicative
from lowdim._routines.nmf.objective import Factor, Penalty, Updates
from lowdim._routines.transposition import transposed
from lowdim._runtime.blas import blas_threads
from lowdim._runtime.memory import require_memory
from lowdim._runtime.progress import progress

# Extrapolation makes single steps uneven, so progress is judged over several.
_WINDOW = 5


class Solution(NamedTuple):
    components: np.ndarray
    losses: np.ndarray
    converged: bool


class Momentum:
    """The weight grows while the loss falls. After a rise it is 0, then smaller (Ang and Gillis, 2019)."""

    def __init__(self) -> None:
        self.weight = 0.0
        self._trusted, self._ceiling = 0.5, 1.0

    def adapt(self, improved: bool) -> None:
        if improved:
            self._ceiling = min(1.0, self._ceiling * 1.01)
            self.weight = self._trusted = min(self._ceiling, self._trusted * 1.05)
        elif self.weight:
            self._ceiling, self._trusted, self.weight = self._trusted, self._trusted / 1.5, 0.0


def alternate(
    X: Matrix,
    gaps: Gaps,
    starts: list[np.ndarray],
    beta: float,
    penalties: list[Penalty],
    max_iter: int,
    tol: float,
    shuffle: np.random.RandomState | None = None,
    label: str = "NMF",
) -> Solution:
    """Lower the penalised beta divergence of X from W @ H. `starts` and `penalties` are for W and H.T.

    X holds guesses in its gaps, if any, and the trust in them follows the loss.
    """
    by_rows = gaps.present or beta != 2
    sides = _both_sides(X, by_rows)
    W, H = (Factor(*side, by_columns=not by_rows) for side in zip(starts, penalties, strict=True))
    gaps.adapt(math.inf, W.k)
    momentum, converged = Momentum(), False
    losses: list[float] = []
    with blas_threads(1), progress(label, max_iter) as advance, np.errstate(over="ignore", invalid="ignore"):
        updates: Updates
        if beta == 2:
            updates = HalsWithMissing(X, gaps, shuffle) if gaps.present else Hals(X, shuffle)
        else:
            updates = Multiplicative(X, beta, gaps)
        while len(losses) < max_iter and not converged:
            # No later iteration could repair an overshoot in the last.
            weight = momentum.weight if len(losses) + 1 < max_iter else 0.0
            updates.update(sides[0], W, H, weight, False)
            loss = updates.update(sides[1], H, W, weight, True) + W.penalty.of(W.ahead)
            if not math.isfinite(loss):
                raise ValueError(f"The divergence of this data overflows {X.dtype} with beta_loss={beta:g}.")
            momentum.adapt(not losses or loss <= losses[-1])
            losses.append(max(loss, 0.0))
            gaps.adapt(losses[-1], W.k)
            converged = tol > 0 and _has_settled(losses, updates, tol)
            advance()
    return Solution(H.plain[:, : H.k].copy().T, np.array(losses), converged)


def _both_sides(X: Matrix, by_rows: bool) -> list[Matrix]:
    """X and its transpose. Products take a transposed view, but loops that go `by_rows` need a copy."""
    if not isinstance(X, np.ndarray):
        return [X, transposed(X)]
    if by_rows:
        copies = 1 if X.flags.forc else 2
        require_memory(copies * X.nbytes, "The transposed copy of X", "Pass float32, or fewer rows.")
        return [contiguous(X), contiguous(X.T)]
    if not has_plain_rows(X, X.dtype) and not has_plain_rows(X.T, X.dtype):
        X = X.copy()
    return [X, X.T]


def _has_settled(losses: list[float], updates: Updates, tol: float) -> bool:
    recent = losses[-_WINDOW - 1 :]
    # Progress is relative to what is explained where that is the smaller part, as it is for text. A loss on
    # its way to zero never settles relative to itself.
    scale = max(min(recent[-1], updates.loss_at_zero - recent[-1]), 1e-5 * losses[0])
    return len(recent) > _WINDOW and max(recent) - min(recent) <= _WINDOW * tol * scale + updates.rounding
