"""Shortest paths from many sources at once, one source in each vector lane (see geodesic.pyx)."""

from collections.abc import Iterable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from lowdim._routines.arrays import Matrix, peak_magnitude
from lowdim._routines.graphs import renumbered, undirected
from lowdim._runtime.cpu import loops
from lowdim._runtime.memory import aligned_empty, require_memory
from lowdim._runtime.pool import map_ranges, map_tasks, per_thread

_PIVOTS = 8
_SOURCES_PER_GROUP = 128
# The rounding of a float32 sum grows with its terms, so paths of more steps are added up in float64.
_MOST_FLOAT32_STEPS = 300


def require_geodesic_memory(n_sources: int, n: int, dtype: DTypeLike, remedy: str) -> None:
    what = f"A {n_sources:,} × {n:,} matrix of geodesic distances"
    require_memory(n_sources * n * np.dtype(dtype).itemsize, what, remedy)


def geodesics(graph: Matrix, sources: np.ndarray | None, dtype: DTypeLike) -> np.ndarray:
    """Distances (sources, n) along a CSR graph's edges, taken both ways. All pairs are exactly symmetric."""
    n = graph.shape[0]
    if peak_magnitude(graph.data) * n > 1e308:
        # A path that overflows would pass for a gap, and a search from several sources would count twice.
        out = geodesics(graph * 2.0**-32, sources, dtype)
        with np.errstate(over="ignore"):
            return np.multiply(out, 2.0**32, out=out)
    starts = np.arange(n) if sources is None else sources
    require_geodesic_memory(len(starts), n, dtype, "Pass fewer sources.")
    out = aligned_empty((len(starts), n), dtype)
    # Neighbours become near in memory, which makes a search of a million twice as fast.
    graph, position = renumbered(graph)
    graph, starts = undirected(graph), position[starts].astype(np.int64)
    paths = _Paths(graph, np.float64, position)
    if len(starts) <= 3 * _PIVOTS:

        def work(start: int, stop: int) -> None:
            paths.write_singly(starts[start:stop], range(start, stop), out)

        seconds = len(starts) * (n * 6e-8 + graph.nnz * 2e-9)
        map_ranges(work, len(starts), seconds, scratch_bytes=paths.scratch_bytes)
    else:
        coordinates, orders = paths.from_pivots()
        if out.dtype == np.float32 and graph.nnz:
            step = float(np.median(graph.data[:: 1 + graph.nnz // 100_000]))
            if coordinates.max() < _MOST_FLOAT32_STEPS * step and 1e-30 < step < 1e30:
                paths = _Paths(graph, np.float32, position)
        rows = _spatial_order(coordinates[:, starts])
        _fill_in_lanes(paths, starts[rows], rows, orders, out)
    if sources is None:
        symmetrise = partial(loops("geodesic", dtype).symmetrise, out)
        map_ranges(symmetrise, n, out.nbytes * 1e-10, multiple=64)
    return out


def _fill_in_lanes(
    paths: "_Paths", sources: np.ndarray, rows: np.ndarray, pivot_orders: np.ndarray, out: np.ndarray
) -> None:
    # Paths from nearby sources soon run outward from the middle one, so one order serves them. A path from
    # any source runs mostly away from or towards one of the pivots, so their orders serve scattered ones.
    scattered = 8 * len(sources) < paths.n
    size = paths.width if scattered else _SOURCES_PER_GROUP

    def work(first: int) -> None:
        group = slice(first, first + size)
        if scattered:
            paths.write_in_lanes(sources[group], pivot_orders, 0, rows[group], out)
        else:
            outward = paths.dijkstra(np.roll(sources[group], len(sources[group]) // 2))[1]
            paths.write_in_lanes(sources[group], outward[None], 8 * size, rows[group], out)

    map_tasks(work, range(0, len(rows), size), scratch_bytes=paths.scratch_bytes, label="geodesics")


def _spatial_order(coordinates: np.ndarray) -> np.ndarray:
    """Halve the columns of `coordinates` along their widest row, again and again, at whole batches."""
    order = np.arange(coordinates.shape[1])
    parts = [order]
    while parts:
        part = parts.pop()
        if len(part) > 16:
            points = coordinates[:, part]
            middle = 1 << (len(part) - 1).bit_length() - 1
            part[:] = part[np.argpartition(points[np.ptp(points, axis=1).argmax()], middle)]
            parts += [part[:middle], part[middle:]]
    return order


class _Paths:
    """A symmetric graph, with each thread's scratch. The caller's vertex v is its `position[v]`."""

    def __init__(self, graph: Matrix, dtype: DTypeLike, position: np.ndarray) -> None:
        self.n, n_edges = graph.shape[0], graph.nnz
        self.native, self.dtype = loops("geodesic", dtype), dtype
        self.position = position
        self.arrays = (
            graph.indptr.astype(np.int64),
            graph.indices.astype(np.intc, copy=False),
            graph.data.astype(dtype, copy=False),
        )
        self.width = self.native.sources_per_batch
        self.scratch_bytes = 16 * n_edges + self.n * (13 + self.width * np.dtype(dtype).itemsize)
        self._heap = per_thread(lambda: (np.empty(n_edges + 1), np.empty(n_edges + 1, np.int64)))
        # Naming self in the function would make a cycle, and keep the scratch until the next collection.
        shape = self.n, self.width
        self._lanes = per_thread(lambda: (aligned_empty(shape, dtype), np.empty(shape[0], np.uint8)))

    def dijkstra(self, sources: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Distances from the first source in each component, and the reached vertices in order."""
        distances, order = np.empty(self.n, self.dtype), np.empty(self.n, np.intc)
        reached = self.native.dijkstra(
            *self.arrays, np.asarray(sources, np.int64), distances, order, *self._heap()
        )
        return distances, order[:reached]

    def from_pivots(self) -> tuple[np.ndarray, np.ndarray]:
        """Distances and orders of visit, each (pivots, n), from far-apart vertices of each component."""
        distances, orders = np.empty((_PIVOTS, self.n)), np.empty((_PIVOTS, self.n), np.intc)
        nearest = self.dijkstra(np.arange(self.n))[0]
        for pivot in range(_PIVOTS):
            distances[pivot], orders[pivot] = self.dijkstra(np.argsort(-nearest))
            nearest = np.minimum(nearest, distances[pivot]) if pivot else distances[0]
        return distances, orders

    def write_singly(self, sources: np.ndarray, rows: Iterable[int], out: np.ndarray) -> None:
        for source, row in zip(sources, rows, strict=True):
            with np.errstate(over="ignore"):
                out[row] = self.dijkstra([source])[0][self.position]

    def write_in_lanes(
        self, sources: np.ndarray, orders: np.ndarray, n_near: int, rows: np.ndarray, out: np.ndarray
    ) -> None:
        labels, stale = self._lanes()
        # Beyond this many visits, Dijkstra's algorithm would have been faster.
        budget = 2 * self.width * orders.shape[1]
        for first in range(0, len(sources), self.width):
            batch = slice(first, first + self.width)
            if not self.native.relax(*self.arrays, sources[batch], orders, n_near, budget, labels, stale):
                self.write_singly(sources[batch], rows[batch], out)
            elif out.dtype == labels.dtype:
                self.native.write_rows(labels, self.position, rows[batch], out)
            else:
                with np.errstate(over="ignore"):
                    out[rows[batch]] = labels[self.position, : len(rows[batch])].T
