"""Passes over a matrix of distances, of either element type, with all arithmetic in float64."""
from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from element cimport vec
from simd cimport *

ctypedef fused distance_t:
    float
    double

cdef enum:
    ROWS = TILE_ROWS // 2
    VECTORS = 4
    SPAN = 1024  # columns at a time, so that a few rows stay in the first-level cache for all the vectors


cdef inline vec widen(const distance_t* p, Py_ssize_t count) noexcept nogil:
    cdef double tail[LANES]
    cdef Py_ssize_t c
    if count >= LANES:
        if distance_t is float:
            return load_float(p)
        else:
            return load(p)
    for c in range(LANES):
        tail[c] = <double> p[c] if c < count else 0
    return load(tail)


cdef inline void product_step(
    const distance_t** rows, const double** vectors, Py_ssize_t j, Py_ssize_t count, double scale, vec* sums
) noexcept nogil:
    cdef Py_ssize_t r, v
    cdef vec square
    for r in range(ROWS):
        square = widen(rows[r] + j, count) * splat(scale)
        square *= square
        for v in range(VECTORS):
            sums[r * VECTORS + v] += square * load_part(vectors[v] + j, count)


def squared_product(
    const distance_t[:, ::1] D, double scale, const double[:, ::1] V, double[:, ::1] out, Py_ssize_t start,
    Py_ssize_t stop,
):
    """out[v, i] += sum over j of (scale * D[i, j])^2 V[v, j], for start <= i < stop. The squares are never stored."""
    cdef Py_ssize_t n = D.shape[1], b = V.shape[0], i, first, last, group, j, r, v
    cdef const distance_t* rows[ROWS]
    cdef const double* vectors[VECTORS]
    cdef vec sums[ROWS * VECTORS]
    with nogil:
        for i from start <= i < stop by ROWS:
            for r in range(ROWS):
                rows[r] = &D[min(i + r, stop - 1), 0]
            for first from 0 <= first < n by SPAN:
                last = min(first + SPAN, n)
                for group from 0 <= group < b by VECTORS:
                    for v in range(VECTORS):
                        vectors[v] = &V[min(group + v, b - 1), 0]
                        for r in range(ROWS):
                            sums[r * VECTORS + v] = splat(0)
                    for j from first <= j <= last - LANES by LANES:
                        product_step(rows, vectors, j, LANES, scale, sums)
                    if (last - first) % LANES:
                        product_step(rows, vectors, last - (last - first) % LANES, (last - first) % LANES, scale, sums)
                    for v in range(VECTORS):
                        for r in range(ROWS):
                            if group + v < b and i + r < stop:
                                out[group + v, i + r] += total(sums[r * VECTORS + v])


def extend_paths(
    const distance_t[:, ::1] D, const int64_t[::1] indptr, const int64_t[::1] neighbors, const double[::1] lengths,
    distance_t[:, ::1] out,
):
    """out[i] = the least of lengths[e] + D[neighbors[e]] over the edges e of row i."""
    cdef Py_ssize_t n = D.shape[1], i, e, j
    cdef const distance_t* through
    cdef distance_t* best
    cdef distance_t length
    with nogil:
        for i in range(out.shape[0]):
            best = &out[i, 0]
            for j in range(n):
                best[j] = <distance_t> INFINITY
            for e in range(indptr[i], indptr[i + 1]):
                through, length = &D[neighbors[e], 0], <distance_t> lengths[e]
                for j in range(n):
                    best[j] = min(best[j], through[j] + length)


cdef inline void add_moments(const double* x, const double* given, Py_ssize_t count, double* out) noexcept nogil:
    cdef vec first = splat(0), second = splat(0), mixed = splat(0)
    cdef Py_ssize_t j
    for j from 0 <= j < count by LANES:
        first += load(x + j)
        second += load(x + j) * load(x + j)
        mixed += load(x + j) * load(given + j)
    out[0] += total(first)
    out[1] += total(second)
    out[2] += total(mixed)


def distance_moments(
    const distance_t[:, ::1] D, double scale, const double[:, ::1] columns, Py_ssize_t start, Py_ssize_t stop,
    double[:, ::1] out,
):
    """Add up x, x^2 and x * scale * D[i, j] over the pairs j < i, for start <= i < stop.

    In row 0 of `out`, x is scale * D[i, j]; in row k, the distance between i and j in the first k `columns`.
    """
    cdef double given[SPAN]
    cdef double squares[SPAN]
    cdef double embedded[SPAN]
    cdef Py_ssize_t i, first, count, j, k
    cdef vec step
    with nogil:
        for i in range(start, stop):
            for first from 0 <= first < i by SPAN:
                count = min(i - first, <Py_ssize_t> SPAN)
                for j from 0 <= j < count by LANES:
                    store(given + j, widen(&D[i, first + j], count - j) * splat(scale))
                    store(squares + j, splat(0))
                    store(embedded + j, splat(0))
                add_moments(given, given, count, &out[0, 0])
                for k in range(columns.shape[0]):
                    for j from 0 <= j < count by LANES:
                        step = load_part(&columns[k, first + j], count - j) - splat(columns[k, i])
                        store(squares + j, load(squares + j) + step * step)
                        store_part(embedded + j, square_root(load(squares + j)), count - j)
                    add_moments(embedded, given, count, &out[k + 1, 0])
