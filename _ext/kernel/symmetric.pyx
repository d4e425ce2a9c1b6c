"""A symmetric matrix times a few vectors, from one read of its upper triangle.

The vectors lie across the lanes, so each entry is broadcast once and serves both its row and its column.
"""
from element cimport real, vec
from simd cimport *

cdef enum:
    RUN = 1024  # columns at a time, so that their vectors and sums stay in the cache

lanes, tile_rows = LANES, TILE_ROWS


cdef inline void add_strip(
    const real* K, Py_ssize_t n, Py_ssize_t i, Py_ssize_t first, Py_ssize_t last, const real* vectors, real* out
) noexcept nogil:
    """The entries of rows i..i + TILE_ROWS in columns first..last, all above the diagonal, and their mirrors."""
    cdef vec own[TILE_ROWS]
    cdef vec sums[TILE_ROWS]
    cdef vec entry, other, mirrored
    cdef const real* strip = K + i * n
    cdef Py_ssize_t r, j
    for r in range(TILE_ROWS):
        own[r], sums[r] = load(vectors + (i + r) * LANES), splat(0)
    for j in range(first, last):
        prefetch(strip + (TILE_ROWS + (j & (TILE_ROWS - 1))) * n + j)  # A run is too short for the hardware's.
        other, mirrored = load(vectors + j * LANES), splat(0)
        for r in range(TILE_ROWS):
            entry = splat(strip[r * n + j])
            sums[r] += entry * other
            mirrored += entry * own[r]
        store(out + j * LANES, load(out + j * LANES) + mirrored)
    for r in range(TILE_ROWS):
        store(out + (i + r) * LANES, load(out + (i + r) * LANES) + sums[r])


cdef inline void add_corner(const real* K, Py_ssize_t n, Py_ssize_t i, const real* vectors, real* out) noexcept nogil:
    """The square of entries on the diagonal from row i."""
    cdef Py_ssize_t r, j, last = min(i + TILE_ROWS, n)
    for r in range(i, last):
        for j in range(i, last):
            store(out + r * LANES, load(out + r * LANES) + splat(K[r * n + j]) * load(vectors + j * LANES))


def add_product(
    const real[:, ::1] K, const real[:, :, ::1] vectors, Py_ssize_t start, Py_ssize_t stop, real[:, :, ::1] out
):
    """out[g] += K @ vectors[g], over rows start..stop of the upper triangle and their mirror image.

    `vectors` and `out` are (groups, n, LANES). `start` and `stop` are multiples of TILE_ROWS, or n.
    """
    cdef Py_ssize_t n = K.shape[0], first, last, i, g
    with nogil:
        for first from start <= first < n by RUN:
            last = min(first + RUN, n)
            for i from start <= i < min(stop, last) by TILE_ROWS:
                for g in range(vectors.shape[0]):
                    if i >= first:
                        add_corner(&K[0, 0], n, i, &vectors[g, 0, 0], &out[g, 0, 0])
                    if i + TILE_ROWS < last:
                        add_strip(&K[0, 0], n, i, max(first, i + TILE_ROWS), last, &vectors[g, 0, 0], &out[g, 0, 0])
