# Cython takes `vec` for a plain number, so + - * / on it pass through to the C compiler.
cdef extern from "simd.h":
    ctypedef float real
    ctypedef float vec
    ctypedef int lane_int
