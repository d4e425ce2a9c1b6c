"""Non-metric scaling: the monotone fit to the distances of pairs, listed by dissimilarity, and the forces toward it.

The fit is a staircase. Each step is a *pool* of consecutive pairs: a row (sum of w d, sum of w, one past its last
pair) of a float64 array. Points are rows of k coordinates, few enough to stay in cache while the pairs stream by.
"""
from element cimport vec
from simd cimport *

cdef enum:
    CHUNK = 1024  # pairs pooled at a time, in the first-level cache

cdef struct Pool:
    double total, weight, end

cdef struct Pairs:
    const int* ends  # two points for each pair
    const double* weights  # NULL for ones
    const double* points
    Py_ssize_t k

cdef double[2] KEPT = [1, 0]  # A table, since the compiler would turn 1 - fresh back into a branch.


cdef Pairs view_pairs(const int[:, ::1] ends, const double[::1] weights, const double[:, ::1] points) except *:
    cdef Pairs pairs = Pairs(&ends[0, 0], NULL, &points[0, 0], points.shape[1])
    if weights is not None:
        pairs.weights = &weights[0]
    return pairs


cdef inline void square_distances(
    Py_ssize_t k, Pairs pairs, Py_ssize_t first, Py_ssize_t count, double* out
) noexcept nogil:
    cdef const double* a
    cdef const double* b
    cdef double square
    cdef Py_ssize_t p, c
    for p in range(first, first + count):
        a, b, square = pairs.points + pairs.ends[2 * p] * k, pairs.points + pairs.ends[2 * p + 1] * k, REAL_TINY
        for c in range(k):
            square += (a[c] - b[c]) * (a[c] - b[c])
        out[p - first] = square


cdef void distances(Pairs pairs, Py_ssize_t first, Py_ssize_t count, double* out) noexcept nogil:
    """Of up to CHUNK pairs. The roots are taken apart from the gathering, a vector at a time."""
    cdef Py_ssize_t p
    if pairs.k == 2:
        square_distances(2, pairs, first, count, out)
    else:
        square_distances(pairs.k, pairs, first, count, out)
    for p from 0 <= p < count by LANES:
        store(out + p, square_root(load_part(out + p, count - p)))


cdef inline bint rises(Pool a, Pool b) noexcept nogil:
    return a.total * b.weight < b.total * a.weight


cdef inline Py_ssize_t extend(Pool* pools, Py_ssize_t count, Pool* last, Pool more, bint fresh) noexcept nogil:
    """Start a new pool with `more`, or add it to the last. No branch: on noisy data none could be predicted."""
    cdef double kept = KEPT[fresh]
    last[0] = Pool(last.total * kept + more.total, last.weight * kept + more.weight, more.end)
    pools[count + fresh - 1] = last[0]
    return count + fresh


cdef Py_ssize_t pool_descents(Pool* pools, Py_ssize_t count) noexcept nogil:
    """Merge each run that does not rise. This about halves a noisy sequence."""
    cdef Pool last = pools[0], before = pools[0], current
    cdef Py_ssize_t kept = 1, p
    for p in range(1, count):
        current = pools[p]
        kept = extend(pools, kept, &last, current, rises(before, current))
        before = current
    return kept


cdef Py_ssize_t pool_violators(Pool* pools, Py_ssize_t done, Py_ssize_t count) noexcept nogil:
    """Make the pools rise, given that the first `done` do. Returns how many are left."""
    cdef Pool current
    cdef Py_ssize_t p
    for p in range(done, count):
        current = pools[p]
        while done and not rises(pools[done - 1], current):
            done -= 1
            current.total += pools[done].total
            current.weight += pools[done].weight
        pools[done] = current
        done += 1
    return done


def fit_pools(
    ends, weights, const unsigned char[::1] fresh, points, Py_ssize_t start, Py_ssize_t stop, double[:, ::1] pools
):
    """The monotone fit to pairs start..stop alone; returns the number of pools. `pools` has a row for each pair.

    `fresh` is 0 where a pair ties with the one before, and so shares its pool. fresh[start] is 1.
    """
    cdef Pairs pairs = view_pairs(ends, weights, points)
    cdef Py_ssize_t done = 0, count = 0, before, first, last, p
    cdef Pool* stack = <Pool*> &pools[0, 0]
    cdef Pool current = Pool(0, 0, 0), single
    cdef double lengths[CHUNK]
    cdef double weight
    with nogil:
        for first from start <= first < stop by CHUNK:
            last = min(first + CHUNK, stop)
            distances(pairs, first, last - first, lengths)
            for p in range(first, last):
                weight = pairs.weights[p] if pairs.weights else 1
                single = Pool(weight * lengths[p - first], weight, p + 1)
                count = extend(stack + done, count, &current, single, fresh[p])
            if last < stop and not fresh[last]:  # A run of ties is pooled only once it is whole.
                continue
            before = 2 * count
            while 8 < count < before - before // 4:
                before, count = count, pool_descents(stack + done, count)
            done, count = pool_violators(stack, done, done + count), 0
    return done


def join_pools(double[:, ::1] pools):
    """Turn the fits of consecutive ranges into the fit of the whole, in place; returns the number of pools."""
    cdef Py_ssize_t count
    with nogil:
        count = pool_violators(<Pool*> &pools[0, 0], 0, pools.shape[0])
    return count


cdef inline void push_pairs(
    Py_ssize_t k, Pairs pairs, Py_ssize_t first, Py_ssize_t count, const double* strengths, double* forces
) noexcept nogil:
    cdef Py_ssize_t p, a, b, c
    cdef double push, strength
    for p in range(first, first + count):
        a, b, strength = pairs.ends[2 * p] * k, pairs.ends[2 * p + 1] * k, strengths[p - first]
        for c in range(k):
            push = strength * (pairs.points[a + c] - pairs.points[b + c])
            forces[a + c] += push
            forces[b + c] -= push


cdef double pull(Pairs pairs, double target, Py_ssize_t first, Py_ssize_t count, double* forces) noexcept nogil:
    cdef double values[CHUNK]
    cdef vec stress = splat(0), length, error, weighted
    cdef Py_ssize_t p
    distances(pairs, first, count, values)
    for p from 0 <= p < count by LANES:
        length = load(values + p)  # 0 past the last pair
        weighted = error = where_less(splat(0), length, splat(target) - length, splat(0))
        if pairs.weights:
            weighted *= load_part(pairs.weights + first + p, count - p)
        stress += weighted * error
        store(values + p, weighted / length)
    if pairs.k == 2:
        push_pairs(2, pairs, first, count, values, forces)
    else:
        push_pairs(pairs.k, pairs, first, count, values, forces)
    return total(stress)


def add_forces(
    ends, weights, points, const double[::1] levels, const double[:, ::1] pools, Py_ssize_t start, Py_ssize_t stop,
    double[:, ::1] forces,
):
    """As in smacof.pyx, for pairs start..stop, each with its pool's level as target. pools[0] holds `start`."""
    cdef Pairs pairs = view_pairs(ends, weights, points)
    cdef Py_ssize_t pool = 0, end
    cdef double stress = 0
    with nogil:
        while start < stop:
            end = min(<Py_ssize_t> pools[pool, 2], start + CHUNK, stop)
            stress += pull(pairs, levels[pool], start, end - start, &forces[0, 0])
            pool += end == <Py_ssize_t> pools[pool, 2]
            start = end
    return stress
