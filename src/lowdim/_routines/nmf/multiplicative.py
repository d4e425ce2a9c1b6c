"""Multiplicative updates of one factor for a beta divergence (Févotte and Idier, 2011)."""

import math

import numpy as np

from lowdim._routines.arrays import Matrix
from lowdim._routines.blocks import row_slices
from lowdim._routines.kullback_leibler import balanced_rows, ratio_product
from lowdim._routines.nmf.gaps import Gaps
from lowdim._routines.nmf.objective import Factor
from lowdim._runtime.cpu import loops
from lowdim._runtime.pool import map_tasks, split

# A tiny entry takes many updates to grow again, and a zero never does. So no entry falls below a share of its
# row's mean, which starts high, while the components still trade entries, and decays to nothing that matters.
_FIRST_FLOOR, _FLOOR_DECAY, _LAST_FLOOR = 3e-2, 0.94, 1e-8
_TINY = 1e-100
# The drift is slow, and on small data the check costs as much as an update.
_BALANCE_EVERY = 4


class Multiplicative:
    """Updates for any beta, from C-ordered or CSR X. With beta = 1, complete CSR costs only its non-zeros."""

    loss_at_zero = math.inf

    def __init__(self, X: Matrix, beta: float, gaps: Gaps) -> None:
        self._beta, self._gaps = beta, gaps
        # This exponent makes each update lower the loss.
        self._exponent = 1 / (2 - beta) if beta < 1 else 1 / max(beta - 1, 1)
        self._shared_denominator = beta == 1 and not gaps.present
        self._by_non_zeros = self._shared_denominator and not isinstance(X, np.ndarray)
        mean = float(gaps.means.mean())
        self._total = mean * math.prod(X.shape)
        self.rounding = float(np.finfo(X.dtype).eps) * math.prod(X.shape) * (mean or 1) ** beta
        self._floor, self._n_updates = _FIRST_FLOOR, 0
        self._sums: dict[Factor, np.ndarray] = {}
        self._tasks: dict[Factor, list[list[slice]]] = {}

    def update(self, X: Matrix, own: Factor, other: Factor, momentum: float, measure: bool) -> float:
        """The loss is that before the update."""
        if not self._sums:
            self._begin(own, other)
        if own not in self._tasks:
            self._tasks[own] = self._plan(X, own.ahead[0].nbytes)
        self._balance(own, other)
        kernel, k, floor = loops("multiplicative", X.dtype), own.k, self._floor / own.k
        shared = self._sums[other].astype(X.dtype)[None]
        loss = own.penalty.of(own.ahead) if measure else 0.0
        if self._by_non_zeros:
            loss += self._sums[own] @ self._sums[other] - self._total

        def work(blocks: list[slice]) -> tuple[float, np.ndarray]:
            sums, task_loss = np.zeros(shared.size), 0.0
            for rows in blocks:
                ahead, denominators = own.ahead[rows], shared
                if self._by_non_zeros:
                    numerators, block_loss = ratio_product(X, rows, own.ahead, other.ahead, measure)
                else:
                    block = X[rows] if isinstance(X, np.ndarray) else X[rows].toarray()
                    numerators = np.zeros(ahead.shape, X.dtype)
                    weights = None if self._shared_denominator else (denominators := np.zeros_like(ahead))
                    block_loss = kernel.split_gradient(
                        block,
                        ahead,
                        other.ahead,
                        k,
                        self._beta,
                        self._gaps.trust,
                        measure,
                        numerators,
                        weights,
                    )
                kernel.multiply(
                    numerators, denominators, k, *own.penalty, self._exponent, floor, momentum, ahead,
                    own.plain[rows], sums,
                )  # fmt: skip
                task_loss += block_loss
            return task_loss, sums

        (first_loss, sums), *others = map_tasks(work, self._tasks[own])
        for task_loss, task_sums in others:
            loss += task_loss
            sums += task_sums
        self._sums[own], self._floor = sums, max(self._floor * _FLOOR_DECAY, _LAST_FLOOR)
        return float(loss + first_loss)

    def _begin(self, *factors: Factor) -> None:
        for factor in factors:
            start = factor.ahead[:, : factor.k]
            peaks = start.max(axis=0)
            np.maximum(start, _LAST_FLOOR * np.where(peaks > 0, peaks, peaks.max()), out=start)
            self._sums[factor] = factor.ahead.sum(axis=0, dtype=np.float64)

    def _balance(self, own: Factor, other: Factor) -> None:
        """Without a penalty a component's scale can drift between the factors, which would skew the floor."""
        self._n_updates += 1
        if any(own.penalty + other.penalty) or self._n_updates % _BALANCE_EVERY != 1:
            return
        sizes = [self._sums[factor] / len(factor.ahead) + _TINY for factor in (own, other)]
        ratios = sizes[0] / sizes[1]
        if all(1e-2 < ratio < 1e2 for ratio in ratios.tolist()):
            return
        scales = np.where((sizes[0] > _TINY) & (sizes[1] > _TINY), np.sqrt(ratios), 1)
        for factor, scale in ((own, 1 / scales), (other, scales)):
            factor.ahead *= scale
            factor.plain *= scale
            self._sums[factor] *= scale

    def _plan(self, X: Matrix, row_bytes: int) -> list[list[slice]]:
        """The blocks of rows of each task."""
        n, d = X.shape
        if self._by_non_zeros:
            return [[rows] for rows in balanced_rows(X, (X.nnz + 10 * n) * (1e-9 + row_bytes / 1e11))]
        tasks = split(n, n * d * (5e-10 + row_bytes / 1e11), 16)
        return [list(row_slices(start, stop, d, 16)) for start, stop in tasks]
