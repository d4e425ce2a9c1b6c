"""A CSR matrix times a dense one."""
from element cimport real, vec
from simd cimport *

cdef enum:
    STRIP_VECS = 8


cdef inline void row_strip(
    const real* values, const index_t* indices, Py_ssize_t count, const real* dense, Py_ssize_t step,
    int n_vecs, Py_ssize_t columns, const real* offset, real* out,
) noexcept nogil:
    """One row times `columns` columns, which fill all but the last of `n_vecs` vectors, plus any `offset`."""
    cdef vec sums[STRIP_VECS]
    cdef vec value, others
    cdef const real* row
    cdef Py_ssize_t start, stop, p, tail = columns - (n_vecs - 1) * LANES
    cdef int v, last = n_vecs - 1
    # A long row is summed in pieces, to keep float32 accurate.
    for start from 0 <= start < max(count, 1) by 1024:
        for v in range(n_vecs):
            sums[v] = splat(0)
        p, stop = start, min(start + 1024, count)
        # With one vector, a second sum keeps each step from waiting for the last.
        if n_vecs == 1:
            others = splat(0)
            while p + 1 < stop:
                sums[0] += splat(values[p]) * load_part(dense + indices[p] * step, tail)
                others += splat(values[p + 1]) * load_part(dense + indices[p + 1] * step, tail)
                p += 2
            sums[0] += others
        for p in range(p, stop):
            value, row = splat(values[p]), dense + indices[p] * step
            for v in range(last):
                sums[v] += value * load(row + v * LANES)
            sums[last] += value * load_part(row + last * LANES, tail)
        for v in range(n_vecs):
            if offset:
                sums[v] += load_part(offset + v * LANES, columns - v * LANES)
            store_part(out + v * LANES, sums[v], columns - v * LANES)
        offset = out


def multiply(
    const real[::1] data, const index_t[::1] indices, const index_t[::1] indptr, const real[:, :] dense,
    const real[::1] offset, real[:, :] out,
):
    """out = the rows that `indptr` delimits, times `dense`, plus `offset` or None. The values of a row are adjacent.

    A strip of an output row stays in registers, so each stored entry costs only loads from `dense`.
    """
    cdef Py_ssize_t k = out.shape[1], step = dense.strides[0] // <Py_ssize_t> sizeof(real)
    cdef Py_ssize_t first = 0, columns, n_vecs, i, count
    cdef const real* values = NULL
    cdef const index_t* where = NULL
    cdef const real* strip
    cdef const real* added = NULL
    with nogil:
        while first < k:
            n_vecs = (k - first + LANES - 1) // LANES
            n_vecs = STRIP_VECS if n_vecs >= STRIP_VECS else min(n_vecs, 4)
            columns, strip = min(n_vecs * LANES, k - first), &dense[0, first]
            if offset is not None:
                added = &offset[first]
            for i in range(out.shape[0]):
                count = indptr[i + 1] - indptr[i]
                if count:
                    values, where = &data[indptr[i]], &indices[indptr[i]]
                if columns == LANES:
                    row_strip(values, where, count, strip, step, 1, LANES, added, &out[i, first])
                elif n_vecs == 1:
                    row_strip(values, where, count, strip, step, 1, columns, added, &out[i, first])
                elif n_vecs == 2:
                    row_strip(values, where, count, strip, step, 2, columns, added, &out[i, first])
                elif n_vecs == 3:
                    row_strip(values, where, count, strip, step, 3, columns, added, &out[i, first])
                elif n_vecs == 4:
                    row_strip(values, where, count, strip, step, 4, columns, added, &out[i, first])
                else:
                    row_strip(values, where, count, strip, step, STRIP_VECS, columns, added, &out[i, first])
            first += columns


def add_column_sums(
    const real[::1] data, const index_t[::1] indices, const index_t[::1] indptr, const double[::1] weights,
    const double[::1] centre, double[:, ::1] sums,
):
    """sums[j] += (1, w, w * gap, w * gap²) for each stored entry, where gap = value - centre[j].

    w is the weight of the entry's row. Weights may be None.
    """
    cdef Py_ssize_t i, p
    cdef bint weighted = weights is not None
    cdef double weight, gap
    cdef double* column
    with nogil:
        for i in range(indptr.shape[0] - 1):
            weight = weights[i] if weighted else 1
            for p in range(indptr[i], indptr[i + 1]):
                gap, column = <double> data[p] - centre[indices[p]], &sums[indices[p], 0]
                column[0] += 1
                column[1] += weight
                column[2] += weight * gap
                column[3] += weight * gap * gap


def add_outer_products(
    const real[::1] data, const index_t[::1] indices, const index_t[::1] indptr, const double[::1] weights,
    double[:, ::1] lower,
):
    """lower += the lower triangle of weight * x x' for each row, whose indices ascend. Weights may be None."""
    cdef Py_ssize_t i, p, q
    cdef bint weighted = weights is not None
    cdef double value
    cdef double* row
    with nogil:
        for i in range(indptr.shape[0] - 1):
            for p in range(indptr[i], indptr[i + 1]):
                value, row = <double> data[p] * (weights[i] if weighted else 1), &lower[indices[p], 0]
                for q in range(indptr[i], p + 1):
                    row[indices[q]] += value * <double> data[q]
