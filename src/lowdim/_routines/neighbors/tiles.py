"""Neighbours of dense rows by comparing every pair, a tile at a time."""

import math
import threading
from functools import partial
from typing import Any

import numpy as np

from lowdim._routines.arrays import peak_magnitude
from lowdim._routines.keys import exact_keys, pair_seconds
from lowdim._routines.neighbors.groups import GroupedKeys, groups_gain
from lowdim._routines.neighbors.pruned import answer_pruned
from lowdim._routines.neighbors.screens import Screen, best_screen, general_screen
from lowdim._routines.neighbors.selection import Question, Selection
from lowdim._routines.panels import Panels, tile_seconds
from lowdim._runtime.cpu import loops
from lowdim._runtime.pool import map_ranges, map_tasks
from lowdim._runtime.settings import thread_count

# A shorter search would not repay the choice of a screen, or the second visit to each shortlist.
_LONG_SEARCH_SECONDS = 0.01
_OFFER_SECONDS = 1e-8
_CACHED_BYTES = 2**20


class TileSearch:
    """Keeps the packed rows between calls, so that a single query costs one pass over them."""

    _order: np.ndarray | None = None  # of the packed rows, if not that of X

    def __init__(self, X: np.ndarray, measure: str, p: float, peak: float) -> None:
        self.X, self.measure, self.p, self.peak = X, measure, p, peak
        self._general: dict[np.dtype, Screen] = {}
        self._packed: dict[np.dtype, Panels] = {}

    def answer(self, queries: np.ndarray, question: Question) -> None:
        screen = self.screen_for(queries, question, self.is_long(len(queries)))
        if not answer_pruned(self.X, queries, self.measure, screen, question):
            self.compare_all(queries, question, screen, self.rows_for(screen))

    def compare_all(self, queries: np.ndarray, question: Question, screen: Screen, rows: Panels) -> None:
        X, (m, d), n = self.X, self.X.shape, len(queries)
        native, width = loops("nearest", screen.dtype), loops("panels", screen.dtype).tile_columns
        seconds = tile_seconds(screen.measure, n * m, d, screen.dtype)

        grouped = groups_gain(self.measure, n, m, d, question.k)
        conclude = GroupedKeys(native, m).conclude if grouped else native.conclude_queries

        def prepare(batch: np.ndarray) -> tuple[Any, Selection]:
            packed = rows if batch is X else screen.pack(batch)
            exact, bound = exact_keys(self.measure, self.p, batch, X), screen.bound(d, lambda: packed)
            state = question.selection(exact, bound, screen.dtype, len(packed.squares), grouped)
            return partial(native.screen_tiles, screen.measure, screen.p, packed, rows), state

        # Many queries are packed task by task, so that their panels and shortlists stay in the cache.
        in_batches = question.k and queries is not X and queries.nbytes > _CACHED_BYTES
        shared = None if in_batches else prepare(queries)
        if shared and queries is X and question.k and self.is_long(n):
            _answer_symmetric(native, conclude, *shared, n, seconds / 2, width, d)
            return

        def work(start: int, stop: int) -> None:
            screen_tiles, state = shared or prepare(queries[start:stop])
            if in_batches:
                state = state._replace(
                    keys=question.keys[start:stop], neighbors=question.neighbors[start:stop]
                )
                start, stop = 0, stop - start

            def search(state: Selection) -> int:
                native.begin_queries(state, start, stop)
                found = screen_tiles(state, start, stop, 0, m, False)
                conclude(state, start, stop)
                return found

            question.ask(search, state)

        multiple = math.lcm(width, loops("keys").group_size) if grouped else width
        seconds += n * question.k * pair_seconds(self.measure, X, X)
        seconds += n * question.n_expected * math.log(2 * m) * _OFFER_SECONDS
        map_ranges(work, n, seconds, multiple=multiple, label="neighbours")

    def is_long(self, n_queries: int) -> bool:
        m, d = self.X.shape
        return (
            n_queries >= 256
            and tile_seconds(self.measure, n_queries * m, d, np.float32) > _LONG_SEARCH_SECONDS
        )

    def screen_for(self, queries: np.ndarray, question: Question, long: bool) -> Screen:
        if queries.dtype not in self._general:
            general = general_screen(self.X, self.measure, self.p, self.peak, queries.dtype)
            self._general.setdefault(queries.dtype, general)
        general = self._general[queries.dtype]
        (m, d), k, screen = self.X.shape, question.k, general
        if long:
            n_cheap = k // 8 if groups_gain(self.measure, len(queries), m, d, k) else 0
            screen = best_screen(self.X, queries, general, k, question.radius, n_cheap)
        if self.measure == "power" and (peak := peak_magnitude(queries)) > self.peak:
            # The bound holds only while the sum of powers stays finite, so far queries set the scale.
            exponent = self.p * math.log2((self.peak + peak) * screen.scale) + math.log2(queries.shape[1])
            if exponent > np.finfo(screen.dtype).maxexp - 2:
                screen = general_screen(self.X, self.measure, self.p, peak, queries.dtype)
        return screen

    def rows_for(self, screen: Screen) -> Panels:
        """Only the general screens are kept, since the others suit one batch of queries."""
        for dtype, general in list(self._general.items()):
            if screen is general:
                if dtype not in self._packed:
                    self._packed[dtype] = screen.pack(self.X, self._order)
                return self._packed[dtype]
        return screen.pack(self.X, self._order)


def _answer_symmetric(
    native: Any,
    conclude: Any,
    screen_tiles: Any,
    state: Selection,
    n: int,
    seconds: float,
    width: int,
    d: int,
) -> None:
    """Each pair of blocks is one task, which serves the queries of both and so locks both.

    The threads share one set of shortlists. Tasks come in the order of a round-robin tournament, in which a
    block plays once a round, so a thread seldom waits. The answer is exact, and so the same in any order.
    """
    # A game takes two blocks, so many threads need more blocks, as far as that leaves games worth a task.
    n_blocks = max(8, math.sqrt(2 * seconds / 2e-3), min(4 * thread_count(), math.sqrt(2 * seconds / 2e-4)))
    size = width * math.ceil(n / n_blocks / width)
    blocks = [(start, min(start + size, n)) for start in range(0, n, size)]
    locks = [threading.Lock() for _ in blocks]
    count = len(blocks)
    # Round r pairs the blocks whose numbers add up to r, modulo their count.
    a, b = np.triu_indices(count)
    order = np.argsort((a + b) % count, kind="stable")
    games = list(zip(a[order].tolist(), b[order].tolist(), strict=True))

    def play(game: tuple[int, int]) -> None:
        low, high = game
        with locks[low], locks[high] if high != low else threading.Lock():
            screen_tiles(state, *blocks[low], *blocks[high], True)

    map_ranges(partial(native.begin_queries, state), n, state.shortlists.nbytes * 1e-10)
    map_tasks(play, games, label="neighbours")
    map_ranges(partial(conclude, state), n, n * state.k * (d + 50) * 3e-10, multiple=loops("keys").group_size)
