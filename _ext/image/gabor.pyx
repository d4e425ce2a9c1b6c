"""The magnitudes of a bank of Gabor filters, pooled on a grid.

A round Gaussian times a plane wave is separable, and each factor has an even and an odd part. The four products of
those parts give the responses at both theta and pi - theta, for 3 multiplications a filter, pixel and unit of radius.
"""
from element cimport real, vec
from filtering cimport *
from simd cimport *
from stack cimport *

cdef enum:
    ROWS = TILE_ROWS // 2  # filtered at once, so that four sums for each fit in the registers


cdef inline void filter_along(
    const real* pixels, Py_ssize_t stride, const real* taps, Py_ssize_t radius, vec* strip
) noexcept nogil:
    """The even and the odd response of ROWS rows."""
    cdef vec sums[2 * ROWS]
    cdef vec ahead, behind
    cdef Py_ssize_t t, r
    for r in range(2 * ROWS):
        sums[r] = splat(0)
    for t in range(radius + 1):
        for r in range(ROWS):
            ahead, behind = load(pixels + r * stride + t), load(pixels + r * stride - t)
            sums[2 * r] += splat(taps[4 * t]) * (ahead + behind)
            sums[2 * r + 1] += splat(taps[4 * t + 1]) * (ahead - behind)
    for r in range(2 * ROWS):
        strip[r] = sums[r]


cdef inline vec magnitude(vec a, vec b) noexcept nogil:
    return square_root(a * a + b * b)


cdef inline void filter_down(
    const vec* strip, const real* taps, Py_ssize_t radius, vec* direct, vec* mirror
) noexcept nogil:
    """The magnitudes of ROWS rows at theta and at pi - theta."""
    cdef vec even[2 * ROWS]
    cdef vec odd[2 * ROWS]
    cdef vec ahead, behind
    cdef Py_ssize_t t, r
    for r in range(2 * ROWS):
        even[r] = odd[r] = splat(0)
    for t in range(radius + 1):
        for r in range(2 * ROWS):
            ahead, behind = strip[r + 2 * t], strip[r - 2 * t]
            even[r] += splat(taps[4 * t + 2]) * (ahead + behind)
            odd[r] += splat(taps[4 * t + 3]) * (ahead - behind)
    for r in range(ROWS):
        direct[r] = magnitude(even[2 * r] - odd[2 * r + 1], odd[2 * r] + even[2 * r + 1])
        mirror[r] = magnitude(even[2 * r] + odd[2 * r + 1], odd[2 * r] - even[2 * r + 1])


def describe(
    images, real[:, ::1] out, real[::1] image, real[:, ::1] padded, real[:, ::1] strips, real[:, ::1] bands,
    const real[:, :, ::1] taps, const Py_ssize_t[:, ::1] pairs, cells,
):
    """out[i] = (filters, grid rows, grid columns).

    A row of `pairs` is a radius and the numbers of two mirrored filters; the second may be -1. taps[pair, t] holds
    the even and odd taps at distance t along a row, then those down a column, with the taps at 0 halved.
    """
    cdef Stack stack = view_stack(images)
    cdef Grid grid = view_grid(cells)
    cdef Py_ssize_t height = stack.height, width = stack.width, margin = taps.shape[1] - 1
    cdef Py_ssize_t stride = padded.shape[1], band_stride = bands.shape[1], i, pair, radius, x, y, side
    cdef real* first = &padded[0, margin]
    cdef vec* strip = <vec*> &strips[0, 0] + 2 * margin
    cdef vec* responses[2]
    responses[0], responses[1] = <vec*> &strips[1, 0], <vec*> &strips[2, 0]
    with nogil:
        for i in range(stack.n):
            read_image(&stack, i, NULL, &image[0])
            copy_rows(&stack, &image[0], first, stride)
            mirror_rows(first, height, width, stride, margin)
            for pair in range(pairs.shape[0]):
                radius = pairs[pair, 0]
                for x from 0 <= x < width by LANES:
                    for y from 0 <= y < height by ROWS:
                        filter_along(first + y * stride + x, stride, &taps[pair, 0, 0], radius, strip + 2 * y)
                    mirror_strip(strip, height, 2, radius)
                    for y from 0 <= y < height by ROWS:
                        filter_down(strip + 2 * y, &taps[pair, 0, 0], radius, responses[0] + y, responses[1] + y)
                    for side in range(2):
                        pool_strip(&grid, responses[side], &bands[side * grid.rows, x], band_stride)
                for side in range(1 + (pairs[pair, 2] >= 0)):
                    x = pairs[pair, 1 + side] * grid.rows * grid.columns
                    pool_bands(&grid, &bands[side * grid.rows, 0], band_stride, &out[i, x])
