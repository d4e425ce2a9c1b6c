"""Products with weights that are packed in strips: the strip from column c is a matrix at c * n_rows."""
from element cimport real, vec
from simd cimport *
from tile cimport TILE_SIZE, multiply_tile


cdef inline Py_ssize_t strip_width(Py_ssize_t columns_left) noexcept nogil:
    cdef Py_ssize_t n_vecs = (columns_left + LANES - 1) // LANES
    # A tile of one vector is slow, so a remainder of one is avoided.
    if n_vecs < TILE_VECS or n_vecs == TILE_VECS + 1:
        return min(n_vecs, 2) * LANES
    return TILE_VECS * LANES


cdef inline vec add_strip(
    const real* a, Py_ssize_t a_row, Py_ssize_t a_step, const real* b, Py_ssize_t depth,
    const real* before, Py_ssize_t skip, real* out, Py_ssize_t rows, Py_ssize_t k, Py_ssize_t room,
    Py_ssize_t column, int n_vecs,
) noexcept nogil:
    cdef vec sums[TILE_SIZE]
    cdef vec result, row_sum, written = splat(0)
    cdef int r, v
    cdef Py_ssize_t i, j, end = column + n_vecs * LANES
    for i from 0 <= i < rows by TILE_ROWS:
        multiply_tile(a + i * a_row, a_row, a_step, b, n_vecs * LANES, depth, n_vecs, sums)
        if i + TILE_ROWS <= rows and (end <= k or (i + TILE_ROWS - 1) * k + end <= room):
            for r in range(TILE_ROWS):
                for v in range(n_vecs):
                    j = column + v * LANES
                    result = sums[r * TILE_VECS + v] + load(before + (i + r) * skip + j)
                    store(out + (i + r) * k + j, result)
                    row_sum = row_sum + result if v else result
                written += row_sum
            continue
        for r in range(TILE_ROWS):
            if i + r < rows:
                for v in range(n_vecs):
                    j = column + v * LANES
                    result = sums[r * TILE_VECS + v] + load_part(before + (i + r) * skip + j, k - j)
                    store_part(out + (i + r) * k + j, result, k - j)
                    written += result
    return written


cdef inline vec add_product(
    const real* a, Py_ssize_t a_row, Py_ssize_t a_step, const real* weights, Py_ssize_t n_rows, Py_ssize_t first,
    Py_ssize_t depth, const real* before, Py_ssize_t skip, real* out, Py_ssize_t rows, Py_ssize_t k, Py_ssize_t room,
) noexcept nogil:
    """out (rows, k) = a @ weights[first : first + depth] + before, whose rows are `skip` apart.

    A store of part of a vector is slow, so within the first `room` values of `out` a row's last vector may run
    on into the next rows, and is read whole from `before`. The last strip goes first, and the others mend that.
    The lanes of the result add up to the sum of the values written, which is finite only if they all are.
    """
    cdef Py_ssize_t last = 0, column, width
    cdef const real* b
    cdef vec written = splat(0)
    while last + strip_width(k - last) < k:
        last += strip_width(k - last)
    column = last
    while k:
        width = strip_width(k - column)
        b = weights + column * n_rows + first * width
        if width == LANES:
            written += add_strip(a, a_row, a_step, b, depth, before, skip, out, rows, k, room, column, 1)
        elif width == 2 * LANES:
            written += add_strip(a, a_row, a_step, b, depth, before, skip, out, rows, k, room, column, 2)
        else:
            written += add_strip(a, a_row, a_step, b, depth, before, skip, out, rows, k, room, column, TILE_VECS)
        column = 0 if column == last else column + width
        if column == last:
            break
    return written
