"""Exact sums from one row to a band of rows of any type and layout, with one of the band's rows in each lane.

The terms are added in the order that keys.pyx lays down, so the bits are the same.
"""
from element cimport vec
from measure cimport *
from simd cimport *
from source cimport Source, value_at

cdef extern from "widen.h" nogil:
    vec widen_spaced(const char*, long step, long size)
    vec widen_adjacent(const char*, long size)

cdef enum:
    PARTS = 8
    BAND = 512  # The partial sums of this many rows fit the first-level cache.


cdef inline void widen_rows(const Source* rows, double* out) noexcept nogil:
    """A C-contiguous copy of a few queries. `read_block` would be a fifth of a module, and no faster on so few."""
    cdef Py_ssize_t i, c
    for i in range(rows.n_rows):
        for c in range(rows.n_columns):
            out[i * rows.n_columns + c] = value_at(rows.start + i * rows.row_step + c * rows.column_step, rows.size)


cdef inline vec add_term(Measure measure, vec so_far, vec x, vec y) noexcept nogil:
    """COSINE stands for the band's squared norms."""
    return accumulate(measure, so_far, y if measure == COSINE else x, y, 0)


cdef inline vec join_parts(const vec* part) noexcept nogil:
    return ((part[0] + part[1]) + (part[2] + part[3])) + ((part[4] + part[5]) + (part[6] + part[7]))


cdef inline vec group_sums(
    Measure measure, const double* x, const char* y, Py_ssize_t step, Py_ssize_t size, Py_ssize_t d
) noexcept nogil:
    """For LANES rows, `step` apart, whose values are adjacent."""
    cdef Py_ssize_t whole = d - d % PARTS, c, r, v
    cdef vec parts[PARTS]
    cdef vec result = splat(0)
    if whole:
        for r in range(PARTS):
            parts[r] = splat(0)
        for c from 0 <= c < whole by PARTS:
            for v from 0 <= v < PARTS by LANES:
                for r in range(LANES):
                    parts[v + r] = add_term(
                        measure, parts[v + r], load(x + c + v), widen_adjacent(y + r * step + (c + v) * size, size)
                    )
        for v from 0 <= v < PARTS by LANES:
            transpose(parts + v)
        result = join_parts(parts)
    for c in range(whole, d):
        result = add_term(measure, result, splat(x[c]), widen_spaced(y + c * size, step, size))
    return result


cdef inline void sum_by_rows(
    Measure measure, const double* x, const Source* band, Py_ssize_t size, double* out
) noexcept nogil:
    cdef Py_ssize_t count = band.n_rows, i = 0, first
    cdef Py_ssize_t step = band.row_step if count >= LANES else 0
    while i < count:
        # The last group overlaps the one before. Rows too few for a group each fill all lanes in turn.
        first = min(i, count - LANES) if count >= LANES else i
        store(out + first, group_sums(measure, x, band.start + first * band.row_step, step, size, band.n_columns))
        i += LANES if count >= LANES else 1


cdef inline void add_column(
    Measure measure, const double* x, const Source* band, Py_ssize_t c, Py_ssize_t size, double* sums
) noexcept nogil:
    cdef const char* y = band.start + c * band.column_step
    cdef Py_ssize_t count = band.n_rows, step = band.row_step, whole = count - count % LANES, i
    cdef vec own = splat(x[c]), others
    for i from 0 <= i < whole by LANES:
        others = widen_adjacent(y + i * size, size) if step == size else widen_spaced(y + i * step, step, size)
        store(sums + i, add_term(measure, load(sums + i), own, others))
    for i in range(whole, count):
        sums[i] = lane(add_term(measure, splat(sums[i]), own, widen_spaced(y + i * step, 0, size)), 0)


cdef inline void sum_by_columns(
    Measure measure, const double* x, const Source* band, Py_ssize_t size, double* out
) noexcept nogil:
    cdef double sums[PARTS][BAND + LANES]
    cdef vec parts[PARTS]
    cdef Py_ssize_t d = band.n_columns, whole = d - d % PARTS, c, i
    for c in range(PARTS):
        for i from 0 <= i < band.n_rows by LANES:
            store(&sums[c][i], splat(0))
    for c in range(whole):
        add_column(measure, x, band, c, size, sums[c % PARTS])
    for i from 0 <= i < band.n_rows by LANES:
        for c in range(PARTS):
            parts[c] = load(&sums[c][i])
        store(out + i, join_parts(parts))
    for c in range(whole, d):
        add_column(measure, x, band, c, size, out)


cdef inline void sum_sized(
    Measure measure, const double* x, const Source* band, Py_ssize_t size, double* out
) noexcept nogil:
    if band.column_step == size:
        sum_by_rows(measure, x, band, size, out)
    else:
        sum_by_columns(measure, x, band, size, out)


cdef inline void sum_band(Measure measure, const double* x, const Source* band, double* out) noexcept nogil:
    """out[i] = the sum for x and row i of at most BAND. `out` has room for BAND + LANES."""
    if band.size == 1:
        sum_sized(measure, x, band, 1, out)
    elif band.size == 4:
        sum_sized(measure, x, band, 4, out)
    else:
        sum_sized(measure, x, band, 8, out)
