"""The entropy of the class posterior for many candidate columns at once, a candidate to a lane."""
from libc.math cimport INFINITY, M_LN2, expm1, fabs
from element cimport real, vec
from simd cimport *
from vecmath cimport vexp, vlog

lanes = LANES


cdef inline vec entropy_of(const real* logs, Py_ssize_t n_classes, vec top, real alpha) noexcept nogil:
    """Shannon's entropy in nats if alpha is 1, and else the sum of P^alpha, less 1."""
    cdef vec mass = splat(0), moment = splat(0), log, joint
    cdef Py_ssize_t c
    for c in range(n_classes):
        log = load(logs + c * LANES) - top
        # Nearer to underflow, the products below would be subnormal, which is slow.
        joint = vexp(maximum(log, splat(-300)))
        mass += joint
        if alpha == 1:
            moment += joint * maximum(log, splat(-300))
        elif alpha == 2:
            moment += joint * joint
        else:
            moment += vexp(log * splat(alpha))
    if alpha == 1:
        return vlog(mass) - moment / mass
    return (moment / (mass * mass) if alpha == 2 else moment * vexp(vlog(mass) * splat(-alpha))) - splat(1)


def add_entropies(
    const real[:, :] now, const real[:, :, :] entries, const real[:, ::1] factors, const real[:, ::1] shifts,
    real alpha, Py_ssize_t start, Py_ssize_t stop, real[::1] logs, real[::1] sums,
):
    """sums[j] += the entropies in bits of rows start..stop, with candidate j.

    The log joint density of class c and row i is now[c, i] + factors[c, j] * entries[c, i, j]^2 + shifts[c, j].
    The entries of a row are adjacent. `logs` is scratch of a vector for each class, so the densities never
    leave the first cache.
    """
    cdef Py_ssize_t n_classes = now.shape[0], m = sums.shape[0], i, j, c
    cdef vec top, log, entry
    if fabs(alpha - 1) < 1e-8:  # From here on, rounding exceeds the difference from Shannon's entropy.
        alpha = 1
    cdef vec unit = splat(1 / (M_LN2 if alpha == 1 else expm1((1 - alpha) * M_LN2)))
    with nogil:
        for i in range(start, stop):
            for j from 0 <= j < m by LANES:
                top = splat(-INFINITY)
                for c in range(n_classes):
                    entry = load_part(&entries[c, i, j], m - j)
                    log = load_part(&factors[c, j], m - j) * entry * entry + load_part(&shifts[c, j], m - j)
                    log += splat(now[c, i])
                    store(&logs[c * LANES], log)
                    top = maximum(top, log)
                store_part(
                    &sums[j], load_part(&sums[j], m - j) + unit * entropy_of(&logs[0], n_classes, top, alpha), m - j
                )
