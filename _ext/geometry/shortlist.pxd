"""The few smallest values seen so far, in order, with who had them."""
from libc.math cimport INFINITY
from element cimport lane_int, real, vec
from simd cimport *


cdef inline void insert(
    real* values, lane_int* members, Py_ssize_t capacity, real value, lane_int member
) noexcept nogil:
    """Insert after any equal values and drop the last entry. `capacity` is a multiple of LANES.

    Each lane keeps its entry, takes its left neighbour's, or takes the new one, so there is no branch to
    mispredict, where a heap or an insertion sort has several.
    """
    cdef vec new = splat(value), new_member = splat_int(member)
    cdef vec before = splat(<real> -INFINITY), members_before = new_member, own, own_members, left
    cdef Py_ssize_t c = 0
    if capacity > 8 * LANES:
        while c + LANES < capacity and values[c + LANES - 1] <= value:
            c += LANES
    while c < capacity:
        own, own_members = load(values + c), load(<real*> members + c)
        left = shift_in(before, own)
        store(values + c, minimum(own, maximum(left, new)))
        store(
            <real*> members + c,
            where_less(
                new, own, where_less(new, left, shift_in(members_before, own_members), new_member), own_members
            ),
        )
        before, members_before = own, own_members
        c += LANES
