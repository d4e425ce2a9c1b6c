"""The ranks of a few chosen rows among all the neighbours of each row, by counting instead of sorting.

A screen value below `low` is surely nearer than the chosen row, and one from `high` up surely is not. Only the few
between are settled by exact keys, and equal keys by index.
"""
from libc.math cimport NAN
from libc.stdint cimport int64_t
from element cimport real, vec
from measure cimport *
from simd cimport *
from tile cimport *

cdef enum:
    BLOCK = 192  # a multiple of every tier's TILE_COLS

cdef struct Marks:  # Each array is (rows, k).
    const int64_t* chosen
    const double* keys
    const real* low
    const real* high
    int64_t* nearer
    Py_ssize_t k, first  # `first` is the row that the arrays start at
    const PairKeys* exact  # NULL if the screen values are exact

block_size = BLOCK


cdef Marks view_marks(marks, Py_ssize_t first, int64_t[:, ::1] nearer) except *:
    """`marks` is a `lowdim._routines.ranks.Marks`, which the caller keeps alive."""
    cdef const int64_t[:, ::1] chosen = marks.chosen
    cdef const double[:, ::1] keys = marks.keys
    cdef const real[:, ::1] low = marks.low, high = marks.high
    return Marks(
        &chosen[0, 0], &keys[0, 0], &low[0, 0], &high[0, 0], &nearer[0, 0], chosen.shape[1], first,
        pair_keys(marks.exact),
    )


cdef void settle(
    const Marks* marks, Py_ssize_t i, Py_ssize_t mark, Py_ssize_t first, const real* values
) noexcept nogil:
    cdef Py_ssize_t chosen = marks.chosen[mark], v, c
    cdef unsigned doubtful
    cdef double key
    for v from 0 <= v < BLOCK by LANES:
        doubtful = less(load(values + v), splat(marks.high[mark])) & ~less(load(values + v), splat(marks.low[mark]))
        while doubtful:
            c = v + lowest_bit(doubtful)
            doubtful &= doubtful - 1
            if first + c != chosen:
                key = marks.exact.key(marks.exact, i, first + c) if marks.exact else <double> values[c]
                marks.nearer[mark] += key < marks.keys[mark] or (key == marks.keys[mark] and first + c < chosen)


cdef void count_row(const Marks* marks, Py_ssize_t i, Py_ssize_t first, Py_ssize_t n, real* values) noexcept nogil:
    """Count among the BLOCK values from row i to rows `first` onward. Its own, and those past n, become NaN."""
    cdef Py_ssize_t mark, c
    cdef vec surely, possibly, low, high
    if first <= i < first + BLOCK:
        values[i - first] = <real> NAN
    for c in range(n - first, BLOCK):
        values[c] = <real> NAN
    for mark in range((i - marks.first) * marks.k, (i - marks.first + 1) * marks.k):
        low, high = splat(marks.low[mark]), splat(marks.high[mark])
        surely = possibly = splat(0)
        for c from 0 <= c < BLOCK by LANES:
            surely = where_less(load(values + c), low, surely + splat(1), surely)
            possibly = where_less(load(values + c), high, possibly + splat(1), possibly)
        marks.nearer[mark] += <int64_t> total(surely)
        if less(surely, possibly):
            settle(marks, i, mark, first, values)


cdef inline void fill_block(
    Measure measure, const Panels* rows, Py_ssize_t first_i, Py_ssize_t first_j, real p, real* block
) noexcept nogil:
    cdef vec keys[TILE_SIZE]
    cdef Py_ssize_t i, j, r, v
    for j from 0 <= j < min(rows.n_rows - first_j, <Py_ssize_t> BLOCK) by TILE_COLS:
        for i from 0 <= i < min(rows.n_rows - first_i, <Py_ssize_t> BLOCK) by TILE_ROWS:
            tile(measure, rows, first_i + i, rows, first_j + j, p, keys)
            for r in range(TILE_ROWS):
                for v in range(TILE_VECS):
                    store(block + (i + r) * BLOCK + j + v * LANES, keys[r * TILE_VECS + v])


cdef void fill_any_block(
    Measure measure, const Panels* rows, Py_ssize_t i, Py_ssize_t j, real p, real* block
) noexcept nogil:
    if measure == QUANTISED:
        fill_block(QUANTISED, rows, i, j, p, block)
    elif measure == EXPANDED:
        fill_block(EXPANDED, rows, i, j, p, block)
    elif measure == SQUARES:
        fill_block(SQUARES, rows, i, j, p, block)
    elif measure == ABSOLUTE:
        fill_block(ABSOLUTE, rows, i, j, p, block)
    elif measure == MAXIMUM:
        fill_block(MAXIMUM, rows, i, j, p, block)
    else:
        fill_block(POWER, rows, i, j, p, block)


cdef void count_columns(const Marks* marks, Py_ssize_t i, Py_ssize_t j, Py_ssize_t n, const real* block) noexcept nogil:
    cdef real strip[LANES][BLOCK]
    cdef vec square[LANES]
    cdef Py_ssize_t row, column, r
    for column from 0 <= column < min(n - j, <Py_ssize_t> BLOCK) by LANES:
        for row from 0 <= row < BLOCK by LANES:
            for r in range(LANES):
                square[r] = load(block + (row + r) * BLOCK + column)
            transpose(square)
            for r in range(LANES):
                store(&strip[r][row], square[r])
        for r in range(min(n - j - column, <Py_ssize_t> LANES)):
            count_row(marks, j + column + r, i, n, strip[r])


def count_tiles(
    str measure, double p, packed, marks, const int64_t[:, ::1] corners, real[:, ::1] scratch, int64_t[:, ::1] nearer
):
    """Add to `nearer` from the blocks at these corners (i, j), i <= j. Each serves its rows and its columns.

    `scratch` is (block_size, block_size).
    """
    cdef Panels rows = view_panels(packed)
    cdef Marks state = view_marks(marks, 0, nearer)
    cdef Measure code = measure_named(measure)
    cdef Py_ssize_t corner, i, j, r
    with nogil:
        for corner in range(corners.shape[0]):
            i, j = corners[corner, 0], corners[corner, 1]
            fill_any_block(code, &rows, i, j, <real> p, &scratch[0, 0])
            for r in range(min(rows.n_rows - i, <Py_ssize_t> BLOCK)):
                count_row(&state, i + r, j, rows.n_rows, &scratch[r, 0])
            if i != j:
                count_columns(&state, i, j, rows.n_rows, &scratch[0, 0])


def count_rows(const real[:, ::1] values, Py_ssize_t first, marks, int64_t[:, ::1] nearer):
    """Add to `nearer` from whole rows of values. `marks` and `nearer` hold just these rows, from row `first` on."""
    cdef Marks state = view_marks(marks, first, nearer)
    cdef Py_ssize_t n = values.shape[1], r, j, c
    cdef real part[BLOCK]
    with nogil:
        for r in range(values.shape[0]):
            for j from 0 <= j < n by BLOCK:
                for c from 0 <= c < min(n - j, <Py_ssize_t> BLOCK) by LANES:
                    store(part + c, load_part(&values[r, j + c], n - j - c))
                count_row(&state, first + r, j, n, part)


def chosen_keys(exact, const int64_t[:, ::1] chosen, Py_ssize_t first, double[:, ::1] out):
    """out[r, c] = the exact key of rows first + r and chosen[r, c]."""
    cdef const PairKeys* keys = pair_keys(exact)
    cdef Py_ssize_t r, c
    with nogil:
        for r in range(out.shape[0]):
            for c in range(out.shape[1]):
                out[r, c] = keys.key(keys, first + r, chosen[r, c])
