"""The register tile of plain products: scatters and projections, of rows and of images."""
from element cimport real, vec
from simd cimport *

cdef enum:
    PANEL = TILE_VECS * LANES
    TILE_SUMS = TILE_ROWS * TILE_VECS


cdef inline void multiply_tile(
    const real* a, Py_ssize_t a_row, Py_ssize_t a_step, const real* b, Py_ssize_t b_step,
    Py_ssize_t depth, int n_vecs, vec* sums,
) noexcept nogil:
    """sums[r, v] = sum over t of a[r * a_row + t * a_step] * (vector v at b + t * b_step).

    `n_vecs` is a constant at each call, so the sums stay in registers.
    """
    cdef Py_ssize_t _
    cdef int r, v
    cdef vec right[TILE_VECS]
    cdef vec left
    for r in range(TILE_ROWS):
        for v in range(n_vecs):
            sums[r * TILE_VECS + v] = splat(0)
    for _ in range(depth):
        for v in range(n_vecs):
            right[v] = load(b + v * LANES)
        for r in range(TILE_ROWS):
            left = splat(a[r * a_row])
            for v in range(n_vecs):
                sums[r * TILE_VECS + v] += left * right[v]
        a += a_step
        b += b_step
