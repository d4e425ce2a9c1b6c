"""Direct solves with a sparse matrix whose diagonal makes good pivots (see ordering.pyx and factor.pyx)."""

import math
from itertools import pairwise

import numpy as np

from lowdim._routines.arrays import Matrix
from lowdim._runtime.cpu import loops
from lowdim._runtime.pool import map_ranges, map_tasks, per_thread
from lowdim._runtime.progress import progress

_PANEL_WIDTH = 64
# A dense block of more rows than this is beyond any sensible factor, so ordering it would be wasted.
_WIDEST_CLIQUE = 20_000
_PADDING = 64
# Products in a panel that is worth all threads, and in a run of smaller ones between looks at Ctrl-C.
_SHARED_PRODUCTS = 1e7
_RUN_PRODUCTS = 2e8
# The diagonal grows by this much, a few roundings, so that a singular matrix has a factor.
SHIFT = 2.0**-46


class Structure:
    """An elimination order for the pattern of A + A', and the panels of its factor.

    `entries` and `products` are the size of one triangular factor and the multiplications that form it.
    """

    def __init__(self, A: Matrix) -> None:
        n, native = A.shape[0], loops("structure")
        starts, lists = np.zeros(n + 2, np.int64), np.empty(2 * A.nnz + n, np.intc)
        native.both_ways(A.indptr, A.indices, starts, lists, np.full(n, -1, np.intc))
        starts = starts[:-1]
        neighbors = lists[: starts[-1]].copy()
        sequence, parent, pivots, boundary = _minimum_degree(starts, lists)
        first, self.position = np.zeros(n + 1, np.intc), np.empty(n, np.intc)
        native.arrange(sequence, parent, pivots, boundary, first, np.zeros(n + 1, np.intc), self.position)
        self.order = np.empty(n, np.intc)
        self.order[self.position] = np.arange(n)
        parents = self._cut_into_panels(first[pivots > 0], first[parent[pivots > 0]])
        self._graph = starts, neighbors, self.order, self.panel_of[self.position], parents, parents.copy()
        self.heights, self.widths = np.zeros(len(parents), np.int64), np.diff(self.first)
        native.trace_rows(*self._graph, self.heights, None)
        self.row_starts = np.r_[0, np.cumsum(self.heights)]
        self.offsets = np.r_[0, np.cumsum(self.heights * self.widths)]
        self.panel_products = self.widths * (self.heights - self.widths / 2) ** 2 / 2
        self.entries, self.products = int(self.offsets[-1]), float(self.panel_products.sum())

    @property
    def rows(self) -> np.ndarray:
        """The rows of every panel, ascending. They are listed only for a factor that is really formed."""
        rows = np.empty(self.row_starts[-1], np.intc)
        loops("structure").trace_rows(*self._graph, self.row_starts.copy(), rows)
        return rows

    def _cut_into_panels(self, fronts: np.ndarray, above: np.ndarray) -> np.ndarray:
        """Each panel's parent, given the first column of each front and of its parent."""
        n, ascending = len(self.order), np.argsort(fronts)
        fronts, above = fronts[ascending], above[ascending]
        sizes = np.diff(np.r_[fronts, n])
        opens = (np.arange(n) - np.repeat(fronts, sizes)) % _PANEL_WIDTH == 0
        self.first = np.r_[np.flatnonzero(opens), n].astype(np.intc)
        self.panel_of = np.cumsum(opens, dtype=np.intc) - 1
        parents = np.arange(1, len(self.first), dtype=np.intc)
        parents[self.panel_of[fronts + sizes - 1][:-1]] = np.r_[self.panel_of, n][above[:-1]]
        return parents


def _minimum_degree(starts: np.ndarray, lists: np.ndarray) -> tuple[np.ndarray, ...]:
    """The cliques in order; each vertex's parent, pivots and boundary. The root, n, takes the rest."""
    n, native = len(starts) - 1, loops("ordering")
    sequence, memory = np.empty(n, np.intc), np.empty(n * native.node_bytes, np.uint8)
    heads = np.full(n + 1, -1, np.intc), np.full(2 ** min(n.bit_length(), 14), -1, np.intc)
    # A hub would be visited at almost every step.
    crowded = int(max(10 * math.sqrt(n), 4 * starts[-1] / n))
    state = native.Elimination(starts, crowded, memory, *heads, sequence)
    while not state.advance(lists, _WIDEST_CLIQUE, 10**6):
        if state.end + n > len(lists):
            lists = np.concatenate([lists, np.empty_like(lists)])
    parent, pivots, boundary = np.zeros((3, n + 1), np.intc)
    state.read(parent, pivots, boundary)
    parent[parent < 0], pivots[n] = n, n - pivots.sum()
    return sequence[: state.n_cliques], parent, pivots, boundary


class Factor:
    """A = L U' for a float64 CSR matrix. Without its `transposed`, A is positive semi-definite and U is L.

    Rows are never exchanged, so where A is not definite the caller must check what it gets.
    """

    def __init__(self, structure: Structure, A: Matrix, transposed: Matrix | None = None) -> None:
        self._order, self._position = structure.order, structure.position
        self._panels = loops("factor").Panels(structure)
        self._tallest, self._solve_seconds = int(structure.heights.max()), structure.entries * 1e-9
        self._upper = self._filled(structure, A)
        self._lower = self._upper if transposed is None else self._filled(structure, transposed)
        self._eliminate(structure, SHIFT / 16 * float(np.abs(A.diagonal()).mean()))

    def solve(self, rows: np.ndarray, transposed: bool = False) -> np.ndarray:
        """A⁻¹ b, or A'⁻¹ b, for each row b."""
        factors = (self._upper, self._lower) if transposed else (self._lower, self._upper)
        out = np.empty(rows.shape)

        def work(start: int, stop: int) -> None:
            for row in range(start, stop):
                x = rows[row].take(self._order)
                self._panels.solve(*factors, x, np.zeros(self._tallest + _PADDING))
                x.take(self._position, out=out[row], mode="clip")

        map_ranges(work, len(rows), len(rows) * self._solve_seconds)
        return out

    def _filled(self, structure: Structure, A: Matrix) -> np.ndarray:
        factor, slots = np.empty(structure.entries + _PADDING), per_thread(lambda: np.empty_like(self._order))
        factor[structure.entries :] = 0
        given = A.data, A.indices, A.indptr, self._order, self._position, 1 + SHIFT, factor
        map_ranges(
            lambda start, stop: self._panels.fill(*given, slots(), start, stop),
            len(structure.widths),
            structure.entries * 1e-9,
        )
        return factor

    def _eliminate(self, structure: Structure, least_pivot: float) -> None:
        factors, products = (self._lower, self._upper), structure.panel_products
        slots = per_thread(lambda: np.empty(self._tallest, np.intc))
        shared = products > _SHARED_PRODUCTS
        opens = shared | np.r_[True, shared[:-1] | (np.diff(np.cumsum(products) // _RUN_PRODUCTS) > 0)]
        runs = list(pairwise([*np.flatnonzero(opens), len(products)]))

        def spread(task: tuple[int, int, int]) -> None:
            self._panels.spread(*factors, slots(), *task)

        with progress("factor", len(runs)) as advance:
            for start, stop in runs:
                self._panels.eliminate(*factors, least_pivot, slots(), start, stop, not shared[start])
                if shared[start]:
                    height = structure.heights[start]
                    cuts = [*range(structure.widths[start], height, _PANEL_WIDTH), height]
                    map_tasks(spread, [(start, *columns) for columns in pairwise(cuts)])
                advance()
