"""Ross's nearest-neighbour estimate of the information between a column and the class.

A sorted column is cut into *groups* of equal values, and a group into one *cell* for each class in it. The
rows of a cell share their neighbours, so a column of few values costs little more than its sort.
"""
from libc.math cimport INFINITY, NAN, log

cdef enum:
    STRIDE = 32

padding = STRIDE + 1

cdef struct Column:
    double* values  # by group, with NaN on both sides to stop every search
    Py_ssize_t* starts  # the number of rows before each group
    Py_ssize_t* groups  # by cell; the cells of a class are adjacent and in order
    Py_ssize_t* counts
    const double* digamma


cdef inline Py_ssize_t last_within(
    const double* values, Py_ssize_t group, Py_ssize_t direction, double x, double radius
) noexcept nogil:
    """Walk outward from a group in the ball. The last stretch is halved without branches."""
    cdef int halving
    cdef Py_ssize_t step
    while direction * (values[group + direction * STRIDE] - x) <= radius:
        group += direction * STRIDE
    for halving in range(1, 6):
        step = direction * (STRIDE >> halving)
        group += step & -<Py_ssize_t> (direction * (values[group + step] - x) <= radius)
    return group


cdef inline double expected_digamma(
    const double* digamma, Py_ssize_t inside, Py_ssize_t shell, Py_ssize_t marked, Py_ssize_t wanted
) noexcept nogil:
    """The mean of digamma(inside + place) over all orders of a shell of tied rows.

    `place` is that of the wanted-th of its marked rows, and is negative hypergeometric.
    """
    cdef double chance = 1, mean = 0, left = 1
    cdef Py_ssize_t place, last = shell - marked + wanted
    if shell == marked:
        return digamma[inside + wanted]
    for place in range(wanted):
        chance *= <double> (marked - place) / (shell - place)
    if chance < 1e-290:  # So many neighbours that the place hardly varies.
        return log(inside + wanted * (shell + 1.0) / (marked + 1) - 0.5)
    for place in range(wanted, last):
        mean += chance * digamma[inside + place]
        left -= chance
        if left < 1e-13:
            break
        chance *= <double> (place * (last - place)) / ((place - wanted + 1) * (shell - place))
    return mean + left * digamma[inside + last]


cdef inline double log_share(
    const Column* c, Py_ssize_t cell, Py_ssize_t first, Py_ssize_t stop, Py_ssize_t k
) noexcept nogil:
    """digamma(k) - digamma(the rank among all rows of the k-th neighbour in the class)."""
    cdef Py_ssize_t group = c.groups[cell], low = cell, high = cell, found = c.counts[cell] - 1, before = 0
    cdef Py_ssize_t outer_low, outer_high, inner_low, inner_high, inside
    cdef double x = c.values[group], radius = 0, below, above
    cdef bint down, up
    if found >= k:  # The mean over the orders of the ties has a closed form.
        return c.digamma[found + 1] - c.digamma[c.starts[group + 1] - c.starts[group]]
    while True:
        below = x - c.values[c.groups[low - 1]] if low > first else INFINITY
        above = c.values[c.groups[high + 1]] - x if high + 1 < stop else INFINITY
        if min(below, above) > radius:
            if found >= k:
                break
            before, radius = found, min(below, above)
        down, up = below <= above, above <= below
        low, high = low - down, high + up
        found += down * c.counts[low] + up * c.counts[high]
    inner_low = outer_low = last_within(c.values, c.groups[low], -1, x, radius)
    inner_high = outer_high = last_within(c.values, c.groups[high], 1, x, radius)
    inner_low += x - c.values[inner_low] == radius
    inner_high -= c.values[inner_high] - x == radius
    while x - c.values[inner_low] == radius:  # Distinct values can round to one distance.
        inner_low += 1
    while c.values[inner_high] - x == radius:
        inner_high -= 1
    inside = c.starts[inner_high + 1] - c.starts[inner_low]
    return c.digamma[k] - expected_digamma(
        c.digamma, inside - 1, c.starts[outer_high + 1] - c.starts[outer_low] - inside, found - before, k - before
    )


def information(
    const double[:, ::1] columns, const Py_ssize_t[:, ::1] orders, const Py_ssize_t[::1] labels,
    const Py_ssize_t[::1] class_starts, Py_ssize_t k, const double[::1] digamma, double[::1] values,
    Py_ssize_t[:, ::1] scratch, double[::1] out,
):
    """out[j] = the estimate for columns[j], which orders[j] sorts. Differences of values must be finite.

    Every class has two rows or more, and class_starts sums their counts. digamma is a table up to n,
    `values` holds n + 2 * padding numbers, and `scratch` is (4, n + 1).
    """
    cdef Py_ssize_t n = columns.shape[1], n_classes = class_starts.shape[0] - 1
    cdef Py_ssize_t j, i, row, label, group, cell, first, size
    cdef Py_ssize_t* ends = &scratch[3, 0]
    cdef double x, previous, shares, class_shares
    cdef bint fresh
    cdef Column c = Column(&values[STRIDE + 1], &scratch[0, 0], &scratch[1, 0], &scratch[2, 0], &digamma[0])
    with nogil:
        for j in range(columns.shape[0]):
            for label in range(n_classes):
                ends[label] = class_starts[label]
                c.groups[ends[label]], c.counts[ends[label]] = -1, 0
            group, previous, c.starts[0] = -1, NAN, 0
            for i in range(n):
                row = orders[j, i]
                x, label = columns[j, row], labels[row]
                group += x != previous
                c.values[group], c.starts[group + 1], previous = x, i + 1, x
                cell = ends[label]
                fresh = (c.groups[cell] != group) & (c.groups[cell] >= 0)
                size = c.counts[cell] * (1 - fresh) + 1
                cell += fresh
                ends[label], c.groups[cell], c.counts[cell] = cell, group, size
            for i in range(1, STRIDE + 1):
                c.values[-i] = c.values[group + i] = NAN
            shares = 0
            for label in range(n_classes):
                first, class_shares = class_starts[label], 0
                size = class_starts[label + 1] - first
                for cell in range(first, ends[label] + 1):
                    class_shares += c.counts[cell] * (
                        log_share(&c, cell, first, ends[label] + 1, min(k, size - 1)) - (digamma[size] - digamma[n])
                    )
                shares += class_shares
            out[j] = max(shares / n, 0)
