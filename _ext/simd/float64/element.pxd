# Cython takes `vec` for a plain number, so + - * / on it pass through to the C compiler.
cdef extern from "simd.h":
    ctypedef double real
    ctypedef double vec
    ctypedef long long lane_int
