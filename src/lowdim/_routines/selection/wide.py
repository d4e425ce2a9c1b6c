"""Backward search while the columns far outnumber the rows."""

import numpy as np

from lowdim._routines.selection.classes import FEWER_COLUMNS
from lowdim._routines.selection.forms import Forms
from lowdim._routines.selection.subsets import take_out
from lowdim._runtime.cpu import loops
from lowdim._runtime.memory import require_memory


class WideSubset:
    """All the columns, to be removed at a cost of n d each, with no d x d matrix.

    A form is R'R + ridge × I for an R of n rows, so by Woodbury's identity its inverse is (I - Q Q') / ridge
    for a Q of n columns. That difference cancels as the number of members comes down to n.
    """

    def __init__(self, forms: Forms) -> None:
        (count, r, d), n = forms.shape, len(forms.covariances.classes.labels)
        require_memory(8 * d * (count * (n + 2 * r) + 6 * n), f"A search over {d:,} columns", FEWER_COLUMNS)
        self.forms, self.members = forms, list(range(d))
        self.Q, self.entries = np.empty((count, d, n)), np.empty((count, r, d))  # The latter is A⁻¹ v.
        self.logs, self.quadratics = np.empty(count), np.empty((count, r))
        for f in range(count):
            axes, sizes, _ = np.linalg.svd(forms.root(f).T, full_matrices=False)
            Q, vectors = axes * (sizes / np.sqrt(sizes**2 + forms.ridge)), forms.vectors(f)
            self.Q[f], self.entries[f] = Q, (vectors - vectors @ Q @ Q.T) / forms.ridge
            self.logs[f] = np.log(sizes**2 + forms.ridge).sum() + (d - n) * np.log(forms.ridge)
            self.quadratics[f] = np.vecdot(vectors, self.entries[f])
        self.shares = 1 - np.vecdot(self.Q, self.Q)  # The inverse's diagonal, times the ridge.

    def removals(self) -> np.ndarray:
        k = len(self.members)
        pivots = np.maximum(self.shares[:, :k], 1e-15) / self.forms.ridge
        return self.forms.neighbors(self.logs, self.quadratics, k, pivots, self.entries[:, :, :k], -1)

    def remove(self, place: int) -> None:
        add_outer, last, ridge = loops("rank_one").add_outer, len(self.members) - 1, self.forms.ridge
        own, entry = self.Q[:, place].copy(), self.entries[:, :, place].copy()
        share = np.maximum(self.shares[:, place, None], 1e-15)
        self.Q[:, place], self.shares[:, place] = self.Q[:, last], self.shares[:, last]
        self.entries[:, :, place] = self.entries[:, :, last]
        overlaps = (self.Q[:, :last] @ own[:, :, None])[:, :, 0]
        add_outer(self.Q, overlaps, own / (np.sqrt(share) + share))
        add_outer(self.entries, entry / share, overlaps)
        self.shares[:, :last] -= overlaps * overlaps / share
        self.logs += np.log(share[:, 0] / ridge)
        self.quadratics -= entry * entry * ridge / share
        take_out(self.members, place)
