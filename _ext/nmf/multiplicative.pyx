"""The gradient of a beta divergence from dense data, and the multiplicative update that follows it."""
from element cimport real, vec
from nmf_terms cimport divergence, positive, slope_weight, step_ahead, weighted
from measure cimport PRODUCT
from pointers cimport scratch
from simd cimport *
from source cimport read_square
from tile cimport TILE_COLS, TILE_SIZE, sum_tile
from vecmath cimport vpower

cdef enum:
    SPAN = 8 * TILE_COLS  # columns whose terms wait in the first cache between the two products


cdef inline void add_vectors(
    const real* terms, Py_ssize_t depth, const real* other, Py_ssize_t width, Py_ssize_t n_rows, int n_vecs, real* out
) noexcept nogil:
    cdef vec sums[TILE_SIZE]
    cdef Py_ssize_t rows[TILE_ROWS]
    cdef Py_ssize_t r, v
    for r in range(TILE_ROWS):
        rows[r] = r * SPAN
    sum_tile(PRODUCT, terms, rows, 1, other, LANES, width, depth, n_vecs, 0, sums)
    for r in range(n_rows):
        for v in range(n_vecs):
            store(out + r * width + v * LANES, load(out + r * width + v * LANES) + sums[r * TILE_VECS + v])


cdef void add_product(
    const real* terms, Py_ssize_t depth, const real* other, Py_ssize_t width, Py_ssize_t n_rows, real* out
) noexcept nogil:
    """out += terms @ other, for at most TILE_ROWS rows of `terms`, which are SPAN apart."""
    cdef Py_ssize_t j = 0
    while j < width:
        if width - j >= TILE_COLS:
            add_vectors(terms, depth, other + j, width, n_rows, TILE_VECS, out + j)
            j += TILE_COLS
        elif width - j >= 2 * LANES:
            add_vectors(terms, depth, other + j, width, n_rows, 2, out + j)
            j += 2 * LANES
        else:
            add_vectors(terms, depth, other + j, width, n_rows, 1, out + j)
            j += LANES


cdef void model_rows(
    const real* own, Py_ssize_t width, Py_ssize_t n_rows, const real* panels, Py_ssize_t k, Py_ssize_t span, real* out
) noexcept nogil:
    """out = own @ panels, in TILE_ROWS rows that are SPAN apart. The last of `n_rows` stands in for any more."""
    cdef vec sums[TILE_SIZE]
    cdef Py_ssize_t rows[TILE_ROWS]
    cdef Py_ssize_t r, v, i
    for r in range(TILE_ROWS):
        rows[r] = min(r, n_rows - 1) * width
    for i from 0 <= i < span by TILE_COLS:
        sum_tile(PRODUCT, own, rows, 1, panels + i * k, k * LANES, LANES, k, TILE_VECS, 0, sums)
        for r in range(TILE_ROWS):
            for v in range(TILE_VECS):
                store(out + r * SPAN + i + v * LANES, sums[r * TILE_VECS + v])


cdef inline vec split_terms(
    const real* data, Py_ssize_t span, Py_ssize_t ahead, real beta, real trust, bint measure, real* model, real* weights
) noexcept nogil:
    """weights = y^(beta - 1), and model = x y^(beta - 2) in place of y. Returns the divergence, spread over lanes."""
    cdef vec x, y, weight = splat(1), terms = splat(0)
    cdef Py_ssize_t i
    for i from 0 <= i < span by LANES:
        prefetch(data + ahead + i)
        x, y = load_part(data + i, span - i), positive(load(model + i))
        if weights:
            weight = slope_weight(y, beta)
            store(model + i, weighted(x, absolute(x) / y * weight, trust))
            store(weights + i, weighted(x, weight, trust))
        else:
            store(model + i, x / y)
        if measure:
            # Reading back drops the lanes past the end of the row.
            y = weighted(x, divergence(absolute(x), y, weight, beta), trust)
            terms += y if i + LANES <= span else load_part(<real*> &y, span - i)
    return terms


def split_gradient(
    const real[:, ::1] X, const real[:, ::1] own, const real[:, ::1] other, Py_ssize_t k, real beta, real trust,
    bint measure, real[:, ::1] numerators, real[:, ::1] denominators,
):
    """Add (X Y^(beta - 2)) @ other to `numerators` and Y^(beta - 1) @ other to `denominators`.

    Y is own @ other.T, and the terms are `weighted`. For complete data with beta = 1, `denominators` may be None. With
    `measure`, returns the divergence. The rows of all but X are k values padded to whole vectors. Y is formed and
    used a few rows at a time, and never leaves the first cache.
    """
    cdef Py_ssize_t n = X.shape[0], d = X.shape[1], width = own.shape[1], column, span, first, n_rows, r, i, j
    cdef list owner = []
    cdef real* panels = <real*> scratch(owner, k * min(d + TILE_COLS, <Py_ssize_t> SPAN), sizeof(real))
    cdef real* model = <real*> scratch(owner, TILE_ROWS * SPAN, sizeof(real))
    cdef real* weights = NULL if denominators is None else <real*> scratch(owner, TILE_ROWS * SPAN, sizeof(real))
    cdef vec terms
    cdef double result = 0
    with nogil:
        for column from 0 <= column < d by SPAN:
            span = min(<Py_ssize_t> SPAN, d - column)
            for i from 0 <= i < span by LANES:
                for j from 0 <= j < k by LANES:
                    read_square(
                        <const char*> &other[column + i, j], width * sizeof(real), sizeof(real),
                        min(<Py_ssize_t> LANES, k - j), min(<Py_ssize_t> LANES, span - i), panels + i * k + j * LANES,
                        LANES,
                    )
            for first from 0 <= first < n by TILE_ROWS:
                n_rows, terms = min(<Py_ssize_t> TILE_ROWS, n - first), splat(0)
                model_rows(&own[first, 0], width, n_rows, panels, k, span, model)
                for r in range(n_rows):
                    terms += split_terms(
                        &X[first + r, column], span, TILE_ROWS * d, beta, trust, measure, model + r * SPAN,
                        weights + r * SPAN if weights else NULL,
                    )
                result += <double> total(terms)
                add_product(model, span, &other[column, 0], width, n_rows, &numerators[first, 0])
                if weights:
                    add_product(weights, span, &other[column, 0], width, n_rows, &denominators[first, 0])
    return result


def multiply(
    const real[:, ::1] numerators, const real[:, ::1] denominators, Py_ssize_t k, real l1, real l2,
    real exponent, real floor, real momentum, real[:, ::1] ahead, real[:, ::1] plain, double[::1] sums,
):
    """w *= (numerator / (denominator + l1 + l2 w))^exponent for the first k columns of `ahead`.

    A single row of denominators serves every row. No entry falls below `floor` times the sum of its row,
    since a zero could never grow again. Adds the new columns of `ahead` to `sums`.
    """
    cdef Py_ssize_t row, j
    cdef bint shared = denominators.shape[0] == 1
    cdef vec w, ratio, row_sum, lowest
    cdef real* own
    with nogil:
        for row in range(ahead.shape[0]):
            own, row_sum = &ahead[row, 0], splat(0)
            for j from 0 <= j < k by LANES:
                w = load(own + j)
                ratio = load(&denominators[0 if shared else row, j]) + splat(l1) + splat(l2) * w
                ratio = load(&numerators[row, j]) / positive(ratio)
                if exponent != <real> 1:
                    ratio = square_root(ratio) if exponent == <real> 0.5 else vpower(ratio, exponent)
                w *= ratio
                store(own + j, w)
                row_sum += w
            lowest = splat(floor * total(row_sum))
            for j from 0 <= j < k by LANES:
                w = maximum(load(own + j), lowest)
                step_ahead(w, momentum, own + j, &plain[row, j], k - j)
            if row:
                for j in range(k):
                    sums[j] += <double> ahead[row - 1, j]
        # The sums lag by a row, as a load would stall on the masked store just before it.
        for j in range(k):
            sums[j] += <double> ahead[ahead.shape[0] - 1, j]
