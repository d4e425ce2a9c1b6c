"""Many small Gaussian posteriors at once, one in each lane."""
from element cimport real, vec
from simd cimport *
from vecmath cimport vlog

lanes = LANES


cdef inline Py_ssize_t entry(Py_ssize_t i, Py_ssize_t j) noexcept nogil:
    """Where entry (i, j) of a symmetric matrix lies in its packed lower triangle."""
    return LANES * (i * (i + 1) // 2 + j if j <= i else j * (j + 1) // 2 + i)


cdef inline vec sweep(real* a, real* column, Py_ssize_t k, Py_ssize_t p, vec least) noexcept nogil:
    """Sweep a matrix of order k + 1 on pivot p, and return the pivot."""
    cdef vec pivot = maximum(load(a + entry(p, p)), least), inverse = splat(1) / pivot, factor
    cdef Py_ssize_t i, j
    cdef real* row = a
    for i in range(k + 1):
        store(column + i * LANES, load(a + entry(i, p)))
    for i in range(k + 1):
        factor = load(column + i * LANES) * inverse
        for j in range(i + 1):
            store(row + j * LANES, load(row + j * LANES) - factor * load(column + j * LANES))
        row += (i + 1) * LANES
    for i in range(k + 1):
        store(a + entry(i, p), load(column + i * LANES) * inverse)
    store(a + entry(p, p), -inverse)
    return pivot


def posteriors(real[:, ::1] systems, Py_ssize_t k, real noise, real[::1] scratch, real[::1] log_dets):
    """Turn each column from the packed triangle of [[G, b], [b', any]] into that of E[(z, 1)(z, 1)'].

    With M = G + noise * I, z has mean M^-1 b and covariance noise * M^-1; `log_dets` gets log det M. Sweeping
    on the first k pivots leaves -M^-1 and the mean. `scratch` holds a triangle and a column of vectors.
    """
    cdef Py_ssize_t size = systems.shape[0], n = systems.shape[1], first, e, i, j
    cdef real* a = &scratch[0]
    cdef real* mean = a + entry(k, 0)
    cdef vec log_det, second
    with nogil:
        for first from 0 <= first < n by LANES:
            for e in range(size):
                store(a + e * LANES, load_part(&systems[e, first], n - first))
            log_det = splat(0)
            for i in range(k):
                store(a + entry(i, i), load(a + entry(i, i)) + splat(noise))
            for i in range(k):
                log_det += vlog(sweep(a, a + size * LANES, k, i, splat(noise)))
            store_part(&log_dets[first], log_det, n - first)
            store(mean + k * LANES, splat(1))
            e = 0
            for i in range(k + 1):
                for j in range(i + 1):
                    second = load(mean + i * LANES) * load(mean + j * LANES)
                    if i < k:
                        second -= splat(noise) * load(a + e * LANES)
                    store_part(&systems[e, first], second, n - first)
                    e += 1
