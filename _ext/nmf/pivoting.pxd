"""Non-negative least squares for a row in each lane, by block principal pivoting (Kim and Park, 2011).

A coordinate that is held at zero gets an inverse pivot of 0, so all lanes share one LDL' factorisation loop.
"""
from active_set cimport reals
from element cimport real, vec
from simd cimport *

cdef enum:
    MOST_EXCHANGES = 8


cdef struct Lanes:
    # One vector for each coordinate.
    real* b
    real* w
    real* free  # positive where the coordinate is free
    real* inverse  # of D
    real* scaled  # a row of L D
    real* lower  # k rows


cdef inline Lanes new_lanes(list owner, Py_ssize_t k) except *:
    cdef Py_ssize_t size = k * LANES
    cdef real* room = reals(owner, (5 + k) * size)
    return Lanes(room, room + size, room + 2 * size, room + 3 * size, room + 4 * size, room + 5 * size)


cdef inline vec lane_dots(const real* a, const real* b, Py_ssize_t n) noexcept nogil:
    cdef vec even = splat(0), odd = splat(0)
    cdef Py_ssize_t i
    if n & 1:
        odd = load(a) * load(b)
    for i from (n & 1) * LANES <= i < n * LANES by 2 * LANES:
        even += load(a + i) * load(b + i)
        odd += load(a + i + LANES) * load(b + i + LANES)
    return even + odd


cdef inline void solve_free(const Lanes* s, const real* gram, Py_ssize_t k) noexcept nogil:
    """w = the unconstrained minimum over the free coordinates, and 0 elsewhere."""
    cdef Py_ssize_t i, j
    cdef real* row
    cdef vec value, free
    for i in range(k):
        row, free = s.lower + i * k * LANES, load(s.free + i * LANES)
        for j in range(i):
            value = splat(gram[i * k + j]) - lane_dots(s.scaled, s.lower + j * k * LANES, j)
            store(s.scaled + j * LANES, value)
            store(row + j * LANES, value * load(s.inverse + j * LANES))
        value = maximum(splat(gram[i * k + i]) - lane_dots(s.scaled, row, i), splat(REAL_EPS * gram[i * k + i]))
        store(s.inverse + i * LANES, where_less(splat(0), free, splat(1) / value, splat(0)))
        store(s.w + i * LANES, load(s.b + i * LANES) - lane_dots(row, s.w, i))
    for i in range(k - 1, -1, -1):
        value = load(s.w + i * LANES) * load(s.inverse + i * LANES)
        for j in range(k - 1, i, -1):
            value -= load(s.lower + (j * k + i) * LANES) * load(s.w + j * LANES)
        store(s.w + i * LANES, where_less(splat(0), load(s.free + i * LANES), value, splat(0)))


cdef inline unsigned exchange(const Lanes* s, const real* gram, Py_ssize_t k) noexcept nogil:
    """Hold each free coordinate that is not positive, and free each that would grow. Flags the changed lanes."""
    cdef Py_ssize_t i, j
    cdef vec b, pull, old, new
    cdef unsigned changed = 0
    for i in range(k):
        pull = b = load(s.b + i * LANES)
        for j in range(k):
            pull -= splat(gram[i * k + j]) * load(s.w + j * LANES)
        old = load(s.free + i * LANES)
        new = where_less(splat(0), old, load(s.w + i * LANES), minimum(b, pull - splat(1e-13) * b))
        new = new if gram[i * k + i] > 0 else splat(0)
        changed |= less(splat(0), old) ^ less(splat(0), new)
        store(s.free + i * LANES, new)
    return changed


cdef inline unsigned pivot(const Lanes* s, const real* gram, Py_ssize_t k) noexcept nogil:
    """Minimise w G w / 2 - b w over w >= 0. Exchanges can cycle, so this flags the lanes left unsolved."""
    cdef unsigned unsolved = 0
    cdef int _
    for _ in range(MOST_EXCHANGES):
        solve_free(s, gram, k)
        unsolved = exchange(s, gram, k)
        if not unsolved:
            break
    return unsolved
