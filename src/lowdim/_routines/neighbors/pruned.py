"""Exact neighbours that skip most tiles, where the rows lie near a few principal axes (see pruned.pyx)."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from lowdim._routines.keys import exact_keys, key_matrix
from lowdim._routines.neighbors.screens import QUANTISED_ERROR, Screen, sample_limits
from lowdim._routines.neighbors.selection import Question, Selection
from lowdim._routines.neighbors.sketches import Sketcher, principal_axes, sketch_width
from lowdim._routines.panels import Panels, pack, tile_seconds
from lowdim._runtime.blas import blas_threads
from lowdim._runtime.cpu import loops
from lowdim._runtime.pool import map_ranges, map_tasks
from lowdim._runtime.settings import thread_count

_SAMPLE_ROWS = 1024
_TRIAL_QUERIES = 32
# A step that may be wasted is taken only if the full search takes this many times as long.
_PATIENCE = 15
# Pruning may gain if the sketches leave at most this share of a sample's pairs within reach.
_LARGEST_USEFUL_SHARE = 0.3
# It is sure to gain if they leave only this share, or the share above at twice the reach, as clusters do.
_SURE_SHARE = 0.05
_ROWS_PER_TASK = 2**12
_BATCH = 512


def answer_pruned(
    X: np.ndarray, queries: np.ndarray, measure: str, screen: Screen, question: Question
) -> bool:
    """Answer the question, or return False if comparing every pair is faster."""
    (m, d), n = X.shape, len(queries)
    share = 0.5 if queries is X and question.k else 1
    full_seconds = tile_seconds("quantised", share * n * m, d, np.float32)
    # One thread tries the sample, while the others would have been searching.
    sample_seconds = (1e-3 + d * 7e-6) * thread_count()
    tree_seconds = (m if queries is X else m + n) * (8e-7 + d * (sketch_width(d) + 160) * 6e-12)
    if screen.measure != "quantised" or full_seconds < _PATIENCE * max(sample_seconds, tree_seconds / 6):
        return False
    axes, near, fairly_near = _try_axes(X, queries, screen, question)
    sure = near <= _SURE_SHARE or fairly_near <= _LARGEST_USEFUL_SHARE
    affordable = full_seconds > _PATIENCE * (sample_seconds + tree_seconds)
    if near > _LARGEST_USEFUL_SHARE or not (sure or affordable):
        return False
    tree = PrunedSearch(X, measure, screen, Sketcher(axes))
    asked = tree.place(queries)
    boxes_only, with_sketches = tree.costs(asked, question)
    if min(boxes_only, with_sketches) > share:
        return False
    tree.answer(asked, question, sift=with_sketches < boxes_only)
    return True


def _try_axes(
    X: np.ndarray, queries: np.ndarray, screen: Screen, question: Question
) -> tuple[np.ndarray, float, float]:
    """Principal axes, and the shares of a sample's pairs that they leave within reach, and twice that."""
    rng, d = np.random.default_rng(0), X.shape[1]
    probes, sample = (
        screen.packer(Z[rng.choice(len(Z), min(len(Z), size), replace=False)])(None, loose=True)
        .values[..., 0]
        .view(np.int16)[:, :d]
        .astype(np.float32)
        for Z, size in ((queries, _TRIAL_QUERIES), (X, _SAMPLE_ROWS))
    )
    axes = principal_axes(sample, sketch_width(d))
    with blas_threads(1):
        sketches = [rows @ axes.T.astype(np.float32) for rows in (probes, sample)]
    keys = key_matrix("squares", 2, probes, sample)
    needed = sample_limits(keys, len(X), question.k, question.radius * screen.unit)
    bounds = key_matrix("squares", 2, *sketches)
    return axes, float(np.mean(bounds <= needed)), float(np.mean(bounds <= 4 * needed))


class Placed(NamedTuple):
    """Queries with their sketches, and their `ids` in the order of the leaves that they fall in."""

    packer: Callable[..., Panels]
    exact: Any
    points: np.ndarray
    ids: np.ndarray
    homes: np.ndarray


class PrunedSearch:
    """The rows in a tree of boxes around their sketches (see boxes.pxd), packed leaf by leaf."""

    error = QUANTISED_ERROR

    def __init__(self, X: np.ndarray, measure: str, screen: Screen, sketcher: Sketcher) -> None:
        self._X, self._measure, self._screen, self._sketcher = X, measure, screen, sketcher
        self._packer, self._leaf_size = screen.packer(X), loops("panels", np.float32).tile_columns
        self._points = sketcher.sketch(self._packer, len(X))
        self.rounding = sketcher.rounding
        self.ids, self.nodes = _grow(self._points, self._leaf_size)
        self.rows = self._packer(self.ids)
        self.sketches = pack(self._points, np.float32, rows=self.ids, quantise=True)

    def place(self, queries: np.ndarray) -> Placed:
        n, exact = len(queries), exact_keys(self._measure, 2, queries, self._X)
        if queries is self._X:
            return Placed(
                self._packer, exact, self._points, self.ids, np.arange(n, dtype=np.intc) // self._leaf_size
            )
        packer, homes, find = (
            self._screen.packer(queries),
            np.empty(n, np.intc),
            loops("leaves", np.float32).find_homes,
        )
        points = self._sketcher.sketch(packer, n)
        map_ranges(lambda start, stop: find(self.nodes, points[start:stop], homes[start:stop]), n, n * 1e-7)
        ids = np.argsort(homes)
        return Placed(packer, exact, points, ids, homes[ids])

    def costs(self, asked: Placed, question: Question) -> tuple[float, float]:
        """The time that trial queries take without and with sifting, as shares of comparing all pairs."""
        (m, d), n = self._X.shape, len(asked.ids)
        trial = slice(n // (2 * _TRIAL_QUERIES), None, max(1, n // _TRIAL_QUERIES))
        # Nearest rows are written over later, but pairs within a radius would be collected twice.
        scratch = question if question.k else Question(n, 0, question.radius)
        counts = self._search(asked, scratch, trial, sift=True)
        boxed, sifted = np.multiply(counts, self._leaf_size / (m * len(asked.ids[trial])))
        ratio = tile_seconds("quantised", 1, self._sketcher.width, np.float32) / tile_seconds(
            "quantised", 1, d, np.float32
        )
        return boxed, boxed * ratio + sifted

    def answer(self, asked: Placed, question: Question, sift: bool) -> None:
        # The answer is exact, so the batches may follow the number of threads.
        n, largest = len(asked.ids), min(_BATCH, loops("pruned", np.float32).largest_batch)
        size = min(largest, max(96, n // (4 * thread_count())))
        batches = [slice(start, start + size) for start in range(0, n, size)]
        map_tasks(partial(self._search, asked, question, sift=sift), batches, label="neighbours")

    def _search(self, asked: Placed, question: Question, part: slice, sift: bool) -> list[int]:
        """Answer one batch. Returns how often a query passed a leaf's box, and its sketches too."""
        ids, homes = np.ascontiguousarray(asked.ids[part]), np.ascontiguousarray(asked.homes[part])
        batch, points, counts = asked.packer(ids, loose=True), asked.points[ids], [0, 0]
        sketches = pack(points, np.float32, quantise=True, loose=True)
        corners = pack(points[:, : loops("leaves", np.float32).box_axes].copy(), np.float32)

        def search(state: Selection) -> int:
            found, *counts[:] = loops("pruned", np.float32).search(
                self, batch, ids, sketches, corners, points[len(ids) // 2], homes, sift, state
            )
            return found

        bound = self._screen.bound(self._X.shape[1], lambda: batch)
        question.ask(search, question.selection(asked.exact, bound, np.float32, len(ids)))
        return counts


def _grow(points: np.ndarray, leaf_size: int) -> tuple[np.ndarray, np.ndarray]:
    """The order of the points, and the tree's nodes."""
    native, n = loops("leaves", np.float32), len(points)
    n_leaves = math.ceil(n / leaf_size)
    ids, heights = np.arange(n, dtype=np.int64), np.empty(n, np.float32)
    nodes = np.empty((2 * n_leaves - 1, native.node_size), np.float32)

    def grow(node: tuple[int, int]) -> list[tuple[int, int]]:
        first, last = node
        whole = (last - first) * leaf_size <= _ROWS_PER_TASK
        native.grow(points, ids, heights, nodes, first, last, whole)
        return [] if whole else [(first, (first + last) // 2), ((first + last) // 2, last)]

    level = [(0, n_leaves)]
    while level:
        level = [child for children in map_tasks(grow, level) for child in children]
    return ids, nodes
