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
    const distance_t[:, :] D, const int64_t[::1] indptr, const int64_t[::1] neighbors, const double[::1] lengths,
    distance_t[:, ::1] out,
):
    """out[i] = the least of lengths[e] + D[neighbors[e]] over the edges e of row i."""
    cdef Py_ssize_t n = D.shape[1], stride = D.strides[1] // <Py_ssize_t> sizeof(distance_t), i, e, j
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
                if stride == 1:  # This one is vectorised.
                    for j in range(n):
                        best[j] = min(best[j], through[j] + length)
                else:
                    for j in range(n):
                        best[j] = min(best[j], through[j * stride] + length)


cdef inline void add_moments(
    const double* squares, const double* given, const double* known, Py_ssize_t count, double* out
) noexcept nogil:
    cdef vec first = splat(0), second = splat(0), mixed = splat(0), error = splat(0), x
    cdef Py_ssize_t j
    for j from 0 <= j < count by LANES:
        x = square_root(load(squares + j)) * load(known + j)
        first += x
        second += x * x
        mixed += x * load(given + j)
        error += (x - load(given + j)) * (x - load(given + j))
    out[0] += total(first)
    out[1] += total(second)
    out[2] += total(mixed)
    out[3] += total(error)


cdef inline void read_given(
    const distance_t* row, Py_ssize_t count, double scale, double* given, double* known, double* out
) noexcept nogil:
    cdef vec first = splat(0), second = splat(0), number = splat(0), x, present
    cdef Py_ssize_t j
    for j from 0 <= j < count by LANES:
        store(known + j, splat(1))
    store(known + count, splat(0))
    for j from 0 <= j < count by LANES:
        x = widen(row + j, count - j) * splat(scale)
        present = where_less(x, splat(INFINITY), load(known + j), splat(0))
        x = where_less(x, splat(INFINITY), x, splat(0))
        store(given + j, x)
        store(known + j, present)
        first += x
        second += x * x
        number += present
    out[0] += total(first)
    out[1] += total(second)
    out[2] += total(number)


def distance_moments(
    const distance_t[:, ::1] D, double scale, const double[:, ::1] points, const double[:, ::1] columns,
    Py_ssize_t n_first, double[:, ::1] out,
):
    """Compare g = scale * D[r, j] with the distance x from points[r] to columns[:, j], for j < n_first + r.

    NaN is skipped. out[0] gains the sums of g, g^2 and 1. The last row gains those of x, x^2, x g and (x - g)^2, and
    each row between gains the same with one dimension fewer than the next.
    """
    cdef double given[SPAN]
    cdef double known[SPAN + LANES]
    cdef double squares[SPAN]
    cdef Py_ssize_t skipped = columns.shape[0] + 1 - out.shape[0], r, n, first, count, j, k
    cdef vec step
    with nogil:
        for r in range(D.shape[0]):
            n = min(n_first + r, D.shape[1])
            for first from 0 <= first < n by SPAN:
                count = min(n - first, <Py_ssize_t> SPAN)
                read_given(&D[r, first], count, scale, given, known, &out[0, 0])
                for k in range(columns.shape[0]):
                    for j from 0 <= j < count by LANES:
                        step = load_part(&columns[k, first + j], count - j) - splat(points[r, k])
                        store(squares + j, (load(squares + j) if k else splat(0)) + step * step)
                    if k >= skipped:
                        add_moments(squares, given, known, count, &out[k - skipped + 1, 0])
