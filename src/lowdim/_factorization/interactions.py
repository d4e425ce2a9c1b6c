"""Read ratings and counts from matrices and data frames."""

import math
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from lowdim._base.data import check_matrix, require_finite
from lowdim._factorization.ids import as_ids
from lowdim._routines.arrays import Matrix, index_type, peak_magnitude, with_values
from lowdim._routines.sparsify import stored_where


class Triples(NamedTuple):
    users: np.ndarray
    items: np.ndarray
    values: np.ndarray


def is_frame(X: Any) -> bool:
    return hasattr(X, "columns")


def read_pairs(pairs: Any) -> tuple[np.ndarray, np.ndarray]:
    """The user ids and item ids of a frame, or of anything else with two columns."""
    if is_frame(pairs):
        users, items = _id_columns(pairs)
    else:
        table = np.asarray(pairs) if hasattr(pairs, "__array__") else np.array(list(pairs), object)
        if table.shape == (0,):
            table = table.reshape(0, 2)
        if table.ndim < 2 or table.shape[1] != 2:
            raise ValueError(f"pairs must have shape (n, 2), a user and an item each; got {table.shape}.")
        users, items = (table[:, 0], table[:, 1]) if table.ndim == 2 else zip(*pairs, strict=True)
    return as_ids(users, "user"), as_ids(items, "item")


def _id_columns(frame: Any) -> tuple[Any, Any]:
    names = frame.columns
    if len(names) not in (2, 3) or not (getattr(names, "is_unique", False) or len(set(names)) == len(names)):
        raise ValueError(
            "A data frame must have the columns user, item and optionally value, in that order and with "
            f"different names; got {len(names)} columns: {list(names)[:6]}. Pass a users × items matrix as "
            "an array."
        )
    # pandas takes longer to make a Series than a prediction takes. This way round it is private, so optional.
    if type(frame).__module__.startswith("pandas") and (column := getattr(frame, "_get_column_array", None)):
        return column(0), column(1)
    return frame[names[0]], frame[names[1]]


def read_triples(frame: Any, y: Any, default: float | None) -> Triples:
    """The rows of a frame. Values come from its third column, else from `y`, else they are `default`."""
    users, items = read_pairs(frame)
    if len(frame.columns) == 3:
        y = frame[frame.columns[2]]
    elif y is None and default is None:
        raise ValueError("The data frame has no ratings: add a third column, or pass them as y.")
    values = np.full(len(users), default) if y is None else np.asarray(y)
    if values.shape != users.shape:
        raise ValueError(
            f"y must have one value for each of the {len(users)} rows; got shape {values.shape}."
        )
    if values.dtype.kind == "M":
        raise ValueError("The third column, or y, must hold numbers, not dates.")
    if len(values):
        try:
            values = check_matrix(values[:, None], check_finite=False)[:, 0]
        except (TypeError, ValueError) as error:
            raise ValueError(f"The third column, or y, must hold numbers: {error}") from None
        check_matrix(values[:, None], "X", allow_nan=True)
    known = ~np.isnan(values.astype(float, copy=False))
    return (
        Triples(users, items, values) if known.all() else Triples(users[known], items[known], values[known])
    )


def from_triples(triples: Triples, shape: tuple[int, int], *, average: bool) -> Matrix:
    """CSR from positions, leaving out those that are -1. Repeated pairs are averaged or summed."""
    if len(triples.values) and min(triples.users.min(), triples.items.min()) < 0:
        known = (triples.users >= 0) & (triples.items >= 0)
        triples = Triples(*(column[known] for column in triples))
    n, index = len(triples.values), index_type(max(len(triples.values), *shape))
    # Two counting sorts, by item and then by user, are several times faster than sorting each row.
    one_a_row = triples.values, triples.items.astype(index), np.arange(n + 1, dtype=index)
    by_item = sp.csr_array(one_a_row, shape=(n, shape[1])).tocsc()
    users = triples.users.astype(index)[by_item.indices]
    matrix = sp.csc_array((by_item.data, users, by_item.indptr), shape=shape).tocsr()
    if not matrix.has_canonical_format:
        repeats = with_values(matrix, np.ones_like(matrix.data)).copy()
        matrix.sum_duplicates()
        if average:
            repeats.sum_duplicates()
            matrix.data /= repeats.data
        check_matrix(matrix, sparse=True)
    return matrix


def from_matrix(X: Matrix) -> Matrix:
    """CSR of the entries of a checked matrix that are stored and not NaN. Infinity is refused here."""
    is_dense = isinstance(X, np.ndarray)
    if not is_dense and not math.isnan(peak_magnitude(X.data)):
        return X
    require_finite(X, allow_nan=True)
    return stored_where(X, ~np.isnan(X)) if is_dense else keep_entries(X, ~np.isnan(X.data))


def keep_entries(matrix: Matrix, keep: np.ndarray) -> Matrix:
    """The stored entries where `keep` is set. Stored zeros stay stored."""
    if keep.all():
        return matrix
    indptr = matrix.indptr - np.searchsorted(np.flatnonzero(~keep), matrix.indptr).astype(matrix.indptr.dtype)
    return sp.csr_array((matrix.data[keep], matrix.indices[keep], indptr), shape=matrix.shape)
