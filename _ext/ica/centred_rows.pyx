"""A pass over float32 or float64 rows that centres them in float64 on the way."""
from element cimport real, vec
from simd cimport *

ctypedef fused stored:
    float
    double

cdef enum:
    ROWS = 4


cdef inline vec widened(const stored* x) noexcept nogil:
    if stored is float:
        return load_float(x)
    else:
        return load(<const real*> x)


cdef inline void add_rows(
    const stored* x, Py_ssize_t d, const real* mean, const real* direction, real* scores, real* product,
    int rows,
) noexcept nogil:
    cdef Py_ssize_t whole = d - d % LANES, j
    cdef vec sums[ROWS]
    cdef vec gathered
    cdef real score[ROWS]
    cdef int r
    for r in range(rows):
        sums[r] = splat(0)
    for j from 0 <= j < whole by LANES:
        for r in range(rows):
            # Fetching in both halves of the work keeps the memory busy throughout.
            prefetch(x + rows * d + (rows * j + r * LANES) // 2)
            sums[r] += (widened(x + r * d + j) - load(mean + j)) * load(direction + j)
    for r in range(rows):
        score[r] = total(sums[r])
        for j in range(whole, d):
            score[r] += (<real> x[r * d + j] - mean[j]) * direction[j]
        scores[r] = score[r]
    for j from 0 <= j < whole by LANES:
        gathered = load(product + j)
        for r in range(rows):
            prefetch(x + rows * d + (rows * (d + j) + r * LANES) // 2)
            gathered += (widened(x + r * d + j) - load(mean + j)) * splat(score[r])
        store(product + j, gathered)
    for j in range(whole, d):
        for r in range(rows):
            product[j] += (<real> x[r * d + j] - mean[j]) * score[r]


def scatter_product(
    const stored[:, ::1] X, const real[::1] mean, const real[::1] direction, real[::1] scores,
    real[::1] product,
):
    """scores = (X - mean) @ direction and product = (X - mean).T @ scores.

    A few rows at a time give their scores and are used again from the cache, so X is read from memory once,
    and neither a centred nor a widened copy is made.
    """
    cdef Py_ssize_t n = X.shape[0], d = X.shape[1], i
    with nogil:
        for i in range(d):
            product[i] = 0
        for i from 0 <= i < n - n % ROWS by ROWS:
            add_rows(&X[i, 0], d, &mean[0], &direction[0], &scores[i], &product[0], ROWS)
        for i in range(n - n % ROWS, n):
            add_rows(&X[i, 0], d, &mean[0], &direction[0], &scores[i], &product[0], 1)
