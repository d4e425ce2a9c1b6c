"""The non-negative least-squares coefficients of each row, for fixed components."""
from libc.math cimport INFINITY
from active_set cimport ActiveSet, minimize_quadratic, new_active_set, reals
from element cimport real, vec
from pivoting cimport Lanes, new_lanes, pivot
from simd cimport *

cdef enum:
    # Lanes pay for every coordinate, and an active set only for the free ones.
    MOST_IN_LANES = 40


cdef inline void solve_in_lanes(
    const Lanes* lanes, ActiveSet* active, const real* gram, const real* products, real l1, bint warm, real* W,
    real* b, Py_ssize_t n, Py_ssize_t k,
) noexcept nogil:
    cdef Py_ssize_t first, count, i, j, at
    cdef unsigned unsolved
    for first from 0 <= first < n by LANES:
        count = min(<Py_ssize_t> LANES, n - first)
        for j in range(k):
            for i in range(LANES):
                at = (first + (i if count == LANES else min(i, count - 1))) * k + j
                lanes.b[j * LANES + i] = products[at] - l1
                lanes.free[j * LANES + i] = W[at] if warm else products[at] - l1
            if not gram[j * k + j] > 0:
                store(lanes.free + j * LANES, splat(0))
        unsolved = pivot(lanes, gram, k)
        for j in range(k):
            for i in range(count):
                W[(first + i) * k + j] = lanes.w[j * LANES + i]
        for i in range(count if unsolved else 0):
            if unsolved >> i & 1:
                solve_alone(active, gram, products + (first + i) * k, l1, W + (first + i) * k, b, k)


cdef void solve_alone(
    ActiveSet* active, const real* gram, const real* products, real l1, real* w, real* b, Py_ssize_t k
) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(k):
        b[j] = products[j] - l1
    minimize_quadratic(active, gram, b, w, k)


def least_squares(const real[:, ::1] gram, const real[:, ::1] products, real l1, bint warm, real[:, ::1] W):
    """Fill each row w of W with the minimum of w G w / 2 - (b - l1) w over w >= 0, for its row b of `products`.

    If `warm`, W holds a guess. One with the right zeros costs one factorisation.
    """
    cdef Py_ssize_t n = W.shape[0], k = W.shape[1], row, j
    cdef bint in_lanes = k <= MOST_IN_LANES
    cdef list owner = []
    cdef Lanes lanes = new_lanes(owner, k * in_lanes)
    cdef ActiveSet active = new_active_set(owner, k)
    cdef real* b = reals(owner, k)
    cdef real curvature
    cdef vec best
    with nogil:
        if k == 1:
            curvature = gram[0, 0] if gram[0, 0] > 0 else <real> INFINITY
            for row from 0 <= row < n by LANES:
                best = maximum(load_part(&products[row, 0], n - row) - splat(l1), splat(0)) / splat(curvature)
                store_part(&W[row, 0], best, n - row)
        elif in_lanes:
            solve_in_lanes(&lanes, &active, &gram[0, 0], &products[0, 0], l1, warm, &W[0, 0], b, n, k)
        else:
            for row in range(n):
                for j in range(0 if warm else k):
                    W[row, j] = 0
                solve_alone(&active, &gram[0, 0], &products[row, 0], l1, &W[row, 0], b, k)
