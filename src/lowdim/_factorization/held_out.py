"""Line held-out interactions up with a fitted recommender."""

from typing import Any, NamedTuple

import numpy as np

from lowdim._base.parameters import BOOLEAN, FINITE, NONE, integer
from lowdim._factorization.ids import IdIndex, distinct
from lowdim._factorization.interactions import from_matrix, is_frame, keep_entries
from lowdim._factorization.recommender import Recommender
from lowdim._routines.arrays import Matrix, entry_rows


class HeldOut(NamedTuple):
    """A matrix, and the model's position for each of its rows and columns, or -1."""

    matrix: Matrix
    users: np.ndarray
    items: np.ndarray


class Hits(NamedTuple):
    """For each user with a relevant item: which places of the list hold one, and how many there are."""

    places: np.ndarray
    n_relevant: np.ndarray

    def ndcg(self) -> float:
        gains = 1 / np.log2(np.arange(self.places.shape[1]) + 2)
        best = gains.cumsum()[np.minimum(self.n_relevant, len(gains)) - 1]
        return float(np.mean(self.places @ gains / best))


def read_held_out(model: Recommender, X: Any, y: Any = None) -> HeldOut:
    """The rows of a matrix are the first of `user_ids_`, and any beyond them are unknown users."""
    if is_frame(X):
        users, items, values = model._triples(X, y)
        user_index, item_index = (
            IdIndex(distinct(users, "user"), "user"),
            IdIndex(distinct(items, "item"), "item"),
        )
        matrix = model._assemble(user_index.positions(users), len(user_index.ids), item_index, items, values)
        rows, columns = (
            model._user_index.positions(user_index.ids),
            model._item_index.positions(item_index.ids),
        )
    else:
        matrix = from_matrix(model._validate(X, reset=False, check_finite=False))
        rows, columns = map(np.arange, matrix.shape)
        rows[len(model.user_ids_) :] = -1
    matrix = model._usable(matrix)
    if not matrix.nnz:
        raise ValueError("The held-out data has no entries to score.")
    return HeldOut(matrix, rows, columns)


def find_hits(
    model: Recommender, held_out: HeldOut, k: int, min_value: float | None, exclude_seen: bool
) -> Hits:
    integer(1).check("k", k)
    (FINITE | NONE).check("min_value", min_value)
    BOOLEAN.check("exclude_seen", exclude_seen)
    matrix, users, items = held_out
    if min_value is not None:
        matrix = keep_entries(matrix, matrix.data >= min_value)
        if not matrix.nnz:
            raise ValueError(f"No held-out value reaches min_value={min_value}.")
    n_relevant = np.diff(matrix.indptr)
    active = np.flatnonzero(n_relevant)
    found, _ = model._top_items(users[active], k, exclude_seen)
    # One key for each pair. Unknown items and padding get keys that cannot meet.
    stride, columns = len(model.item_ids_) + 2, items[matrix.indices]
    relevant = np.sort(entry_rows(matrix) * stride + np.where(columns < 0, stride - 2, columns))
    listed = active[:, None] * stride + found
    places = relevant[np.searchsorted(relevant, listed).clip(max=len(relevant) - 1)] == listed
    return Hits(places, n_relevant[active])
