"""Float64 sums down the columns, for column scores. The values of a row are adjacent."""
from libc.math cimport fabs
from libc.stdint cimport int64_t
from element cimport real


def add_class_products(
    const real[:, :] X, const Py_ssize_t[::1] labels, const double[:, ::1] means, Py_ssize_t column,
    double[:, ::1] sums,
):
    """sums[label] += z * z[column] for each row, where z = x - means[label]. Column -1 gives the squares."""
    cdef Py_ssize_t i, j
    cdef const real* x
    cdef const double* mean
    cdef double* out
    cdef double gap
    with nogil:
        for i in range(X.shape[0]):
            x, mean, out = &X[i, 0], &means[labels[i], 0], &sums[labels[i], 0]
            if column < 0:
                for j in range(X.shape[1]):
                    gap = <double> x[j] - mean[j]
                    out[j] += gap * gap
            else:
                gap = <double> x[column] - mean[column]
                for j in range(X.shape[1]):
                    out[j] += gap * (<double> x[j] - mean[j])


def add_neighbor_gaps(
    const real[:, ::1] queries, const real[:, ::1] rows, const int64_t[:, :] neighbors,
    const double[::1] weights, double[::1] sums,
):
    """sums += weights[i] * |queries[i] - rows[j]| for each j in neighbors[i]."""
    cdef Py_ssize_t i, c, j
    cdef const real* x
    cdef const real* other
    cdef double* out = &sums[0]
    cdef double weight
    with nogil:
        for i in range(queries.shape[0]):
            x, weight = &queries[i, 0], weights[i]
            for c in range(neighbors.shape[1]):
                other = &rows[neighbors[i, c], 0]
                for j in range(queries.shape[1]):
                    out[j] += weight * fabs(<double> x[j] - <double> other[j])
