"""Products of images with small matrices and with each other.

An image is converted, centred and multiplied while it is in the cache, so the stack is read once and never copied.
Every matrix is flat and row by row, with the room to spare that stack.pxd asks for.
"""
from libc.string cimport memcpy
from element cimport real, vec
from simd cimport *
from source cimport Source, first_cache_line, read_block, view_source
from stack cimport *
from tile cimport TILE_SIZE, multiply_tile

cdef enum:
    # Rows are gathered until there are this many, and summed in `real` over at most RUN.
    ENOUGH_ROWS = 96
    RUN = 256
    WIDEST = 2 + (TILE_VECS > 2)  # vectors in a strip

enough_rows, lanes = ENOUGH_ROWS, LANES


cdef inline void multiply_strip(
    const real* a, Py_ssize_t a_row, Py_ssize_t a_step, const real* b, Py_ssize_t depth, Py_ssize_t first,
    Py_ssize_t rows, Py_ssize_t column, Py_ssize_t width, int n_vecs, real* out,
) noexcept nogil:
    cdef vec sums[TILE_SIZE]
    cdef Py_ssize_t i, j
    cdef int r, v
    for i from first <= i < rows by TILE_ROWS:
        multiply_tile(a + i * a_row, a_row, a_step, b + column, width, depth, n_vecs, sums)
        for r in range(TILE_ROWS):
            if i + r < rows:
                for v in range(n_vecs):
                    j = column + v * LANES
                    store_part(out + (i + r) * width + j, sums[r * TILE_VECS + v], width - j)


cdef void multiply(
    const real* a, Py_ssize_t a_row, Py_ssize_t a_step, const real* b, Py_ssize_t rows, Py_ssize_t depth,
    Py_ssize_t width, bint lower, real* out,
) noexcept nogil:
    """out (rows, width) = a @ b. With `lower`, entries above the diagonal may be left as they were."""
    cdef Py_ssize_t column = 0, n_vecs, first
    while column < width:
        n_vecs, first = (width - column + LANES - 1) // LANES, column if lower else 0
        # Narrow strips follow a diagonal more closely.
        n_vecs = min(n_vecs, 2 if lower or n_vecs == 4 else <int> WIDEST)
        if n_vecs == 1:
            multiply_strip(a, a_row, a_step, b, depth, first, rows, column, width, 1, out)
        elif n_vecs == 2:
            if lower and <int> LANES >= <int> TILE_ROWS:
                first += LANES
                multiply_strip(a, a_row, a_step, b, depth, column, first, column, width, 1, out)
            multiply_strip(a, a_row, a_step, b, depth, first, rows, column, width, 2, out)
        else:
            multiply_strip(a, a_row, a_step, b, depth, first, rows, column, width, WIDEST, out)
        column += n_vecs * LANES


cdef void read_centred(const Stack* stack, Py_ssize_t i, const real* centre, real* out) noexcept nogil:
    if centre:
        read_image(stack, i, centre, out)
    else:
        read_image(stack, i, NULL, out)


cdef inline void transpose_image(const real* image, Py_ssize_t height, Py_ssize_t width, real* out) noexcept nogil:
    cdef vec square[LANES]
    cdef Py_ssize_t x, y
    cdef int r
    for x from 0 <= x < width by LANES:
        for y from 0 <= y < height by LANES:
            for r in range(LANES):
                square[r] = load(image + (y + r) * width + x)
            transpose(square)
            for r in range(LANES):
                if x + r < width:
                    store_part(out + (x + r) * height + y, square[r], height - y)


def copy_stack(images, Py_ssize_t top, Py_ssize_t bottom, real[:, :, ::1] out):
    """out[:, top:bottom] = those rows of the images, which `source.pxd` reads in any layout."""
    cdef Source row = view_source(images[:, top])
    cdef Py_ssize_t step = images.strides[1], y
    with nogil:
        for y in range(top, bottom):
            read_block(&row, 0, 0, out.shape[0], out.shape[2], &out[0, y, 0], out.shape[1] * out.shape[2])
            row.start += step


cdef const real* with_room(const real[:, ::1] matrix, real* out) noexcept:
    """A copy in scratch, where a tile may read past its end; NULL for None."""
    if matrix is None:
        return NULL
    return <const real*> memcpy(out, &matrix[0, 0], matrix.shape[0] * matrix.shape[1] * sizeof(real))


def project(
    images, const real[:, ::1] centre, const real[:, ::1] left, const real[:, ::1] right, memory, starts,
    real[:, :, ::1] out,
):
    """out[i] = left.T @ (images[i] - centre) @ right. `centre` and `left` may be None.

    From its first cache line, `memory` holds `right`, then at `starts` the product on the left, `left` and an image.
    """
    cdef Stack stack = view_stack(images)
    cdef Py_ssize_t rows = out.shape[1], width = stack.width, i
    cdef real* spare = first_cache_line(memory)
    cdef const real* V = with_room(right, spare)
    cdef real* reduced = spare + <Py_ssize_t> starts[0]
    cdef const real* U = with_room(left, spare + <Py_ssize_t> starts[1])
    cdef real* image = spare + <Py_ssize_t> starts[2] if U else reduced
    cdef const real* origin = NULL
    if centre is not None:
        origin = &centre[0, 0]
    with nogil:
        for i in range(stack.n):
            read_centred(&stack, i, origin, image)
            if U:
                multiply(U, 1, rows, image, rows, stack.height, width, False, reduced)
            multiply(reduced, width, 1, V, rows, width, out.shape[2], False, &out[i, 0, 0])


cdef void read_rows(
    const Stack* stack, Py_ssize_t i, const real* centre, bint transposed, const real* basis, Py_ssize_t rows,
    real* image, real* turned, real* out,
) noexcept nogil:
    """out = basis.T @ (the centred image, or its transpose). `basis` may be NULL."""
    cdef Py_ssize_t depth = stack.height, width = stack.width
    read_centred(stack, i, centre, image if transposed or basis else out)
    if transposed:
        transpose_image(image, depth, width, turned if basis else out)
        image, depth, width = turned, width, depth
    if basis:
        multiply(basis, 1, rows, image, rows, depth, width, False, out)


def add_products(
    images, partners, const real[:, :, ::1] centres, const Py_ssize_t[::1] labels, bint transposed,
    const real[:, ::1] basis, memory, starts, double[:, ::1] sums,
):
    """sums += A.T @ B over the stack, where A = basis.T @ (image - centres[label]), transposed first if asked.

    B is made likewise from `partners`, uncentred. If they are None, B is A and only the lower triangle is right.
    `centres`, `labels` and `basis` may be None. From its first cache line, `memory` holds a product, then at `starts`
    the rows of A and of B (an image's and ENOUGH_ROWS more), an image, its transpose and `basis`.
    """
    cdef bint alone = partners is None, centred = centres is not None, labelled = labels is not None
    cdef Stack stack = view_stack(images), others = view_stack(images if alone else partners)
    cdef Py_ssize_t width = sums.shape[0], rows = stack.width if transposed else stack.height
    cdef Py_ssize_t filled = 0, i, j, start
    cdef const real* centre = NULL
    cdef real* product = first_cache_line(memory)
    cdef real* a = product + <Py_ssize_t> starts[0]
    cdef real* b = a if alone else product + <Py_ssize_t> starts[1]
    cdef real* image = product + <Py_ssize_t> starts[2]
    cdef real* turned = product + <Py_ssize_t> starts[3]
    cdef const real* axes = with_room(basis, product + <Py_ssize_t> starts[4])
    cdef double* out = &sums[0, 0]
    if basis is not None:
        rows = basis.shape[1]
    with nogil:
        for i in range(stack.n):
            if centred:
                centre = &centres[labels[i] if labelled else 0, 0, 0]
            read_rows(&stack, i, centre, transposed, axes, rows, image, turned, a + filled * width)
            if not alone:
                read_rows(&others, i, NULL, transposed, axes, rows, image, turned, b + filled * width)
            filled += rows
            if filled >= ENOUGH_ROWS or i == stack.n - 1:
                for start from 0 <= start < filled by RUN:
                    multiply(
                        a + start * width, 1, width, b + start * width, width, min(filled - start, <Py_ssize_t> RUN),
                        width, alone, product,
                    )
                    for j in range(width * width):
                        out[j] += <double> product[j]
                filled = 0


def mirror(matrix):
    """Copy the lower triangle over the upper."""
    cdef double[:, ::1] values = matrix
    cdef Py_ssize_t i, j
    for i in range(values.shape[0]):
        for j in range(i):
            values[j, i] = values[i, j]
    return matrix
