"""The register tile behind distances, kernels and neighbours.

Rows are packed in panels of LANES: value c of row i is at [i // LANES][c][i % LANES], with zero rows up to a
multiple of TILE_COLS. One step loads TILE_VECS vectors of b and broadcasts TILE_ROWS values of a, and all
TILE_ROWS x TILE_VECS sums stay in registers, so the arithmetic units are the limit.
"""
from element cimport real, vec
from measure cimport *
from simd cimport *
from vecmath cimport vpower

cdef enum:
    TILE_COLS = TILE_VECS * LANES
    TILE_SIZE = TILE_ROWS * TILE_VECS  # in vectors
    RUN = 256  # Terms are summed in runs of this many, which bounds the rounding error.

cdef struct Panels:
    const real* values
    const real* squares  # of each row; read by EXPANDED and QUANTISED
    Py_ssize_t n_rows, depth


cdef inline Panels view_panels(object packed) except *:
    """`packed` is a `lowdim._routines.panels.Panels`, which the caller keeps alive."""
    cdef const real[:, :, ::1] values = packed.values
    cdef const real[::1] squares = packed.squares
    cdef Panels panels
    panels.values, panels.squares = &values[0, 0, 0], &squares[0]
    panels.n_rows, panels.depth = packed.n_rows, values.shape[1]
    return panels


cdef inline void sum_run(
    Measure measure, const real* a, const real* b, Py_ssize_t stride, Py_ssize_t count, real p, vec* out
) noexcept nogil:
    cdef vec sums[TILE_SIZE]
    cdef vec x
    cdef Py_ssize_t r, v, c
    for r in range(TILE_ROWS):
        for v in range(TILE_VECS):
            sums[r * TILE_VECS + v] = splat(0)
    for c in range(count):
        for r in range(TILE_ROWS):
            x = splat(a[r // LANES * stride + c * LANES + r % LANES])
            for v in range(TILE_VECS):
                sums[r * TILE_VECS + v] = accumulate(
                    measure, sums[r * TILE_VECS + v], x, load(b + v * stride + c * LANES), p
                )
    for r in range(TILE_ROWS):
        for v in range(TILE_VECS):
            out[r * TILE_VECS + v] = sums[r * TILE_VECS + v]


cdef inline void tile(
    Measure measure, const Panels* a, Py_ssize_t i, const Panels* b, Py_ssize_t j, real p, vec* out
) noexcept nogil:
    """out[r * TILE_VECS + v] = keys of row i + r of a and the LANES rows of b from j + v * LANES.

    `measure` is a constant. i is a multiple of TILE_ROWS and j of LANES. COSINE expects unit rows.
    """
    cdef Py_ssize_t stride = a.depth * LANES, done, r, v
    cdef const real* x = a.values + i // LANES * stride + i % LANES
    cdef const real* y = b.values + j // LANES * stride
    cdef vec more[TILE_SIZE]
    cdef vec sums
    # Integer sums and maxima are exact at any length.
    done = a.depth if measure == QUANTISED or measure == MAXIMUM else min(a.depth, <Py_ssize_t> RUN)
    sum_run(measure, x, y, stride, done, p, out)
    while done < a.depth:
        sum_run(measure, x + done * LANES, y + done * LANES, stride, min(a.depth - done, <Py_ssize_t> RUN), p, more)
        for r in range(TILE_SIZE):
            out[r] += more[r]
        done += RUN
    for r in range(TILE_ROWS):
        for v in range(TILE_VECS):
            sums = out[r * TILE_VECS + v]
            if measure == QUANTISED:
                sums = from_integers(sums)
            if measure == EXPANDED or measure == QUANTISED:
                sums = (splat(a.squares[i + r]) + load(b.squares + j + v * LANES)) - splat(2) * sums
            elif measure == COSINE:
                sums = minimum(splat(1) - sums, splat(2))
            elif measure == POWER:
                sums = vpower(sums, <real> 1 / p)
            out[r * TILE_VECS + v] = sums
