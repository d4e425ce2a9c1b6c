"""Lay out a fuzzy graph, and place new rows in the layout."""

from functools import lru_cache, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from lowdim._routines.arrays import Matrix, with_values
from lowdim._routines.neighbors.blocks import sort_rows
from lowdim._runtime.cpu import loops
from lowdim._runtime.memory import aligned_empty
from lowdim._runtime.pool import map_ranges, map_tasks, per_thread, split
from lowdim._runtime.progress import progress

# The last epochs end on the heaviest edges, which draws the nearest rows together. With longer steps, or for
# longer, that tears a surface apart.
_SETTLING_SHARE = 0.3
_MOST_SETTLING_EPOCHS = 60
_JITTER = np.float32(1e-4)


class Forces(NamedTuple):
    """Points at distance r are alike by 1 / (1 + a r^2b). Each sampled edge brings `n_negatives` pushes."""

    a: float
    b: float
    repulsion: float
    n_negatives: int


class Slots(NamedTuple):
    """A graph's edges as the hot loop samples them. Its vertex i is the graph's `order[i]`."""

    order: np.ndarray
    first_slots: np.ndarray
    ends: np.ndarray
    shares: np.ndarray
    rates: np.ndarray


@lru_cache
def similarity_curve(min_dist: float, spread: float) -> tuple[float, float]:
    """The a and b for which 1 / (1 + a r^2b) is closest to min(1, exp((min_dist - r) / spread))."""
    r = np.linspace(0, 3, 300)[1:]
    wanted = np.exp(np.minimum(min_dist / spread - r, 0))
    a, b = least_squares(lambda p: 1 / (1 + p[0] * r ** (2 * p[1])) - wanted, [1.0, 1.0], method="lm").x
    return float(a / spread ** (2 * b)), float(b)


def without_faint_edges(graph: Matrix, n_epochs: int) -> Matrix:
    """A copy whose heaviest edge weighs 1, without those too light to be sampled once in `n_epochs`."""
    graph = graph.copy()
    graph.data /= graph.data.max(initial=np.finfo(np.float32).tiny)
    graph.data[graph.data < 1 / n_epochs] = 0
    graph.eliminate_zeros()
    return graph


def edge_slots(graph: Matrix) -> Slots:
    """Vertices with as many edges, of about the same weight, share a block, so that few lanes idle."""
    native, n, degrees = loops("umap_layout", np.float32), graph.shape[0], np.diff(graph.indptr)
    order = np.lexsort((graph @ np.ones(n, np.float32), -degrees)).astype(np.intc)
    position = np.empty_like(order)
    position[order] = np.arange(n)
    indptr, weights, indices = (
        graph.indptr.astype(np.int64),
        graph.data.astype(float),
        graph.indices.astype(np.int64),
    )
    sort_rows(indptr, weights, indices)
    first_slots = np.r_[0, degrees[order[:: native.block]]].cumsum(dtype=np.int64)
    shape = (first_slots[-1], native.block)
    slots = Slots(
        order,
        first_slots,
        aligned_empty(shape, np.intc),
        aligned_empty(shape, np.float32),
        np.zeros(shape[0], np.float32),
    )
    slots.ends[:] = slots.shares[:] = 0
    work = partial(native.fill_slots, indptr, indices, weights, order, position, *slots[1:])
    map_ranges(work, len(first_slots) - 1, graph.nnz * 4e-9)
    return slots


def lay_out(
    graph: Matrix,
    start: np.ndarray,
    forces: Forces,
    n_epochs: int,
    learning_rate: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """The float32 points after `n_epochs`. An epoch samples each edge in proportion to its weight.

    In an epoch a vertex moves only itself, against where the others were before, so threads change nothing.
    """
    # Ties between weights would go by index. On sorted rows, such as a grid's, whole regions would then step
    # the same way at once, which tears the map.
    slots = edge_slots(with_values(graph, graph.data * (1 - _JITTER * rng.random(graph.nnz, np.float32))))
    native, (n, d) = loops("umap_layout", np.float32), start.shape
    n_blocks, credit = len(slots.first_slots) - 1, rng.random(len(slots.rates), np.float32)
    points, moved = aligned_empty((2, d, (n_blocks + 1) * native.block), np.float32)
    points[:, :n], again = start[slots.order].T, np.arange(n, points.shape[1]) % n
    scratch = per_thread(partial(aligned_empty, 2 * d * native.block, np.float32))
    tasks = _equal_tasks(slots, 6e-11 * (3.0 + forces.n_negatives) * native.block * (4 + d))

    def work(state: tuple[object, ...], blocks: tuple[int, int]) -> None:
        native.epoch(*state, scratch(), *blocks)

    with progress("layout", n_epochs) as advance:
        for epoch in range(n_epochs):
            points[:, n:], seeds = points[:, again], rng.bit_generator.random_raw(n_blocks)
            step = learning_rate * (1 - epoch / n_epochs)
            settling = n_epochs - epoch <= min(_MOST_SETTLING_EPOCHS, _SETTLING_SHARE * n_epochs)
            state = points, moved, n, *slots[1:], credit, seeds, step, settling, *forces
            map_tasks(partial(work, state), tasks)
            points, moved = moved, points
            advance()
    layout = np.empty((n, d), np.float32)
    layout[slots.order] = points[:, :n].T
    return layout


def _equal_tasks(slots: Slots, slot_seconds: float) -> list[tuple[int, int]]:
    """Ranges of blocks that sample about as many slots. The first blocks hold far more than the last."""
    costs = np.r_[0, slots.rates.cumsum(dtype=float)][slots.first_slots] + np.arange(len(slots.first_slots))
    ranges = split(int(costs[-1]), costs[-1] * slot_seconds)
    cuts = np.searchsorted(costs, [first for first, _ in ranges])
    return list(pairwise(np.unique([*cuts, len(costs) - 1]).tolist()))


def place(
    embedding: np.ndarray, neighbors: np.ndarray, weights: np.ndarray, a: float, b: float
) -> np.ndarray:
    """For each row, the point to which the weighted pulls of its neighbours in `embedding` draw it."""
    (n, k), d = neighbors.shape, embedding.shape[1]
    native, placed = loops("umap_rows"), np.empty((n, d))

    def work(start: int, stop: int) -> None:
        near = np.ascontiguousarray(embedding[neighbors[start:stop]].transpose(0, 2, 1), np.float64)
        native.place(near, weights[start:stop], a, b, placed[start:stop], np.empty(k))

    map_ranges(work, n, n * k * (20 + d) * 5e-9)
    return placed
