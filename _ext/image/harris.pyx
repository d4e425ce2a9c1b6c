"""The Harris corner response, pooled on a grid."""
from element cimport real, vec
from filtering cimport *
from simd cimport *
from stack cimport *


cdef inline void gradient_products(
    const real* above, const real* row, const real* below, real* out, Py_ssize_t plane
) noexcept nogil:
    """The three products of the Sobel derivatives. Differences come first, so an offset costs no digits."""
    cdef vec down = (load(below - 1) - load(above - 1)) + (load(below + 1) - load(above + 1))
    cdef vec along = (load(above + 1) - load(above - 1)) + (load(below + 1) - load(below - 1))
    down += splat(2) * (load(below) - load(above))
    along += splat(2) * (load(row + 1) - load(row - 1))
    store(out, down * down)
    store(out + plane, down * along)
    store(out + 2 * plane, along * along)


cdef inline void blur(
    const real* centre, Py_ssize_t plane, Py_ssize_t step, const real* taps, Py_ssize_t radius, vec* out
) noexcept nogil:
    """One vector of each of three planes, smoothed over neighbours that are `step` apart."""
    cdef vec sums[3]
    cdef Py_ssize_t t, p
    for p in range(3):
        sums[p] = splat(taps[0]) * load(centre + p * plane)
    for t in range(1, radius + 1):
        for p in range(3):
            sums[p] += splat(taps[t]) * (load(centre + p * plane + t * step) + load(centre + p * plane - t * step))
    for p in range(3):
        out[p] = sums[p]


def describe(
    images, real[:, ::1] out, real[::1] image, real[:, ::1] padded, real[:, ::1] strips, real[:, ::1] bands,
    const real[::1] taps, real k, cells,
):
    """out[i] = det(A) - k trace(A)^2 on the grid, where A is the products smoothed by taps[distance].

    `padded` holds the image and then the three planes of products, each row between its margins.
    """
    cdef Stack stack = view_stack(images)
    cdef Grid grid = view_grid(cells)
    cdef Py_ssize_t height = stack.height, width = stack.width, radius = taps.shape[0] - 1
    cdef Py_ssize_t stride = padded.shape[1], plane = height * stride, i, x, y
    cdef real* first = &padded[0, radius + 1]
    cdef real* products = first + plane
    cdef const real* row
    cdef vec* strip = <vec*> &strips[0, 0] + 3 * radius
    cdef vec* responses = <vec*> &strips[1, 0]
    cdef vec tensor[3]
    cdef vec trace
    with nogil:
        for i in range(stack.n):
            read_image(&stack, i, NULL, &image[0])
            copy_rows(&stack, &image[0], first, stride)
            mirror_rows(first, height, width, stride, 1)
            for y in range(height):
                for x from 0 <= x < width by LANES:
                    row = first + y * stride + x
                    gradient_products(
                        row - stride * (y > 0), row, row + stride * (y < height - 1), products + y * stride + x, plane
                    )
            mirror_rows(products, 3 * height, width, stride, radius)
            for x from 0 <= x < width by LANES:
                for y in range(height):
                    blur(products + y * stride + x, plane, 1, &taps[0], radius, strip + 3 * y)
                mirror_strip(strip, height, 3, radius)
                for y in range(height):
                    blur(<real*> (strip + 3 * y), LANES, 3 * LANES, &taps[0], radius, tensor)
                    trace = tensor[0] + tensor[2]
                    responses[y] = tensor[0] * tensor[2] - tensor[1] * tensor[1] - splat(k) * trace * trace
                pool_strip(&grid, responses, &bands[0, x], bands.shape[1])
            pool_bands(&grid, &bands[0, 0], bands.shape[1], &out[i, 0])
