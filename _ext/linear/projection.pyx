"""Centre and project in one pass."""
import numpy as np

from libc.string cimport memset
from element cimport real, vec
from few_rows cimport RUN, add_run, has_adjacent_values
from simd cimport *
from source cimport Source, first_cache_line, has_plain_rows, read_block, split_centre, view_source
from strips cimport add_product, strip_width

cdef enum:
    # Columns of X handled at once. The padding keeps the rows of a tile in different cache sets.
    DEPTH = 1024
    STRIDE = DEPTH + 16
    # Up to this many columns in and out, a tile would leave most lanes empty.
    TINY = 3
    FEW_ROWS = 4
    # Rows handled at once where one tile of them would be too few.
    BLOCK = 48

cdef object BYTE = np.dtype(np.uint8), SINGLE = np.dtype(np.float32), DOUBLE = np.dtype(np.float64)
cdef object empty = np.empty, REAL = SINGLE if REAL_BITS == 32 else DOUBLE


cdef void read(
    const Source* source, Py_ssize_t row, Py_ssize_t column, Py_ssize_t rows, Py_ssize_t columns, real* out,
    Py_ssize_t stride,
) noexcept nogil:
    read_block(source, row, column, rows, columns, out, stride)


cdef void read_centre(const Source* mean, Py_ssize_t first, Py_ssize_t d, real* high, real* low) noexcept nogil:
    if mean.start == NULL:
        memset(high, 0, d * sizeof(real))
        memset(low, 0, d * sizeof(real))
    elif mean.size == 8 and mean.column_step == 8:
        split_centre(mean.start + first * 8, 8, 8, d, high, low)
    else:
        split_centre(mean.start + first * mean.column_step, mean.column_step, mean.size, d, high, low)


cdef inline Source view_optional(vector) except *:
    return Source(NULL, 0, 0, 0, 0, 0) if vector is None else view_source(vector)


cdef inline void read_centred(
    const Source* source, Py_ssize_t row, Py_ssize_t column, Py_ssize_t rows, Py_ssize_t d, const real* high,
    const real* low, real* out,
) noexcept nogil:
    """A block less its centre, in rows that are STRIDE apart."""
    cdef Py_ssize_t i, j, whole = d - d % LANES, step = STRIDE * sizeof(real)
    cdef const char* values = <const char*> out
    cdef const real* x
    cdef vec rest
    if has_plain_rows(source):
        values, step = source.start + row * source.row_step + column * sizeof(real), source.row_step
    else:
        read(source, row, column, rows, d, out, STRIDE)
    for i in range(rows):
        x = <const real*> (values + i * step)
        for j from 0 <= j < whole by LANES:
            store(out + i * STRIDE + j, less_centre(load(x + j), high + j, low + j))
        if whole < d:
            rest = less_centre(load_part(x + whole, d - whole), high + whole, low + whole)
            store(out + i * STRIDE + whole, rest)


cdef inline void read_centred_columns(
    const Source* source, Py_ssize_t row, Py_ssize_t column, Py_ssize_t rows, Py_ssize_t d, const real* high,
    const real* low, real* out,
) noexcept nogil:
    """The same in columns that are BLOCK apart, from plain columns. A tile takes either, so no transpose is needed."""
    cdef Py_ssize_t i, j
    cdef const real* x
    for j in range(d):
        x = <const real*> (source.start + (column + j) * source.column_step) + row
        for i from 0 <= i < rows by LANES:
            prefetch(x + i + BLOCK)
            store(out + j * BLOCK + i, load_part(x + i, rows - i) - splat(high[j]) - splat(low[j]))


cdef inline vec less_centre(vec x, const real* high, const real* low) noexcept nogil:
    return x - load(high) - load(low) if REAL_BITS == 32 else x - load(high)


cdef inline bint all_finite(vec x) noexcept nogil:
    return less_equal(splat(0) * x, splat(0)) == (1 << LANES) - 1


cdef inline bint is_finite(const real* x, Py_ssize_t n) noexcept nogil:
    cdef vec even = splat(0), odd = splat(0)
    cdef Py_ssize_t j, whole = n - n % (2 * LANES)
    for j from 0 <= j < whole by 2 * LANES:
        even, odd = even + splat(0) * load(x + j), odd + splat(0) * load(x + j + LANES)
    for j from whole <= j < n by LANES:
        even += splat(0) * load_part(x + j, n - j)
    return all_finite(even + odd)


cdef class Projection:
    """(X - mean) @ weights + offset, for operands that `source.pxd` reads. Mean and offset may be None.

    The weights are copied to strips of whole vectors, and a block of X is centred in scratch that never leaves the
    cache; with no mean, plain rows are read in place. The loops allocate their own arrays, since doing so from Python
    would take longer than a small product.
    """
    cdef object memory
    cdef real* weights
    cdef real* high
    cdef real* low
    cdef real* shift
    cdef Py_ssize_t d, k
    cdef bint has_no_mean
    cdef readonly Py_ssize_t block

    def __init__(self, weights, mean, offset):
        cdef Source source = view_source(weights), centre = view_optional(mean)
        cdef Py_ssize_t d = source.n_rows, k = source.n_columns, column = 0, width
        cdef Py_ssize_t padded_k = (k + LANES - 1) // LANES * LANES, padded_d = (d + LANES - 1) // LANES * LANES
        self.d, self.k, self.has_no_mean = d, k, mean is None
        # Many short rows share the cost of each call. Deep weights that outgrow the cache are read once for many.
        self.block = TILE_ROWS
        if (d + k) * sizeof(real) <= 1200 or (d > 32 and d * padded_k * sizeof(real) >= 2**18):
            self.block = BLOCK
        self.memory = empty(((d + 1) * padded_k + 2 * padded_d) * sizeof(real) + 64, BYTE)
        self.shift = first_cache_line(self.memory)
        self.high, self.low = self.shift + padded_k, self.shift + padded_k + padded_d
        self.weights = self.low + padded_d
        memset(self.shift, 0, (padded_k + 2 * padded_d) * sizeof(real))
        read_centre(&centre, 0, d, self.high, self.low)
        while column < k:
            width = strip_width(k - column)
            if column + width > k:
                memset(self.weights + column * d, 0, d * width * sizeof(real))
            read(&source, 0, column, d, min(width, k - column), self.weights + column * d, width)
            column += width
        if offset is not None:
            source = view_source(offset)
            read(&source, 0, 0, 1, k, self.shift, 0)

    def apply(self, X, out, Py_ssize_t start, Py_ssize_t stop):
        """Fill rows start..stop of `out`, which is in C order, and tell whether they are finite."""
        cdef Source source = view_source(X)
        cdef real* results = <real*> view_source(out).start
        cdef Py_ssize_t block = self.block if has_plain_rows(&source) else BLOCK
        cdef bint finite
        scratch = empty(min(block, stop - start + TILE_ROWS) * STRIDE * sizeof(real) + 64, BYTE)
        cdef real* centred = first_cache_line(scratch)
        with nogil:
            if self.d <= TINY and self.k <= TINY:
                finite = self.apply_tiny(&source, start, stop, centred, results)
            else:
                finite = self.apply_tiles(&source, start, stop, block, centred, results)
        return finite

    def add_transposed(self, X, mean, out, Py_ssize_t first_row):
        """out += (X - mean).T @ weights[first_row : first_row + len(X)]. `out` is in C order."""
        cdef Source source = view_source(X), centre = view_source(mean)
        cdef real* results = <real*> view_source(out).start
        cdef Py_ssize_t n = source.n_rows, d = source.n_columns, k = self.k, start, rows, first, width
        scratch = empty(66 * STRIDE * sizeof(real) + 64, BYTE)
        cdef real* high = first_cache_line(scratch)
        cdef real* centred = high + 2 * STRIDE
        with nogil:
            # The last tile reads past the columns.
            for start in range(2 + min(n, 64)):
                memset(high + start * STRIDE, 0, min(d + 16, <Py_ssize_t> STRIDE) * sizeof(real))
            for first from 0 <= first < d by DEPTH:
                width = min(d - first, <Py_ssize_t> DEPTH)
                read_centre(&centre, first, width, high, high + STRIDE)
                for start from 0 <= start < n by 64:
                    rows = min(64, n - start)
                    read_centred(&source, start, first, rows, width, high, high + STRIDE, centred)
                    add_product(
                        centred, 1, STRIDE, self.weights, self.d, first_row + start, rows,
                        results + first * k, k, results + first * k, width, k, 0,
                    )

    cdef bint apply_tiny(
        self, const Source* source, Py_ssize_t start, Py_ssize_t stop, real* x, real* out
    ) noexcept nogil:
        cdef Py_ssize_t first, n
        cdef real* y
        cdef bint finite = True
        for first from start <= first < stop by STRIDE:
            n, y = min(stop - first, <Py_ssize_t> STRIDE), out + first * self.k
            read(source, first, 0, n, self.d, x, self.d)
            if self.d == 1:
                project_tiny_from(self, x, y, n, 1)
            elif self.d == 2:
                project_tiny_from(self, x, y, n, 2)
            else:
                project_tiny_from(self, x, y, n, 3)
            finite &= is_finite(y, n * self.k)
        return finite

    cdef bint apply_tiles(
        self, const Source* source, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t block, real* centred, real* out
    ) noexcept nogil:
        cdef Py_ssize_t d = self.d, k = self.k, row, rows, first, depth, i, skip, room, step
        # Columns need the scratch of a whole block.
        cdef bint by_columns = source.size == source.row_step == sizeof(real) and block == BLOCK <= stop - start
        cdef bint in_place = self.has_no_mean and has_plain_rows(source)
        cdef const real* before
        cdef const real* x
        cdef real* y
        cdef vec written = splat(0)
        for row from start <= row < stop by block:
            rows, y = min(block, stop - row), out + row * k
            for first from 0 <= first < d by DEPTH:
                depth = min(d - first, <Py_ssize_t> DEPTH)
                before, skip, room = y if first else self.shift, k if first else 0, 0 if first else (stop - row) * k
                if by_columns and rows % TILE_ROWS == 0:
                    read_centred_columns(source, row, first, rows, depth, self.high + first, self.low + first, centred)
                    written += add_product(
                        centred, 1, BLOCK, self.weights, d, first, depth, before, skip, y, rows, k, room
                    )
                    continue
                if in_place and rows % TILE_ROWS == 0:
                    x = <const real*> (source.start + row * source.row_step) + first
                    step = source.row_step // <Py_ssize_t> sizeof(real)
                else:
                    x, step = centred, STRIDE
                    read_centred(source, row, first, rows, depth, self.high + first, self.low + first, centred)
                    # The spare rows of the last tile are not stored, but subnormal junk there would be slow.
                    for i in range(rows, (rows + TILE_ROWS - 1) // TILE_ROWS * TILE_ROWS):
                        memset(centred + i * STRIDE, 0, depth * sizeof(real))
                written += add_product(x, step, 1, self.weights, d, first, depth, before, skip, y, rows, k, room)
        # The sum of finite values may have overflowed.
        return all_finite(written) or is_finite(out + start * k, (stop - start) * k)


cdef inline void project_tiny(Projection self, const real* x, real* out, Py_ssize_t n, int d, int k) noexcept nogil:
    """d and k are constants, so the compiler puts a row in each lane."""
    cdef real high[TINY]
    cdef real low[TINY]
    cdef real columns[TINY][TINY + 1]
    cdef real result
    cdef Py_ssize_t i, j, c
    for j in range(d):
        high[j], low[j] = self.high[j], self.low[j]
        for c in range(k):
            columns[c][j], columns[c][TINY] = self.weights[j * strip_width(k) + c], self.shift[c]
    for i in range(n):
        for c in range(k):
            result = <real> 0
            for j in range(d):
                result += (x[i * d + j] - high[j] - low[j]) * columns[c][j]
            out[i * k + c] = result + columns[c][TINY]


cdef inline void project_tiny_from(Projection self, const real* x, real* out, Py_ssize_t n, int d) noexcept nogil:
    if self.k == 1:
        project_tiny(self, x, out, n, d, 1)
    elif self.k == 2:
        project_tiny(self, x, out, n, d, 2)
    else:
        project_tiny(self, x, out, n, d, 3)


cdef bint view_readable(array, Source* source) except -1:
    """Whether `source.pxd` reads this array or None as it is. If so, `source` is its view."""
    if array is not None:
        dtype = array.dtype
        if not (dtype is DOUBLE or dtype is SINGLE or dtype in (BYTE, SINGLE, DOUBLE)):
            return False
    source[0] = view_optional(array)
    return not (<Py_ssize_t> source.start | source.row_step | source.column_step) & (source.size - 1)


def project_at_once(X, weights, mean, offset):
    """The projection of all the rows on this thread, and whether it is finite. None if one needs converting."""
    cdef Source source, matrix, centre, shift
    if not (view_readable(X, &source) and view_readable(weights, &matrix)):
        return None
    if not (view_readable(mean, &centre) and view_readable(offset, &shift)):
        return None
    cdef Py_ssize_t n = source.n_rows, d = source.n_columns, k = matrix.n_columns, i, first, depth
    out = empty((n, k), REAL)
    if n > FEW_ROWS or not has_adjacent_values(&matrix):
        return out, Projection(weights, mean, offset).apply(X, out, 0, n)
    cdef real* results = <real*> view_source(out).start
    cdef real high[RUN]
    cdef real low[RUN]
    cdef real centred[RUN]
    cdef bint finite
    with nogil:
        memset(results, 0, n * k * sizeof(real))
        for i in range(n if shift.start != NULL else 0):
            read(&shift, 0, 0, 1, k, results + i * k, 0)
        for first from 0 <= first < d by RUN:
            depth = min(d - first, <Py_ssize_t> RUN)
            store(&high[(depth - 1) // LANES * LANES], splat(0))
            store(&low[(depth - 1) // LANES * LANES], splat(0))
            read_centre(&centre, first, depth, high, low)
            for i in range(n):
                read_centred(&source, i, first, 1, depth, high, low, centred)
                add_run(centred, &matrix, first, depth, results + i * k)
        finite = is_finite(results, n * k)
    return out, finite


def copy_block(X, real[:, :] out):
    """out = X, which `source.pxd` reads. The values of a row of `out` are adjacent."""
    cdef Source source = view_source(X)
    with nogil:
        read(&source, 0, 0, out.shape[0], out.shape[1], &out[0, 0], out.strides[0] // <Py_ssize_t> sizeof(real))


def best_columns(const real[:, ::1] scores):
    """The first column of each row's highest score, which is not NaN. NumPy is slow along short rows."""
    result = empty(scores.shape[0], np.intp)
    cdef Py_ssize_t* out = <Py_ssize_t*> view_source(result).start
    cdef Py_ssize_t i, j, best
    cdef real top
    with nogil:
        for i in range(scores.shape[0]):
            best, top = 0, scores[i, 0]
            for j in range(1, scores.shape[1]):
                best += (j - best) * (scores[i, j] > top)
                top = scores[i, j] if scores[i, j] > top else top
            out[i] = best
    return result
