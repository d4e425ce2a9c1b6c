"""Column sums and the scatter matrix, of matrices that `source.pxd` reads."""
import numpy as np

from libc.string cimport memset
from pointers cimport address_of
from element cimport real, vec
from simd cimport *
from source cimport Source, first_cache_line, has_plain_rows, read_block, split_centre, view_source
from tile cimport TILE_COLS, TILE_SIZE, multiply_tile

cdef enum:
    # Rows summed in `real` before the sums move to float64.
    DEPTH = 256
    TILE_VALUES = TILE_ROWS * TILE_COLS
    # A matrix that needs converting is read in patches that stay in the L1 cache.
    PATCH_ROWS = 64
    PATCH_COLUMNS = 2 * TILE_COLS

cdef object empty = np.empty, zeros = np.zeros, REAL = np.dtype(f"f{sizeof(real)}")

depth = DEPTH

# Rows that are `step` values apart.
ctypedef struct Patch:
    const real* start
    Py_ssize_t n_rows, n_columns, step


cdef Patch read_patch(
    const Source* source, Py_ssize_t row, Py_ssize_t stop, Py_ssize_t column, real* scratch
) noexcept nogil:
    """Some of the rows up to `stop` from this corner: in place if they are plain, else converted in `scratch`."""
    cdef Patch patch = Patch(scratch, min(stop - row, <Py_ssize_t> PATCH_ROWS), source.n_columns - column, 0)
    if has_plain_rows(source):
        patch.start = <const real*> (source.start + row * source.row_step) + column
        patch.step = source.row_step // <Py_ssize_t> sizeof(real)
    else:
        patch.n_columns = patch.step = min(patch.n_columns, <Py_ssize_t> PATCH_COLUMNS)
        read_block(source, row, column, patch.n_rows, patch.n_columns, scratch, patch.step)
    return patch


cdef inline void add_powers(
    const Patch* patch, Py_ssize_t row, const Py_ssize_t* labels, const double* weights, const double* origins,
    double* sums, Py_ssize_t d, bint squared,
) noexcept nogil:
    cdef Py_ssize_t i = 0, j, r, own
    cdef const real* x
    cdef double weight
    cdef double gaps[4]
    # Four rows at a time read four streams, and write a quarter as often.
    while i + 4 <= patch.n_rows and labels == NULL and weights == NULL:
        x = patch.start + i * patch.step
        for j in range(patch.n_columns):
            for r in range(4):
                gaps[r] = <double> x[r * patch.step + j] - origins[j]
                if squared:
                    gaps[r] *= gaps[r]
            sums[j] += (gaps[0] + gaps[1]) + (gaps[2] + gaps[3])
        i += 4
    for i in range(i, patch.n_rows):
        x, own = patch.start + i * patch.step, 0 if labels == NULL else labels[row + i] * d
        weight = 1 if weights == NULL else weights[row + i]
        for j in range(patch.n_columns):
            gaps[0] = <double> x[j] - origins[own + j]
            sums[own + j] += weight * gaps[0] * gaps[0] if squared else weight * gaps[0]


cdef inline double column_power(
    const real* x, Py_ssize_t step, Py_ssize_t n, double origin, bint squared
) noexcept nogil:
    cdef double sums[16]
    cdef double gap, result = 0
    cdef Py_ssize_t i, r, whole = n - n % 16
    for r in range(16):
        sums[r] = 0
    for i from 0 <= i < whole by 16:
        for r in range(16):
            gap = <double> x[(i + r) * step] - origin
            sums[r] += gap * gap if squared else gap
    for i in range(whole, n):
        gap = <double> x[i * step] - origin
        result += gap * gap if squared else gap
    for r in range(16):
        result += sums[r]
    return result


def add_offsets(X, row_labels, row_weights, group_origins, group_sums, bint squared):
    """sums[label] += weight * (x - origins[label]) for each row, with the difference `squared` or not.

    Labels (intp) and weights may be None. All but X are contiguous, and all but X and the labels are float64.
    """
    cdef Source source = view_source(X)
    cdef const Py_ssize_t* labels = <const Py_ssize_t*> address_of(row_labels)
    cdef const double* weights = <const double*> address_of(row_weights)
    cdef const double* origins = <const double*> address_of(group_origins)
    cdef double* sums = <double*> address_of(group_sums)
    cdef Py_ssize_t n = source.n_rows, d = source.n_columns, row, j, step = source.row_step // source.size
    cdef real scratch[PATCH_ROWS * PATCH_COLUMNS]
    cdef const real* x
    cdef Patch patch
    with nogil:
        # Rows that are not adjacent, or too short for a vector, are summed down their columns.
        if labels == NULL and weights == NULL and source.size == sizeof(real) and (step == 1 or d < 4):
            for row from 0 <= row < n by 2048:
                for j in range(d):
                    x = <const real*> (source.start + j * source.column_step) + row * step
                    if squared:
                        sums[j] += column_power(x, step, min(n - row, 2048), origins[j], True)
                    elif step == 1:
                        sums[j] += column_power(x, 1, min(n - row, 2048), origins[j], False)
                    else:
                        sums[j] += column_power(x, step, min(n - row, 2048), origins[j], False)
            n = 0
        for row from 0 <= row < n by PATCH_ROWS:
            j = 0
            while j < d:
                patch = read_patch(&source, row, n, j, scratch)
                if squared:
                    add_powers(&patch, row, labels, weights, origins + j, sums + j, d, True)
                else:
                    add_powers(&patch, row, labels, weights, origins + j, sums + j, d, False)
                j += patch.n_columns


cdef inline void pack_row(
    const real* x, Py_ssize_t d, Py_ssize_t column, const real* high, const real* low, vec factor,
    real* packed,
) noexcept nogil:
    """Write factor * (x - high - low) across the panels, starting at `column`."""
    cdef Py_ssize_t j, inside = column % TILE_COLS
    packed += column // TILE_COLS * TILE_COLS * DEPTH
    for j from 0 <= j < d by LANES:
        store(
            packed + inside,
            (load_part(x + j, d - j) - load(high + column + j) - load(low + column + j)) * factor,
        )
        inside += LANES
        if inside == TILE_COLS:
            inside = 0
            packed += TILE_COLS * DEPTH


cdef inline void add_tile(
    const real* a, const real* b, Py_ssize_t rows, int n_vecs, double* out
) noexcept nogil:
    cdef vec sums[TILE_SIZE]
    cdef real spilled[TILE_VALUES]
    cdef int r, v, j
    for j from 0 <= j < TILE_VALUES by 8:
        prefetch(out + j)
    multiply_tile(a, 1, TILE_COLS, b, TILE_COLS, rows, n_vecs, sums)
    for r in range(TILE_ROWS):
        for v in range(n_vecs):
            store(&spilled[r * TILE_COLS + v * LANES], sums[r * TILE_VECS + v])
    for r in range(TILE_ROWS):
        for j in range(n_vecs * LANES):
            out[r * TILE_COLS + j] += <double> spilled[r * TILE_COLS + j]


cdef void add_triangle(
    const real* packed, Py_ssize_t rows, Py_ssize_t width, double* out, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    """Each panel against the columns from its own first one on, leaving out vectors above the diagonal.

    Only the tiles in out[start:stop] are done.
    """
    cdef Py_ssize_t first, i, reach, place = -TILE_VALUES
    cdef const real* a
    cdef const real* b
    for first from 0 <= first < width by TILE_COLS:
        b = packed + first * DEPTH
        for i from first <= i < width by TILE_ROWS:
            place += TILE_VALUES
            if not start <= place < stop:
                continue
            a = packed + i // TILE_COLS * TILE_COLS * DEPTH + i % TILE_COLS
            reach = min(i + TILE_ROWS, width) - first
            if reach <= LANES:
                add_tile(a, b, rows, 1, out + place)
            elif reach <= 2 * LANES:
                add_tile(a, b, rows, 2, out + place)
            else:
                add_tile(a, b, rows, TILE_VECS, out + place)


cdef class Triangle:
    """The lower triangle of a sum of outer products z z', in float64 `tiles`.

    z has d values: dx from a first view, then those of a second, which are packed from the next whole vector on.
    """
    cdef object memory
    cdef real* packed
    cdef real* high
    cdef real* low
    cdef double* sums
    cdef Py_ssize_t dx, d, gap, width, padded, start, stop
    cdef object tiles

    def __init__(self, Py_ssize_t dx, Py_ssize_t d, centres, Py_ssize_t part, Py_ssize_t n_parts):
        """`centres` has a row of d values for each label, or is None. Rows are added to one `part` of the tiles."""
        cdef Source source = Source(NULL, 0, 0, 0, 0, 0) if centres is None else view_source(centres)
        cdef Py_ssize_t n_tiles = 0, first, label
        cdef const char* centre
        self.dx, self.d, self.gap = dx, d, (LANES - dx % LANES) % LANES if dx < d else 0
        self.width = d + self.gap
        self.padded = (self.width + TILE_COLS - 1) // TILE_COLS * TILE_COLS
        for first from 0 <= first < self.width by TILE_COLS:
            n_tiles += (self.width - first + TILE_ROWS - 1) // TILE_ROWS
        self.tiles = zeros(n_tiles * TILE_VALUES)
        self.start, self.stop = n_tiles * part // n_parts * TILE_VALUES, n_tiles * (part + 1) // n_parts * TILE_VALUES
        self.memory = empty(self.padded * (DEPTH + 2 * source.n_rows) + 16, REAL)
        self.sums, self.packed = <double*> address_of(self.tiles), first_cache_line(self.memory)
        self.high = self.packed + self.padded * DEPTH
        self.low = self.high + self.padded * source.n_rows
        memset(self.high - TILE_COLS * DEPTH, 0, (TILE_COLS * DEPTH + 2 * self.padded * source.n_rows) * sizeof(real))
        for label in range(source.n_rows):
            centre, first = source.start + label * source.row_step, label * self.padded
            split_centre(centre, source.column_step, source.size, dx, self.high + first, self.low + first)
            centre, first = centre + dx * source.column_step, first + dx + self.gap
            split_centre(centre, source.column_step, source.size, d - dx, self.high + first, self.low + first)

    cdef void pack(
        self, const Source* source, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t column, const Py_ssize_t* labels,
        const double* roots,
    ) noexcept nogil:
        cdef real scratch[PATCH_ROWS * PATCH_COLUMNS]
        cdef Py_ssize_t row, i, j = 0, own
        cdef Patch patch
        while j < source.n_columns:
            for row from start <= row < stop by PATCH_ROWS:
                patch = read_patch(source, row, stop, j, scratch)
                for i in range(patch.n_rows):
                    own = 0 if labels == NULL else labels[row + i] * self.padded
                    pack_row(
                        patch.start + i * patch.step, patch.n_columns, column + j, self.high + own, self.low + own,
                        splat(<real> 1 if roots == NULL else <real> roots[row + i]),
                        self.packed + (row + i - start) * TILE_COLS,
                    )
            j += patch.n_columns

    def add_rows(self, views, row_labels, root_weights):
        """Add z = root_weight * ([x, y] - centres[label]) for each row. Labels and root weights may be None.

        Centring is part of the packing that any matrix product needs, so it costs no pass and no copy.
        """
        cdef Source X = view_source(views[0]), Y = view_source(views[len(views) - 1])
        cdef const Py_ssize_t* labels = <const Py_ssize_t*> address_of(row_labels)
        cdef const double* roots = <const double*> address_of(root_weights)
        cdef Py_ssize_t start, stop
        with nogil:
            for start from 0 <= start < X.n_rows by DEPTH:
                stop = min(X.n_rows, start + DEPTH)
                self.pack(&X, start, stop, 0, labels, roots)
                if self.dx < self.d:
                    self.pack(&Y, start, stop, self.dx + self.gap, labels, roots)
                add_triangle(self.packed, stop - start, self.width, self.sums, self.start, self.stop)

    def add_columns(self, const real[:, :] X, const real[::1] high, const real[::1] low, const real[::1] factors):
        """Add each column of (X - high - low) * factors, whose rows are plain.

        The transpose is taken a square of vectors at a time while packing.
        """
        cdef Py_ssize_t n = X.shape[0], d = X.shape[1], start, stop, i, j
        cdef int r
        cdef vec square[LANES]
        cdef vec centre, rest, factor
        cdef real* out
        with nogil:
            for start from 0 <= start < d by DEPTH:
                stop = min(d, start + DEPTH)
                for i from 0 <= i < n by LANES:
                    out = self.packed + i // TILE_COLS * TILE_COLS * DEPTH + i % TILE_COLS
                    for j from start <= j < stop by LANES:
                        centre, rest = load_part(&high[j], d - j), load_part(&low[j], d - j)
                        factor = load_part(&factors[j], d - j)
                        for r in range(LANES):
                            square[r] = (load_part(&X[min(i + r, n - 1), j], d - j) - centre - rest) * factor
                        transpose(square)
                        for r in range(LANES):
                            store(out + (j - start + r) * TILE_COLS, square[r])
                add_triangle(self.packed, stop - start, n, self.sums, self.start, self.stop)

    def merge(self, Triangle other):
        """Add the other's part of the tiles, and return this triangle."""
        cdef Py_ssize_t j
        with nogil:
            for j in range(other.start, other.stop):
                self.sums[j] += other.sums[j]
        return self

    def matrix(self):
        """The whole symmetric matrix."""
        result = empty((self.d, self.d))
        cdef double* out = <double*> address_of(result)
        cdef const double* strip = self.sums
        cdef Py_ssize_t d = self.d, dx = self.dx, gap = self.gap, first, i, j, row, column
        with nogil:
            for first from 0 <= first < self.width by TILE_COLS:
                for i in range(first, self.width):
                    for j in range(first, min(first + TILE_COLS, i + 1)):
                        if not (dx <= i < dx + gap or dx <= j < dx + gap):
                            row, column = i if i < dx else i - gap, j if j < dx else j - gap
                            out[row * d + column] = out[column * d + row] = strip[(i - first) * TILE_COLS + j - first]
                strip += (self.width - first + TILE_ROWS - 1) // TILE_ROWS * TILE_VALUES
        return result
