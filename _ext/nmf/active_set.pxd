"""Exact non-negative least squares from a Gram matrix: Lawson and Hanson's method, with a warm start."""
from libc.math cimport sqrt
from element cimport real, vec
from pointers cimport scratch
from simd cimport *

cdef enum:
    # The first rounds exchange every coordinate that is on the wrong side. That is quicker, but can cycle.
    BOLD_ROUNDS = 6


cdef struct ActiveSet:
    real* factor  # k rows: the upper Cholesky factor of the free coordinates, then the right-hand side
    Py_ssize_t stride  # of those rows: k + 1, in whole vectors
    real* inverse  # k: one over the factor's diagonal
    real* trial  # k
    Py_ssize_t* free  # k


cdef inline real* reals(list owner, Py_ssize_t count) except NULL:
    return <real*> scratch(owner, count, sizeof(real))


cdef inline ActiveSet new_active_set(list owner, Py_ssize_t k) except *:
    cdef Py_ssize_t stride = (k // LANES + 1) * LANES
    cdef Py_ssize_t* free = <Py_ssize_t*> scratch(owner, k, sizeof(Py_ssize_t))
    return ActiveSet(reals(owner, k * stride), stride, reals(owner, k), reals(owner, k), free)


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


cdef inline vec column_products(const real* a, const real* b, Py_ssize_t n, Py_ssize_t stride) noexcept nogil:
    """The sum over n rows of the value at `a` times the vector at `b`."""
    cdef vec sums[4]
    cdef Py_ssize_t p, c
    for c in range(4):
        sums[c] = splat(0)
    for p in range(n % 4):
        sums[0] += splat(a[p * stride]) * load(b + p * stride)
    for p from n % 4 <= p < n by 4:
        for c in range(4):
            sums[c] += splat(a[(p + c) * stride]) * load(b + (p + c) * stride)
    return (sums[0] + sums[1]) + (sums[2] + sums[3])


cdef inline void extend_factor(
    ActiveSet* s, const real* gram, const real* b, Py_ssize_t k, Py_ssize_t done, Py_ssize_t size
) noexcept nogil:
    """Fill the factor from column `done` on. Row by row, that takes whole vectors and no sum across lanes."""
    cdef Py_ssize_t i, j, first, stride = s.stride
    cdef real* row
    cdef const real* entries
    for j in range(size):
        row, entries = s.factor + j * stride, gram + s.free[j] * k
        store(row + size // LANES * LANES, splat(0))
        for i in range(max(done, j) // LANES * LANES, size):
            row[i] = entries[s.free[i]]
        row[size] = b[s.free[j]]
    for j in range(size):
        row, first = s.factor + j * stride, max(done, j) // LANES * LANES
        for i from first <= i <= size by LANES:
            store(row + i, load(row + i) - column_products(s.factor + j, s.factor + i, j, stride))
        if j >= done:
            s.inverse[j] = 1 / sqrt(max(row[j], REAL_EPS * gram[s.free[j] * (k + 1)]))
        for i from first <= i <= size by LANES:
            store(row + i, load(row + i) * splat(s.inverse[j]))


cdef inline void back_substitute(ActiveSet* s, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t i, j
    for j in range(size):
        s.trial[j] = s.factor[j * s.stride + size]
    for j in range(size - 1, -1, -1):
        s.trial[j] *= s.inverse[j]
        for i in range(j - 1, -1, -1):
            s.trial[i] -= s.factor[i * s.stride + j] * s.trial[j]


cdef inline void minimize_quadratic(
    ActiveSet* s, const real* gram, const real* b, real* w, Py_ssize_t k
) noexcept nogil:
    """Move w >= 0 to the minimum of w G w / 2 - b w. G is positive definite, but for rows of zeros."""
    cdef Py_ssize_t size = 0, done = 0, i, j, blocking, kept, n_rounds
    cdef bint bold
    cdef real step, pull, gain, best
    for j in range(k):
        if w[j] > 0 and gram[j * k + j] > 0:
            s.free[size] = j
            size += 1
        else:
            w[j] = 0
    # Every later round lowers the objective. The bound only guards against a cycle made by rounding.
    for n_rounds in range(10 * k + 10):
        extend_factor(s, gram, b, k, done, size)
        back_substitute(s, size)
        bold, done, step, blocking = n_rounds < BOLD_ROUNDS, size, 1, -1
        for i in range(size):
            if s.trial[i] <= 0 and w[s.free[i]] <= step * (w[s.free[i]] - s.trial[i]):
                step, blocking = w[s.free[i]] / max(w[s.free[i]] - s.trial[i], REAL_TINY), i
        if blocking >= 0:
            kept = 0
            for i in range(size):
                j = s.free[i]
                if i == blocking or (bold and s.trial[i] <= 0):
                    w[j], done = 0, min(done, i)
                else:
                    w[j] = s.trial[i] if bold else max(w[j] + step * (s.trial[i] - w[j]), 0)
                    s.free[kept] = j
                    kept += 1
            size = kept
            continue
        for i in range(size):
            w[s.free[i]] = s.trial[i]
        best = 0
        for j in range(k):
            if w[j] == 0 and b[j] > 0 and gram[j * k + j] > 0:
                pull = b[j] - dot(gram + j * k, w, k)
                gain = pull / sqrt(gram[j * k + j])
                if pull > 1e-13 * b[j] and (bold or gain > best):
                    best, size = gain, size + 1 if bold else done + 1
                    s.free[size - 1] = j
        if size == done:
            return
