"""Offer a range of packed rows to any few of a batch of queries."""
from libc.stdint cimport int64_t
from element cimport real, vec
from measure cimport *
from selection cimport *
from simd cimport *
from tile cimport *

cdef struct Visit:
    Selection selection  # with a slot for each row of `batch`
    Panels batch  # loose rows
    Panels rows
    const int64_t* queries  # the query in each slot
    const int64_t* ids  # the fitted row in each of `rows`
    real p


cdef inline Visit view_visit(
    object state, object batch, const int64_t[::1] queries, object rows, const int64_t[::1] ids, double p
) except *:
    cdef Visit visit
    visit.selection, visit.batch, visit.rows = view_selection(state), view_panels(batch), view_panels(rows)
    visit.queries, visit.ids, visit.p = &queries[0], &ids[0], <real> p
    return visit


cdef inline unsigned gathered_tile(
    Measure measure, const Panels* batch, const int* slots, Py_ssize_t count, const real* limits, const Panels* b,
    Py_ssize_t j, real p, vec* keys,
) noexcept nogil:
    """The tile of the first TILE_ROWS of `count` slots. Bit r is set if slots[r] has a key within its limit."""
    cdef Py_ssize_t rows[TILE_ROWS]
    cdef real squares[TILE_ROWS]
    cdef real own_limits[TILE_ROWS]
    cdef vec least
    cdef unsigned near = 0
    cdef Py_ssize_t r, v, slot
    for r in range(TILE_ROWS):
        slot = slots[min(r, count - 1)]
        rows[r], squares[r], own_limits[r] = slot * batch.depth, batch.squares[slot], limits[slot]
    tile_of_rows(measure, batch.values, rows, 1, squares, b, j, p, keys)
    for r in range(TILE_ROWS):
        least = keys[r * TILE_VECS]
        for v in range(1, TILE_VECS):
            least = minimum(least, keys[r * TILE_VECS + v])
        near |= <unsigned> (less_equal(least, splat(own_limits[r])) != 0) << r
    return near & ((1 << min(count, <Py_ssize_t> TILE_ROWS)) - 1)


cdef inline void offer_row(
    Visit* visit, Py_ssize_t slot, const real* values, Py_ssize_t j, Py_ssize_t stop
) noexcept nogil:
    cdef vec limit = splat(visit.selection.limit[slot])
    cdef unsigned long long hits = 0
    cdef Py_ssize_t v, c
    for v in range(TILE_VECS):
        hits |= <unsigned long long> less_equal(load(values + v * LANES), limit) << v * LANES
    hits &= (1ULL << min(stop - j, <Py_ssize_t> TILE_COLS)) - 1
    while hits:
        c = lowest_bit(hits)
        hits &= hits - 1
        offer(&visit.selection, slot, visit.queries[slot], visit.ids[j + c], values[c])


cdef inline void visit_rows(
    Measure measure, Visit* visit, const int* slots, Py_ssize_t count, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    """Offer rows start..stop to `count` slots. `start` is a multiple of LANES, and the rows fill whole tiles."""
    cdef vec keys[TILE_SIZE]
    cdef unsigned near
    cdef Py_ssize_t i, j, r
    for j from start <= j < stop by TILE_COLS:
        for i from 0 <= i < count by TILE_ROWS:
            near = gathered_tile(
                measure, &visit.batch, slots + i, count - i, visit.selection.limit, &visit.rows, j, visit.p, keys
            )
            while near:
                r = lowest_bit(near)
                near &= near - 1
                offer_row(visit, slots[i + r], <const real*> keys + r * TILE_COLS, j, stop)


cdef inline void begin_batch(Visit* visit) noexcept nogil:
    cdef Py_ssize_t slot
    for slot in range(visit.batch.n_rows):
        begin(&visit.selection, slot)


cdef inline void conclude_batch(Visit* visit) noexcept nogil:
    cdef Py_ssize_t slot
    for slot in range(visit.batch.n_rows):
        conclude(&visit.selection, slot, visit.queries[slot], NULL)
