"""Centre and project in one pass."""
from element cimport real, vec
from product_tile cimport TILE_SUMS, multiply_tile
from simd cimport *

cdef enum:
    # Columns of X handled at once. The padding keeps the rows of a tile in different cache sets.
    DEPTH = 1024
    STRIDE = DEPTH + 16

lanes, tile_rows, stride = LANES, TILE_ROWS, STRIDE


cdef inline void add_tile(
    const real* centred, const real* weights, Py_ssize_t step, Py_ssize_t depth, int n_vecs,
    const real* before, Py_ssize_t skip, real* out, Py_ssize_t out_step,
    Py_ssize_t rows, Py_ssize_t columns,
) noexcept nogil:
    cdef vec sums[TILE_SUMS]
    cdef int r, v
    cdef Py_ssize_t left
    multiply_tile(centred, STRIDE, 1, weights, step, depth, TILE_ROWS, n_vecs, sums)
    for r in range(TILE_ROWS):
        if r < rows:
            for v in range(n_vecs):
                left = columns - v * LANES
                store_part(
                    out + r * out_step + v * LANES,
                    sums[r * TILE_VECS + v] + load_part(before + r * skip + v * LANES, left),
                    left,
                )


def project(
    const real[:, :] X, const real[::1] centre, const real[:, ::1] weights, const real[::1] offset,
    real[:, ::1] centred, real[:, ::1] out,
):
    """out = (X - centre) @ weights + offset.

    The values of a row of X are adjacent, and the rows of `weights` are padded to whole vectors. `centred`
    is finite scratch of shape (a multiple of TILE_ROWS, STRIDE), so the centred rows never leave the cache.
    """
    cdef Py_ssize_t n = X.shape[0], d = X.shape[1], k = out.shape[1], block = centred.shape[0]
    cdef Py_ssize_t step = weights.shape[1], start, rows, first, depth, i, j, column, n_vecs, skip
    cdef const real* x
    cdef const real* w
    cdef const real* before
    cdef real* target
    with nogil:
        for start from 0 <= start < n by block:
            rows = min(block, n - start)
            for first from 0 <= first < d by DEPTH:
                depth = min(d - first, <Py_ssize_t> DEPTH)
                for i in range(rows):
                    x, w, target = &X[start + i, first], &centre[first], &centred[i, 0]
                    for j from 0 <= j < depth by LANES:
                        store(target + j, load_part(x + j, depth - j) - load_part(w + j, depth - j))
                column = 0
                while column < k:
                    n_vecs = (k - column + LANES - 1) // LANES
                    # A tile of one vector is slow, so four are cut into two and two.
                    n_vecs = 2 if n_vecs == TILE_VECS + 1 else min(n_vecs, <Py_ssize_t> TILE_VECS)
                    w = &weights[first, column]
                    for i from 0 <= i < rows by TILE_ROWS:
                        x, target = &centred[i, 0], &out[start + i, column]
                        before, skip = &offset[column], 0
                        if first:
                            before, skip = target, k
                        if n_vecs == 1:
                            add_tile(x, w, step, depth, 1, before, skip, target, k, rows - i, k - column)
                        elif n_vecs == 2:
                            add_tile(x, w, step, depth, 2, before, skip, target, k, rows - i, k - column)
                        else:
                            add_tile(x, w, step, depth, 3, before, skip, target, k, rows - i, k - column)
                    column += n_vecs * LANES
