"""Neighbours by comparing every pair: each tile is reduced while it is still in registers."""
from libc.math cimport NAN
from libc.stdint cimport int64_t
from element cimport real, vec
from heap cimport push, sort_heap
from measure cimport *
from selection cimport *
from simd cimport *
from tile cimport *

cdef enum:
    CACHED_BYTES = 1 << 18  # of query panels, which stay in the second-level cache while the others pass


cdef struct Sides:
    Panels a, b
    real p


cdef void offer_hits(
    Selection* s, const real* values, const unsigned* hits, unsigned long long active, Py_ssize_t i, Py_ssize_t j,
    Py_ssize_t n_rows, Py_ssize_t n_columns,
) noexcept nogil:
    """Bit t of `active` says that hits[t] has lanes set: for the rows, then from TILE_SIZE for the columns."""
    cdef unsigned t, vector, lanes, c
    cdef Py_ssize_t row, column, query, other
    while active:
        t = lowest_bit(active)
        active &= active - 1
        vector = t - TILE_SIZE if t >= TILE_SIZE else t
        row, lanes = i + vector // TILE_VECS, hits[t]
        while lanes:
            c = lowest_bit(lanes)
            lanes &= lanes - 1
            column = j + vector % TILE_VECS * LANES + c
            if row < n_rows and column < n_columns:
                query, other = row, column
                if t >= TILE_SIZE:
                    query, other = column, row
                offer(s, query, query, other, values[vector * LANES + c])


cdef void foresee_tile(Selection* s, const vec* keys, Py_ssize_t i, Py_ssize_t n_rows) noexcept nogil:
    cdef Py_ssize_t r, v
    cdef vec least
    for r in range(min(n_rows - i, <Py_ssize_t> TILE_ROWS)):
        least = keys[r * TILE_VECS]
        for v in range(1, TILE_VECS):
            least = minimum(least, keys[r * TILE_VECS + v])
        foresee(s, i + r, least)


cdef inline void screen(
    Measure measure, Selection* s, const Sides* sides, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t first_column,
    Py_ssize_t last_column, bint mirror,
) noexcept nogil:
    cdef vec keys[TILE_SIZE]
    cdef vec limit
    cdef unsigned hits[2 * TILE_SIZE]
    cdef unsigned long long active
    cdef Py_ssize_t i, j, r, v, t
    for j from first_column <= j < last_column by TILE_COLS:
        # With `mirror` both sides start on multiples of TILE_COLS, so the tiles on the diagonal form a square.
        for i from start <= i < (min(stop, j + TILE_COLS) if mirror else stop) by TILE_ROWS:
            tile(measure, &sides.a, i, &sides.b, j, sides.p, keys)
            if j == 0 and TILE_COLS <= last_column:
                foresee_tile(s, keys, i, stop)
            active = 0
            for r in range(TILE_ROWS):
                limit = splat(s.limit[i + r])
                for v in range(TILE_VECS):
                    t = r * TILE_VECS + v
                    hits[t] = less_equal(keys[t], limit)
                    active |= <unsigned long long> (hits[t] != 0) << t
            if mirror and i < j:
                for r in range(TILE_ROWS):
                    for v in range(TILE_VECS):
                        t = r * TILE_VECS + v
                        hits[TILE_SIZE + t] = less_equal(keys[t], load(s.limit + j + v * LANES))
                        active |= <unsigned long long> (hits[TILE_SIZE + t] != 0) << (TILE_SIZE + t)
            if active:
                offer_hits(s, <const real*> keys, hits, active, i, j, stop, last_column)


cdef void screen_rectangle(
    Measure measure, Selection* s, const Sides* sides, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t first_column,
    Py_ssize_t last_column, bint mirror,
) noexcept nogil:
    cdef Py_ssize_t height = max(1, CACHED_BYTES // (sides.a.depth * TILE_COLS * sizeof(real))) * TILE_COLS, i, end
    for i from start <= i < stop by height:
        end = min(i + height, stop)
        if measure == EXPANDED:
            screen(EXPANDED, s, sides, i, end, first_column, last_column, mirror)
        elif measure == QUANTISED and REAL_BITS == 32:
            screen(QUANTISED, s, sides, i, end, first_column, last_column, mirror)
        elif measure == SQUARES:
            screen(SQUARES, s, sides, i, end, first_column, last_column, mirror)
        elif measure == ABSOLUTE:
            screen(ABSOLUTE, s, sides, i, end, first_column, last_column, mirror)
        elif measure == MAXIMUM:
            screen(MAXIMUM, s, sides, i, end, first_column, last_column, mirror)
        else:
            screen(POWER, s, sides, i, end, first_column, last_column, mirror)


def screen_tiles(
    str measure, double p, a, b, state, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t first_column,
    Py_ssize_t last_column, bint mirror,
):
    """Offer rows first_column..last_column of b to queries start..stop of a; both start on a whole tile.

    With `mirror`, a is b, the part below the diagonal is skipped, and each key serves both of its rows.
    Returns the number of pairs within the radius.
    """
    cdef Measure code = measure_named(measure)
    cdef Selection s = view_selection(state)
    cdef Sides sides
    sides.a, sides.b, sides.p = view_panels(a), view_panels(b), <real> p
    with nogil:
        screen_rectangle(code, &s, &sides, start, stop, first_column, last_column, mirror)
    return s.found


def screen_block(const real[:, ::1] values, Py_ssize_t first, real tie, state):
    """Answer queries from `first` on, whose screen values are given; they take turns in slot 0.

    A value equal to `tie` is the exact key, so only the first few rows that have it can be among the k nearest.
    """
    cdef Selection s = view_selection(state)
    cdef Py_ssize_t m = values.shape[1], n_tied, i, j, c
    cdef unsigned hits, tied
    cdef vec own
    if not s.k:
        tie = <real> NAN
    with nogil:
        for i in range(values.shape[0]):
            begin(&s, 0)
            n_tied = 0
            for j from 0 <= j < m by LANES:
                own = load_part(&values[i, j], m - j)
                hits = less_equal(own, splat(s.limit[0]))
                if hits:
                    tied = less_equal(own, splat(tie)) & less_equal(splat(tie), own)
                    hits &= ~tied if n_tied > s.k else hits
                    n_tied += count_bits(tied)
                while hits:
                    c = j + lowest_bit(hits)
                    hits &= hits - 1
                    if c < m:
                        offer(&s, 0, first + i, c, values[i, c])
            conclude(&s, 0, first + i, NULL)
    return s.found


def begin_queries(state, Py_ssize_t start, Py_ssize_t stop):
    cdef Selection s = view_selection(state)
    cdef Py_ssize_t i
    with nogil:
        for i in range(start, stop):
            begin(&s, i)


def conclude_queries(state, Py_ssize_t start, Py_ssize_t stop, const double[:, ::1] known=None):
    """`known` has a row of exact keys for each of these queries' shortlists."""
    cdef Selection s = view_selection(state)
    cdef Py_ssize_t i
    with nogil:
        for i in range(start, stop):
            conclude(&s, i, i, NULL if known is None else <double*> &known[i - start, 0])


def sort_rows(const int64_t[::1] indptr, double[::1] keys, int64_t[::1] indices):
    """Sort each row of a CSR structure by key, and equal keys by index."""
    cdef Py_ssize_t i, first, size
    with nogil:
        for i in range(indptr.shape[0] - 1):
            first = indptr[i]
            for size in range(indptr[i + 1] - first):
                push(&keys[first], &indices[first], size, keys[first + size], indices[first + size])
            if indptr[i + 1] > first:
                sort_heap(&keys[first], &indices[first], indptr[i + 1] - first)
