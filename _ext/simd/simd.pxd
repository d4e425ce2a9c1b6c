"""The vector operations of simd.h. A `vec` holds LANES values of type `real`; no address need be aligned."""
from element cimport lane_int, real, vec

ctypedef fused index_t:
    int
    long long

cdef extern from "simd.h" nogil:
    enum:
        LANES
        TILE_ROWS
        TILE_VECS
        REAL_BITS
    const real REAL_EPS
    const real REAL_TINY

    vec splat(real)
    vec splat_int(lane_int)  # an integer's bits in every lane; only for moving and selecting
    vec load(const real*)
    vec load_float(const float*)  # converts to `real`
    vec load_part(const real*, long count)  # the first count >= 0 lanes, then zeros
    void store(real*, vec)
    void store_part(real*, vec, long count)
    void stream(real*, vec)  # a store past the caches, to an address aligned to the vector
    void end_streams()  # call before another thread may read what was streamed
    void prefetch "__builtin_prefetch"(const void*)

    unsigned less(vec a, vec b)  # bit i is set where a[i] < b[i]
    unsigned less_equal(vec a, vec b)
    vec where_less(vec a, vec b, vec yes, vec no)
    int lowest_bit "__builtin_ctzll"(unsigned long long)

    vec minimum(vec a, vec b)  # b where either is NaN
    vec maximum(vec a, vec b)
    vec absolute(vec)
    vec square_root(vec)
    vec with_sign(vec size, vec sign)
    vec nearest_integer(vec)  # for sizes below 2^22
    vec power_of_two(vec n)  # for whole n in the normal exponent range
    vec exponent_of(vec)  # a positive normal number is mantissa * 2^exponent, with mantissa in [1, 2)
    vec mantissa_of(vec)

    vec from_integers(vec)  # each lane's bits, read as an integer
    vec add_pair_products(vec sum, vec a, vec b)  # int32 sums gain the dot products of pairs of int16

    real total(vec)
    real largest(vec)
    vec total_of_each(vec* rows)  # lane i is total(rows[i]), for LANES vectors, which it overwrites
    real lane(vec, int)
    vec shift_in(vec before, vec a)  # the last lane of `before`, then all but the last of `a`
    void transpose(vec* rows)  # LANES vectors, in place
