"""The n smallest keys seen so far, with who had them. Equal keys go to the earlier.

A short list is kept in order. Insertion takes linear time, so a long one gathers keys and is sorted when full.
"""
from libc.math cimport INFINITY
from libc.string cimport memcpy, memset
from element cimport lane_int, real
from shortlist cimport insert
from simd cimport *

cdef enum:
    LONGEST_IN_ORDER = 64 + 8 * LANES


cdef struct Entries:
    real* keys
    lane_int* members


cdef struct BestList:
    Entries entries
    Py_ssize_t size
    real limit  # No key from here up can be among the best.


cdef inline Py_ssize_t capacity_for(Py_ssize_t n) noexcept nogil:
    return 2 * n if n > LONGEST_IN_ORDER else (n + LANES - 1) // LANES * LANES


cdef inline void clear(BestList* best, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t c
    best.size, best.limit = 0, <real> INFINITY
    for c in range(0 if n > LONGEST_IN_ORDER else capacity_for(n)):
        best.entries.keys[c] = <real> INFINITY


cdef inline unsigned char digit(real key, Py_ssize_t place) noexcept nogil:
    """A byte of an integer that ascends with the key."""
    cdef lane_int bits
    memcpy(&bits, &key, sizeof(real))
    return <unsigned char> ((bits ^ bits >> (REAL_BITS - 1)) >> 8 * place) ^ (
        (bits >= 0) << 7 if place == REAL_BITS // 8 - 1 else 0
    )


cdef inline void radix_sort(Entries own, Entries spare, Py_ssize_t size) noexcept nogil:
    """Stable, and with no branch on a key. The passes are even in number, so they end in `own`."""
    cdef unsigned counts[8][256]
    cdef unsigned at
    cdef Py_ssize_t place, i
    memset(counts, 0, sizeof(real) * sizeof(counts[0]))
    for i in range(size):
        for place in range(REAL_BITS // 8):
            counts[place][digit(own.keys[i], place)] += 1
    for place in range(REAL_BITS // 8):
        at = 0
        for i in range(256):
            counts[place][i], at = at, at + counts[place][i]
        for i in range(size):
            at = counts[place][digit(own.keys[i], place)]
            counts[place][digit(own.keys[i], place)] = at + 1
            spare.keys[at], spare.members[at] = own.keys[i], own.members[i]
        own, spare = spare, own


cdef inline void settle(BestList* best, Py_ssize_t n, Entries spare) noexcept nogil:
    """Leave the best `size` <= n in order. `spare` has the capacity of a list."""
    if n > LONGEST_IN_ORDER:
        radix_sort(best.entries, spare, best.size)
    if best.size >= n:
        best.size, best.limit = n, best.entries.keys[n - 1]


cdef inline bint add(BestList* best, Py_ssize_t n, real key, lane_int member) noexcept nogil:
    """For a finite key other than -0. Returns whether the list is full, and must settle before the next."""
    best.size += 1
    if n <= LONGEST_IN_ORDER:
        insert(best.entries.keys, best.entries.members, capacity_for(n), key, member)
        best.limit = best.entries.keys[n - 1]
        return False
    best.entries.keys[best.size - 1], best.entries.members[best.size - 1] = key, member
    return best.size == capacity_for(n)
