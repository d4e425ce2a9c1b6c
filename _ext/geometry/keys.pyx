"""Exact keys of single pairs of rows, in float64 and from differences.

The order of a sum is fixed. Column c goes to partial sum c mod 8 while a whole group of eight remains; the
eight are added as a balanced tree; the last d mod 8 terms follow one by one. Nothing is fused, so every tier
and the dense and sparse forms give the same bits.
"""
from libc.math cimport fabs, pow, sqrt
from libc.stdint cimport int64_t
from libc.string cimport memset
from pointers cimport address_of
from element cimport vec
from measure cimport *
from simd cimport *

cdef enum:
    PARTS = 8
    SLAB_VECS = TILE_ROWS + 4  # of one row, which stay in registers
    SLAB = SLAB_VECS * LANES
    GROUP = 48  # The slabs of this many rows fit the first-level cache.

cdef struct Rows:
    const char* values
    bint wide  # float64, not float32
    const int64_t* indptr  # NULL if dense
    const char* indices
    bint wide_indices

cdef struct Pairs:
    PairKeys interface
    Rows x, y
    Py_ssize_t d
    Measure measure
    double p

cdef struct Row:
    const char* values
    bint wide
    const char* indices
    bint wide_indices
    Py_ssize_t count

cdef struct Group:  # The pairs that rows first..first + n of x want, in the order of the m rows of y.
    Py_ssize_t first, n, m
    int* ends  # for each row of y
    int* owners  # for each pair, its row of x within the group
    int* places  # and where its key goes
    double* parts

group_size = GROUP


cdef inline Row row(const Rows* rows, Py_ssize_t i, Py_ssize_t d, bint sparse) noexcept nogil:
    cdef Py_ssize_t start = rows.indptr[i] if sparse else i * d
    cdef Row result
    result.values = rows.values + start * (8 if rows.wide else 4)
    result.wide = rows.wide
    result.indices = rows.indices + start * (8 if rows.wide_indices else 4) if sparse else NULL
    result.wide_indices = rows.wide_indices
    result.count = rows.indptr[i + 1] - start if sparse else d
    return result


cdef inline double value(Row x, Py_ssize_t c) noexcept nogil:
    return (<const double*> x.values)[c] if x.wide else <double> (<const float*> x.values)[c]


cdef inline Py_ssize_t column(Row x, Py_ssize_t a) noexcept nogil:
    return (<const int64_t*> x.indices)[a] if x.wide_indices else (<const int*> x.indices)[a]


cdef inline vec values(Row x, Py_ssize_t c) noexcept nogil:
    if x.wide:
        return load(<const double*> x.values + c)
    return load_float(<const float*> x.values + c)


cdef inline double step(Measure measure, double so_far, double x, double y, double p, double unit) noexcept nogil:
    if measure == POWER:  # The C library's power is exact where the answer is, so true ties stay ties.
        return so_far + pow(fabs(x - y) / unit, p)
    return lane(accumulate(measure, splat(so_far), splat(x), splat(y), p), 0)


cdef inline double join(Measure measure, double a, double b) noexcept nogil:
    return max(a, b) if measure == MAXIMUM else a + b


cdef inline double join_parts(Measure measure, const double* part) noexcept nogil:
    return join(
        measure,
        join(measure, join(measure, part[0], part[1]), join(measure, part[2], part[3])),
        join(measure, join(measure, part[4], part[5]), join(measure, part[6], part[7])),
    )


cdef inline double add_tail(Measure measure, double so_far, Row x, Row y, double p, double unit) noexcept nogil:
    cdef Py_ssize_t c
    for c in range(x.count - x.count % PARTS, x.count):
        so_far = step(measure, so_far, value(x, c), value(y, c), p, unit)
    return so_far


cdef inline double dense_sum(Measure measure, Row x, Row y, double p, double unit) noexcept nogil:
    cdef Py_ssize_t whole = x.count - x.count % PARTS, c, v
    cdef vec sums[PARTS]
    cdef double part[PARTS]
    cdef double result = 0
    if whole:
        for v in range(PARTS // LANES):
            sums[v] = splat(0)
        if measure != POWER:
            for c from 0 <= c < whole by PARTS:
                for v in range(PARTS // LANES):
                    sums[v] = accumulate(measure, sums[v], values(x, c + v * LANES), values(y, c + v * LANES), p)
        for v in range(PARTS // LANES):
            store(part + v * LANES, sums[v])
        if measure == POWER:
            for c in range(whole):
                part[c % PARTS] = step(measure, part[c % PARTS], value(x, c), value(y, c), p, unit)
        result = join_parts(measure, part)
    return add_tail(measure, result, x, y, p, unit)


cdef inline double sparse_sum(Measure measure, Row x, Row y, Py_ssize_t d, double p, double unit) noexcept nogil:
    cdef Py_ssize_t whole = d - d % PARTS, a = 0, b = 0, x_column, y_column, c, slot
    cdef double part[2 * PARTS]
    cdef double result
    for slot in range(2 * PARTS):
        part[slot] = 0
    while a < x.count or b < y.count:
        x_column = column(x, a) if a < x.count else d
        y_column = column(y, b) if b < y.count else d
        c = min(x_column, y_column)
        slot = c % PARTS + (PARTS if c >= whole else 0)
        part[slot] = step(
            measure, part[slot], value(x, a) if c == x_column else 0, value(y, b) if c == y_column else 0, p, unit
        )
        a += c == x_column
        b += c == y_column
    result = join_parts(measure, part)
    for slot in range(d - whole):
        result = join(measure, result, part[PARTS + slot])
    return result


cdef inline double row_sum(Measure measure, const Pairs* pairs, Row x, Row y, bint sparse, double unit) noexcept nogil:
    if sparse:
        return sparse_sum(measure, x, y, pairs.d, pairs.p, unit)
    return dense_sum(measure, x, y, pairs.p, unit)


cdef inline double scaled_total(Row x, Py_ssize_t d) noexcept nogil:
    """The sum over the square root of d: centring lowers a dot product by the product of these."""
    cdef double result = 0
    cdef Py_ssize_t c
    for c in range(x.count):
        result += value(x, c)
    return result / sqrt(<double> d)


cdef inline double any_key(Measure measure, const Pairs* pairs, Py_ssize_t i, Py_ssize_t j, bint sparse) noexcept nogil:
    cdef Row x = row(&pairs.x, i, pairs.d, sparse), y = row(&pairs.y, j, pairs.d, sparse)
    cdef double result, unit, x_total = 0, y_total = 0, squares
    if measure == POWER:
        result = row_sum(POWER, pairs, x, y, sparse, 1)
        if 1e-280 < result < 1e280:
            return pow(result, 1 / pairs.p)
        unit = row_sum(MAXIMUM, pairs, x, y, sparse, 1)
        return unit * pow(row_sum(POWER, pairs, x, y, sparse, unit), 1 / pairs.p) if 0 < unit < 1e308 else unit
    if measure == COSINE:
        if pairs.measure == CORRELATION:
            x_total, y_total = scaled_total(x, pairs.d), scaled_total(y, pairs.d)
        result = row_sum(PRODUCT, pairs, x, y, sparse, 1) - x_total * y_total
        if result == 0:
            return 1
        squares = row_sum(PRODUCT, pairs, x, x, sparse, 1) - x_total * x_total
        squares *= row_sum(PRODUCT, pairs, y, y, sparse, 1) - y_total * y_total
        return min(max(1 - result / sqrt(squares), 0), 2)
    return row_sum(measure, pairs, x, y, sparse, 1)


cdef inline double dispatch(const Pairs* pairs, Py_ssize_t i, Py_ssize_t j, bint sparse) noexcept nogil:
    if pairs.measure == SQUARES:
        return any_key(SQUARES, pairs, i, j, sparse)
    if pairs.measure == ABSOLUTE:
        return any_key(ABSOLUTE, pairs, i, j, sparse)
    if pairs.measure == MAXIMUM:
        return any_key(MAXIMUM, pairs, i, j, sparse)
    if pairs.measure == POWER:
        return any_key(POWER, pairs, i, j, sparse)
    if pairs.measure == CHI2:
        return any_key(CHI2, pairs, i, j, sparse)
    if pairs.measure == PRODUCT:
        return any_key(PRODUCT, pairs, i, j, sparse)
    return any_key(COSINE, pairs, i, j, sparse)


cdef double dense_key(const PairKeys* pairs, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
    return dispatch(<const Pairs*> pairs, i, j, False)


cdef double dense_squares(const PairKeys* pairs, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
    # The common case on its own saves no registers, which matters for short rows.
    return any_key(SQUARES, <const Pairs*> pairs, i, j, False)


cdef double sparse_key(const PairKeys* pairs, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
    return dispatch(<const Pairs*> pairs, i, j, True)


cdef void sort_pairs(Group* group, const int* members, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t i, c, j
    memset(group.ends, 0, (group.m + 1) * sizeof(int))
    for c in range(group.n * width):
        group.ends[members[c] + 1] += members[c] >= 0
    for j in range(group.m):
        group.ends[j + 1] += group.ends[j]
    for i in range(group.n):
        for c in range(i * width, (i + 1) * width):
            j = members[c]
            if j >= 0:
                group.owners[group.ends[j]], group.places[group.ends[j]] = <int> i, <int> c
                group.ends[j] += 1


cdef inline void add_slab(Measure measure, const Pairs* pairs, Group group, Py_ssize_t start) noexcept nogil:
    """Add SLAB columns to every pair's partial sums. Zeros stand in past the last whole eight, and change no bit."""
    cdef double memory[GROUP * SLAB + PARTS]
    cdef double* slabs = <double*> ((<size_t> &memory[0] + 63) // 64 * 64)
    cdef const double* x
    cdef vec y[SLAB_VECS]
    cdef vec sums[PARTS]
    cdef Py_ssize_t d = pairs.d, left = d - d % PARTS - start, size = 8 if pairs.y.wide else 4, at = 0, end, i, j, v
    cdef Row own
    for i in range(group.n):
        own = row(&pairs.x, group.first + i, d, False)
        for v from 0 <= v < SLAB by LANES:
            store(slabs + i * SLAB + v, values(own, start + v) if v < left else splat(0))
    for j in range(group.m):
        own, end = row(&pairs.y, j, d, False), group.ends[j]
        for v from 0 <= v <= SLAB * size by 64:
            prefetch(own.values + (4 * d + start) * size + v)
        for v in range(SLAB_VECS):
            y[v] = values(own, start + v * LANES) if v * LANES < left else splat(0)
        while at < end:
            x = slabs + group.owners[at] * SLAB
            for v in range(PARTS // LANES):
                sums[v] = load(group.parts + at * PARTS + v * LANES) if start else splat(0)
            for v in range(SLAB_VECS):
                i = v % (PARTS // LANES)
                sums[i] = accumulate(measure, sums[i], y[v], load(x + v * LANES), 0)
            for v in range(PARTS // LANES):
                store(group.parts + at * PARTS + v * LANES, sums[v])
            at += 1


cdef inline void group_keys(Measure measure, const Pairs* pairs, Group group, double* out) noexcept nogil:
    cdef Py_ssize_t d = pairs.d, start, at = 0, j
    cdef double so_far
    cdef Row x
    for start from 0 <= start < d - d % PARTS by SLAB:
        add_slab(measure, pairs, group, start)
    for j in range(group.m):
        while at < group.ends[j]:
            x = row(&pairs.x, group.first + group.owners[at], d, False)
            so_far = join_parts(measure, group.parts + at * PARTS)
            out[group.places[at]] = add_tail(measure, so_far, x, row(&pairs.y, j, d, False), 0, 1)
            at += 1


cdef Rows view_rows(data, indptr, indices) except *:
    if data.dtype.char not in "fd":
        raise ValueError("Keys need float32 or float64 values.")
    cdef Rows rows = Rows(<const char*> address_of(data), data.itemsize == 8, NULL, NULL, False)
    if indptr is not None:
        rows.indptr, rows.indices = <const int64_t*> address_of(indptr), <const char*> address_of(indices)
        rows.wide_indices = indices.itemsize == 8
    return rows


cdef class Keys:
    """Keys between the rows of x and y. Each is (values, int64 indptr, indices), or (values, None, None)."""

    cdef Pairs pairs
    cdef object arrays
    cdef readonly size_t address

    def __init__(self, str measure, double p, Py_ssize_t d, tuple x, tuple y):
        self.arrays = x, y
        self.pairs.x = view_rows(x[0], x[1], x[2])
        self.pairs.y = view_rows(y[0], y[1], y[2])
        self.pairs.d, self.pairs.measure, self.pairs.p = d, measure_named(measure), p
        if x[1] is not None:
            self.pairs.interface.key = sparse_key
        else:
            self.pairs.interface.key = dense_squares if self.pairs.measure == SQUARES else dense_key
        self.address = <size_t> &self.pairs

    def from_rows(self, x):
        """The same keys from other dense rows, which are float64 and C-contiguous. Quicker than a new start."""
        cdef Keys other = Keys.__new__(Keys)
        other.arrays, other.pairs, other.address = (x, self.arrays[1]), self.pairs, <size_t> &other.pairs
        other.pairs.x.values, other.pairs.x.wide = <const char*> address_of(x), True
        return other

    def group(self, Py_ssize_t first, const int[:, ::1] members, ends, lists, parts, double[:, ::1] out):
        """out[i, c] = key(first + i, members[i, c]) for at most `group_size` rows; members of -1 are skipped.

        For "squares" or "absolute" of 8 or more dense columns, where the rows of x want many of the same rows of y.
        A slab of such a row is read and widened once, and stays in registers for them all. The scratch is int `ends`,
        one more than y has rows, and for each member two int in `lists` and eight float64 in `parts`.
        """
        cdef Py_ssize_t n = members.shape[0], width = members.shape[1]
        cdef int* owners = <int*> address_of(lists)
        cdef Group group = Group(
            first, n, len(ends) - 1, <int*> address_of(ends), owners, owners + n * width, <double*> address_of(parts)
        )
        with nogil:
            sort_pairs(&group, &members[0, 0], width)
            if self.pairs.measure == SQUARES:
                group_keys(SQUARES, &self.pairs, group, &out[0, 0])
            else:
                group_keys(ABSOLUTE, &self.pairs, group, &out[0, 0])

    def block(self, Py_ssize_t first_x, Py_ssize_t first_y, double[:, :] out):
        """out[i, j] = key(first_x + i, first_y + j)."""
        cdef Py_ssize_t i, j
        with nogil:
            for j in range(out.shape[1]):
                for i in range(out.shape[0]):
                    out[i, j] = self.pairs.interface.key(&self.pairs.interface, first_x + i, first_y + j)

    def diagonal(self, Py_ssize_t first, double[::1] out):
        """out[i] = key(first + i, first + i)."""
        cdef Py_ssize_t i
        with nogil:
            for i in range(out.shape[0]):
                out[i] = self.pairs.interface.key(&self.pairs.interface, first + i, first + i)
