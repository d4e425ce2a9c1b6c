"""The state of a search (see selection.pxd), and the two kinds of question that a route can be asked."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from lowdim._runtime.cpu import loops
from lowdim._runtime.memory import aligned_empty, require_memory

# Past this, inserting into a sorted list costs more than settling every offer into a heap.
LONGEST_SHORTLIST = 256
# What a radius search needs for each pair, up to the finished graph.
PAIR_BYTES = 48
_NO_QUERIES = np.empty(0, np.int64)

# Keys or distances, and indices, each (queries, k).
Found: TypeAlias = tuple[np.ndarray, np.ndarray]


class Bound(NamedTuple):
    """How far a screen value s can be from the exact key.

    With t = `unit` × key: |s − t| ≤ `relative` × t + `absolute`, where `absolute` may differ by query.
    On top of that, √s and √t may differ by `residual`. With `one_sided`, s may be any amount lower.
    """

    relative: float = 0.0
    absolute: Any = 0.0
    residual: float = 0.0
    unit: float = 1.0
    one_sided: bool = False

    def widening(self, dtype: DTypeLike) -> tuple[float, Any, float]:
        """No pair as near as one of value s has a value above s × stretch + slack + reach × √s."""
        if not (self.relative or self.residual or np.count_nonzero(self.absolute)):
            return 1.0, 0.0, 0.0
        stretch = (1 + self.relative) / (1 - self.relative) * (1 + 4 * float(np.finfo(dtype).eps))
        slack, reach = self.absolute * (2 + stretch), 4 * self.residual * stretch
        if reach:
            slack = slack + reach * (self.residual + np.sqrt(self.absolute))
        return stretch, slack, reach


class Selection(NamedTuple):
    exact: Any
    k: int
    radius: float
    skip_self: bool
    unit: float
    stretch: float
    reach: float
    slack: np.ndarray
    limit: np.ndarray
    settled: np.ndarray
    shortlists: np.ndarray
    keys: np.ndarray
    neighbors: np.ndarray
    queries: np.ndarray


class Question:
    """The k nearest rows to each query, or with k = 0 all whose key is at most `radius`.

    The answer is `keys` and `neighbors`, each (queries, k), or else `triples()`. With `skip_self`, query i
    ignores row i. `n_expected`, the rows that a query is likely to find, sizes the tasks.
    """

    def __init__(self, n_queries: int, k: int, radius: float = math.inf, skip_self: bool = False) -> None:
        self.n_queries, self.k, self.radius, self.skip_self = n_queries, k, radius, skip_self
        require_memory(
            32 * n_queries * k, f"Finding {k:,} neighbours of {n_queries:,} rows", "Lower n_neighbors."
        )
        self.keys = np.empty((n_queries, k))
        self.neighbors = np.empty((n_queries, k), np.int64)
        self._found: list[tuple[np.ndarray, ...]] = []
        self.n_expected: float = k
        self._n_found = 0
        self._room = 4096

    def selection(
        self, exact: Any, bound: Bound, dtype: DTypeLike, n_slots: int = 1, grouped: bool = False
    ) -> Selection:
        """Fresh state for `n_slots` queries at a time. Exact keys can be `grouped` only from shortlists."""
        lanes = loops("panels", dtype).lanes
        spare = 4 + self.k // (8 if grouped else 16) if bound.residual or grouped else 1
        capacity = lanes * math.ceil((self.k + spare) / lanes)
        if bound.one_sided or not (grouped or 0 < self.k <= LONGEST_SHORTLIST):
            capacity = 0
        stretch, slack, reach = bound.widening(dtype)
        slacks, limit = np.empty((2, n_slots), dtype)
        slacks[:], limit[:] = slack, -np.inf  # Slots that only pad a tile never take an offer.
        return Selection(
            *(exact, self.k, self.radius, self.skip_self, bound.unit, stretch, reach, slacks),
            limit=limit,
            settled=np.empty(n_slots, np.intc),
            shortlists=aligned_empty((n_slots, 2, capacity), dtype),
            keys=self.keys.ravel(),
            neighbors=self.neighbors.ravel(),
            queries=_NO_QUERIES,
        )

    def ask(self, search: Callable[[Selection], int], state: Selection) -> None:
        """Run one task. A radius search that finds more than it had room for is run again with enough."""
        if self.k:
            search(state)
            return
        while True:
            room = self._room
            found = np.empty(room), np.empty(room, np.int64), np.empty(room, np.int64)
            count = search(state._replace(keys=found[0], neighbors=found[1], queries=found[2]))
            total = self._n_found + count
            require_memory(
                PAIR_BYTES * total, f"Holding the first {total:,} pairs within the radius", "Lower radius."
            )
            if count <= room:
                break
            self._room = count + count // 2
        self._n_found += count
        self._found.append(tuple(part[:count].copy() for part in found))

    def triples(self) -> tuple[np.ndarray, ...]:
        """(keys, neighbours, queries) of a radius search, in no order."""
        return tuple(np.concatenate(parts) for parts in zip(*self._found, strict=True))


class Tally(Question):
    """A radius search that stores nothing: `counts` has the number of pairs that each task found."""

    def __init__(self, n_queries: int, radius: float) -> None:
        super().__init__(n_queries, 0, radius)
        self.counts: list[int] = []

    def ask(self, search: Callable[[Selection], int], state: Selection) -> None:
        self.counts.append(search(state))
