"""A sparse factorisation A = L U' with diagonal pivots, and its solves. For symmetric A, U is L.

L and U are lower triangular with one structure. A *panel* is a run of columns that share their rows, stored
densely, column after column; its first rows are its own columns. The diagonal holds reciprocals.
"""
from element cimport vec
from libc.math cimport copysign, fabs, sqrt
from libc.stdint cimport int64_t
from simd cimport *

cdef enum:
    STRIP = 4  # columns that share each load
    VECS = 3


cdef inline void subtract_tile(
    const double* a, const double* b, Py_ssize_t step, int depth, int n_vecs, int height, int width,
    double* target, Py_ssize_t target_step, const int* rows, const int* columns,
) noexcept nogil:
    """target[rows, columns] -= a b'. Loads may run past the tile, so the factor ends in padding."""
    cdef vec sums[STRIP][VECS]
    cdef double spilled[VECS * LANES]
    cdef double* out
    cdef int i, j, v
    cdef bint adjacent = height == n_vecs * LANES and rows[height - 1] - rows[0] == height - 1
    for j in range(STRIP):
        for v in range(n_vecs):
            sums[j][v] = splat(0)
    for i in range(depth):
        for j in range(STRIP):
            for v in range(n_vecs):
                sums[j][v] += load(a + i * step + v * LANES) * splat(b[i * step + j])
    for j in range(STRIP):
        if j < width:
            out = target + columns[j] * target_step
            if adjacent:
                for v in range(n_vecs):
                    store(out + rows[0] + v * LANES, load(out + rows[0] + v * LANES) - sums[j][v])
            else:
                for v in range(n_vecs):
                    store(spilled + v * LANES, sums[j][v])
                for i in range(height):
                    out[rows[i]] -= spilled[i]


cdef void subtract_product(
    const double* a, const double* b, Py_ssize_t step, int depth, int height, int width, double* target,
    Py_ssize_t target_step, const int* rows,
) noexcept nogil:
    """The same for a block whose first `width` rows are also its columns. Above the diagonal is left undefined."""
    cdef int i, j, tall
    for i from 0 <= i < height by VECS * LANES:
        tall = min(VECS * LANES, height - i)
        for j from 0 <= j < min(width, i + tall) by STRIP:
            if tall > LANES:
                subtract_tile(a + i, b + j, step, depth, VECS, tall, width - j, target, target_step, rows + i, rows + j)
            else:
                subtract_tile(a + i, b + j, step, depth, 1, tall, width - j, target, target_step, rows + i, rows + j)


cdef inline int find(const int* rows, int low, int high, int row) noexcept nogil:
    """The position of `row`, which is in rows[low:high] and most often first."""
    cdef int half, count = high - low
    if rows[low] == row:
        return low
    while count > 1:
        half = count // 2
        low += half if rows[low + half] <= row else 0
        count -= half
    return low


cdef class Panels:
    cdef const int[::1] first, rows, panel_of
    cdef const int64_t[::1] row_starts, offsets

    def __init__(self, structure):
        self.first, self.rows, self.panel_of = structure.first, structure.rows, structure.panel_of
        self.row_starts, self.offsets = structure.row_starts, structure.offsets

    cdef inline int height(self, int panel) noexcept nogil:
        return <int> (self.row_starts[panel + 1] - self.row_starts[panel])

    cdef inline int width(self, int panel) noexcept nogil:
        return self.first[panel + 1] - self.first[panel]

    def fill(
        self, const double[::1] data, const index_t[::1] indices, const index_t[::1] indptr, const int[::1] order,
        const int[::1] position, double diagonal_gain, double[::1] factor, int[::1] slot, int start, int stop,
    ):
        """Set these panels to the reordered rows of a CSR matrix, from the diagonal on."""
        cdef int panel, i, column, row, height
        cdef int64_t p
        cdef double* out
        with nogil:
            factor[self.offsets[start]:self.offsets[stop]] = 0
            for panel in range(start, stop):
                out, height = &factor[self.offsets[panel]], self.height(panel)
                for i in range(height):
                    slot[self.rows[self.row_starts[panel] + i]] = i
                for column in range(self.first[panel], self.first[panel + 1]):
                    for p in range(indptr[order[column]], indptr[order[column] + 1]):
                        row = position[indices[p]]
                        if row >= column:
                            out[slot[row]] += data[p]
                    out[slot[column]] *= diagonal_gain
                    out += height

    def eliminate(
        self, double[::1] lower, double[::1] upper, double least, int[::1] slot, int start, int stop, bint spread
    ):
        """Factor these panels in turn and, with `spread`, subtract each from all that follow."""
        cdef int panel
        with nogil:
            for panel in range(start, stop):
                self.factor_panel(panel, &lower[self.offsets[panel]], &upper[self.offsets[panel]], least, &slot[0])
                if spread:
                    self.update(panel, &lower[0], &upper[0], &slot[0], self.width(panel), self.height(panel))

    def spread(self, double[::1] lower, double[::1] upper, int[::1] slot, int panel, int start, int stop):
        """Subtract a factored panel from the columns that its rows start..stop name."""
        with nogil:
            self.update(panel, &lower[0], &upper[0], &slot[0], start, stop)

    cdef void factor_panel(self, int panel, double* lower, double* upper, double least, int* slot) noexcept nogil:
        cdef Py_ssize_t step = self.height(panel)
        cdef int i, j, strip, columns, width = self.width(panel), height = self.height(panel)
        cdef double pivot, scale
        for i in range(height):
            slot[i] = i
        for strip from 0 <= strip < width by STRIP:
            columns = min(STRIP, width - strip)
            if strip:
                subtract_product(
                    lower + strip, upper + strip, step, strip, height - strip, columns, lower, step, slot + strip
                )
                if upper != lower:
                    subtract_product(
                        upper + strip, lower + strip, step, strip, height - strip, columns, upper, step, slot + strip
                    )
            for j in range(strip, strip + columns):
                pivot = lower[j * step + j]
                for i in range(strip, j):
                    pivot -= lower[i * step + j] * upper[i * step + j]
                scale = 1 / sqrt(max(fabs(pivot), least))
                if upper != lower:
                    finish_column(upper, lower, step, strip, j, scale)
                    upper[j * step + j] = copysign(scale, pivot)
                finish_column(lower, upper, step, strip, j, scale if upper == lower else copysign(scale, pivot))
                lower[j * step + j] = scale

    cdef void update(self, int panel, double* lower, double* upper, int* slot, int start, int stop) noexcept nogil:
        cdef const int* rows = &self.rows[self.row_starts[panel]]
        cdef const int* target_rows
        cdef int i, at, target, columns, tall, depth = self.width(panel), height = self.height(panel)
        cdef int64_t source, out
        while start < stop:
            target = self.panel_of[rows[start]]
            target_rows, tall = &self.rows[self.row_starts[target]], self.height(target)
            columns, at = 0, -1
            for i in range(start, height):
                if rows[i] < self.first[target + 1]:
                    at = rows[i] - self.first[target]
                    columns += i < stop
                else:
                    at = find(target_rows, at + 1, tall, rows[i])
                slot[i - start] = at
            source, out = self.offsets[panel] + start, self.offsets[target]
            subtract_product(
                lower + source, upper + source, height, depth, height - start, columns, lower + out, tall, slot
            )
            if upper != lower:
                subtract_product(
                    upper + source, lower + source, height, depth, height - start, columns, upper + out, tall, slot
                )
            start += columns

    def solve(self, const double[::1] lower, const double[::1] upper, double[::1] x, double[::1] scratch):
        """x = (lower upper')⁻¹ x. `scratch` holds the tallest panel's rows and a vector more."""
        cdef int panel, i, height, width, n_panels = <int> self.first.shape[0] - 1
        cdef const int* rows
        cdef double* part = &scratch[0]
        with nogil:
            for panel in range(n_panels):
                rows, height = &self.rows[self.row_starts[panel]], self.height(panel)
                for i in range(height):
                    part[i] = x[rows[i]]
                forward(&lower[self.offsets[panel]], height, self.width(panel), part)
                for i in range(height):
                    x[rows[i]] = part[i]
            for panel in range(n_panels - 1, -1, -1):
                rows, height, width = &self.rows[self.row_starts[panel]], self.height(panel), self.width(panel)
                for i in range(height):
                    part[i] = x[rows[i]]
                backward(&upper[self.offsets[panel]], height, width, part)
                for i in range(width):
                    x[rows[i]] = part[i]


cdef inline void finish_column(
    double* own, const double* other, Py_ssize_t height, int strip, int j, double scale
) noexcept nogil:
    """Below the diagonal, take off the strip's earlier columns and divide by the pivot's root."""
    cdef Py_ssize_t i
    cdef int c
    cdef vec value
    for i from j + 1 <= i < height by LANES:
        value = load(own + j * height + i)
        for c in range(strip, j):
            value -= load(own + c * height + i) * splat(other[c * height + j])
        store_part(own + j * height + i, value * splat(scale), height - i)


cdef inline void forward(const double* panel, Py_ssize_t height, int width, double* x) noexcept nogil:
    cdef const double* column[STRIP]
    cdef vec known[STRIP]
    cdef vec value
    cdef Py_ssize_t i
    cdef int strip, end, j
    for strip from 0 <= strip < width by STRIP:
        end = min(strip + STRIP, width)
        for j in range(strip, end):
            for i in range(strip, j):
                x[j] -= panel[i * height + j] * x[i]
            x[j] *= panel[j * height + j]
        for j in range(STRIP):
            column[j] = panel + min(strip + j, end - 1) * height
            known[j] = splat(x[strip + j] if strip + j < end else 0)
        for i from end <= i < height by LANES:
            value = load(x + i)
            for j in range(STRIP):
                prefetch(column[j] + STRIP * height + i)
                value -= load(column[j] + i) * known[j]
            store(x + i, value)


cdef inline void backward(const double* panel, Py_ssize_t height, int width, double* x) noexcept nogil:
    cdef const double* column[STRIP]
    cdef vec sums[STRIP]
    cdef vec value
    cdef Py_ssize_t i
    cdef int strip, end, j
    for strip from (width - 1) // STRIP * STRIP >= strip >= 0 by STRIP:
        end = min(strip + STRIP, width)
        for j in range(STRIP):
            column[j], sums[j] = panel + min(strip + j, end - 1) * height, splat(0)
        for i from end <= i < height by LANES:
            value = load(x + i) if i + LANES <= height else load_part(x + i, height - i)
            for j in range(STRIP):
                prefetch(column[j] - 2 * STRIP * height + i)
                sums[j] += load(column[j] + i) * value
        for j in range(STRIP):
            if strip + j < end:
                x[strip + j] -= total(sums[j])
        for j in range(end - 1, strip - 1, -1):
            for i in range(j + 1, end):
                x[j] -= panel[j * height + i] * x[i]
            x[j] *= panel[j * height + j]
