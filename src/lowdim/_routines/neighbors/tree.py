"""Neighbours of dense rows in few dimensions, through a k-d tree (see kdtree.pyx)."""

from functools import partial
from typing import Any

import numpy as np

from lowdim._routines.keys import exact_keys
from lowdim._routines.neighbors.selection import Bound, Question
from lowdim._runtime.cpu import loops
from lowdim._runtime.memory import aligned_empty
from lowdim._runtime.pool import map_ranges, map_tasks

TREE_MEASURES = ("squares", "absolute", "maximum", "power")
_POINTS_PER_TASK = 2**15


def tree_is_faster(n: int, d: int, measure: str) -> bool:
    """On data that fills its dimensions, a tree needs about 2^d times more rows for each that it adds."""
    return measure in TREE_MEASURES and d <= 20 and n >= 40 * 2.1**d


class Tree:
    """With `flat` it is one leaf, which is the quickest way to set up a search of few rows."""

    def __init__(self, X: np.ndarray, flat: bool = False) -> None:
        native, (n, d) = loops("kdtree"), X.shape
        n_slots, stride = n // native.smallest_side + 1, (n + native.padding + 7) // 8 * 8
        # Alignment pays for itself where whole rows of points are scanned, or boxes come from memory.
        empty: Any = aligned_empty if n > _POINTS_PER_TASK else np.empty
        self.points = (aligned_empty if flat else empty)((d, stride), np.float64)
        self.points[:, :n], self.points[:, n:] = X.T, 0
        self.ids = np.arange(n, dtype=np.int64)
        self.cuts = empty((n_slots, native.cut_size), np.intc)
        self.boxes = empty((n_slots, 2, 2, d), np.float64)
        if flat or n <= _POINTS_PER_TASK:
            self.cuts[0, 0] = native.leaf if flat else native.grow(self, 0, n, 0, 0, True)
            return

        def grow(node: tuple[int, int, int, int]) -> list[tuple[int, int, int, int]]:
            start, stop, _, depth = node
            whole = stop - start <= _POINTS_PER_TASK
            split = native.grow(self, *node, whole)
            if whole or split < 0:
                return []
            link = split // native.smallest_side * 2
            return [(start, split, link, depth + 1), (split, stop, link + 1, depth + 1)]

        level = [(0, n, 0, 0)]
        while level:
            level = [child for children in map_tasks(grow, level) for child in children]


class TreeSearch:
    def __init__(self, X: np.ndarray, measure: str, p: float, flat: bool = False) -> None:
        self.X, self.measure, self.p = X, measure, p
        self._tree = Tree(X, flat)
        # No p-norm is below the next of the other three measures.
        self._screen = measure if measure != "power" else "absolute" if p < 1 else "maximum"
        self._bound = Bound((X.shape[1] + 8) * 2.0**-51, 1e-300, one_sided=measure == "power")
        widening = 1.0, *self._bound.widening(np.float64)
        self.few = loops("kdtree").Searcher(self._screen, self._tree, exact_keys(measure, p, X, X), widening)

    def answer(self, queries: np.ndarray, question: Question) -> None:
        m, n = len(self.X), len(queries)
        # Queries that follow each other in space find their nodes cached and their branches predicted.
        ordered = self._tree if queries is self.X else Tree(queries) if min(n, m) > 4096 else None
        exact, search = exact_keys(self.measure, self.p, queries, self.X), loops("kdtree").search

        def work(start: int, stop: int) -> None:
            ids = ordered.ids[start:stop] if ordered else np.arange(start, stop, dtype=np.int64)
            rows = ordered.points[:, start:stop].T if ordered else queries[start:stop]
            task = partial(search, self._screen, self._tree, np.ascontiguousarray(rows, np.float64), ids)
            question.ask(task, question.selection(exact, self._bound, np.float64))

        map_ranges(work, n, n * self.query_seconds(question.n_expected), label="neighbours")

    def query_seconds(self, n_found: float) -> float:
        m, d = self.X.shape
        visited = min(m, (n_found + 16) * 2.0 ** min(d, 40))
        return 4e-8 * (n_found + 4) + visited * d * 2e-10
