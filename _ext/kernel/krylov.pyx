"""Steps of Lanczos's method, one vector at a time, on a symmetric matrix that stays in the cache.

Rows are padded with zeros to a multiple of `strip` values.
"""
from libc.math cimport sqrt
from element cimport vec
from simd cimport *

cdef enum:
    VECS = 4  # independent sums, which hide the latency of a multiply-add

strip = VECS * LANES


cdef inline void add_rows(
    const double* rows, Py_ssize_t count, Py_ssize_t width, const double* weights, double* out
) noexcept nogil:
    """out += weights @ rows."""
    cdef vec sums[VECS]
    cdef Py_ssize_t i, j, v
    for j from 0 <= j < width by VECS * LANES:
        for v in range(VECS):
            sums[v] = load(out + j + v * LANES)
        for i in range(count):
            for v in range(VECS):
                sums[v] += splat(weights[i]) * load(rows + i * width + j + v * LANES)
        for v in range(VECS):
            store(out + j + v * LANES, sums[v])


cdef inline void multiply(const double* A, Py_ssize_t n, Py_ssize_t width, const double* x, double* out) noexcept nogil:
    """out = A @ x. Only the strips up to the diagonal are read, since the cache is the limit."""
    cdef const double* rows[VECS]
    cdef vec weights[VECS]
    cdef vec dots[VECS]
    cdef vec sums, values
    cdef Py_ssize_t i, j, r, corner
    for j in range(width):
        out[j] = 0
    for i from 0 <= i < n by VECS:
        corner = i - i % (VECS * LANES)
        for r in range(VECS):
            rows[r], weights[r], dots[r] = A + min(i + r, n - 1) * width, splat(x[i + r]), splat(0)
        for j from 0 <= j < corner + VECS * LANES by LANES:
            sums = load(out + j)
            for r in range(VECS):
                values = load(rows[r] + j)
                sums += weights[r] * values
                if j < corner:
                    dots[r] += values * load(x + j)
            store(out + j, sums)
        for r in range(VECS):
            if i + r < n:
                out[i + r] += total(dots[r])


cdef inline double dot(const double* a, const double* b, Py_ssize_t width) noexcept nogil:
    cdef vec even = splat(0), odd = splat(0)
    cdef Py_ssize_t j
    for j from 0 <= j < width by 2 * LANES:
        even += load(a + j) * load(b + j)
        odd += load(a + j + LANES) * load(b + j + LANES)
    return total(even + odd)


cdef inline double remove_rows(
    const double* rows, Py_ssize_t count, Py_ssize_t width, double* weights, double* x
) noexcept nogil:
    """Take from x its parts along orthonormal rows, and return its length. `weights` gets minus those parts."""
    cdef Py_ssize_t i
    for i in range(count):
        weights[i] = -dot(rows + i * width, x, width)
    add_rows(rows, count, width, weights, x)
    return sqrt(dot(x, x, width))


def extend(
    const double[:, ::1] A, double[:, ::1] basis, double[::1] diagonal, double[::1] beside, double[::1] scratch,
    Py_ssize_t start, Py_ssize_t stop,
):
    """From orthonormal basis[:start + 1], fill it up to row `stop`, and the tridiagonal matrix before that.

    Return the number of steps then complete, which is lower if nothing was left of a product.
    """
    cdef Py_ssize_t width = A.shape[1], step = start, recent, j
    cdef double before, length
    cdef double* x
    with nogil:
        while step < stop:
            x, recent = &basis[step + 1, 0], min(step + 1, 2)
            multiply(&A[0, 0], A.shape[0], width, &basis[step, 0], x)
            length = remove_rows(&basis[step + 1 - recent, 0], recent, width, &scratch[0], x)
            diagonal[step], before = -scratch[recent - 1], 2 * length
            # A round that shrinks the vector little leaves it orthogonal to rounding.
            while 1e-100 < length < 0.7 * before:
                before, length = length, remove_rows(&basis[0, 0], step + 1, width, &scratch[0], x)
            beside[step] = length
            step += 1
            if not length > 1e-100:
                break
            length = 1 / length
            for j in range(width):
                x[j] *= length
    return step
