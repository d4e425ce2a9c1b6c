"""Approximate neighbours: cluster the rows into cells, and search only the cells nearest to each query.

The answer is the exact one among the rows of those cells, and the cells come from exact searches with a fixed
seed. So it is the same on every tier and thread count, and whatever else is in the batch.
"""

import math
from functools import partial

import numpy as np
import scipy.sparse as sp

from lowdim._routines.keys import exact_keys, inverse_norms, row_squares
from lowdim._routines.metrics import ANGULAR
from lowdim._routines.neighbors.screens import Screen
from lowdim._routines.neighbors.selection import Question
from lowdim._routines.neighbors.tiles import TileSearch
from lowdim._routines.panels import Panels
from lowdim._runtime.cpu import loops
from lowdim._runtime.pool import map_tasks

# With fewer rows, the exact search ends before the cells would be ready.
FEWEST_ROWS = 10_000
_RECALL = 0.99
_TRIAL_ROWS = 400
_TRAINING_ROWS_PER_CELL = 24
_LLOYD_STEPS = 2
# Past this share of the cells, comparing every pair once for both of its rows is faster.
_LARGEST_USEFUL_SHARE = 0.25
_PACKED_BYTES = 2**25
# The pass that assigns rows to cells also notes this many next choices, which often saves a second pass.
_USUAL_PROBES = 12


class CellSearch(TileSearch):
    """About √n cells from a few steps of k-means. The rows are packed cell by cell."""

    def __init__(self, X: np.ndarray, measure: str, p: float, peak: float) -> None:
        super().__init__(X, measure, p, peak)
        self._probes: dict[int, int] = {}
        rng, n_cells = np.random.default_rng(0), math.isqrt(len(X))
        sample = X[rng.choice(len(X), min(len(X), _TRAINING_ROWS_PER_CELL * n_cells), replace=False)]
        self._trials = np.sort(rng.choice(len(X), min(len(X), _TRIAL_ROWS), replace=False))
        weights = inverse_norms(row_squares(sample)) if measure in ANGULAR else np.ones(len(sample))
        self._centres = TileSearch(sample[:n_cells], measure, p, peak)
        for _ in range(_LLOYD_STEPS):
            labels = _nearest(self._centres, sample, 1)[:, 0]
            counts = np.bincount(labels)
            shares = (weights / counts[labels]).astype(X.dtype)
            means = sp.csr_array((shares, (labels, np.arange(len(sample))))) @ sample
            self._centres = TileSearch(means[counts > min(2, counts.max() - 1)], measure, p, peak)
        self._own_cells = _nearest(self._centres, X, min(_USUAL_PROBES, len(self._centres.X)))
        self._sizes = np.bincount(self._own_cells[:, 0], minlength=len(self._centres.X))
        by_cell = np.argsort(self._own_cells[:, 0], kind="stable")
        self._order, self._starts = _padded(by_cell, self._sizes, loops("panels", np.float32).lanes)
        self._own_screen = self._screen_for(X, Question(0, 1), long=True)

    def probes_for(self, k: int) -> int:
        """How many cells hold enough of the true neighbours of some trial rows; 0 if too many to gain."""
        if k not in self._probes:
            trials = self.X[self._trials]
            all_cells = _nearest(self._centres, trials, len(self._sizes))
            truth = Question(len(trials), min(k + 1, len(self.X)))
            self._search(trials, truth, *self._own_screen, None)
            needed = np.take_along_axis(
                all_cells.argsort(), self._own_cells[truth.neighbors[:, 1:], 0], axis=1
            )
            # Any of a query's choices must hold k rows besides itself.
            fewest = np.searchsorted(np.sort(self._sizes).cumsum(), k + 1)
            probes = 1 + int(max(np.quantile(needed, _RECALL, method="higher"), fewest))
            self._probes[k] = probes if probes <= _LARGEST_USEFUL_SHARE * len(self._sizes) else 0
        return self._probes[k]

    def answer(self, queries: np.ndarray, question: Question) -> None:
        own, count = queries is self.X, self.probes_for(question.k)
        known = own and count <= _USUAL_PROBES
        probed = self._own_cells[:, :count] if known else _nearest(self._centres, queries, count)
        screen = self._own_screen if own else self._screen_for(queries, question, self._is_long(len(queries)))
        self._search(queries, question, *screen, probed)

    def _search(
        self, queries: np.ndarray, question: Question, screen: Screen, rows: Panels, probed: np.ndarray | None
    ) -> None:
        """Search each query's row of `probed` cells, or with None every cell."""
        (n, d), n_cells = queries.shape, len(self._sizes)
        packer, native = screen.packer(queries), loops("nearest", screen.dtype)
        shape = loops("panels", screen.dtype)
        exact = exact_keys(self.measure, self.p, queries, self.X)
        n_slots = math.ceil(n / shape.tile_columns) * shape.tile_columns
        state = question.selection(exact, screen.bound(d, partial(packer, None)), screen.dtype, n_slots)

        def visits(batch: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
            """The queries to pack, and for each visit to a cell: where they start, their count, the cell."""
            if probed is None:
                members, starts = _padded(batch, np.array([len(batch)]), shape.tile_rows)
                return members, starts.repeat(n_cells), np.full(n_cells, len(batch)), np.arange(n_cells)
            # Each query's own cell comes first, so that the others meet a tight limit.
            groups = probed[batch] + n_cells * (np.arange(probed.shape[1]) > 0)
            names, sizes = np.unique(groups, return_counts=True)
            members = batch[np.argsort(groups, axis=None, kind="stable") // probed.shape[1]]
            return *_padded(members, sizes, shape.tile_rows), sizes, names % n_cells

        def work(batch: np.ndarray) -> None:
            members, starts, sizes, cells = visits(batch)
            columns = self._starts[cells]
            rectangles = np.column_stack([starts, starts + sizes, columns, columns + self._sizes[cells]])
            native.begin_queries(state, batch)
            native.screen_groups(
                screen.measure, screen.p, packer(members), members, rows, self._order, state, rectangles
            )
            native.conclude_queries(state, batch)

        if probed is None:
            order, step = np.arange(n), 100
        else:
            order = np.argsort(probed[:, 0], kind="stable")
            step = min(max(_PACKED_BYTES // (4 * d * probed.shape[1]), 256), 2048)
        map_tasks(
            work, np.split(order, range(step, n, step)), scratch_bytes=_PACKED_BYTES, label="neighbours"
        )


def _nearest(search: TileSearch, queries: np.ndarray, k: int) -> np.ndarray:
    question = Question(len(queries), k)
    search.answer(queries, question)
    return question.neighbors


def _padded(members: np.ndarray, sizes: np.ndarray, multiple: int) -> tuple[np.ndarray, np.ndarray]:
    """Spread consecutive groups so that each starts on a multiple, with a tile to spare; and the starts."""
    rooms = -(-sizes // multiple) * multiple
    starts = rooms.cumsum() - rooms
    spread = np.full(rooms.sum() + loops("panels", np.float32).tile_columns, members[0])
    spread[np.repeat(starts - (sizes.cumsum() - sizes), sizes) + np.arange(len(members))] = members
    return spread, starts
