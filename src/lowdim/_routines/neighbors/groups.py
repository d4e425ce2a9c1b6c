"""Exact keys for groups of queries at a time, where they are most of a search (see `Keys.group`)."""

import threading
from typing import Any

import numpy as np

from lowdim._routines.neighbors.selection import Selection
from lowdim._runtime.cpu import loops
from lowdim._runtime.memory import aligned_empty

_FEWEST_COLUMNS, _FEWEST_SHARERS = 768, 3
_MOST_NEIGHBORS = 4096


def groups_gain(measure: str, n: int, m: int, d: int, k: int) -> bool:
    """Whether the rows are long, and each is a neighbour of several queries in a group."""
    return (
        d >= _FEWEST_COLUMNS
        and k <= min(d, _MOST_NEIGHBORS)  # A longer shortlist would cost more than the keys that it saves.
        and measure in ("squares", "absolute")
        and min(n, loops("keys").group_size) * k >= _FEWEST_SHARERS * m
    )


class GroupedKeys(threading.local):
    """Each thread keeps its scratch, since fresh pages would cost as much as the keys of shorter rows."""

    _scratch: tuple[np.ndarray, ...] = ()

    def __init__(self, native: Any, m: int) -> None:
        self._native, self._m = native, m

    def conclude(self, state: Selection, start: int, stop: int) -> None:
        size, width = loops("keys").group_size, state.shortlists.shape[2]
        self._scratch = self._scratch or (
            np.empty(self._m + 1, np.intc),
            np.empty(2 * size * width, np.intc),
            aligned_empty(8 * size * width, np.float64),
            np.empty((size, width)),
        )
        for first in range(start, stop, size):
            last = min(first + size, stop)
            values, bits = state.shortlists[first:last].swapaxes(0, 1)
            members = np.where(values <= state.limit[first:last, None], bits.view(f"i{bits.itemsize}"), -1)
            state.exact.group(first, members.astype(np.intc, copy=False), *self._scratch)
            self._native.conclude_queries(state, first, last, self._scratch[-1])
