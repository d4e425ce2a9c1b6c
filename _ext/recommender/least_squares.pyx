"""One ridge regression for each row of a sparse matrix, and the products of chosen pairs of factors."""
from libc.math cimport sqrt
from element cimport real, vec
from pointers cimport data_of, scratch
from simd cimport *

cdef enum Pass:
    RESIDUAL
    PRODUCT
    CURVATURE

cdef enum:
    CHAINS = 2
    CACHE_LINE = 512 // REAL_BITS

ctypedef struct Problem:
    const real* fixed
    const real* scale
    Py_ssize_t width
    bint implicit
    real alpha
    const int* columns
    const real* values
    Py_ssize_t count
    Py_ssize_t readable  # this row's entries and all later ones
    real ridge
    real ones[LANES]


cdef inline vec dots(const real** rows, const real* x, Py_ssize_t width) noexcept nogil:
    """x . rows[e] in lane e."""
    cdef vec sums[LANES]
    cdef vec v = load(x)
    cdef Py_ssize_t c, e
    for e in range(LANES):
        sums[e] = v * load(rows[e])
    for c from LANES <= c < width by LANES:
        v = load(x + c)
        for e in range(LANES):
            sums[e] += v * load(rows[e] + c)
    return total_of_each(sums)


cdef inline void add_rows(const real** rows, const real* weights, Py_ssize_t width, real* out) noexcept nogil:
    """out += the sum of weights[e] * rows[e]."""
    cdef vec spread[LANES]
    cdef vec sums[CHAINS]
    cdef Py_ssize_t c, e
    for e in range(LANES):
        spread[e] = splat(weights[e])
    for c from 0 <= c < width by LANES:
        for e in range(CHAINS):
            sums[e] = spread[e] * load(rows[e] + c)
        for e in range(CHAINS, LANES):
            sums[e % CHAINS] += spread[e] * load(rows[e] + c)
        for e in range(1, CHAINS):
            sums[0] += sums[e]
        store(out + c, load(out + c) + sums[0])


cdef inline void fetch_batch(const Problem* row, Py_ssize_t first) noexcept nogil:
    cdef Py_ssize_t e, c
    for e in range(first, min(first + LANES, row.readable)):
        for c from 0 <= c < row.width by CACHE_LINE:
            prefetch(row.fixed + row.columns[e] * row.width + c)


cdef inline double visit(const Problem* row, Pass kind, const real* x, real* out,
                         real* weights) noexcept nogil:
    """Go through a row's entries, LANES at a time, with A and b the normal equations without the ridge.

    RESIDUAL adds b - A x to `out` and returns the misfit of x. PRODUCT adds A x and returns x'A x, and
    CURVATURE only returns it.
    """
    cdef const real* rows[LANES]
    cdef Py_ssize_t width = row.width, first, left, e
    cdef vec d, present, value, weight, error, terms = splat(0)
    cdef double result = 0
    for first from 0 <= first < row.count by LANES:
        left = row.count - first
        if left >= LANES:
            present = splat(1)
            for e in range(LANES):
                rows[e] = row.fixed + row.columns[first + e] * width
        else:
            for e in range(LANES):
                rows[e] = row.fixed + row.columns[first + min(e, left - 1)] * width
            present = load_part(row.ones, left)
        d = dots(rows, x, width) * present
        if kind == RESIDUAL:  # The first pass is the one that misses the cache.
            fetch_batch(row, first + min(left, LANES))
        value = load_part(row.values + first, left)
        weight = splat(row.alpha) * value if row.implicit else present
        if kind != RESIDUAL:
            weight *= d
            terms += weight * d
        elif row.implicit:
            # The ridge has already charged d^2, as for a pair that was never seen.
            error = present - d
            result += <double> total(weight * error * error + error - d)
            weight = weight * error + present
        else:
            weight = value - d
            result += <double> total(weight * weight)
        if kind != CURVATURE:
            store(weights, weight)
            add_rows(rows, weights, width, out)
    return result if kind == RESIDUAL else <double> total(terms)


cdef inline real weighted_square(const real* x, const real* weights, Py_ssize_t width) noexcept nogil:
    cdef vec sums = splat(0)
    cdef Py_ssize_t c
    for c from 0 <= c < width by LANES:
        sums += load(x + c) * load(x + c) * load(weights + c)
    return total(sums)


cdef inline real free_square(const Problem* row, const real* x) noexcept nogil:
    cdef vec v, sums = splat(0)
    cdef Py_ssize_t c
    for c from 0 <= c < row.width by LANES:
        v = where_less(splat(0), load(row.scale + c), load(x + c), splat(0))
        sums += v * v
    return total(sums)


cdef double descend(const Problem* row, Py_ssize_t steps, real* x, real* room) noexcept nogil:
    """Move x by preconditioned conjugate gradients, and return its new objective."""
    cdef Py_ssize_t width = row.width, c, step
    cdef real* residual = room
    cdef real* direction = room + width
    cdef real* image = room + 2 * width
    cdef real* weights = room + 3 * width
    cdef real penalty = row.ridge * free_square(row, x), squares = 1, previous, start, unit, length
    cdef double objective, curvature, enough
    for c from 0 <= c < width by LANES:
        store(residual + c, splat(-row.ridge) * load(x + c))
    objective = <double> penalty + visit(row, RESIDUAL, x, residual, weights)
    start = weighted_square(residual, row.scale, width)
    if start < REAL_TINY:
        return objective
    # The steps work on a residual of length one, so that large weights cannot overflow.
    unit = <real> sqrt(<double> start)
    enough = 16 * <double> (REAL_EPS * REAL_EPS) * max(1.0, <double> (row.ridge * penalty) / <double> start)
    for c from 0 <= c < width by LANES:
        store(residual + c, load(residual + c) * splat(<real> 1 / unit))
        store(direction + c, load(residual + c) * load(row.scale + c))
    for step in range(steps, 0, -1):
        curvature = <double> (row.ridge * free_square(row, direction))
        if step == 1:  # Nothing reads the last residual, which saves half a pass.
            curvature += visit(row, CURVATURE, direction, NULL, weights)
        else:
            for c from 0 <= c < width by LANES:
                store(image + c, splat(row.ridge) * load(direction + c))
            curvature += visit(row, PRODUCT, direction, image, weights)
        if not curvature > 0:
            break
        length = <real> (<double> squares / curvature)
        objective -= <double> (length * squares) * <double> start
        for c from 0 <= c < width by LANES:
            store(x + c, load(x + c) + splat(length * unit) * load(direction + c))
        if step == 1:
            break
        for c from 0 <= c < width by LANES:
            store(residual + c, load(residual + c) - splat(length) * load(image + c))
        previous, squares = squares, weighted_square(residual, row.scale, width)
        if <double> squares < enough:
            break
        for c from 0 <= c < width by LANES:
            store(direction + c,
                  load(residual + c) * load(row.scale + c) + splat(squares / previous) * load(direction + c))
    return objective


def solve_rows(indptr, columns, values, fixed, free, scale, real ridge, real ridge_per_entry, alpha,
               Py_ssize_t steps):
    """Lower sum(misfit(value, x . fixed[column])) + (ridge + ridge_per_entry * count) |x|^2 for each row x.

    The misfit of a product d is (value - d)^2, or (1 + alpha value) (1 - d)^2 - d^2 where alpha is not None.
    Each row of `free` takes at most `steps` conjugate-gradient steps, and fewer once its residual is rounding
    error. `scale` is a diagonal preconditioner; where it is 0, x keeps its value and pays no penalty.
    Rows are a whole number of vectors wide, and all arrays are in C order. `indptr` is int64, with one entry more
    than `free` has rows, and `columns` int32. Returns the sum of the objectives, and the penalties' share of it.

    No normal matrix is formed, so an entry costs O(width), and a batch of fixed rows is still in L1 when it
    is read for the second time.
    """
    cdef Problem row
    cdef Py_ssize_t n = len(free), n_entries = len(columns), i, c, useful
    cdef const long long* bounds = <const long long*> data_of(indptr, sizeof(long long))
    cdef const int* all_columns = <const int*> data_of(columns, sizeof(int))
    cdef const real* all_values = <const real*> data_of(values, sizeof(real))
    cdef real* x = <real*> data_of(free, sizeof(real))
    cdef double objective = 0, penalty = 0
    row.fixed, row.scale = <const real*> data_of(fixed, sizeof(real)), <const real*> data_of(scale, sizeof(real))
    row.width, row.implicit, row.alpha = len(scale), alpha is not None, alpha or 0
    store(row.ones, splat(1))
    cdef list owner = []
    cdef real* room = <real*> scratch(owner, 3 * row.width + LANES, sizeof(real))
    with nogil:
        for i in range(n):
            row.count, row.readable = bounds[i + 1] - bounds[i], n_entries - bounds[i]
            row.ridge = ridge + ridge_per_entry * <real> row.count
            if row.count:
                row.columns, row.values = all_columns + bounds[i], all_values + bounds[i]
                # A ridge plus `count` rank-one terms takes count + 1 steps; long runs also undo rounding.
                useful = min(steps, row.count + 1) if steps < row.width else steps
                objective += descend(&row, useful, x, room)
                penalty += <double> (row.ridge * free_square(&row, x))
            else:
                for c in range(row.width):
                    if row.scale[c] > <real> 0:
                        x[c] = 0
            x += row.width
    return objective, penalty


def pair_products(const real[:, ::1] left, const real[:, ::1] right, const Py_ssize_t[::1] rows,
                  const Py_ssize_t[::1] columns, real[::1] out):
    """out[e] = left[rows[e]] . right[columns[e]], or 0 where either index is negative."""
    cdef Py_ssize_t width = left.shape[1], e, c
    cdef vec sums
    with nogil:
        for e in range(out.shape[0]):
            sums = splat(0)
            if rows[e] >= 0 and columns[e] >= 0:
                for c from 0 <= c < width by LANES:
                    sums += (load_part(&left[rows[e], c], width - c)
                             * load_part(&right[columns[e], c], width - c))
            out[e] = total(sums)
