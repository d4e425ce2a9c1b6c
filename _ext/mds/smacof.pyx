"""Stress, the sum of w (target - distance)^2, and the forces that lower it.

The force on point i is the sum of w (target / distance - 1) (x_i - x_j): minus half the gradient. Points are the
columns of a (dimensions, width) array, padded to whole vectors. A distance lives only in a register, so a pass reads
each target once and is bound by the square root and the division.
"""
from libc.math cimport INFINITY
from element cimport real, vec
from simd cimport *

cdef enum:
    IN_REGISTERS = 3  # Up to this many dimensions, loops are unrolled and a point's force stays in registers.
    MOST_STEPS = 2000

cdef struct Points:
    const real* columns
    Py_ssize_t width

cdef struct Row:  # One point and its targets for the first `count` of the others.
    const real* point
    Py_ssize_t stride, count
    const real* targets
    const real* weights  # NULL for ones
    real scale  # of the targets

lanes = LANES
cdef real ONES[LANES]
store(ONES, splat(1))


cdef inline vec pull_lanes(
    Py_ssize_t k, Points others, Row row, Py_ssize_t j, vec target, vec weight, real* force, real* reactions
) noexcept nogil:
    cdef vec square = splat(REAL_TINY), step, distance, error, strength
    cdef Py_ssize_t c
    for c in range(k):
        step = splat(row.point[c * row.stride]) - load(others.columns + c * others.width + j)
        square += step * step
    distance = square_root(square)
    error = target * splat(row.scale) - distance
    strength = weight * error / distance
    for c in range(k):
        step = splat(row.point[c * row.stride]) - load(others.columns + c * others.width + j)
        store(force + c * LANES, load(force + c * LANES) + strength * step)
        if reactions:
            store(reactions + c * others.width + j, load(reactions + c * others.width + j) - strength * step)
    return weight * error * error


cdef inline real pull_row(Py_ssize_t k, Points others, Row row, real* force, real* reactions) noexcept nogil:
    cdef Py_ssize_t rest = row.count % LANES, whole = row.count - rest, c, j
    cdef vec stress = splat(0), weight
    for c in range(k):
        store(force + c * LANES, splat(0))
    for j from 0 <= j < whole by LANES:
        weight = load(row.weights + j) if row.weights else splat(1)
        stress += pull_lanes(k, others, row, j, load(row.targets + j), weight, force, reactions)
    if rest:
        weight = load_part(row.weights + whole if row.weights else &ONES[0], rest)
        stress += pull_lanes(k, others, row, whole, load_part(row.targets + whole, rest), weight, force, reactions)
    return total(stress)


cdef inline real pull_unrolled(Py_ssize_t k, Points others, Row row, real* force, real* reactions) noexcept nogil:
    # No store can alias these local copies.
    cdef real point[IN_REGISTERS]
    cdef real sums[IN_REGISTERS * LANES]
    cdef Py_ssize_t c
    for c in range(k):
        point[c] = row.point[c * row.stride]
    row.point, row.stride = point, 1
    cdef real stress = pull_row(k, others, row, sums, reactions)
    for c in range(k):
        store(force + c * LANES, load(sums + c * LANES))
    return stress


cdef real pull(Py_ssize_t k, Points others, Row row, real* force, real* reactions) noexcept nogil:
    """The row's stress. Its force is left as k vectors to total; the opposite forces add to any `reactions`."""
    if k == 2:
        return pull_unrolled(2, others, row, force, reactions)
    if k == 3:
        return pull_unrolled(3, others, row, force, reactions)
    return pull_row(k, others, row, force, reactions)


def add_forces(
    const real[:, ::1] targets, double scale, const real[:, ::1] weights, const real[:, ::1] columns,
    Py_ssize_t start, Py_ssize_t stop, real[:, ::1] scratch, real[:, ::1] forces,
):
    """Add the forces of the pairs j < i, for start <= i < stop, and return their stress. `scratch` is (k, lanes)."""
    cdef Points points = Points(&columns[0, 0], columns.shape[1])
    cdef Py_ssize_t k = columns.shape[0], i, c
    cdef bint weighted = weights is not None
    cdef double stress = 0
    cdef Row row
    row.stride, row.scale = points.width, <real> scale
    with nogil:
        for i in range(start, stop):
            row.point, row.count, row.targets = &columns[0, i], i, &targets[i, 0]
            row.weights = &weights[i, 0] if weighted else NULL
            stress += <double> pull(k, points, row, &scratch[0, 0], &forces[0, 0])
            for c in range(k):
                forces[c, i] += total(load(&scratch[c, 0]))
    return stress


cdef real settle(
    Py_ssize_t k, Points others, Row row, real mass, real tolerance, real* point, real* last, real* force
) noexcept nogil:
    """Move `point` by Guttman steps with momentum, dropped whenever it runs uphill. Returns the stress there."""
    cdef real stress = 0, step, size, progress, momentum, plain
    cdef Py_ssize_t run = 0, c, _
    for c in range(k):
        last[c] = point[c]
    for _ in range(MOST_STEPS):
        stress = pull(k, others, row, force, NULL)
        size = progress = 0
        for c in range(k):
            step = force[c * LANES] = total(load(force + c * LANES)) / mass
            size += step * step
            progress += step * (point[c] + step - last[c])
        if size <= tolerance * tolerance * (<real> 1 + stress / mass):
            break
        run = run + 1 if progress > <real> 0 else 1
        momentum = <real> (run - 1) / <real> (run + 2)
        for c in range(k):
            plain = point[c] + force[c * LANES]
            point[c], last[c] = plain + momentum * (plain - last[c]), plain
    return stress


def place(
    const real[:, ::1] targets, double scale, const real[:, ::1] weights, const real[::1] masses,
    const real[:, ::1] columns, const real[:, :, ::1] starts, double tolerance, real[:, ::1] scratch, real[:, ::1] out,
):
    """out[i] = the point of least stress to the fixed `columns` that is reached from any of starts[i].

    `masses` are the sums of each row's weights. `scratch` is (3 k, lanes).
    """
    cdef Points points = Points(&columns[0, 0], columns.shape[1])
    cdef Py_ssize_t k = columns.shape[0], i, s, c
    cdef bint weighted = weights is not None
    cdef real* point = &scratch[k, 0]
    cdef real stress, least
    cdef Row row
    row.point, row.stride, row.count, row.scale = point, 1, targets.shape[1], <real> scale
    with nogil:
        for i in range(out.shape[0]):
            row.targets, row.weights = &targets[i, 0], &weights[i, 0] if weighted else NULL
            least = <real> INFINITY
            for s in range(starts.shape[1]):
                for c in range(k):
                    point[c] = starts[i, s, c]
                stress = settle(k, points, row, masses[i], <real> tolerance, point, &scratch[2 * k, 0], &scratch[0, 0])
                # Rounding must not choose between mirror images.
                if s == 0 or stress < least * (<real> 1 - <real> 100 * REAL_EPS):
                    least = stress
                    for c in range(k):
                        out[i, c] = point[c]
