"""Shortest paths from many sources at once, one source in each vector lane (see geodesic.pyx)."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from lowdim._routines.arrays import Matrix
from lowdim._routines.graphs import undirected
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
    starts = np.arange(n) if sources is None else sources
    require_geodesic_memory(len(starts), n, dtype, "Pass fewer sources.")
    out = aligned_empty((len(starts), n), dtype)
    graph = undirected(graph)
    if len(starts) <= 4 * _PIVOTS:
        paths = _Paths(graph, np.float64)
        map_ranges(
            lambda start, stop: [paths.write_one(starts[row], out[row]) for row in range(start, stop)],
            len(starts),
            len(starts) * paths.dijkstra_seconds,
            scratch_bytes=paths.scratch_bytes,
        )
    else:
        _fill_in_lanes(graph, starts, out)
    if sources is None:
        symmetrise = partial(loops("geodesic", dtype).symmetrise, out)
        map_ranges(symmetrise, n, out.nbytes * 1e-10, multiple=64)
    return out


def _fill_in_lanes(graph: Matrix, sources: np.ndarray, out: np.ndarray) -> None:
    coordinates = _Paths(graph, np.float64).pivot_distances()
    steps = coordinates.max() / max(np.median(graph.data) if graph.nnz else 1, np.finfo(float).tiny * 1e150)
    dtype = out.dtype if steps <= _MOST_FLOAT32_STEPS and coordinates.max() < 1e37 else np.dtype(np.float64)
    # Vertices that are near in the graph become near in memory, and so do the sources of a batch.
    vertices = _spatial_order(coordinates)
    position = np.argsort(vertices).astype(np.intc)
    paths = _Paths(graph[vertices], dtype, position)
    rows = np.argsort(position[sources], kind="stable")

    def work(first: int) -> None:
        group = rows[first : first + _SOURCES_PER_GROUP]
        paths.write_group(position[sources[group]].astype(np.int64), group, out)

    groups = range(0, len(rows), _SOURCES_PER_GROUP)
    map_tasks(work, groups, scratch_bytes=paths.scratch_bytes, label="geodesics")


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
    """A symmetric graph, with each thread's scratch. Its rows are in the order that `position` gives."""

    def __init__(self, graph: Matrix, dtype: DTypeLike, position: np.ndarray | None = None) -> None:
        self.n, n_edges = graph.shape[0], graph.nnz
        self.native, self.dtype = loops("geodesic", dtype), dtype
        self.position: Any = slice(None) if position is None else position
        indices = graph.indices.astype(np.intc) if position is None else position[graph.indices]
        self.arrays = graph.indptr.astype(np.int64), indices, graph.data.astype(dtype)
        self.width = self.native.sources_per_batch
        self.scratch_bytes = 16 * n_edges + self.n * (13 + self.width * np.dtype(dtype).itemsize)
        self.dijkstra_seconds = self.n * 6e-8 + n_edges * 2e-9
        self._heap = per_thread(lambda: (np.empty(n_edges + 1), np.empty(n_edges + 1, np.int64)))
        self._lanes = per_thread(
            lambda: (aligned_empty((self.n, self.width), dtype), np.empty(self.n, np.uint8))
        )

    def dijkstra(self, sources: Any) -> tuple[np.ndarray, np.ndarray]:
        """Distances from the first source in each component, and the reached vertices in order."""
        distances, order = np.empty(self.n, self.dtype), np.empty(self.n, np.intc)
        reached = self.native.dijkstra(
            *self.arrays, np.asarray(sources, np.int64), distances, order, *self._heap()
        )
        return distances, order[:reached]

    def pivot_distances(self) -> np.ndarray:
        """Distances from a few far-apart vertices of each component: rough coordinates, (pivots, n)."""
        rows, nearest = [], self.dijkstra(np.arange(self.n))[0]
        for _ in range(_PIVOTS):
            rows.append(self.dijkstra(np.argsort(-nearest))[0])
            nearest = np.minimum(nearest, rows[-1]) if len(rows) > 1 else rows[-1]
        return np.minimum(rows, np.finfo(float).max)

    def write_one(self, source: int, out: np.ndarray) -> None:
        with np.errstate(over="ignore"):
            out[:] = self.dijkstra([source])[0][self.position]

    def write_group(self, sources: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
        """Sources near each other share one order of visits."""
        order = self.dijkstra(np.roll(sources, len(sources) // 2))[1]
        labels, stale = self._lanes()
        in_lanes = True
        for first in range(0, len(sources), self.width):
            batch, batch_rows = sources[first : first + self.width], rows[first : first + self.width]
            # Scattered sources agree on no order. A visit costs about a third of one in Dijkstra's algorithm.
            budget = 2 * len(batch) * len(order)
            n_near = 8 * _SOURCES_PER_GROUP
            left = in_lanes and self.native.relax(*self.arrays, batch, order, n_near, budget, labels, stale)
            VISITS.append((budget - left) / len(order))
            in_lanes = left > 0
            if not in_lanes:
                for source, row in zip(batch, batch_rows, strict=True):
                    self.write_one(source, out[row])
            elif out.dtype == labels.dtype:
                self.native.write_rows(labels, self.position, batch_rows, out)
            else:
                with np.errstate(over="ignore"):
                    out[batch_rows] = labels[self.position, : len(batch)].T


VISITS = []
