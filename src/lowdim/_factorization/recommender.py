"""What ALS and ImplicitALS share once fitted: recommendations, similar items and new users."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from lowdim._base.estimator import fitted
from lowdim._base.parameters import BOOLEAN, integer
from lowdim._factorization.factor_model import FactorModel
from lowdim._factorization.ids import IdIndex, as_ids, distinct, is_single
from lowdim._factorization.interactions import is_frame, read_pairs
from lowdim._routines.arrays import Matrix, with_values
from lowdim._routines.top_products import Catalogue, Users, top_products

_LENGTH = integer(1)


# `set_output` wraps FactorModel.transform alone: it would give the result the index of a frame of triples.
class Recommender(FactorModel, auto_wrap_output_keys=None):
    """A subclass gives `_predict`, and overrides `_item_rows` and `_user_offsets` if it has biases."""

    @fitted
    def predict(self, pairs: Any) -> np.ndarray:
        """The model's value for each pair of user and item.

        Parameters
        ----------
        pairs : array-like or data frame of shape (n, 2)
            User ids and item ids. The third column of a data frame is ignored.

        Returns
        -------
        ndarray of shape (n,)
            An unknown id has no factors and no bias, which leaves ``ALS`` the mean and the other bias,
            and ``ImplicitALS`` 0.
        """
        users, items = read_pairs(pairs)
        return self._predict(self._user_index.positions(users), self._item_index.positions(items))

    @fitted
    def transform(self, X: Any) -> np.ndarray:
        """The factors of new users, solved exactly with the item factors held fixed.

        Parameters
        ----------
        X : data frame, sparse matrix or array
            Triples, of which those with unknown items are ignored, or a matrix with a column for each of
            ``item_ids_``.

        Returns
        -------
        ndarray of shape (n_users, n_components)
            A row for each row of a matrix, or for each user of a frame in the order of sorted ids.
        """
        return super().transform(self._read_users(X)[1] if is_frame(X) else X)

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """``fit(X, y)``, then the ``transform`` of the same interactions."""
        self.fit(X, y)
        return self.transform(self._read_users(X, y)[1] if is_frame(X) else X)

    @fitted
    def recommend(
        self,
        users: Any = None,
        n: int = 10,
        exclude_seen: bool = True,
        *,
        items: Any = None,
        exclude_items: Any = None,
        interactions: Any = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The n items of highest score for each user, best first.

        A user of whom nothing is known gets the popular items, scored by the share of users who have them.

        Parameters
        ----------
        users : id or list of ids, optional
            By default the users of ``interactions`` if that is given, otherwise ``user_ids_``.
        n : int, default=10
            The length of each list.
        exclude_seen : bool, default=True
            Leave out the items that a user had in ``fit`` or has in ``interactions``.
        items : list of ids, optional
            Choose among these items only. Unknown ids are ignored.
        exclude_items : list of ids, optional
            Never choose these items.
        interactions : data frame, sparse matrix or array, optional
            Triples, or a matrix with a row for each of ``users``. A user who has entries here is folded in
            from these alone, as by ``transform``. The model does not change.

        Returns
        -------
        items : ndarray of shape (n_users, n), or (n,) for a single id
            Item ids. Where fewer than n remain, the rest are -1 if the ids are non-negative integers and
            None otherwise.
        scores : ndarray of the same shape
            What ``predict`` gives, and ``-inf`` for padding.
        """
        _LENGTH.check("n", n)
        BOOLEAN.check("exclude_seen", exclude_seen)
        ids = None if users is None else _id_list(users, "user")
        candidates = None if items is None else distinct(self._known_items(items), "item")
        banned = None
        if exclude_items is not None:
            banned = np.zeros(len(self.item_ids_), bool)
            banned[self._known_items(exclude_items)] = True
        if interactions is not None:
            rows, fresh = self._read_fresh(ids, interactions)
        else:
            rows = np.arange(len(self.user_ids_)) if ids is None else self._user_index.positions(ids)
            fresh = None
        found, scores = self._top_items(rows, n, exclude_seen, candidates, banned, fresh)
        return _lists(self._item_index.at(found), scores, users is not None and is_single(users))

    @fitted
    def similar_items(self, items: Any, n: int = 10) -> tuple[np.ndarray, np.ndarray]:
        """For each item, the n others whose factors have the highest cosine with its own.

        Parameters
        ----------
        items : id or list of ids
            Items that were seen in ``fit``.
        n : int, default=10
            The length of each list.

        Returns
        -------
        items, cosines : ndarrays of shape (n_items, n), or (n,) for a single id
            Most similar first, and padded as by ``recommend``.
        """
        _LENGTH.check("n", n)
        index, queries, directions = self._cached("directions", self._directions)
        rows = index.positions(ids := _id_list(items, "item"))
        if -1 in rows.tolist():
            raise ValueError(f"These items were not seen in fit: {ids[rows < 0][:5].tolist()}.")
        found, cosines = top_products(queries, rows, directions, n)
        return _lists(index.at(found), cosines, is_single(items))

    def _predict(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """`predict` for positions, where -1 is unknown."""
        raise NotImplementedError

    def _item_rows(self, columns: np.ndarray | slice) -> np.ndarray:
        """Item factors, followed by their bias if the model has one."""
        return self.item_factors_[columns]

    def _user_offsets(self) -> np.ndarray | None:
        """What each user adds to every score, and last what an unknown one does."""
        return None

    def _directions(self) -> tuple[IdIndex, Users, Catalogue]:
        """The items' ids, and their unit rows as users who each skip themselves, and as items."""
        rows, bounds = _unit_rows(self.item_factors_), np.arange(len(self.item_factors_) + 1, dtype=np.int64)
        return (
            self._item_index,
            Users(rows, None, bounds, bounds.astype(np.int32)),
            Catalogue(rows, ceiling=1),
        )

    def _known_users(self) -> tuple[Users, np.ndarray]:
        """The users of `fit`, and a flag on each that has no entries. Position -1 finds one more flag."""
        users = Users(self.user_factors_, self._user_offsets(), self._seen_indptr, self._seen_items)
        return users, np.append(np.diff(self._seen_indptr) == 0, True)

    def _top_items(
        self,
        rows: np.ndarray,
        n: int,
        exclude_seen: bool,
        candidates: np.ndarray | None = None,
        banned: np.ndarray | None = None,
        fresh: Matrix | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """`recommend` for positions, where -1 is unknown. `fresh` has a row for each of `rows`."""
        users, is_cold = self._cached("known users", self._known_users)
        cold = is_cold[rows]
        if fresh is not None:
            users, rows = self._with_fresh(users, rows, fresh), np.arange(len(rows))
            cold &= np.diff(fresh.indptr) == 0
        if not exclude_seen:
            users = Users(users.factors, users.offsets)
        if candidates is None:
            catalogue = self._cached("catalogue", lambda: Catalogue(self._item_rows(slice(None))))
        else:
            catalogue = Catalogue(self._item_rows(candidates), candidates)
        found, scores = top_products(users, rows, catalogue, n, banned)
        if np.count_nonzero(cold):
            found[cold], scores[cold] = self._popular(n, candidates, banned)
        return found, scores

    def _popular(
        self, n: int, candidates: np.ndarray | None, banned: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        dtype = self.item_factors_.dtype
        counts = self._cached("counts", lambda: np.bincount(self._seen_items, minlength=len(self.item_ids_)))
        shares = (counts if candidates is None else counts[candidates]) / len(self.user_ids_)
        catalogue = Catalogue(shares[:, None].astype(dtype), candidates)
        return top_products(Users(np.ones((1, 1), dtype)), np.arange(1), catalogue, n, banned)

    def _with_fresh(self, known: Users, rows: np.ndarray, fresh: Matrix) -> Users:
        """The users in `rows`, with those who have `fresh` entries folded in. All entries count as seen."""
        factors, offsets = known.factors[rows], None if known.offsets is None else known.offsets[rows]
        new_factors, new_offsets = self._fold_in(fresh)
        folded = np.flatnonzero(np.diff(fresh.indptr))
        factors[folded] = new_factors[folded]
        if offsets is not None and new_offsets is not None:
            offsets[folded] = new_offsets[folded]
        starts = self._seen_indptr[rows]
        lengths = np.where(rows < 0, 0, self._seen_indptr[rows + 1] - starts)
        indptr = np.append(0, lengths.cumsum())
        columns = self._seen_items[np.repeat(starts - indptr[:-1], lengths) + np.arange(indptr[-1])]
        both = sp.csr_array((np.ones(len(columns), bool), columns, indptr), shape=fresh.shape)
        both += with_values(fresh, np.ones(fresh.nnz, bool))
        return Users(factors, offsets).skipping(both)

    def _read_users(self, frame: Any, y: Any = None) -> tuple[IdIndex, Matrix]:
        """The users of a frame, and their interactions with the known items."""
        users, items, values = self._triples(frame, y)
        index = IdIndex(distinct(users, "user"), "user")
        return index, self._assemble(index.positions(users), len(index.ids), self._item_index, items, values)

    def _read_fresh(self, ids: np.ndarray | None, interactions: Any) -> tuple[np.ndarray, Matrix]:
        """The users' positions in the model, and a row of `interactions` for each."""
        if not is_frame(interactions):
            fresh = self._read_matrix(interactions)
            if ids is None:
                return np.full(fresh.shape[0], -1), fresh
            if len(ids) != fresh.shape[0]:
                raise ValueError(f"interactions has {fresh.shape[0]} rows for {len(ids)} users.")
            return self._user_index.positions(ids), fresh
        index, fresh = self._read_users(interactions)
        if ids is None:
            ids = index.ids
        else:
            fresh.resize(fresh.shape[0] + 1, fresh.shape[1])  # Position -1 finds this empty row.
            fresh = fresh[index.positions(ids)]
        return self._user_index.positions(ids), self._usable(fresh)

    def _known_items(self, items: Any) -> np.ndarray:
        columns = self._item_index.positions(_id_list(items, "item"))
        return columns[columns >= 0]


def _lists(ids: np.ndarray, scores: np.ndarray, single: bool) -> tuple[np.ndarray, np.ndarray]:
    return (ids[0], scores[0]) if single else (ids, scores)


def _id_list(values: Any, what: str) -> np.ndarray:
    if isinstance(values, np.ndarray):
        return as_ids(values if values.ndim else values[None], what)
    return as_ids([values] if is_single(values) else values, what)


def _unit_rows(factors: np.ndarray) -> np.ndarray:
    # Heavily penalised factors can be too small to square.
    peaks = np.abs(factors).max(axis=1, keepdims=True)
    scaled = factors / np.where(peaks > 0, peaks, 1)
    return scaled / np.maximum(np.linalg.norm(scaled, axis=1, keepdims=True), 1)
