"""One step of a three-term recurrence in a sparse matrix."""
from element cimport vec
from simd cimport *

cdef enum:
    WIDTH = 8  # a cache line
    VECS = WIDTH // LANES

width = WIDTH


def step(
    const double[::1] data, const index_t[::1] indices, const index_t[::1] indptr, const double[:, ::1] x,
    double gain, const double[:, ::1] current, double shift, double[:, ::1] previous, double keep,
    Py_ssize_t start, Py_ssize_t stop,
):
    """previous = gain A x + shift current + keep previous, in rows start..stop. Blocks are `width` wide.

    An entry of A costs one cache line of x, so eight vectors take little longer than one.
    """
    cdef vec sums[VECS]
    cdef const double* rows = &x[0, 0]
    cdef double* out
    cdef Py_ssize_t i, p, v
    with nogil:
        for i in range(start, stop):
            for v in range(VECS):
                sums[v] = splat(0)
            for p in range(indptr[i], indptr[i + 1]):
                for v in range(VECS):
                    sums[v] += splat(data[p]) * load(rows + <Py_ssize_t> indices[p] * WIDTH + v * LANES)
            for v in range(VECS):
                out = &previous[i, v * LANES]
                sums[v] = splat(gain) * sums[v] + splat(shift) * load(&current[i, v * LANES])
                store(out, sums[v] + splat(keep) * load(out))
