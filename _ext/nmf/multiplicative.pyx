"""The element-wise parts of a multiplicative update for a beta divergence."""
from element cimport real, vec
from nmf_terms cimport divergence, positive, slope_weight, step_ahead, weighted
from simd cimport *
from vecmath cimport vpower


def split_gradient(
    const real[:, ::1] X, real[:, ::1] model, real[:, ::1] weights, real beta, real trust, bint measure
):
    """weights = y^(beta - 1), and model = x y^(beta - 2) in place of y; both are `weighted`.

    With `measure`, returns the divergence. `weights` may have no rows, and is then left out.
    """
    cdef Py_ssize_t d = X.shape[1], row, i
    cdef vec x, y, weight, terms
    cdef double result = 0
    with nogil:
        for row in range(X.shape[0]):
            terms = splat(0)
            for i from 0 <= i < d by LANES:
                x = load_part(&X[row, i], d - i)
                y = positive(load_part(&model[row, i], d - i))
                weight = slope_weight(y, beta)
                store_part(&model[row, i], weighted(x, absolute(x) / y * weight, trust), d - i)
                if weights.shape[0]:
                    store_part(&weights[row, i], weighted(x, weight, trust), d - i)
                if measure:
                    # Reading back drops the lanes past the end of the row.
                    y = weighted(x, divergence(absolute(x), y, weight, beta), trust)
                    terms += y if i + LANES <= d else load_part(<real*> &y, d - i)
            result += <double> total(terms)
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
