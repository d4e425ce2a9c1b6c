"""Searches so short that setting up a `Question`, or checking the queries, would be most of the work."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from lowdim._routines.direct import FEW_ROWS, GREATEST_KEY, TERM_SECONDS
from lowdim._routines.keys import exact_keys
from lowdim._routines.neighbors.screens import general_screen, quantised_screen
from lowdim._routines.neighbors.selection import LONGEST_SHORTLIST, Found
from lowdim._routines.neighbors.tree import TREE_MEASURES, TreeSearch
from lowdim._runtime.cpu import loops
from lowdim._runtime.pool import map_ranges
from lowdim._runtime.settings import thread_count

FEW_METRICS = ("euclidean", "sqeuclidean", "manhattan", "cosine")
# Up to so many values, and terms in all, a tree of one leaf beats the routes that take longer to set up.
_VALUES_FOR_LEAF, _TERMS_FOR_LEAF = 2**14, 2**20
# A pass over this many values takes as long as starting a search of the packed rows.
_VALUES_FOR_TILES = 2**19
# For more answers than this, it pays to put the queries in the tree's order.
_ANSWERS_FOR_TREE = 2**12
_CACHED_VALUES = 2**16
_SCREENED_VALUE_SECONDS = 3e-11
_SECONDS_FOR_ONE_THREAD = 2e-4


class FewSearch:
    """One compiled call: through the tree or the quantised screen, or over the dense rows as they are."""

    def __init__(self, X: np.ndarray, measure: str, root: bool, peak: float, tree: TreeSearch | None) -> None:
        self._X, self._measure, self._root, self._peak, self._tree = X, measure, root, peak, tree
        self._shape, self._direct, self._asked_before = X.shape, loops("direct"), False
        self._is_leaf = not tree and X.size <= _VALUES_FOR_LEAF and measure in TREE_MEASURES

    def nearest(self, queries: Any, k: int) -> Found | None:
        """The exact keys, or their roots, and indices. None if amiss, or if a `Question` is faster."""
        m, d = self._shape
        if self._direct.direct_columns(queries) != d or not 0 < k <= m:
            return None
        n, listed = len(queries), k <= LONGEST_SHORTLIST
        if tree := self._tree:
            if not listed or n * k > _ANSWERS_FOR_TREE:
                return None
            if n > 1 and (seconds := n * tree.query_seconds(k)) > _SECONDS_FOR_ONE_THREAD:
                search, how = tree.few.nearest, (k, self._root, GREATEST_KEY)
                return _joined(map_ranges(lambda a, b: search(queries[a:b], *how), n, seconds), 0)
        elif self._is_leaf and listed and n * (m * d + 20 * k * k + 500) <= _TERMS_FOR_LEAF:
            tree = self._leaf
        if tree:
            return tree.few.nearest(queries, k, self._root, GREATEST_KEY)
        found = self._by_pass(queries, k) if n <= FEW_ROWS else None
        if found and self._root:
            np.sqrt(found[0], found[0])
        return found

    def _by_pass(self, queries: np.ndarray, k: int) -> Found | None:
        X, n = self._X, len(queries)
        m, d = X.shape
        if self._measure == "squares" and k <= min(LONGEST_SHORTLIST, m // 3):
            # Packing costs several passes, which a single search would not repay.
            if self._asked_before and (found := self._screened(queries, k)):
                return found
            self._asked_before, rows = True, X
        else:
            rows = self._narrowest
            # One thread reads float32 panels faster than float64 rows, but threads cannot share them out.
            if m * d > _VALUES_FOR_TILES and rows.itemsize == 8 and thread_count() == 1:
                return None
        how, seconds = (self._measure, queries, rows, GREATEST_KEY), n * m * (d + 8) * TERM_SECONDS
        return _in_parts(self._direct.nearest, how, n, m, k, seconds)

    def _screened(self, queries: np.ndarray, k: int) -> Found | None:
        (screen, exact), queries = self._screen, np.ascontiguousarray(queries, np.float64)
        n, m = len(queries), len(self._X)
        how, seconds = (screen, queries, exact.from_rows(queries)), n * self._X.size * _SCREENED_VALUE_SECONDS
        return _in_parts(loops("scan", np.float32).nearest, how, n, m, k, seconds)

    @cached_property
    def _leaf(self) -> TreeSearch:
        return TreeSearch(self._X, self._measure, 2, flat=True)

    @cached_property
    def _screen(self) -> tuple[tuple[Any, ...], Any]:
        X = self._X
        screen = quantised_screen(X, X, general_screen(X, "squares", 2, self._peak, X.dtype))
        screen = screen._replace(scale=screen.scale / 1.5)  # Room for queries beyond the farthest row.
        rows = screen.pack(X)
        widening = screen.unit, *screen.bound(X.shape[1], lambda: rows).widening(np.float32)
        return (rows.values, rows.squares, screen.centre, screen.scale, widening), exact_keys(
            "squares", 2, X, X
        )

    @cached_property
    def _narrowest(self) -> np.ndarray:
        """X in the smallest type that holds every value, as for pixels or counts. A pass reads less."""
        X = self._X
        with np.errstate(all="ignore"):
            for dtype in (np.uint8, np.float32)[: X.itemsize // 4 if X.size > _CACHED_VALUES else 0]:
                if (X[:4].astype(dtype) == X[:4]).all() and ((narrow := X.astype(dtype)) == X).all():
                    return narrow
        return X


def _in_parts(
    search: Callable[..., bool], how: tuple[Any, ...], n: int, m: int, k: int, seconds: float
) -> Found | None:
    """Merge `search(*how, k, keys, neighbors, start, stop)` over ranges of m rows, unless it declines."""
    if seconds < _SECONDS_FOR_ONE_THREAD or thread_count() == 1:
        return _in_range(search, how, n, k, 0, m)
    tile = loops("panels", np.float32).tile_columns
    parts = map_ranges(
        lambda start, stop: _in_range(search, how, n, min(k, stop - start), start, stop),
        m,
        seconds,
        multiple=tile * (4 * k // tile + 1),
    )
    if not (found := _joined(parts, axis=1)):
        return None
    keys, neighbors = found
    best = np.arange(n)[:, None], keys.argsort(axis=1, kind="stable")[:, :k]
    return keys[best], neighbors[best]


def _joined(parts: list[Any], axis: int) -> Found | None:
    if not all(parts):
        return None
    keys, neighbors = zip(*parts, strict=True)
    return np.concatenate(keys, axis), np.concatenate(neighbors, axis)


def _in_range(
    search: Callable[..., bool], how: tuple[Any, ...], n: int, k: int, start: int, stop: int
) -> Found | None:
    keys, neighbors = np.empty((n, k)), np.empty((n, k), np.int64)
    return (keys, neighbors) if search(*how, k, keys, neighbors, start, stop) else None
