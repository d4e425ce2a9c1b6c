"""The sum over the columns of two matrices of the Euclidean norms of their differences.

Each lane is one pair, summed in a fixed order, so every tier gives the same bits.
"""
from element cimport real, vec
from simd cimport *
from tile cimport TILE_COLS, Panels, view_panels

cdef enum:
    QUERIES = 3


cdef inline void fill_tile(
    const real* queries, int n_queries, const real* panels, Py_ssize_t depth, Py_ssize_t n_columns,
    real* out, Py_ssize_t stride, Py_ssize_t count,
) noexcept nogil:
    """The distances from a constant number of queries to the first `count` of TILE_COLS packed rows."""
    cdef vec squares[QUERIES * TILE_VECS]
    cdef vec sums[QUERIES * TILE_VECS]
    cdef vec gap
    cdef Py_ssize_t column, j, q, v
    for v in range(n_queries * TILE_VECS):
        sums[v] = splat(0)
    for column in range(n_columns):
        for v in range(n_queries * TILE_VECS):
            squares[v] = splat(0)
        for j from column <= j < depth by n_columns:
            for q in range(n_queries):
                for v in range(TILE_VECS):
                    gap = splat(queries[q * depth + j]) - load(panels + (v * depth + j) * LANES)
                    squares[q * TILE_VECS + v] += gap * gap
        for v in range(n_queries * TILE_VECS):
            sums[v] += square_root(squares[v])
    for q in range(n_queries):
        for v in range(TILE_VECS):
            if v * LANES < count:
                store_part(out + q * stride + v * LANES, sums[q * TILE_VECS + v], count - v * LANES)


def fill(const real[:, ::1] queries, packed, Py_ssize_t n_columns, real[:, ::1] out):
    """out[i, j] = the distance from query i to packed row j. Both are matrices flattened row by row."""
    cdef Panels rows = view_panels(packed)
    cdef Py_ssize_t n = out.shape[0], m = rows.n_rows, depth = rows.depth, i, j
    with nogil:
        for j from 0 <= j < m by TILE_COLS:
            for i from 0 <= i <= n - QUERIES by QUERIES:
                fill_tile(&queries[i, 0], QUERIES, rows.values + j * depth, depth, n_columns, &out[i, j], m, m - j)
            for i in range(n - n % QUERIES, n):
                fill_tile(&queries[i, 0], 1, rows.values + j * depth, depth, n_columns, &out[i, j], m, m - j)
