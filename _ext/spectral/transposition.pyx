"""Transpose a CSR matrix in two passes that threads can share, and merge it with its transpose.

Entries are first dealt into buckets of 2^shift columns, then sorted inside each. Neither pass writes to more
places at once than the cache holds.
"""
from libc.math cimport INFINITY
from element cimport real
from simd cimport index_t


def count_buckets(const index_t[::1] indices, int shift, index_t[::1] counts):
    cdef Py_ssize_t p
    with nogil:
        for p in range(indices.shape[0]):
            counts[indices[p] >> shift] += 1


def deal(
    const index_t[::1] indptr, const index_t[::1] indices, const real[::1] data, int shift, index_t[::1] cursors,
    index_t[::1] rows, index_t[::1] columns, real[::1] values, Py_ssize_t start, Py_ssize_t stop,
):
    """Append the entries of rows `start` to `stop` to their buckets, which continue at `cursors`."""
    cdef Py_ssize_t i, p, q
    cdef index_t j
    with nogil:
        for i in range(start, stop):
            for p in range(indptr[i], indptr[i + 1]):
                j = indices[p]
                q = cursors[j >> shift]
                cursors[j >> shift] += 1
                rows[q], columns[q], values[q] = <index_t> i, j, data[p]


def sort_buckets(
    const index_t[::1] columns, const index_t[::1] rows, const real[::1] values, index_t[::1] ends,
    Py_ssize_t first_column, Py_ssize_t first_entry, index_t[::1] indices, real[::1] data,
):
    """A stable counting sort by column, into `indices` and `data` from `first_entry` on.

    `ends` comes as zeros for the columns from `first_column`, and leaves as the end of each one's entries.
    """
    cdef Py_ssize_t j, p, q = first_entry
    with nogil:
        for p in range(columns.shape[0]):
            ends[columns[p] - first_column] += 1
        for j in range(ends.shape[0]):
            ends[j], q = <index_t> q, q + ends[j]
        for p in range(columns.shape[0]):
            q = ends[columns[p] - first_column]
            ends[columns[p] - first_column] += 1
            indices[q], data[q] = rows[p], values[p]


cdef inline real combined(real a, real b, bint shorter, bint larger, real of_sum, real of_product) noexcept nogil:
    return min(a, b) if shorter else max(a, b) if larger else of_sum * (a + b) + of_product * (a * b)


def merge(
    const index_t[::1] a_starts, const index_t[::1] a_columns, const real[::1] a_values,
    const index_t[::1] b_starts, const index_t[::1] b_columns, const real[::1] b_values,
    str rule, real of_sum, real of_product, index_t[::1] indptr, index_t[::1] indices, real[::1] data,
    index_t[::1] places, Py_ssize_t start, Py_ssize_t stop,
):
    """Each row of B, and then the rest of A's. With no `indices`, count row i's entries in `indptr[i + 1]`.

    `places` holds where B last had each column, or -1. A place outside the current row is stale.
    """
    cdef bint shorter = rule == "shorter", larger = rule == "larger", write = indices is not None, is_new
    cdef real gap = <real> (INFINITY if shorter else 0)
    cdef Py_ssize_t i, p, q, first, length, base, end
    # Indexed by `is_new`, since a branch on that could not be predicted.
    cdef Py_ssize_t target[2]
    cdef real partner[2]
    partner[1] = gap
    with nogil:
        for i in range(start, stop):
            first, length = b_starts[i], b_starts[i + 1] - b_starts[i]
            base = indptr[i] if write else 0
            end = base + length
            for q in range(first, first + length):
                places[b_columns[q]] = <index_t> q
                if write:
                    indices[base + q - first] = b_columns[q]
                    data[base + q - first] = combined(gap, b_values[q], shorter, larger, of_sum, of_product)
            for p in range(a_starts[i], a_starts[i + 1]):
                q = places[a_columns[p]]
                is_new = <size_t> (q - first) >= <size_t> length
                if write:
                    target[0], target[1], partner[0] = base + q - first, end, b_values[q * (not is_new)]
                    indices[target[is_new]] = a_columns[p]
                    data[target[is_new]] = combined(a_values[p], partner[is_new], shorter, larger, of_sum, of_product)
                end += is_new
            if not write:
                indptr[i + 1] = <index_t> end
