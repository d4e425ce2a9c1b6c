"""Users' own ids, of any hashable type, and their positions."""

from contextlib import suppress
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np

from lowdim._dask import refuse_dask


def as_ids(values: Any, what: str) -> np.ndarray:
    """A 1-D array of ids. NumPy alone would make [1, "a"] two strings, and tuples rows."""
    if type(values) is list and len(values) == 1 and type(values[0]) is int and abs(values[0]) < 2**63:
        return np.array(values, np.int64)
    if type(values) is np.ndarray and values.ndim == 1:
        return values
    refuse_dask(f"The argument with the {what} ids", values)
    if hasattr(values, "__array__"):
        # NumPy probes a pandas column for other protocols first, which takes longer than a prediction.
        ids = np.asarray(values.__array__())
        if ids.ndim != 1:
            raise ValueError(f"The {what} ids must be one-dimensional; got shape {ids.shape}.")
        return ids
    values = list(values)
    if all(kind is int or issubclass(kind, np.integer) for kind in set(map(type, values))):
        with suppress(OverflowError):
            return np.array(list(map(int, values)), np.int64)
    return np.fromiter(values, object, len(values))


def is_single(value: Any) -> bool:
    """Whether `value` is one id and not a collection of them."""
    return type(value) is not list and (isinstance(value, (int, str, bytes)) or not np.iterable(value))


def distinct(values: np.ndarray, what: str) -> np.ndarray:
    """The different ids: sorted if they can be compared, otherwise in order of appearance."""
    if values.dtype.kind in "iu":
        ordered = np.sort(values)
        return np.append(ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]])
    try:
        found = list(dict.fromkeys(_objects(values)))
    except TypeError as error:
        raise TypeError(f"The {what} ids must be hashable: {error}.") from None
    _require_present(found, what)
    with suppress(TypeError):
        found = sorted(found)
    return as_ids(found, what) if values.dtype.kind in "OSUT" else np.array(found, values.dtype)


class IdIndex:
    """Goes between positions and the result of `distinct`."""

    def __init__(self, ids: np.ndarray, what: str) -> None:
        self.ids, self._what = ids, what
        self._integers = np.can_cast(ids.dtype, np.int64) and ids.dtype != bool and len(ids) > 0

    def positions(self, values: np.ndarray) -> np.ndarray:
        """Where each id stands, or -1 for an unknown one."""
        if self._integers and (values.dtype.kind == "i" or np.can_cast(values.dtype, np.int64)):
            if (table := self._table) is not None:
                if len(values) == 1 and 0 <= (at := values.item() + 1) < len(table):
                    return table[at : at + 1]
                return table.take(np.add(values, 1, dtype=np.int64), mode="clip")
            values = values.astype(np.int64, copy=False)
            found = np.searchsorted(self.ids, values).clip(max=len(self.ids) - 1)
            return np.where(self.ids[found] == values, found, -1)
        found = np.fromiter(map(self._lookup.get, _objects(values), repeat(-1)), np.intp, len(values))
        _require_present(_objects(values[found < 0]), self._what)
        return found

    def at(self, positions: np.ndarray) -> np.ndarray:
        """The ids at `positions`. Position -1 gives -1 if ids are non-negative integers, otherwise None."""
        return self._padded.take(positions)

    @cached_property
    def _table(self) -> np.ndarray | None:
        """For small ids, the position of each at id + 1. The -1 at each end serves all that lie beyond."""
        if self.ids[0] < 0 or int(self.ids[-1]) > 8 * len(self.ids) + 2**16:
            return None
        table = np.full(int(self.ids[-1]) + 3, -1)
        table[1:][self.ids] = np.arange(len(self.ids))
        table.flags.writeable = False
        return table

    @cached_property
    def _lookup(self) -> dict[Any, int]:
        return dict(zip(_objects(self.ids), range(len(self.ids)), strict=True))

    @cached_property
    def _padded(self) -> np.ndarray:
        if self.ids.dtype.kind in "iu" and self.ids[0] >= 0 and self.ids[-1] < 2**63:
            return np.append(self.ids.astype(np.int64), -1)
        return np.fromiter([*_objects(self.ids), None], object)


def _objects(values: np.ndarray) -> list[Any]:
    # `tolist` would turn times in nanoseconds into integers.
    return list(values) if values.dtype.kind in "mM" else values.tolist()


def _require_present(ids: list[Any], what: str) -> None:
    for value in ids:
        same = value == value  # False for NaN and NaT, and pandas' NA for NA.
        if value is None or not (same is True or same is np.True_):
            raise ValueError(f"The {what} ids contain a missing value: {value!r}.")
