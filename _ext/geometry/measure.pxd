"""The ways to compare two rows. A *key* is the result: it orders pairs as their distance does."""
from element cimport real, vec
from simd cimport *
from vecmath cimport vpower, whole_power

cdef enum Measure:
    SQUARES  # sum of (x - y)^2
    ABSOLUTE  # sum of |x - y|
    MAXIMUM  # max of |x - y|
    POWER  # (sum of |x - y|^p)^(1/p)
    CHI2  # sum of (x - y)^2 / (x + y)
    PRODUCT  # sum of x y
    COSINE  # 1 - x.y / (|x| |y|), and 1 for a zero row
    CORRELATION  # COSINE of the centred rows
    EXPANDED  # SQUARES as |x|^2 + |y|^2 - 2 x.y: half the arithmetic, but it cancels
    QUANTISED  # EXPANDED on 16-bit integers, two to a lane: half as much again

# The exact float64 key of row i of one array and row j of another. keys.pyx makes these.
cdef struct PairKeys:
    double (*key)(const PairKeys*, Py_ssize_t i, Py_ssize_t j) noexcept nogil


cdef inline Measure measure_named(str name) except *:
    return <Measure> <int> (
        "squares", "absolute", "maximum", "power", "chi2", "product", "cosine", "correlation", "expanded",
        "quantised",
    ).index(name)


cdef inline const PairKeys* pair_keys(object keys) except? NULL:
    """The C side of a `keys.Keys` object, which the caller keeps alive. NULL for None."""
    return <const PairKeys*> <size_t> (0 if keys is None else keys.address)


cdef inline vec accumulate(Measure measure, vec so_far, vec x, vec y, real p) noexcept nogil:
    """Take one more column into a running sum or maximum."""
    if measure == SQUARES:
        return so_far + (x - y) * (x - y)
    if measure == ABSOLUTE:
        return so_far + absolute(x - y)
    if measure == MAXIMUM:
        return maximum(so_far, absolute(x - y))
    if measure == POWER:
        if p < <real> 1024 and p == <real> <unsigned> p:
            return so_far + whole_power(absolute(x - y), <unsigned> p)
        return so_far + vpower(absolute(x - y), p)
    if measure == CHI2:
        return so_far + (x - y) * ((x - y) / maximum(x + y, splat(REAL_TINY)))
    if measure == QUANTISED:
        return add_pair_products(so_far, x, y)
    return so_far + x * y
