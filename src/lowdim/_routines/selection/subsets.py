"""A subset of columns that knows its criterion, and the criterion after any one step."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from scipy.linalg.lapack import dtrtri

from lowdim._routines.selection.classes import Classes
from lowdim._routines.selection.forms import RIDGE, Forms
from lowdim._runtime.cpu import loops
from lowdim._runtime.memory import require_memory


class Subset(Protocol):
    members: list[int]

    def value(self) -> float: ...

    def additions(self) -> np.ndarray:
        """The value with each column added; anything for a member."""

    def removals(self) -> np.ndarray:
        """The value without each member."""

    def add(self, column: int) -> None: ...

    def remove(self, place: int) -> None:
        """Take out members[place]. The last member takes its place."""


class FactoredSubset:
    """Holds, for each form, a basis of the members that is orthonormal under its matrix.

    Adding a column is a step of Cholesky's factorisation. Removing one reflects the basis so that only its
    last axis involves that column, and drops the axis. Both are of rank one and, unlike updates of an
    inverse, let no error of a nearly singular subset outlive it.

    With `capacity=None` the subset starts with every column, and can only shrink.
    """

    def __init__(self, forms: Forms, capacity: int | None) -> None:
        (count, r, d), self.forms = forms.shape, forms
        k, outside = (d, 0) if capacity is None else (capacity, d)
        require_memory(
            8 * count * (k * (k + r + outside) + 2 * d * (r + 2)),
            f"A search over {d:,} columns with this criterion",
            "Lower n_features_to_select, or use search='forward' with criterion='fisher_criterion'.",
        )
        self.members = list(range(d - outside))
        self.logs, self.quadratics = np.zeros(count), np.zeros((count, r))
        self.basis = np.zeros((count, k, k))  # Each member's part in each axis.
        self.solved = np.empty((count, r, k))  # The coordinates of the vectors,
        self.coordinates = np.empty((count, outside, k))  # and of the columns.
        self.entries = np.empty((count, r, outside))  # What the members leave unexplained of the vectors,
        self.pivots = forms.mix(forms.covariances.diagonals) + forms.ridge  # and of the variances.
        if capacity is None:
            for f, (lower, self.logs[f], self.solved[f]) in enumerate(forms.factors()):
                self.basis[f] = dtrtri(lower, lower=1, overwrite_c=1)[0].T
            self.quadratics = np.vecdot(self.solved, self.solved)
        else:
            forms.covariances.expect(capacity)
            for f in range(count):
                self.entries[f] = forms.vectors(f)

    def value(self) -> float:
        return self.forms.value(self.logs, self.quadratics, len(self.members))

    def additions(self) -> np.ndarray:
        pivots = np.maximum(self.pivots, self.forms.ridge)
        return self.forms.neighbors(self.logs, self.quadratics, len(self.members), pivots, self.entries, 1)

    def removals(self) -> np.ndarray:
        k = len(self.members)
        basis = self.basis[:, :k, :k]
        entries = self.solved[:, :, :k] @ basis.mT
        return self.forms.neighbors(self.logs, self.quadratics, k, np.vecdot(basis, basis), entries, -1)

    def add(self, column: int) -> None:
        forms, k = self.forms, len(self.members)
        own = self.coordinates[:, column, :k, None]
        root = np.sqrt(np.maximum(self.pivots[:, column, None], forms.ridge))
        axis = forms.mix(forms.covariances.rows(slice(column, column + 1))[:, 0])
        axis[:, column] += forms.ridge
        axis -= (self.coordinates[:, :, :k] @ own)[:, :, 0]
        axis /= root
        solved = self.entries[:, :, column] / root
        self.basis[:, :k, k] = (self.basis[:, :k, :k] @ own)[:, :, 0] / -root
        self.basis[:, k, :k], self.basis[:, k, k] = 0, 1 / root[:, 0]
        self.coordinates[:, :, k], self.solved[:, :, k] = axis, solved
        loops("rank_one").add_outer(self.entries, -solved, axis)
        self.pivots -= axis * axis
        self.logs += 2 * np.log(root[:, 0])
        self.quadratics += solved * solved
        self.members.append(column)

    def remove(self, place: int) -> None:
        native, last = loops("rank_one"), len(self.members) - 1
        normals = self.basis[:, place, : last + 1].copy()
        squares = np.vecdot(normals, normals)
        normals[:, last] += np.copysign(np.sqrt(squares), normals[:, last])
        normals /= np.sqrt(np.vecdot(normals, normals))[:, None]
        native.reflect(self.basis, last + 1, normals)
        native.reflect(self.solved, self.solved.shape[1], normals)
        if self.coordinates.size:
            native.reflect(self.coordinates, self.coordinates.shape[1], normals)
            axis = np.ascontiguousarray(self.coordinates[:, :, last])
            native.add_outer(self.entries, self.solved[:, :, last], axis)
            self.pivots += axis * axis
        self.basis[:, place] = self.basis[:, last]
        self.logs += np.log(squares)
        self.quadratics = np.vecdot(self.solved[:, :, :last], self.solved[:, :, :last])
        take_out(self.members, place)


class _ListedSubset:
    """A subset with no state but its members."""

    def __init__(self, d: int, capacity: int | None) -> None:
        self.d, self.members = d, list(range(d if capacity is None else 0))

    def add(self, column: int) -> None:
        self.members.append(column)

    def remove(self, place: int) -> None:
        take_out(self.members, place)


class TraceRatioSubset(_ListedSubset):
    """tr(Sb) / tr(Sw)."""

    def __init__(self, classes: Classes, capacity: int | None, ridge: float = RIDGE) -> None:
        super().__init__(len(classes.columns), capacity)
        sizes = np.maximum((classes.spread / classes.spread.max(initial=0)) ** 2, 1e-280)
        self.parts = np.array([classes.between, classes.within + ridge]) * sizes

    def value(self) -> float:
        return float(np.divide(*self.parts[:, self.members].sum(axis=1))) if self.members else 0.0

    def additions(self) -> np.ndarray:
        return np.divide(*(self.parts[:, self.members].sum(axis=1, keepdims=True) + self.parts))

    def removals(self) -> np.ndarray:
        # Taking a large column from the total would leave only rounding, so both sides of it are summed.
        parts = np.pad(self.parts[:, self.members], ((0, 0), (1, 1)))
        return np.divide(*(parts[:, :-2].cumsum(axis=1) + parts[:, :1:-1].cumsum(axis=1)[:, ::-1]))


class CalledSubset(_ListedSubset):
    """Any function of a sorted list of columns."""

    def __init__(self, criterion: Callable[[list[int]], float], d: int, capacity: int | None) -> None:
        super().__init__(d, capacity)
        self.criterion = criterion

    def value(self) -> float:
        return self.criterion(sorted(self.members))

    def additions(self) -> np.ndarray:
        members = set(self.members)
        return np.array([0 if j in members else self.criterion(sorted({*members, j})) for j in range(self.d)])

    def removals(self) -> np.ndarray:
        return np.array([self.criterion(sorted(set(self.members) - {j})) for j in self.members])


def take_out(members: list[int], place: int) -> None:
    members[place] = members[-1]
    members.pop()
