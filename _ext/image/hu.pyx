"""Hu's seven moment invariants. Moments are taken about the centroid, so nothing cancels far from the origin."""
from element cimport real, vec
from simd cimport *
from stack cimport *


cdef inline void take_moments(
    const Stack* stack, const real* image, const real* positions, real row, real column, int order, real* out
) noexcept nogil:
    """out[4 p + q] = the sum of pixel * (y - row)^p (x - column)^q, for p + q up to a constant order."""
    cdef vec moments[16]
    cdef vec sums[4]
    cdef vec term, gap
    cdef Py_ssize_t x, y, p, q
    for p in range(16):
        moments[p] = splat(0)
    for x from 0 <= x < stack.width by LANES:
        for p in range(order + 1):
            sums[p] = splat(0)
        for y in range(stack.height):
            term, gap = load(image + y * stack.width + x), splat(positions[y] - row)
            for p in range(order + 1):
                sums[p] += term
                term *= gap
        gap = load(positions + x) - splat(column)
        for p in range(order + 1):
            term = where_less(load(positions + x), splat(stack.width), sums[p], splat(0))
            for q in range(order + 1 - p):
                moments[4 * p + q] += term
                term *= gap
    for p in range(order + 1):
        for q in range(order + 1 - p):
            out[4 * p + q] = total(moments[4 * p + q])


cdef inline void invariants(const real* moments, real* out) noexcept nogil:
    """The moments are divided by the mass first and the results last, so that no product overflows."""
    cdef real mass = moments[0]
    cdef real m20 = moments[8] / mass, m11 = moments[5] / mass, m02 = moments[2] / mass
    cdef real m30 = moments[12] / mass, m21 = moments[9] / mass, m12 = moments[6] / mass, m03 = moments[3] / mass
    # With z = y + ix, these are the real and imaginary parts of the means of z^2, z^2 conj(z) and z^3.
    cdef real a = m20 - m02, b = 2 * m11, c = m30 + m12, d = m21 + m03, e = m30 - 3 * m12, f = 3 * m21 - m03
    cdef real cube_real = c * (c * c - 3 * d * d), cube_imaginary = d * (3 * c * c - d * d)
    out[0] = (m20 + m02) / mass
    out[1] = (a * a + b * b) / mass / mass
    out[2] = (e * e + f * f) / mass / mass / mass
    out[3] = (c * c + d * d) / mass / mass / mass
    out[4] = (e * cube_real + f * cube_imaginary) / mass / mass / mass / mass / mass / mass
    out[5] = (a * (c * c - d * d) + 2 * b * c * d) / mass / mass / mass / mass
    out[6] = (f * cube_real - e * cube_imaginary) / mass / mass / mass / mass / mass / mass


def describe(images, real[:, ::1] out, real[::1] image, const real[::1] positions):
    """out[i] = the invariants, or zeros for a blank image. `positions` counts 0, 1, ... past the longer side."""
    cdef Stack stack = view_stack(images)
    cdef real moments[16]
    cdef Py_ssize_t i, j
    with nogil:
        for i in range(stack.n):
            read_image(&stack, i, NULL, &image[0])
            take_moments(&stack, &image[0], &positions[0], 0, 0, 1, moments)
            if moments[0] > 0:
                take_moments(
                    &stack, &image[0], &positions[0], moments[4] / moments[0], moments[1] / moments[0], 3, moments
                )
                invariants(moments, &out[i, 0])
            else:
                for j in range(7):
                    out[i, j] = 0
