"""Exact non-negative least squares from a Gram matrix: Lawson and Hanson's method, with a warm start."""
from libc.math cimport sqrt
from element cimport real, vec
from simd cimport *


cdef struct ActiveSet:
    real* factor  # k x k: Cholesky rows of the free coordinates, with the diagonal inverted
    real* forward  # k: the right-hand side after forward substitution
    real* trial  # k
    Py_ssize_t* free  # k


cdef inline real dot(const real* a, const real* b, Py_ssize_t n) noexcept nogil:
    cdef vec even = splat(0), odd = splat(0)
    cdef Py_ssize_t i = 0
    while i + 2 * LANES <= n:
        even += load(a + i) * load(b + i)
        odd += load(a + i + LANES) * load(b + i + LANES)
        i += 2 * LANES
    while i < n:
        even += load_part(a + i, n - i) * load_part(b + i, n - i)
        i += LANES
    return total(even + odd)


cdef inline void extend_factor(
    ActiveSet* s, const real* gram, const real* b, Py_ssize_t k, Py_ssize_t done, Py_ssize_t size
) noexcept nogil:
    """Fill rows `done` to `size` of the factor. Column by column, their dot products are independent."""
    cdef Py_ssize_t i, j
    cdef real* row
    cdef const real* entries
    for j in range(size):
        row, entries = s.factor + j * k, gram + s.free[j] * k
        if j >= done:
            row[j] = 1 / sqrt(max(entries[s.free[j]] - dot(row, row, j), REAL_EPS * entries[s.free[j]]))
            s.forward[j] = (b[s.free[j]] - dot(row, s.forward, j)) * row[j]
        for i in range(max(done, j + 1), size):
            s.factor[i * k + j] = (entries[s.free[i]] - dot(s.factor + i * k, row, j)) * row[j]


cdef inline void back_substitute(ActiveSet* s, Py_ssize_t k, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef real value
    for j in range(size - 1, -1, -1):
        value = s.forward[j]
        for i in range(size - 1, j, -1):
            value -= s.factor[i * k + j] * s.trial[i]
        s.trial[j] = value * s.factor[j * k + j]


cdef inline void minimize_quadratic(
    ActiveSet* s, const real* gram, const real* b, real* w, Py_ssize_t k
) noexcept nogil:
    """Move w >= 0 to the minimum of w G w / 2 - b w. G is positive definite, but for rows of zeros."""
    cdef Py_ssize_t size = 0, done = 0, i, j, blocking, kept, _
    cdef real step, pull, gain, best
    for j in range(k):
        if w[j] > 0 and gram[j * k + j] > 0:
            s.free[size] = j
            size += 1
        else:
            w[j] = 0
    # Every round lowers the objective. The bound only guards against a cycle made by rounding.
    for _ in range(10 * k + 10):
        extend_factor(s, gram, b, k, done, size)
        back_substitute(s, k, size)
        done, step, blocking = size, 1, -1
        for i in range(size):
            if s.trial[i] <= 0 and w[s.free[i]] <= step * (w[s.free[i]] - s.trial[i]):
                step, blocking = w[s.free[i]] / max(w[s.free[i]] - s.trial[i], REAL_TINY), i
        if blocking >= 0:
            kept = 0
            for i in range(size):
                j = s.free[i]
                w[j] = 0 if i == blocking else max(w[j] + step * (s.trial[i] - w[j]), 0)
                if i != blocking:
                    s.free[kept] = j
                    kept += 1
            size, done = kept, blocking
            continue
        for i in range(size):
            w[s.free[i]] = s.trial[i]
        best, blocking = 0, -1
        for j in range(k):
            if w[j] == 0 and b[j] > 0 and gram[j * k + j] > 0:
                pull = b[j] - dot(gram + j * k, w, k)
                gain = pull / sqrt(gram[j * k + j])
                if pull > 1e-13 * b[j] and gain > best:
                    best, blocking = gain, j
        if blocking < 0:
            return
        s.free[size] = blocking
        size += 1
