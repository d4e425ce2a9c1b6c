"""Neighbours of one query at a time through the quantised screen, whose rows take two bytes a value to read."""
from libc.math cimport rint
from libc.stdint cimport int64_t
from libc.string cimport memcpy
from pointers cimport address_of
from element cimport real, vec
from selection cimport *
from simd cimport *
from tile cimport TILE_COLS, Panels


cdef real quantise(const double* x, const double* centre, double scale, Py_ssize_t d, short* out) noexcept nogil:
    """Returns the squared norm, or -1 if the norm is not below 2^15."""
    cdef int64_t square = 0
    cdef Py_ssize_t c
    cdef double value
    out[d - 1 | 1] = 0
    for c in range(d):
        value = (x[c] - centre[c]) * scale
        out[c] = <short> <int> rint(value if abs(value) < 32767 else -32768)
        square += <int> out[c] * <int> out[c]
    return <real> square if square < 1 << 30 else <real> -1


cdef bint scan(
    Selection* s, const Panels* rows, Py_ssize_t query, const short* x, real square, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    cdef Py_ssize_t patience = 16 * s.k + 64 + (stop - start) // 16, depth = rows.depth, j, t, v, c
    cdef vec keys[TILE_VECS]
    cdef vec sums[TILE_VECS]
    cdef vec least, y
    cdef real pair
    cdef unsigned long long hits
    begin(s, 0)
    for j from start <= j < stop by TILE_COLS:
        for v in range(TILE_VECS):
            sums[v] = splat(0)
        for t in range(depth):
            memcpy(&pair, x + 2 * t, sizeof(pair))  # A cast would let the compiler read before `quantise` writes.
            for v in range(TILE_VECS):
                y = load(rows.values + (j + v * LANES) * depth + t * LANES)
                sums[v] = add_pair_products(sums[v], splat(pair), y)
        for v in range(TILE_VECS):
            keys[v] = (splat(square) + load(rows.squares + j + v * LANES)) - splat(2) * from_integers(sums[v])
            least = minimum(least, keys[v]) if v else keys[v]
        if j == start and j + TILE_COLS <= stop:
            foresee(s, 0, least)
        hits = 0
        for v in range(TILE_VECS):
            hits |= <unsigned long long> less_equal(keys[v], splat(s.limit[0])) << v * LANES
        hits &= (1ULL << min(stop - j, <Py_ssize_t> TILE_COLS)) - 1
        while hits:
            c = lowest_bit(hits)
            hits &= hits - 1
            offer(s, 0, query, j + c, (<const real*> keys)[c])
            patience -= 1
        if patience < 0:
            return False
    conclude(s, 0, query, NULL)
    return True


def nearest(tuple screen, queries, exact, Py_ssize_t k, keys, neighbors, Py_ssize_t start, Py_ssize_t stop):
    """The k <= min(256, stop - start) nearest of rows start..stop, where `start` is on a whole tile.

    `screen` is (panels, their squares, centre, scale, widening), and the queries are C-contiguous float64.
    Returns False if a query is out of the screen's range, or too many rows pass it.
    """
    cdef const double* centre = <const double*> address_of(screen[2])
    cdef const double* x = <const double*> address_of(queries)
    cdef Py_ssize_t n = len(queries), d = len(screen[2]), i
    cdef Panels rows = Panels(<real*> address_of(screen[0]), <real*> address_of(screen[1]), stop, (d + 1) // 2)
    cdef Slot slot
    cdef Selection s = single_selection(&slot, exact, screen[4], k, keys, neighbors)
    cdef double scale = screen[3]
    cdef real square
    cdef bint done = True
    scratch = bytearray(4 * rows.depth)
    cdef short* whole = <short*> <char*> scratch
    with nogil:
        for i in range(n):
            square = quantise(x + i * d, centre, scale, d, whole)
            done = done and square >= <real> 0 and scan(&s, &rows, i, whole, square, start, stop)
    return done
