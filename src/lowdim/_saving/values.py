"""Turn Python values into JSON and a set of arrays, and back.

None, booleans, integers, finite floats, strings and lists stand for themselves. Anything else is a JSON
object whose first key says what it is.
"""

import datetime as dt
import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from functools import partial
from typing import Any
from uuid import UUID

import numpy as np
import scipy.sparse as sp

from lowdim._base.data import check_matrix
from lowdim._saving import generators, models, records
from lowdim._saving.archive import MOST_USES, is_element
from lowdim._saving.forms import Record
from lowdim._saving.migrations import migrated

_PLAIN = {type(None), bool, int, str}
_SPARSE = {"csr_array": sp.csr_array, "csr_matrix": sp.csr_matrix}
# What a database or a data frame gives as ids: the type, how to write it as text, and how to read it.
_TEXTS: dict[str, tuple[type, Callable[[Any], str], Callable[[str], Any]]] = {
    "float": (float, repr, float),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "datetime": (dt.datetime, dt.datetime.isoformat, dt.datetime.fromisoformat),
    "date": (dt.date, dt.date.isoformat, dt.date.fromisoformat),
    "decimal": (Decimal, str, Decimal),
    "uuid": (UUID, str, UUID),
}


class Encoder:
    """Collects the arrays of the values that it encodes. An array that is met twice is kept once."""

    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        self._names: dict[tuple[int, int], str] = {}
        self._uses: Counter[int] = Counter()

    def encode(self, value: Any, where: str) -> Any:
        kind = type(value)
        if kind in _PLAIN or (kind is float and math.isfinite(value)):
            return value
        if kind is list:
            return self._items(value, where)
        if kind is tuple:
            return {"tuple": self._items(value, where)}
        if kind is dict:
            pairs = value.items()
            return {"dict": [[self.encode(k, where), self.encode(v, f"{where}[{k!r}]")] for k, v in pairs]}
        if kind in (np.str_, np.bytes_):
            return self.encode(value.item(), where)
        if isinstance(value, np.generic) and is_element(value.dtype.str):
            number = value.view(np.int64) if value.dtype.kind in "mM" else value
            return {"scalar": self.encode(number.item(), where), "dtype": value.dtype.str}
        if kind in (np.ndarray, np.memmap):
            return self._array(value, where)
        if hasattr(kind, "__array__") and not isinstance(value, np.ndarray | np.generic):  # A frame.
            return self._array(np.asarray(value), where)
        if kind in _SPARSE.values():
            parts = self._items([value.data, value.indices, value.indptr], where)
            return {"sparse": kind.__name__, "shape": list(map(int, value.shape)), "parts": parts}
        if described := generators.describe(value):
            return {"generator": described[0], "state": self.encode(described[1], where)}
        if record := records.describe(value):
            return {"record": record.kind, "fields": self._fields(record.fields, where)}
        if model := models.describe(value):
            return {"estimator": model.name} | {
                part: self._fields(fields, where)
                for part, fields in model._asdict().items()
                if part != "name"
            }
        for tag, (base, write, read) in _TEXTS.items():
            # A subclass, such as pandas' Timestamp, is kept as the plain value that equals it.
            if kind is base or (isinstance(value, base) and read(write(value)) == value):
                return {tag: write(value)}
        raise TypeError(
            f"Cannot save {where}: it is {_identity(value)}. A saved model holds data and lowdim's own "
            "estimators, and no code."
        )

    def _items(self, items: Iterable[Any], where: str) -> list[Any]:
        if set(map(type, items)) <= _PLAIN:  # A vocabulary has millions.
            return list(items)
        return [self.encode(item, f"{where}[{i}]") for i, item in enumerate(items)]

    def _fields(self, fields: Mapping[str, Any], where: str) -> dict[str, Any]:
        return {name: self.encode(value, f"{where}.{name}") for name, value in fields.items()}

    def _array(self, array: np.ndarray, where: str) -> Any:
        if array.dtype.kind in "OT":
            tag = "objects" if array.dtype.kind == "O" else "strings"
            return {tag: self._items(array.ravel().tolist(), where), "shape": list(array.shape)}
        if not is_element(array.dtype.str):
            raise TypeError(f"Cannot save {where}: it is an array of {array.dtype}.")
        copy_number = self._uses[id(array)] // MOST_USES
        self._uses[id(array)] += 1
        name = self._names.setdefault((id(array), copy_number), f"{len(self._names)}.npy")
        self.arrays[name] = array
        return {"array": name}


def decode(content: Any, read_array: Callable[[str], np.ndarray], version: int) -> Any:
    """Estimators come back migrated and checked. A `Record` waits for the estimator that knows its sizes."""
    inner = partial(decode, read_array=read_array, version=version)

    def fields(named: dict[str, Any]) -> dict[str, Any]:
        return {name: inner(value) for name, value in named.items()}

    match content:
        case None | int() | float() | str():
            return content
        case list():
            return content if set(map(type, content)) <= _PLAIN else list(map(inner, content))
        case {"tuple": list(items)}:
            return tuple(inner(items))
        case {"dict": list(pairs)}:
            return dict(inner(pairs))
        case {"scalar": item, "dtype": str(name)} if is_element(name) and name[1] not in "SU":
            return _scalar(inner(item), np.dtype(name).newbyteorder("="))
        case {"array": str(name)}:
            return np.asarray(read_array(name))
        case {"objects": list(items), "shape": list(shape)}:
            return np.fromiter(inner(items), object, len(items)).reshape(shape)
        case {"strings": list(items), "shape": list(shape)} if set(map(type, items)) <= {str}:
            return np.array(items, "T").reshape(shape)
        case {"sparse": str(name), "shape": [int(n), int(d)], "parts": list(parts)} if name in _SPARSE:
            return _SPARSE[name](_sparse(inner(parts), (n, d)))
        case {"generator": str(name), "state": state}:
            return generators.rebuild(name, inner(state))
        case {"record": str(kind), "fields": dict(named)}:
            return Record(kind, fields(named))
        case {"estimator": str(name), "parameters": dict(given), "state": dict(state), "setup": dict(setup)}:
            stored = models.Model(name, fields(given), fields(state), fields(setup))
            return models.rebuild(migrated(stored, version))
    match list(content.items()):
        case [(tag, str(text))] if tag in _TEXTS:
            return _TEXTS[tag][2](text)
    raise ValueError(f"{content!r:.80} is no value of the format")


def _scalar(item: Any, dtype: np.dtype) -> np.generic:
    if type(item) is not {"b": bool, "f": float}.get(dtype.kind, int):
        raise ValueError(f"{item!r:.40} is no value of type {dtype}")
    with np.errstate(over="raise"):
        return np.int64(item).view(dtype) if dtype.kind in "mM" else dtype.type(item)


def _sparse(parts: list[Any], shape: tuple[int, int]) -> sp.csr_array:
    types = [part.dtype.name for part in parts if isinstance(part, np.ndarray) and part.ndim == 1]
    match types:
        case ["float32" | "float64", "int32" | "int64", "int32" | "int64"]:
            matrix = sp.csr_array(tuple(parts), shape=shape)
            return check_matrix(matrix, "a matrix", sparse=True, check_finite=False)
    raise ValueError("a sparse matrix needs a vector of floats and two of indices")


def _identity(value: Any) -> str:
    named = value if hasattr(value, "__qualname__") else type(value)
    what = "the callable" if callable(value) else "a"
    return f"{what} {getattr(named, '__module__', None) or type(value).__module__}.{named.__qualname__}"
