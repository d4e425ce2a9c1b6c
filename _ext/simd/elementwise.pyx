"""Single passes over a flat array."""
from libc.math cimport NAN
from element cimport real, vec
from simd cimport *
from vecmath cimport vexp, vlog, vtanh


def peak(const real[::1] x):
    """The largest absolute value, or NaN if any value is not finite."""
    cdef Py_ssize_t n = x.shape[0], i = 0, c
    cdef vec top[4]
    cdef vec poison[4]
    cdef vec v
    cdef real result
    with nogil:
        for c in range(4):
            top[c] = poison[c] = splat(0)
        # Four chains hide the latency. 0 * v is NaN exactly where v is NaN or infinite.
        while i + 4 * LANES <= n:
            for c in range(4):
                v = load(&x[i + c * LANES])
                top[c] = maximum(absolute(v), top[c])
                poison[c] += splat(0) * v
            i += 4 * LANES
        while i < n:
            v = load_part(&x[i], n - i)
            top[0] = maximum(absolute(v), top[0])
            poison[0] += splat(0) * v
            i += LANES
        result = largest(maximum(maximum(top[0], top[1]), maximum(top[2], top[3])))
    return <double> result if total(poison[0] + poison[1] + poison[2] + poison[3]) == <real> 0 else NAN


def evaluate(str function, const real[::1] x, real[::1] out):
    """out = "exp", "log" or "tanh" of x: the vector functions alone, so that their error can be measured."""
    cdef Py_ssize_t n = x.shape[0], i
    cdef bint is_exp = function == "exp", is_log = function == "log"
    cdef vec v
    with nogil:
        for i from 0 <= i < n by LANES:
            v = load_part(&x[i], n - i)
            store_part(&out[i], vexp(v) if is_exp else vlog(v) if is_log else vtanh(v), n - i)
