"""Built for the base tier alone, so that it is safe to import on any CPU."""

cdef extern from "cpu.h":
    int widest_tier()


def supported_tier():
    """0 for base, 1 for avx2, 2 for avx512."""
    return widest_tier()
