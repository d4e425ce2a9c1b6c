"""Coordinate descent on the rows of one factor, for the squared error."""
from libc.math cimport sqrt
from element cimport real, vec
from nmf_terms cimport step_ahead, weighted
from pointers cimport scratch
from simd cimport *

cdef enum:
    GROUP = 4  # coordinates whose sums are formed together
    HEIGHT = TILE_VECS * LANES  # rows in a tile

COORDINATE_GROUP = GROUP
TILE_HEIGHT = HEIGHT


cdef inline void read_tile(
    const real* rows, Py_ssize_t n, Py_ssize_t k, const Py_ssize_t* turn, real* tile
) noexcept nogil:
    """tile[turn[j], i] = rows[i, j], and 0 for i >= n."""
    cdef vec square[LANES]
    cdef Py_ssize_t first, j, i
    for first from 0 <= first < HEIGHT by LANES:
        for j from 0 <= j < k by LANES:
            for i in range(LANES):
                square[i] = load_part(rows + (first + i) * k + j, k - j) if first + i < n else splat(0)
            transpose(square)
            for i in range(min(<Py_ssize_t> LANES, k - j)):
                store(tile + turn[j + i] * HEIGHT + first, square[i])


cdef inline double sweep(
    const real* coupling, const real* diagonal, const real* targets, real* tile, Py_ssize_t k, bint measure
) noexcept nogil:
    """Minimise along each coordinate in turn. With `measure`, return the objective and change nothing."""
    cdef vec best[GROUP][TILE_VECS]
    cdef const real* panel
    cdef vec old, change, terms
    cdef Py_ssize_t j, other, c, later, v, at
    cdef double objective = 0
    for j from 0 <= j < k by GROUP:
        panel = coupling + j * k
        for c in range(GROUP):
            for v in range(TILE_VECS):
                best[c][v] = load(targets + (j + c) * HEIGHT + v * LANES)
        for other in range(k):
            for c in range(GROUP):
                for v in range(TILE_VECS):
                    best[c][v] += splat(panel[other * GROUP + c]) * load(tile + other * HEIGHT + v * LANES)
        terms = splat(0)
        for c in range(GROUP):
            for v in range(TILE_VECS):
                at = (j + c) * HEIGHT + v * LANES
                old = load(tile + at)
                if measure:
                    terms += splat(diagonal[j + c]) * old * (old - best[c][v] - load(targets + at))
                else:
                    change = maximum(best[c][v], splat(0))
                    store(tile + at, change)
                    change -= old
                    for later in range(GROUP):
                        if later > c:
                            best[later][v] += splat(panel[(j + c) * GROUP + later]) * change
        if measure:
            objective += <double> total(terms)
    return objective / 2


def quadratic(const double[:, ::1] gram, const Py_ssize_t[::1] turn, double l1, double l2, real[:, ::1] out):
    """Lay G = gram + l2 I out for `descend`, with column j as coordinate turn[j].

    `out` is zeros of shape (padded + 1, padded), for k padded to whole groups. It gets -G[i, j] / G[j, j]
    with a zero diagonal, in panels of a group of columns, and then G's diagonal.
    """
    cdef Py_ssize_t padded = out.shape[1], i, j
    cdef double curvature, scale
    cdef real* column
    for j in range(gram.shape[0]):
        curvature = gram[j, j] + l2
        scale = -1 / curvature if curvature > sqrt(<double> REAL_TINY) else 0
        column = &out[turn[j] // GROUP * GROUP, turn[j] % GROUP]
        for i in range(gram.shape[0]):
            column[turn[i] * GROUP] = <real> (gram[j, i] * scale)
        # A component that is zero in the other factor keeps its values in this one, and so may come back.
        column[turn[j] * GROUP] = <real> (scale == 0 and l1 == 0)
        out[padded, turn[j]] = <real> (curvature if scale else 0)


def descend(
    const real[:, ::1] products, const real[:, ::1] problem, const Py_ssize_t[::1] turn, real l1, int n_sweeps,
    real momentum, bint measure, real[:, ::1] ahead, real[:, ::1] plain, Py_ssize_t start, Py_ssize_t stop,
):
    """Lower w G w / 2 - (b - l1) w over w >= 0 for rows `start` to `stop` of `products`, from `ahead`.

    `problem` is from `quadratic`. `ahead` and `plain` are (k, n). With `measure`, returns the sum of the
    objectives.

    Each lane solves its own row, and a tile of rows stays in the first cache for all its sweeps. A sweep is
    then a register-tiled matrix product with a short triangular fix-up.
    """
    cdef Py_ssize_t k = turn.shape[0], padded = problem.shape[1], first, rows, j, i, at, _
    cdef const real* coupling = &problem[0, 0]
    cdef const real* diagonal = &problem[padded, 0]
    cdef list owner = []
    cdef real* tile = <real*> scratch(owner, padded * HEIGHT, sizeof(real))
    cdef real* targets = <real*> scratch(owner, padded * HEIGHT, sizeof(real))
    cdef real* column
    cdef vec scale
    cdef double objective = 0
    with nogil:
        for first from start <= first < stop by HEIGHT:
            rows = min(<Py_ssize_t> HEIGHT, stop - first)
            read_tile(&products[first, 0], rows, k, &turn[0], targets)
            for j in range(k):
                at, column = turn[j] * HEIGHT, &ahead[j, first]
                scale = splat(<real> 1 / diagonal[turn[j]] if diagonal[turn[j]] > <real> 0 else <real> 0)
                for i from 0 <= i < HEIGHT by LANES:
                    store(tile + at + i, load_part(column + i, rows - i) if i < rows else splat(0))
                    store(targets + at + i, (load(targets + at + i) - splat(l1)) * scale)
                    prefetch(column + HEIGHT + i)
                    prefetch(&plain[j, first] + i)
            for _ in range(n_sweeps):
                sweep(coupling, diagonal, targets, tile, padded, False)
            if measure:
                objective += sweep(coupling, diagonal, targets, tile, padded, True)
            for j in range(k):
                for i from 0 <= i < rows by LANES:
                    step_ahead(
                        load(tile + turn[j] * HEIGHT + i), momentum, &ahead[j, first + i], &plain[j, first + i],
                        rows - i,
                    )
    return objective


cdef inline void correct_and_project(
    real* residual, const real* weights, const real* moved, real change, const real* component, vec* sums
) noexcept nogil:
    cdef vec weight = load(weights), h = load(component)
    cdef vec r = load(residual) - splat(change) * load(moved) * weight
    store(residual, r)
    sums[0] += r * h
    sums[1] += weight * h * h


def descend_weighted(
    const real[:, ::1] X, const real[:, ::1] model, const real[:, ::1] components,
    const Py_ssize_t[::1] order, real trust, real l1, real l2, int n_sweeps, real momentum,
    real[:, ::1] ahead, real[:, ::1] plain,
):
    """The same descent with the entries of X `weighted`. Returns half their squared error before it.

    `model` is ahead @ components. The rows of `components` are padded with zeros to whole pairs of vectors.
    Each row has its own Gram matrix, so its residual is kept instead: one pass corrects it for
    the last coordinate and projects it on the next.
    """
    cdef Py_ssize_t d = X.shape[1], k = order.shape[0], row, i, j, step
    cdef list owner = []
    cdef real* residual = <real*> scratch(owner, components.shape[1], sizeof(real))
    cdef real* weights = <real*> scratch(owner, components.shape[1], sizeof(real))
    cdef const real* moved
    cdef const real* h
    cdef real* w
    cdef vec sums[4]
    cdef vec x, r, squares, mass
    cdef real change, curvature, new
    cdef double error = 0
    with nogil:
        for row in range(X.shape[0]):
            squares = mass = splat(0)
            for i from 0 <= i < d by LANES:
                x = load_part(&X[row, i], d - i)
                r = absolute(x) - load_part(&model[row, i], d - i)
                store(residual + i, weighted(x, r, trust))
                store(weights + i, weighted(x, splat(1), trust))
                squares += weighted(x, r * r, trust)
                mass += weighted(x, absolute(x), trust)
            error += <double> total(squares)
            w, moved, change = &ahead[row, 0], &components[0, 0], 0
            for step in range(n_sweeps * k):
                j = order[step % k]
                h = &components[j, 0]
                for i in range(4):
                    sums[i] = splat(0)
                for i from 0 <= i < d by 2 * LANES:
                    correct_and_project(residual + i, weights + i, moved + i, change, h + i, sums)
                    correct_and_project(
                        residual + i + LANES, weights + i + LANES, moved + i + LANES, change, h + i + LANES,
                        sums + 2,
                    )
                curvature = total(sums[1] + sums[3])
                if curvature + l2 > REAL_TINY:
                    new = max((total(sums[0] + sums[2]) + curvature * w[j] - l1) / (curvature + l2), <real> 0)
                else:
                    new = <real> 0 if l1 > <real> 0 or total(mass) == <real> 0 else w[j]
                moved, change = h, new - w[j]
                w[j] = new
            for j from 0 <= j < k by LANES:
                step_ahead(load_part(w + j, k - j), momentum, w + j, &plain[row, j], k - j)
    return error / 2
