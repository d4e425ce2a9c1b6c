"""Exact neighbours among a fixed set of rows, by whichever route is fastest."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from lowdim._routines.arrays import Matrix, index_type
from lowdim._routines.image.column_sum import ColumnSums
from lowdim._routines.keys import KeyBlocks, exact_keys, pair_seconds, require_common_scale
from lowdim._routines.metrics import ANGULAR, Metric, peak_of, safe_scale, scaled
from lowdim._routines.neighbors.blocks import answer_from_blocks, given_blocks, other_blocks, sort_rows
from lowdim._routines.neighbors.cells import FEWEST_ROWS, CellSearch
from lowdim._routines.neighbors.copies import stand_ins
from lowdim._routines.neighbors.few import FEW_METRICS, FewSearch
from lowdim._routines.neighbors.selection import PAIR_BYTES, Found, Question, Tally
from lowdim._routines.neighbors.tiles import TileSearch
from lowdim._routines.neighbors.tree import TREE_MEASURES, TreeSearch, tree_is_faster
from lowdim._routines.sparse_keys import SparseKeys
from lowdim._runtime.cpu import tier
from lowdim._runtime.memory import require_memory
from lowdim._runtime.pool import map_ranges

# A radius search over more pairs than this first tries a few queries, to learn how much it will find.
_PAIRS_WITHOUT_TRIAL = 10**7
_TRIAL_QUERIES = 32


class NeighborIndex:
    """Neighbours are ranked by exact float64 keys, and equal keys by index, so every route gives one answer.
    Only the algorithm "approximate" may miss some.

    With the metric "precomputed", X and the queries hold distances to the rows, dense or as a sparse graph.
    In every method, `queries=None` asks about the rows themselves, each without itself.
    """

    def __init__(self, X: Matrix, metric: Metric, algorithm: str = "auto", peak: float | None = None) -> None:
        """`peak` is the largest magnitude in X, if the caller knows it."""
        if X.shape[0] >= 2**31:
            raise ValueError(f"A neighbour search takes fewer than 2**31 rows; got {X.shape[0]:,}.")
        self.X, self.metric, self.algorithm = X, metric, algorithm
        self._cache: dict[Any, Any] = {}
        if peak is not None and metric.keeps_values and safe_scale(peak) == 1:
            self._cache["peak"] = peak  # Nothing can be wrong, so any copy can wait for a search.
        else:
            self._rows()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_cache": {}}

    def subset(self, rows: np.ndarray) -> "NeighborIndex":
        return NeighborIndex(self.X[rows], self.metric, self.algorithm)

    def nearest(self, queries: Matrix | None, k: int) -> Found:
        """Float64 distances and indices, each (queries, k), nearest first."""
        n_rows = self.X.shape[0]
        if k > n_rows - (queries is None):
            sign, aside = ("<", ", and no row is its own neighbour") if queries is None else ("<=", "")
            raise ValueError(
                f"Expected n_neighbors {sign} n_samples_fit, but n_neighbors = {k} and "
                f"n_samples_fit = {n_rows} (n_samples = {n_rows}){aside}."
            )
        if self.metric.name == "precomputed" and sp.issparse(self.X if queries is None else queries):
            return _nearest_stored(self._stored(queries), k)
        if answer := self.nearest_to_few(queries, k) or self._nearest_without_copies(queries, k):
            return answer
        question = Question((self.X if queries is None else queries).shape[0], k, skip_self=queries is None)
        self._answer(queries, question)
        keys, scale = question.keys, self._rows()[1]
        map_ranges(
            lambda start, stop: self.metric.distances(keys[start:stop], scale), len(keys), keys.size * 1e-9
        )
        return keys, question.neighbors

    def nearest_to_few(self, queries: Any, k: int) -> Found | None:
        """`nearest` in one compiled call, for a few dense queries, which may be unchecked.

        None if they are anything else, or not finite, or if the general route is faster.
        """
        search = self._route(self._few_search)
        return search and search.nearest(queries, k)

    def within(self, queries: Matrix | None, radius: float, sort: bool = False) -> Matrix:
        """A float64 CSR graph of the distances up to `radius`, by index or with `sort` by distance."""
        given = self.X if queries is None else queries
        if self.metric.name == "precomputed" and sp.issparse(given):
            stored = self._stored(queries).tocoo()
            distances, columns, rows = stored.data, stored.col, stored.row
        else:
            scale = self._rows()[1]
            question = Question(given.shape[0], 0, self.metric.key_bound(radius, scale), queries is None)
            if (
                given.shape[0] > 8 * _TRIAL_QUERIES
                and given.shape[0] * self.X.shape[0] > _PAIRS_WITHOUT_TRIAL
            ):
                question.n_expected = self._expected_within(given, question.radius)
            self._answer(queries, question)
            keys, columns, rows = question.triples()
            distances = self.metric.distances(keys, scale)
        shape, near = (given.shape[0], self.X.shape[0]), distances <= radius
        narrow = index_type(max(*shape, len(near)))
        graph = sp.csr_array(
            (distances[near], (rows[near].astype(narrow), columns[near].astype(narrow))), shape
        )
        return _sorted_by_distance(graph) if sort else graph

    def _expected_within(self, queries: Matrix, key: float) -> float:
        """About how many rows a query finds up to this key. Refuses a search that clearly cannot fit."""
        n, means = queries.shape[0], []
        for chosen in np.random.default_rng(0).integers(n, size=(4, _TRIAL_QUERIES // 4)):
            self._answer(queries[chosen], tally := Tally(len(chosen), key))
            means.append(sum(tally.counts) / len(chosen))
        # Half of what the leanest group found: a few crowded queries cannot cause a refusal.
        least = int(n * min(means) / 2)
        what = f"Holding an estimated {least:,} or more pairs within the radius"
        require_memory(PAIR_BYTES * least, what, "Lower radius.")
        return sum(means) / len(means)

    def _few_search(self) -> FewSearch | None:
        rows, scale, peak = self._rows()
        measure = self.metric.measure
        approximate = self.algorithm == "approximate" and rows.shape[0] >= FEWEST_ROWS
        if not measure or self.metric.name not in FEW_METRICS or approximate or scale != 1:
            return None
        if not isinstance(rows, np.ndarray):
            return None
        tree = self._route(TreeSearch, rows, measure, self.metric.p) if self._uses_tree() else None
        return FewSearch(rows, measure, self.metric.name == "euclidean", peak, tree)

    def _rows(self) -> tuple[Matrix, float, float]:
        """The prepared rows, the scale that has been applied to them, and their largest magnitude."""
        if "rows" not in self._cache:
            rows, measure, peak = self.metric.prepare(self.X), self.metric.measure, self._cache.get("peak")
            if peak is None:
                peak = 1.0 if measure is None or measure in ANGULAR else peak_of(rows)
            scale = safe_scale(peak)
            require_common_scale(measure, rows, scale)
            self._cache["rows"] = scaled(rows, scale), scale, peak * scale
        return self._cache["rows"]

    def _route(self, make: Any, *args: Any) -> Any:
        key = make.__name__, tier()
        if key not in self._cache:
            self._cache[key] = make(*args)
        return self._cache[key]

    def _uses_tree(self) -> bool:
        rows, measure = self._rows()[0], self.metric.measure
        if not isinstance(rows, np.ndarray) or measure not in TREE_MEASURES or self.algorithm == "brute":
            return False
        return self.algorithm == "kd_tree" or tree_is_faster(len(rows), rows.shape[1], measure)

    def _is_own(self, queries: Matrix | None) -> bool:
        X = self.X
        if queries is None or queries is X:
            return True
        dense = isinstance(X, np.ndarray) and isinstance(queries, np.ndarray)
        return (
            dense and X.shape == queries.shape and (X[0] == queries[0]).all() and np.array_equal(X, queries)
        )

    def _answer(self, queries: Matrix | None, question: Question) -> None:
        metric, (rows, scale, peak), n_rows = self.metric, self._rows(), self.X.shape[0]
        if metric.name == "precomputed":
            return answer_from_blocks(given_blocks(self.X if queries is None else queries), n_rows, question)
        if self._is_own(queries):
            queries = rows
        elif isinstance(rows, np.ndarray) == isinstance(queries, np.ndarray):
            queries = scaled(metric.prepare(queries), scale)
        else:  # The dense side becomes sparse, never the reverse.
            index = self if sp.issparse(rows) else self._route(self._sparse_twin)
            index._answer(sp.csr_array(queries), question)
            return None
        if metric.name == "column_sum":
            blocks = self._route(ColumnSums, rows, metric.params["n_columns"]).blocks_from(queries)
            return answer_from_blocks(blocks, n_rows, question)
        if metric.measure is None:
            return answer_from_blocks(other_blocks(queries, rows, metric), n_rows, question)
        if queries is not rows and metric.measure not in ANGULAR:
            query_peak = peak_of(queries)
            if query_peak > 1e150:
                raise ValueError(
                    "The queries are so much larger than the fitted data that distances overflow."
                )
            if query_peak > 1e12 * (peak or 1) and isinstance(rows, np.ndarray):  # Out of any screen's range.
                exact = exact_keys(metric.measure, metric.p, queries, rows)
                seconds = len(queries) * n_rows * pair_seconds(metric.measure, queries, rows)
                blocks = KeyBlocks(lambda first, out: exact.block(first, 0, out), seconds)
                return answer_from_blocks(blocks, n_rows, question)
        if not isinstance(rows, np.ndarray):
            blocks = self._route(SparseKeys, metric.measure, metric.p, rows).blocks_from(queries)
            return answer_from_blocks(blocks, n_rows, question)
        if self._uses_tree():
            return self._route(TreeSearch, rows, metric.measure, metric.p).answer(queries, question)
        if self.algorithm == "approximate" and question.k and n_rows >= FEWEST_ROWS:
            cells = self._route(CellSearch, rows, metric.measure, metric.p, peak)
            if plan := cells.plan_for(question.k):
                return cells.follow(plan, queries, question)
        return self._route(TileSearch, rows, metric.measure, metric.p, peak).answer(queries, question)

    def _sparse_twin(self) -> "NeighborIndex":
        return NeighborIndex(sp.csr_array(self.X), self.metric)

    def _nearest_without_copies(self, queries: Matrix | None, k: int) -> Found | None:
        """Only the first k + 1 copies of a row can be anyone's neighbours, and later ones have the last's."""
        n_queries = (self.X if queries is None else queries).shape[0]
        if self.algorithm == "approximate" and self.X.shape[0] >= FEWEST_ROWS:
            n_queries = self.X.shape[0]  # The cells, and so the answer, must not depend on the batch.
        if min(n_queries, self.X.shape[0]) < 2000 or self.metric.measure is None or self._uses_tree():
            return None
        known = self._cache.get("copies")
        if known is None or known[0] != k:
            known = self._cache["copies"] = k, self._without_copies(k + 1)
        if known[1] is None:
            return None
        stand_in, kept, index = known[1]
        if not self._is_own(queries):
            distances, neighbors = index.nearest(queries, k)
            return distances, kept[neighbors]
        distances, neighbors = index.nearest(None if queries is None else index.X, k)
        answers = np.searchsorted(kept, stand_in)
        return distances[answers], kept[neighbors][answers]

    def _without_copies(self, keep: int) -> tuple[np.ndarray, np.ndarray, "NeighborIndex"] | None:
        stand_in = stand_ins(self._rows()[0], keep)
        if stand_in is None or len(kept := np.unique(stand_in)) == len(stand_in):
            return None
        return stand_in, kept, self.subset(kept)

    def _stored(self, queries: Matrix | None) -> Matrix:
        """The candidates of a precomputed graph, in float64."""
        if queries is not None:
            return queries.astype(np.float64)
        X = self.X.tocoo()
        others = X.row != X.col
        return sp.csr_array((X.data[others], (X.row[others], X.col[others])), X.shape, dtype=np.float64)


def _sorted_by_distance(graph: Matrix) -> Matrix:
    distances, indices = graph.data.copy(), graph.indices.astype(np.int64)
    sort_rows(graph.indptr.astype(np.int64), distances, indices)
    return sp.csr_array((distances, indices.astype(graph.indices.dtype), graph.indptr), graph.shape)


def _nearest_stored(graph: Matrix, k: int) -> Found:
    counts = np.diff(graph.indptr)
    if counts.min() < k:
        raise ValueError(
            f"{k} neighbors per sample are required, but row {counts.argmin()} of the precomputed graph "
            f"has only {counts.min()}. Build the graph with more, or lower n_neighbors."
        )
    graph = _sorted_by_distance(graph)
    first = graph.indptr[:-1, None] + np.arange(k)
    return graph.data[first], graph.indices[first].astype(np.int64)
