"""Read any matrix (a memmap, integers, any layout, CSR) as blocks of rows that a hot loop can take."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import DTypeLike

from lowdim._routines.arrays import Matrix
from lowdim._runtime.cpu import loops
from lowdim._runtime.pool import map_ranges

SINGLE, DOUBLE = np.dtype(np.float32), np.dtype(np.float64)
_BLOCK_VALUES = 2**18
_READABLE = frozenset([SINGLE, DOUBLE, np.dtype(np.uint8)])


def float_type(*matrices: Matrix) -> np.dtype:
    """float32 if every matrix is, in either byte order, else float64."""
    for X in matrices:
        if X.dtype.char != "f":
            return DOUBLE
    return SINGLE


def has_plain_rows(X: Matrix, dtype: DTypeLike) -> bool:
    """Whether X is an array of this type in which the values of a row are adjacent."""
    return isinstance(X, np.ndarray) and X.dtype == dtype and X.strides[1] == X.itemsize and X.flags.aligned


def is_readable(values: np.ndarray) -> bool:
    """Whether the loops can read this array as it is, whatever its strides."""
    return values.dtype in _READABLE and values.flags.aligned


def contiguous(X: np.ndarray, dtype: DTypeLike | None = None) -> np.ndarray:
    """`np.ascontiguousarray` for a matrix and a float type, but on every thread and by vector transposes."""
    dtype = X.dtype if dtype is None else dtype
    if X.size < 2000 or not is_readable(X) or (X.dtype == dtype and X.flags.c_contiguous):
        return np.array(X, dtype, order="C", copy=None if X.flags.aligned else True)
    out, copy = np.empty(X.shape, dtype), loops("projection", dtype).copy_block
    map_ranges(
        lambda start, stop: copy(X[start:stop], out[start:stop]), len(X), out.nbytes / 2e10, multiple=64
    )
    return out


def read_rows(X: Matrix, rows: slice, dtype: DTypeLike) -> np.ndarray:
    """X[rows] with plain rows: a view where possible, so never write to it."""
    block = X[rows]
    if has_plain_rows(block, dtype):
        return block
    return contiguous(block if isinstance(block, np.ndarray) else block.toarray(), dtype)


def row_slices(start: int, stop: int, n_columns: int, least: int = 1) -> Iterator[slice]:
    """Cut a range of rows into blocks that stay in the cache, each a multiple of `least` rows."""
    size = least * max(1, _BLOCK_VALUES // (least * max(n_columns, 1)))
    return (slice(first, min(first + size, stop)) for first in range(start, stop, size))


def read_blocks(
    views: tuple[Matrix, ...], start: int, stop: int, dtype: DTypeLike, least: int = 1
) -> Iterator[tuple[slice, list[np.ndarray]]]:
    """Rows start..stop of each view, with their slice: at once if nothing is converted, else in blocks."""
    if all(has_plain_rows(X, dtype) for X in views):
        yield slice(start, stop), [X[start:stop] for X in views]
        return
    for rows in row_slices(start, stop, views[0].shape[1], least):
        yield rows, [read_rows(X, rows, dtype) for X in views]


def readable_blocks(
    views: tuple[Matrix, ...], start: int, stop: int, dtype: DTypeLike, least: int = 1
) -> Iterable[tuple[slice, Sequence[np.ndarray]]]:
    """`read_blocks` for a loop that converts whatever `is_readable` by itself."""
    for X in views:
        if not (isinstance(X, np.ndarray) and is_readable(X)):
            return read_blocks(views, start, stop, dtype, least)
    is_whole = stop - start == len(views[0])
    return [(slice(start, stop), views if is_whole else [X[start:stop] for X in views])]


def high_and_low(centre: np.ndarray, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray]:
    """Two parts in `dtype` whose sum is the centre. Taking off one and then the other loses no digits."""
    high = centre.astype(dtype)
    return high, (centre - high).astype(dtype)


def take(values: np.ndarray | None, rows: slice) -> np.ndarray | None:
    return None if values is None else values[rows]


def round_up(n: int, multiple: int) -> int:
    return -(-n // multiple) * multiple
