"""Histograms of oriented gradients.

No angle is computed. A gradient (down, along) with down > 0 has reached the angle theta if along <= down cot(theta),
so a vector of pixels votes with one comparison for each bin.
"""
from libc.math cimport INFINITY, sqrt
from element cimport real, vec
from simd cimport *
from stack cimport *

cdef enum:
    ROWS = 4  # vote at once, which saves three of four passes over the bins

cdef enum Norm:
    L1, L1_SQRT, L2, L2_HYS

cdef struct Block:
    const real* first  # A block is `n_runs` runs of `length` values, `stride` apart.
    Py_ssize_t n_runs, length, stride


cdef inline void vote(
    const Stack* stack, const real* image, Py_ssize_t y, Py_ssize_t x, int n_rows, vec inner,
    const real* cotangents, Py_ssize_t n_bins, real* votes, Py_ssize_t stride,
) noexcept nogil:
    """votes[bin * stride] += the magnitudes in a constant number of rows. `inner` is 0 in the outer columns."""
    cdef vec down[ROWS]
    cdef vec along[ROWS]
    cdef vec left[ROWS]  # the magnitude, until its bin has taken it
    cdef vec rise, run, taken, sums, zero = splat(0)
    cdef const real* pixels
    cdef Py_ssize_t r, b, reach
    for r in range(n_rows):
        pixels = image + (y + r) * stack.width + x
        reach = stack.width if 0 < y + r < stack.height - 1 else 0
        rise, run = load(pixels + reach) - load(pixels - reach), (load(pixels + 1) - load(pixels - 1)) * inner
        down[r], left[r] = absolute(rise), square_root(rise * rise + run * run)
        along[r] = where_less(zero, rise, run, where_less(rise, zero, -run, absolute(run)))
    for b in range(n_bins - 1):
        sums = load(votes + b * stride)
        for r in range(n_rows):
            taken = where_less(down[r] * splat(cotangents[b]), along[r], left[r], zero)
            sums += taken
            left[r] -= taken
        store(votes + b * stride, sums)
    sums = load(votes + (n_bins - 1) * stride)
    for r in range(n_rows):
        sums += left[r]
    store(votes + (n_bins - 1) * stride, sums)


cdef inline vec inverse_norm(const Block* block, bint squared, vec scale, vec cap) noexcept nogil:
    """1 / the L1 or L2 norm of min(block * scale, cap), with scikit-image's guard against 0."""
    cdef vec sums = splat(0), values
    cdef Py_ssize_t run, j
    for run in range(block.n_runs):
        for j from 0 <= j < block.length by LANES:
            values = minimum(load_part(block.first + run * block.stride + j, block.length - j) * scale, cap)
            sums += values * values if squared else values
    return splat(<real> (1 / (sqrt(<double> total(sums) + 1e-10) if squared else <double> total(sums) + 1e-5)))


cdef inline void normalise(const Block* block, Norm norm, real* out) noexcept nogil:
    cdef vec cap = splat(<real> INFINITY), again = splat(1), values
    cdef vec scale = inverse_norm(block, norm >= L2, splat(1), cap)
    cdef Py_ssize_t run, j
    if norm == L2_HYS:
        cap = splat(<real> 0.2)
        again = inverse_norm(block, True, scale, cap)
    for run in range(block.n_runs):
        for j from 0 <= j < block.length by LANES:
            values = minimum(load(block.first + run * block.stride + j) * scale, cap) * again
            store_part(out + j, square_root(values) if norm == L1_SQRT else values, block.length - j)
        out += block.length


def describe(
    images, real[:, ::1] out, real[::1] image, real[:, ::1] votes, real[::1] histograms, const real[::1] inner,
    const real[::1] cotangents, pixels_per_cell, cells_per_block, str block_norm, bint takes_root,
):
    """out[i] = (block rows, block columns, cells down, cells along, bins).

    `cotangents` belong to the upper ends of the bins. `inner` is 1 for each column but the first and last.
    """
    cdef Stack stack = view_stack(images)
    cdef Norm norm = <Norm> <int> ("L1", "L1-sqrt", "L2", "L2-Hys").index(block_norm)
    cdef Py_ssize_t cell_height = pixels_per_cell[0], cell_width = pixels_per_cell[1]
    cdef Py_ssize_t block_height = cells_per_block[0], block_width = cells_per_block[1]
    cdef Py_ssize_t n_down = stack.height // cell_height, n_along = stack.width // cell_width
    cdef Py_ssize_t n_bins = cotangents.shape[0], stride = votes.shape[1], i, row, column, b, x, y, stop
    cdef real share = <real> 1 / <real> (cell_height * cell_width)
    cdef real* pixels = &image[LANES]
    cdef real* features
    cdef Block block
    block.n_runs, block.length, block.stride = block_height, block_width * n_bins, n_along * n_bins
    with nogil:
        for i in range(stack.n):
            read_image(&stack, i, NULL, pixels)
            if takes_root:
                for x from 0 <= x < stack.height * stack.width by LANES:
                    store(pixels + x, square_root(load(pixels + x)))
            for row in range(n_down):
                for x from 0 <= x < n_along * cell_width by LANES:
                    for b in range(n_bins):
                        store(&votes[b, x], splat(0))
                    y, stop = row * cell_height, (row + 1) * cell_height
                    while y + ROWS <= stop:
                        vote(&stack, pixels, y, x, ROWS, load(&inner[x]), &cotangents[0], n_bins, &votes[0, x], stride)
                        y += ROWS
                    while y < stop:
                        vote(&stack, pixels, y, x, 1, load(&inner[x]), &cotangents[0], n_bins, &votes[0, x], stride)
                        y += 1
                for column in range(n_along):
                    features = &histograms[row * block.stride + column * n_bins]
                    for b in range(n_bins):
                        features[b] = share * sum_of(&votes[b, column * cell_width], cell_width)
            features = &out[i, 0]
            for row in range(n_down - block_height + 1):
                for column in range(n_along - block_width + 1):
                    block.first = &histograms[row * block.stride + column * n_bins]
                    normalise(&block, norm, features)
                    features += block.n_runs * block.length
