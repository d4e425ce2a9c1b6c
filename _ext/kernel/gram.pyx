"""Steps on a Gram matrix: centring it, and accepting pivots for its Cholesky factor."""
from libc.math cimport sqrt
from element cimport real


def centre(real[:, ::1] K, const double[::1] column_means, const double[::1] row_offsets):
    """K[i, j] -= column_means[j] + row_offsets[i], rounded once. Memory is the limit."""
    cdef Py_ssize_t i, j
    cdef double offset
    cdef real* row
    with nogil:
        for i in range(K.shape[0]):
            row, offset = &K[i, 0], row_offsets[i]
            for j in range(K.shape[1]):
                row[j] = <real> (<double> row[j] - column_means[j] - offset)


def accept_pivots(double[:, ::1] H, const double[::1] thresholds, Py_ssize_t most, Py_ssize_t[::1] accepted):
    """Eliminate, in order, up to `most` pivots whose residual is still above their threshold; return the count.

    H is symmetric. From its diagonal onward, an accepted row becomes that row of the upper Cholesky factor.
    """
    cdef Py_ssize_t n = H.shape[0], count = 0, p, i, j
    cdef double factor
    with nogil:
        for p in range(n):
            if count < most and H[p, p] > thresholds[p]:
                accepted[count] = p
                count += 1
                factor = 1 / sqrt(H[p, p])
                for j in range(p, n):
                    H[p, j] *= factor
                for i in range(p + 1, n):
                    factor = H[p, i]
                    for j in range(i, n):
                        H[i, j] -= factor * H[p, j]
    return count
