"""The entropy of the posterior of Gaussian classes, averaged over the rows."""

import numpy as np

from lowdim._routines.selection.classes import Classes, Covariances
from lowdim._routines.selection.forms import RIDGE, Forms
from lowdim._runtime.cpu import loops
from lowdim._runtime.pool import map_ranges


class EntropyForms(Forms):
    """Minus the entropy. Each class is a form, whose vectors are all the rows less its mean."""

    def __init__(self, classes: Classes, alpha: float = 1, ridge: float = RIDGE) -> None:
        count, centred = len(classes.priors), classes.centred()
        super().__init__(
            Covariances(classes, pooled=False),
            ridge,
            np.arange(count)[None],
            lambda f: centred - classes.gaps[f],
            np.broadcast_to(-0.5, (count, len(centred))),
            np.full(count, -0.5),
        )
        self.alpha, self.log_priors = alpha, np.log(classes.priors)

    def value(self, logs: np.ndarray, quadratics: np.ndarray, n_columns: int) -> float:
        no_step = np.ones((len(logs), 1)), np.zeros((*quadratics.shape, 1))
        return float(self.neighbors(logs, quadratics, n_columns, *no_step, 1)[0])

    def neighbors(
        self,
        logs: np.ndarray,
        quadratics: np.ndarray,
        n_columns: int,
        pivots: np.ndarray,
        entries: np.ndarray,
        sign: int,
    ) -> np.ndarray:
        now, (count, n, m) = (self.log_priors - logs / 2)[:, None] - quadratics / 2, entries.shape
        native, factors, shifts = loops("entropy"), -sign / 2 / pivots, np.log(pivots) / -2

        def add(start: int, stop: int) -> np.ndarray:
            scratch, sums = np.empty(count * native.lanes), np.zeros(m)
            native.add_entropies(now, entries, factors, shifts, self.alpha, start, stop, scratch, sums)
            return sums

        return -np.sum(map_ranges(add, n, count * n * (m + 8) * 1e-9), axis=0) / n
