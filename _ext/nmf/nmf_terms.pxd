"""Arithmetic that the NMF loops share."""
from libc.math cimport INFINITY
from element cimport real, vec
from simd cimport *
from vecmath cimport vlog, vpower


cdef inline vec weighted(vec x, vec value, real trust) noexcept nogil:
    """`value` where x is data, `trust` times it where x is negative (a guess), and 0 where x is NaN."""
    value = where_less(x, splat(0), splat(trust) * value, value)
    return where_less(x, splat(<real> INFINITY), value, splat(0))


cdef inline vec positive(vec model) noexcept nogil:
    """Keeps x / model finite for data of about unit scale."""
    return maximum(model, splat(<real> (1e-24 if REAL_BITS == 32 else 1e-100)))


cdef inline vec slope_weight(vec y, real beta) noexcept nogil:
    """y^(beta - 1). The divergence's derivative in y is this times 1 - x / y."""
    if beta == <real> 1:
        return splat(1)
    if beta == <real> 2:
        return y
    if beta == <real> 0:
        return splat(1) / y
    if beta == <real> 0.5:
        return splat(1) / square_root(y)
    if beta == <real> 1.5:
        return square_root(y)
    if beta == <real> 3:
        return y * y
    return vpower(y, beta - <real> 1)


cdef inline vec divergence(vec x, vec y, vec weight, real beta) noexcept nogil:
    """The beta divergence of x from y > 0, given `slope_weight(y, beta)`."""
    if beta == <real> 2:
        return splat(<real> 0.5) * (x - y) * (x - y)
    if beta == <real> 1:
        return x * vlog(maximum(x / y, splat(REAL_TINY))) + (y - x)
    if beta == <real> 0:
        return (x * weight - splat(1)) - vlog(maximum(x * weight, splat(REAL_TINY)))
    return (
        x * (slope_weight(positive(x), beta) - weight) * splat(<real> 1 / (beta * (beta - <real> 1)))
        + (y - x) * weight * splat(<real> 1 / beta)
    )


cdef inline void step_ahead(vec new, real momentum, real* ahead, real* plain, Py_ssize_t n) noexcept nogil:
    """Store an update in `plain`, and in `ahead` its extrapolation away from the update before."""
    # An entry may at most halve: a component that an overshoot took to zero might never return.
    cdef vec lowest = new * splat(<real> 0.5)
    store_part(ahead, maximum(new + splat(momentum) * (new - load_part(plain, n)), lowest), n)
    store_part(plain, new, n)
