"""exp, log, tanh and powers of whole vectors. The first three are good to 3 ulp."""
from libc.math cimport INFINITY
from element cimport real, vec
from simd cimport *


cdef inline vec less_whole_ln2(vec x, vec n) noexcept nogil:
    """x - n ln 2, with ln 2 split so that n times its first part is exact."""
    return x - n * splat(<real> 0.693145751953125) - n * splat(<real> 1.4286068203094172321e-6)


cdef inline vec reduced_expm1(vec x, vec n) noexcept nogil:
    """exp(x - n ln 2) - 1 by Taylor's series, for n the integer nearest to x / ln 2."""
    cdef vec r = less_whole_ln2(x, n)
    cdef vec series = splat(<real> (1.0 / 5040))
    if REAL_BITS == 64:
        series = splat(<real> (1.0 / 6227020800.0))
        series = series * r + splat(<real> (1.0 / 479001600))
        series = series * r + splat(<real> (1.0 / 39916800))
        series = series * r + splat(<real> (1.0 / 3628800))
        series = series * r + splat(<real> (1.0 / 362880))
        series = series * r + splat(<real> (1.0 / 40320))
        series = series * r + splat(<real> (1.0 / 5040))
    series = series * r + splat(<real> (1.0 / 720))
    series = series * r + splat(<real> (1.0 / 120))
    series = series * r + splat(<real> (1.0 / 24))
    series = series * r + splat(<real> (1.0 / 6))
    series = series * r + splat(<real> 0.5)
    return series * (r * r) + r


cdef inline vec vexp(vec x) noexcept nogil:
    """Results below the smallest normal number are 0: subnormals would slow every later product."""
    cdef vec lowest = splat(<real> (-87.3365 if REAL_BITS == 32 else -708.3964))
    cdef vec bounded = minimum(splat(<real> (89.0 if REAL_BITS == 32 else 710.0)), maximum(lowest, x))
    cdef vec n = nearest_integer(bounded * splat(<real> 1.4426950408889634074))
    # 2^n itself can overflow where the result does not, so a positive n gives up a factor of two.
    cdef vec spare = where_less(splat(0), n, splat(1), splat(0))
    cdef vec scale = spare + splat(1)
    cdef vec result = (reduced_expm1(bounded, n) * scale + scale) * power_of_two(n - spare)
    return where_less(x, lowest, splat(0), result)


cdef inline vec vtanh(vec x) noexcept nogil:
    """e / (e + 2) with e = exp(2|x|) - 1, which does not cancel near 0.

    exp(r) is Padé's (even + odd) / (even - odd), half as long as the series, and shares the one division.
    """
    cdef vec doubled = minimum(splat(40), absolute(x + x))
    cdef vec n = nearest_integer(doubled * splat(<real> 1.4426950408889634074))
    cdef vec r = less_whole_ln2(doubled, n), z = r * r, scale = power_of_two(n), even, odd, denominator, e
    if REAL_BITS == 64:
        even = (z * splat(<real> (1.0 / 665280)) + splat(<real> (1.0 / 792))) * z + splat(<real> (5.0 / 44))
        odd = z * splat(<real> (1.0 / 15840)) + splat(<real> (1.0 / 66))
    else:
        even, odd = splat(<real> 0.1), splat(<real> (1.0 / 120))
    odd = odd * (z * r) + splat(<real> 0.5) * r
    denominator = (even * z - odd) + splat(1)
    e = (scale - splat(1)) * denominator + scale * (odd + odd)
    return with_sign(e / (e + (denominator + denominator)), x)


cdef inline vec vlog(vec x) noexcept nogil:
    """2 atanh((m - 1) / (m + 1)) for the mantissa m. Anything below the normal numbers gives -inf."""
    cdef vec m = mantissa_of(x), root_two = splat(<real> 1.4142135623730950488)
    cdef vec n = exponent_of(x) + where_less(m, root_two, splat(0), splat(1))
    cdef vec f = where_less(m, root_two, m, m * splat(<real> 0.5)) - splat(1)
    cdef vec s = f / (f + splat(2))
    cdef vec z = s * s, series = splat(0), result
    cdef int term
    for term in range(4 if REAL_BITS == 32 else 10, 0, -1):
        series = (series + splat(<real> (2.0 / (2 * term + 1)))) * z
    result = f - s * (f - series) + n * splat(<real> 1.4286068203094172321e-6)
    result += n * splat(<real> 0.693145751953125)
    result = where_less(x, splat(<real> INFINITY), result, x)
    return where_less(x, splat(REAL_TINY), splat(<real> -INFINITY), result)


cdef inline vec vpower(vec x, real exponent) noexcept nogil:
    """x^exponent for x >= 0 and exponent != 0, good to about 3 + 3 |exponent * log(x)| ulp."""
    return vexp(vlog(x) * splat(exponent))


cdef inline vec whole_power(vec x, unsigned exponent) noexcept nogil:
    """x^exponent by repeated squaring."""
    cdef vec result = x if exponent & 1 else splat(1)
    while exponent > 1:
        exponent >>= 1
        x *= x
        if exponent & 1:
            result *= x
    return result
