"""For each user, the items of highest product, without the matrix of all products."""

import math
from typing import Any, NamedTuple

import numpy as np

from lowdim._routines.arrays import Matrix
from lowdim._routines.panels import pack, tile_seconds
from lowdim._runtime.cpu import loops, tier
from lowdim._runtime.memory import require_memory
from lowdim._runtime.pool import map_ranges


class Users(NamedTuple):
    """For each user: factors, what is added to every score, and the items to skip.

    Those of user i are skipped[indptr[i]:indptr[i + 1]], ascending. The pointers are int64, the items int32.
    """

    factors: np.ndarray
    offsets: np.ndarray | None = None
    indptr: np.ndarray | None = None
    skipped: np.ndarray | None = None

    def skipping(self, matrix: Matrix) -> "Users":
        return self._replace(indptr=matrix.indptr.astype(np.int64), skipped=matrix.indices.astype(np.int32))


class Catalogue:
    """Items' rows, packed for the tile on first use. They go by ascending `labels`, or else by position.

    Scores are clipped at `ceiling`.
    """

    def __init__(self, rows: np.ndarray, labels: np.ndarray | None = None, ceiling: float = math.inf) -> None:
        self.rows = np.ascontiguousarray(rows)
        self._labels, self._ceiling = None if labels is None else labels.astype(np.int32), ceiling
        self._rankers: dict[str, Any] = {}

    def ranker(self) -> Any:
        if (ranker := self._rankers.get(tier())) is None:
            packed, native = pack(self.rows, self.rows.dtype), loops("top_products", self.rows.dtype)
            ranker = self._rankers[tier()] = native.Ranker(packed, self._labels, self._ceiling)
        return ranker


def top_products(
    users: Users, rows: np.ndarray, catalogue: Catalogue, n: int, banned: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The n best labels for each user in `rows` and their scores, padded with -1 and -inf.

    If the items' rows are one longer than the users', the last value is a bias. `banned` flags, by label, the
    items that nobody gets. Equal products go to the lower label.
    """
    dtype, n_items, n_users, n = catalogue.rows.dtype, len(catalogue.rows), len(rows), int(n)
    if n_users * n > 10_000:
        require_memory(24 * n_users * n, f"A list of {n:,} items for each of {n_users:,}", "Lower n.")
    found, scores = np.empty((n_users, n), np.intp), np.empty((n_users, n), dtype)
    if not n_items:
        found[:], scores[:] = -1, -np.inf
        return found, scores
    factors, offsets, indptr, skipped = users
    factors, rank = np.ascontiguousarray(factors, dtype), catalogue.ranker().rank
    given = factors, factors.shape[1], rows, indptr, skipped, banned, offsets, found, scores, n
    if n_users == 1 or n_users * (n + n_items) < 10_000:
        rank(*given, 0, n_users)
    else:
        seconds = tile_seconds("product", n_users * n_items, factors.shape[1], dtype)
        seconds += n_users * min(n, n_items) * 1e-7
        map_ranges(lambda start, stop: rank(*given, start, stop), n_users, seconds, multiple=8)
    return found, scores
