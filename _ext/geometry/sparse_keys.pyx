"""Keys of sparse rows through an inverted index: only the columns that two rows share cost anything."""
from libc.math cimport fabs
from libc.stdint cimport int64_t
from measure cimport *
from simd cimport index_t


def block(
    str measure, const int64_t[::1] indptr, const int64_t[::1] indices, const double[::1] data,
    const int64_t[::1] column_starts, const index_t[::1] column_rows, const double[::1] column_data,
    const double[::1] x_terms, const double[::1] y_terms, exact, double guard, Py_ssize_t first,
    double[:, ::1] out,
):
    """out[i, j] = key of row first + i of x (CSR) and row j of y (CSC).

    Each key is a sum over the shared columns plus one term from each row: its key to the zero row, or for
    "cosine" (unit rows) the factor by which centring lowers a product. Keys that cancel to below `guard`
    times those terms are taken from `exact`.
    """
    cdef Measure code = measure_named(measure)
    cdef const PairKeys* pairs = pair_keys(exact)
    cdef Py_ssize_t m = out.shape[1], i, j, a, b
    cdef double x, own, both
    cdef double* keys
    with nogil:
        for i in range(first, first + out.shape[0]):
            keys = &out[i - first, 0]
            for j in range(m):
                keys[j] = 0
            for a in range(indptr[i], indptr[i + 1]):
                x = data[a]
                if code == ABSOLUTE:
                    for b in range(column_starts[indices[a]], column_starts[indices[a] + 1]):
                        keys[column_rows[b]] += (fabs(x) + fabs(column_data[b]) - fabs(x - column_data[b])) * 0.5
                else:
                    for b in range(column_starts[indices[a]], column_starts[indices[a] + 1]):
                        keys[column_rows[b]] += x * column_data[b]
            own = x_terms[i]
            if code == COSINE:
                for j in range(m):
                    both = min(1 - (keys[j] - own * y_terms[j]), 2)
                    keys[j] = pairs.key(pairs, i, j) if both < guard else both
            elif code != PRODUCT:
                for j in range(m):
                    both = own + y_terms[j]
                    keys[j] = both - 2 * keys[j]
                    if not keys[j] >= guard * both:
                        keys[j] = pairs.key(pairs, i, j)
