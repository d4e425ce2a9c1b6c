"""Exact neighbours from inexact screen values.

A search offers each pair whose screen value is at most its query's *limit*. The limit is the k-th smallest
value so far, widened by the screen's proven error, so no true neighbour is ever above it. Offers wait on a
shortlist. Those still under the limit at the end, or when they fall off the list, are *settled*: their exact
key is computed and decides. With k = 0 the limit is fixed, and all that settle within `radius` are collected.
"""
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int64_t
from pointers cimport address_of
from element cimport lane_int, real, vec
from heap cimport *
from measure cimport PairKeys, pair_keys
from shortlist cimport insert
from simd cimport *

cdef extern from * nogil:
    int count_bits "__builtin_popcountll"(unsigned long long)

cdef enum:
    LONGEST = 288  # of a shortlist on the stack

cdef struct Selection:
    const PairKeys* exact  # NULL if the screen values are the keys
    Py_ssize_t k, capacity
    bint skip_self
    double unit, stretch, reach, radius
    # By slot. A search that has many queries under way gives each its own slot.
    const real* slack
    real* limit
    int* settled
    real* values
    lane_int* members
    # By query, k each; or with k = 0, `found` triples, of which the first `room` are stored.
    double* keys
    int64_t* neighbors
    int64_t* queries
    Py_ssize_t found, room

cdef struct Slot:
    real shortlist[2 * LONGEST]
    real slack, limit
    int settled


cdef inline Selection view_selection(object state) except *:
    """`state` is a `lowdim._routines.neighbors.selection.Selection`, which the caller keeps alive."""
    cdef Selection s
    s.exact, s.k, s.capacity = pair_keys(state.exact), state.k, state.shortlists.shape[2]
    s.skip_self, s.radius = state.skip_self, state.radius
    s.unit, s.stretch, s.reach = state.unit, state.stretch, state.reach
    s.slack, s.limit = <const real*> address_of(state.slack), <real*> address_of(state.limit)
    s.settled, s.values = <int*> address_of(state.settled), <real*> address_of(state.shortlists)
    s.members = <lane_int*> (s.values + s.capacity)
    s.keys, s.neighbors = <double*> address_of(state.keys), <int64_t*> address_of(state.neighbors)
    s.queries, s.found, s.room = <int64_t*> address_of(state.queries), 0, len(state.queries)
    return s


cdef inline Selection single_selection(Slot* slot, exact, tuple widening, Py_ssize_t k, keys, neighbors) except *:
    """For the k <= 256 nearest of one query at a time. `widening` is (unit, stretch, slack, reach)."""
    cdef Selection s
    s.exact, s.k, s.skip_self, s.radius = pair_keys(exact), k, False, INFINITY
    s.unit, s.stretch, slot.slack, s.reach = widening[0], widening[1], <real> <double> widening[2], widening[3]
    s.capacity = ((k + (k // 16 + 3 if s.reach > 0 else 0)) // LANES + 1) * LANES
    s.slack, s.limit, s.settled = &slot.slack, &slot.limit, &slot.settled
    s.values, s.members = slot.shortlist, <lane_int*> (slot.shortlist + s.capacity)
    s.keys, s.neighbors = <double*> address_of(keys), <int64_t*> address_of(neighbors)
    s.queries, s.found, s.room = NULL, 0, 0
    return s


cdef inline real widened(const Selection* s, Py_ssize_t slot, double value) noexcept nogil:
    cdef double limit = value * s.stretch + <double> s.slack[slot]
    if s.reach > 0:
        limit += s.reach * sqrt(max(value, 0))
    return <real> limit


cdef inline void begin(Selection* s, Py_ssize_t slot) noexcept nogil:
    cdef Py_ssize_t c
    s.settled[slot] = 0
    s.limit[slot] = <real> INFINITY if s.k else widened(s, slot, s.radius * s.unit)
    for c from 0 <= c < s.capacity by LANES:
        store(s.values + 2 * slot * s.capacity + c, splat(<real> INFINITY))
        store(<real*> s.members + 2 * slot * s.capacity + c, splat_int(-1))


cdef inline void foresee(Selection* s, Py_ssize_t slot, vec values) noexcept nogil:
    """Lower the limit by the screen values of LANES different rows, before they are offered.

    A query's first rows would otherwise all pass through its shortlist.
    """
    cdef Py_ssize_t wanted = s.k + s.skip_self, c
    cdef real last = <real> -INFINITY
    if s.capacity and wanted <= LANES:
        for c in range(LANES):
            last = max(last, lane(values, c) if count_bits(less(values, splat(lane(values, c)))) < wanted else last)
        s.limit[slot] = min(s.limit[slot], widened(s, slot, <double> last))


cdef inline double exact_key(const Selection* s, Py_ssize_t query, Py_ssize_t j, real value) noexcept nogil:
    return s.exact.key(s.exact, query, j) if s.exact else <double> value


cdef inline void settle(Selection* s, Py_ssize_t slot, Py_ssize_t query, Py_ssize_t j, real value) noexcept nogil:
    cdef double key = exact_key(s, query, j, value)
    cdef double* keys = s.keys + query * s.k
    cdef int64_t* neighbors = s.neighbors + query * s.k
    if not s.k:
        if key <= s.radius:
            if s.found < s.room:
                s.keys[s.found], s.neighbors[s.found], s.queries[s.found] = key, j, query
            s.found += 1
        return
    if s.settled[slot] < s.k:
        push(keys, neighbors, s.settled[slot], key, j)
        s.settled[slot] += 1
    elif precedes(key, j, keys[0], neighbors[0]):
        replace_top(keys, neighbors, s.k, key, j)
    else:
        return
    if s.settled[slot] == s.k:
        s.limit[slot] = min(s.limit[slot], widened(s, slot, keys[0] * s.unit))


cdef inline void offer(Selection* s, Py_ssize_t slot, Py_ssize_t query, Py_ssize_t j, real value) noexcept nogil:
    cdef real* values = s.values + 2 * slot * s.capacity
    cdef lane_int* members = s.members + 2 * slot * s.capacity
    cdef real last
    cdef Py_ssize_t last_member
    if s.skip_self and j == query:
        return
    if s.capacity:
        last, last_member = values[s.capacity - 1], members[s.capacity - 1]
        insert(values, members, s.capacity, value, <lane_int> j)
        s.limit[slot] = min(s.limit[slot], widened(s, slot, <double> values[s.k - 1]))
        # Whichever of the two is now off the list still counts if it is under the limit.
        if max(last, value) > s.limit[slot]:
            return
        if value < last:
            value, j = last, last_member
    if j >= 0 and value <= s.limit[slot]:
        settle(s, slot, query, j, value)


cdef inline void conclude(Selection* s, Py_ssize_t slot, Py_ssize_t query, const double* known) noexcept nogil:
    """Leave the query's k neighbours in order. The shortlist is nearly in order, so insertion is linear.

    `known` is NULL, or has the exact keys of the shortlist's members that are under the limit.
    """
    cdef const real* values = s.values + 2 * slot * s.capacity
    cdef const lane_int* members = s.members + 2 * slot * s.capacity
    cdef double* keys = s.keys + query * s.k
    cdef int64_t* neighbors = s.neighbors + query * s.k
    cdef Py_ssize_t size = s.settled[slot], c, at, j
    cdef double key
    sort_heap(keys, neighbors, size)
    for c in range(s.capacity):
        j = members[c]
        if j < 0 or values[c] > s.limit[slot]:
            break
        key = known[c] if known else exact_key(s, query, j, values[c])
        if size < s.k:
            size += 1
        elif not precedes(key, j, keys[size - 1], neighbors[size - 1]):
            continue
        at = size - 1
        while at and precedes(key, j, keys[at - 1], neighbors[at - 1]):
            keys[at], neighbors[at] = keys[at - 1], neighbors[at - 1]
            at -= 1
        keys[at], neighbors[at] = key, j
    # Only data changed to NaN after it was checked leaves a gap. Its indices must still be safe to follow.
    for at in range(size, s.k):
        keys[at], neighbors[at] = INFINITY, 0
