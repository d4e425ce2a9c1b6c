"""The transpose of a CSR matrix, and a graph merged with its transpose, on every thread."""

from functools import partial
from itertools import pairwise
from typing import Literal

import numpy as np
import scipy.sparse as sp

from lowdim._routines.arrays import Matrix, index_type
from lowdim._runtime.cpu import loops
from lowdim._runtime.pool import map_ranges, map_tasks, per_thread, split

_BUCKET_BITS = 8
_SECONDS_PER_ENTRY = 2e-9


def transposed(X: Matrix) -> Matrix:
    """X.T as a CSR array with sorted indices, for a sound CSR matrix of floats. Stored zeros stay."""
    native, (n, d), size = loops("transposition", X.dtype), X.shape, X.nnz
    integer = index_type(max(size, n, d))
    indptr, indices, data = _arrays(X, integer)
    row_ranges = _equal_ranges(indptr)
    shift = max(0, (d - 1).bit_length() - _BUCKET_BITS) if len(row_ranges) > 1 else 0
    counts = np.zeros((len(row_ranges), (d >> shift) + 1), integer)

    def count(task: int) -> None:
        start, stop = row_ranges[task]
        native.count_buckets(indices[indptr[start] : indptr[stop]], shift, counts[task])

    map_tasks(count, range(len(counts)))
    bucket_starts = np.zeros(counts.shape[1] + 1, integer)
    np.cumsum(counts.sum(axis=0), out=bucket_starts[1:])
    cursors = counts.cumsum(axis=0, dtype=integer) - counts + bucket_starts[:-1]
    rows, columns, values = np.empty(size, integer), np.empty(size, integer), np.empty(size, X.dtype)
    deal = partial(native.deal, indptr, indices, data, shift)
    map_tasks(lambda task: deal(cursors[task], rows, columns, values, *row_ranges[task]), range(len(counts)))
    if not shift:  # Each bucket is a column.
        return sp.csr_array((values, rows, bucket_starts[:-1]), shape=(d, n))
    starts = np.zeros(d + 1, integer)

    def sort(buckets: tuple[int, int]) -> None:
        first, last = (bucket << shift for bucket in buckets)
        own = slice(*bucket_starts[list(buckets)])
        dealt = columns[own], rows[own].copy(), values[own].copy()
        native.sort_buckets(*dealt, starts[1 + first : 1 + last], first, own.start, rows, values)

    map_tasks(sort, _equal_ranges(bucket_starts))
    return sp.csr_array((values, rows, starts), shape=(d, n))


def symmetrised(
    graph: Matrix, rule: Literal["shorter", "larger", "blend"], of_sum: float = 1, of_product: float = 0
) -> Matrix:
    """Each edge of a CSR graph in both directions, from its values a and b each way. Indices are unsorted.

    "shorter" takes the lower of those that are stored, and keeps zeros. "larger" and "blend", which is
    of_sum (a + b) + of_product a b, read a gap as 0 and drop zeros. No edge may be stored twice.
    """
    backward = transposed(graph)
    n, integer = graph.shape[0], index_type(max(2 * graph.nnz, graph.shape[0]))
    sides = (*_arrays(graph, integer), *_arrays(backward, integer))
    indptr, places = np.zeros(n + 1, integer), per_thread(lambda: np.full(n, -1, integer))
    merge = partial(loops("transposition", graph.dtype).merge, *sides, rule, of_sum, of_product, indptr)
    seconds = graph.nnz * _SECONDS_PER_ENTRY
    map_ranges(lambda *rows: merge(None, None, places(), *rows), n, seconds)
    np.cumsum(indptr, out=indptr)
    indices, data = np.empty(indptr[-1], integer), np.empty(indptr[-1], graph.dtype)
    map_ranges(lambda *rows: merge(indices, data, places(), *rows), n, 2 * seconds)
    both = sp.csr_array((data, indices, indptr), shape=(n, n))
    if rule != "shorter" and not data.all():
        both.eliminate_zeros()
    return both


def _arrays(X: Matrix, integer: type) -> tuple[np.ndarray, ...]:
    return X.indptr.astype(integer, copy=False), X.indices.astype(integer, copy=False), X.data


def _equal_ranges(starts: np.ndarray) -> list[tuple[int, int]]:
    """Ranges of the lists that begin at `starts`, each with about as many entries."""
    size = int(starts[-1])
    cuts = starts.searchsorted([first for first, _ in split(size, size * _SECONDS_PER_ENTRY)[1:]])
    return list(pairwise([0, *cuts.tolist(), len(starts) - 1]))
