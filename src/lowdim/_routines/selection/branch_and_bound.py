"""The best subset under a monotone criterion (Narendra and Fukunaga, 1977).

Both searches start from a good subset, and return the best one found and whether it is proven to be best.
"""

import time
from collections.abc import Callable

import numpy as np

from lowdim._routines.blocks import round_up
from lowdim._routines.selection.classes import FEWER_COLUMNS
from lowdim._routines.selection.forms import Forms
from lowdim._routines.selection.subsets import FactoredSubset
from lowdim._runtime.cpu import loops
from lowdim._runtime.memory import aligned_empty, require_memory
from lowdim._runtime.progress import progress


class Search:
    """The stack that best_subset.pyx works on, which lets it pause for the clock and for Ctrl-C."""

    def __init__(self, forms: Forms, start: list[int]) -> None:
        (count, r, d), k = forms.shape, len(start)
        shape = (k, 2, count, d + r, round_up(d, loops("best_subset").lanes))
        require_memory(
            8 * (k + 2) * np.prod(shape[1:], dtype=float),
            f"Branch and bound for {k:,} of {d:,} columns",
            f"Use search='floating'. {FEWER_COLUMNS}",
        )
        first, self.tables = FactoredSubset(forms, k), aligned_empty(shape, np.float64)
        self.tables[0, :, :, :, d:] = 0
        kept, inverse = self.tables[0, :, :, :, :d]
        kept[:, :d], kept[:, d:] = forms.mix(forms.covariances.matrices()), first.entries
        kept[:, range(d), range(d)] += forms.ridge
        for column in start:
            first.add(column)
        self.best, self.record, self.level = np.array(start, np.intp), first.value(), 0
        self.weights, self.log_weights, self.offset = forms.weights, forms.log_weights, forms.offset
        self.values, self.slack, self.floor = np.tile([0, np.inf], (k, 1)), 0.0, min(forms.ridge, 1e-9)
        if k > 2:  # Trying every pair is cheaper than one inverse.
            full = FactoredSubset(forms, None)
            inverse[:, :d], inverse[:, d:] = full.basis @ full.basis.mT, full.solved @ full.basis.mT
            self.values[0, 1] = full.value()
            # A bound is what subtractions leave of the full set's value, so it carries their rounding.
            self.slack = 1e-13 * abs(full.value()) + 1e-14 * inverse[:, :d].max()
        self.free, self.n_free = np.tile(np.arange(d), (k, 1)), np.full(k, d)
        self.kept, self.change = np.empty(k, np.intp), np.empty(shape[-1])


def best_of_forms(forms: Forms, start: list[int], deadline: float) -> tuple[list[int], bool]:
    if time.monotonic() >= deadline:
        return start, False
    search = Search(forms, start)
    n_nodes = 1 + 50_000_000 // (search.tables[0].size + 1000)
    with progress("branch and bound", None) as advance:
        while search.level >= 0 and time.monotonic() < deadline:
            loops("best_subset").explore(search, n_nodes)
            advance()
    return sorted(search.best.tolist()), search.level < 0


def best_of_function(
    criterion: Callable[[list[int]], float], d: int, start: list[int], deadline: float
) -> tuple[list[int], bool]:
    """Calls are dear here, so a node's children are all made from one round of them."""
    best, record, k = start, criterion(start), len(start)

    def value_within(columns: list[int], bound: float) -> float:
        value = criterion(sorted(columns))
        if value > bound + 1e-6 * max(abs(bound), abs(record)):
            raise ValueError(
                f"Branch and bound needs a monotone criterion, but it rose from {bound:g} to {value:g} "
                "when columns were removed. Use search='floating'."
            )
        return value

    stack: list[tuple[list[int], list[int], float]] = [([], list(range(d)), criterion(list(range(d))))]
    value_within(start, stack[0][2])
    while stack:
        if time.monotonic() >= deadline:
            return best, False
        kept, free, bound = stack.pop()
        if bound <= record:
            continue
        if k in (len(kept), len(kept) + len(free)):
            columns = sorted((kept + free)[:k])
            if (value := value_within(columns, bound)) > record:
                best, record = columns, value
            continue
        without = {}
        for j in free:
            if time.monotonic() >= deadline:
                return best, False
            without[j] = value_within([i for i in kept + free if i != j], bound)
        free = sorted(free, key=without.__getitem__)
        stack += [(kept + free[:i], free[i + 1 :], without[free[i]]) for i in range(k - len(kept) + 1)]
    return best, True
