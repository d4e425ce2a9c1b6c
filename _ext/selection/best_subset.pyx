"""Branch and bound for a monotone sum of log-determinants and quadratic forms (see forms.py).

A node has *kept* and *free* columns. It holds two tables for each form, with a column for each free one: d
rows of a matrix, then the form's vectors. On the KEPT side the matrix is the Schur complement given the kept
columns. On the ALL side it is the inverse over kept and free together, whose criterion bounds the node.
Keeping a column is a rank-one elimination on the first side, and dropping it is the same on the second.

Level i of the stack has i kept columns. Dropping works in place, so the stack is only as deep as the subset.
"""
from element cimport real, vec
from simd cimport *
from vecmath cimport vlog

cdef enum:
    KEPT = 0
    ALL = 1
    # With two columns wanted from more than this many, trying the pairs costs less than bounding them.
    MANY = 100

lanes = LANES

cdef struct Forms:
    Py_ssize_t count, d, n_vectors, width, size
    const real* log_weights
    const real* weights
    real offset, floor


cdef inline vec changes(const Forms* forms, const real* tables, Py_ssize_t j, Py_ssize_t m, int side) noexcept nogil:
    """What keeping or dropping adds to the criterion, for a vector of columns from j on, of m in all."""
    cdef real diagonal[LANES]
    cdef vec logs = splat(0), quadratic = splat(forms.offset), pivots, squares, entries
    cdef Py_ssize_t f, i
    cdef const real* table
    for f in range(forms.count):
        table, squares = tables + f * forms.size, splat(0)
        for i in range(LANES):
            diagonal[i] = table[min(j + i, m - 1) * (forms.width + 1)]
        pivots = maximum(load(diagonal), splat(forms.floor))
        for i in range(forms.n_vectors):
            entries = load(table + (forms.d + i) * forms.width + j)
            squares += splat(forms.weights[f * forms.n_vectors + i]) * entries * entries
        quadratic += squares / pivots
        if forms.log_weights[f] != 0:
            logs += splat(forms.log_weights[f]) * vlog(pivots)
    return logs + quadratic if side == KEPT else logs - quadratic


cdef inline void move_last(const Forms* forms, real* tables, Py_ssize_t j, Py_ssize_t last) noexcept nogil:
    cdef Py_ssize_t f, i
    cdef real* table
    cdef real* row
    cdef vec held
    for f in range(2 * forms.count):
        table = tables + f * forms.size
        for i from 0 <= i <= last by LANES:
            held = load(table + j * forms.width + i)
            store(table + j * forms.width + i, load(table + last * forms.width + i))
            store(table + last * forms.width + i, held)
        for i in range(last + 1 + forms.n_vectors):
            row = table + (i if i <= last else i - last - 1 + forms.d) * forms.width
            row[j], row[last] = row[last], row[j]


cdef inline void shrink(
    const Forms* forms, const real* tables, real* out, Py_ssize_t last, bint eliminate
) noexcept nogil:
    """Write one side without its last column, which is eliminated or just left out."""
    cdef Py_ssize_t f, i, j, row
    cdef const real* pivot_row
    cdef real inverse
    cdef vec factor, entries
    for f in range(forms.count):
        pivot_row = tables + f * forms.size + last * forms.width
        inverse = 1 / max(pivot_row[last], forms.floor)
        for i in range(last + forms.n_vectors):
            row = f * forms.size + (i if i < last else i - last + forms.d) * forms.width
            factor = splat(tables[row + last] * inverse)
            for j from 0 <= j < last by LANES:
                entries = load(tables + row + j)
                store(out + row + j, entries - factor * load(pivot_row + j) if eliminate else entries)


cdef inline void shrink_diagonal(const Forms* forms, const real* tables, real* out, Py_ssize_t last) noexcept nogil:
    """`shrink` with elimination, for a node that reads only the diagonal and the vectors."""
    cdef Py_ssize_t f, i, j, row
    cdef const real* pivot_row
    cdef real inverse
    cdef vec factor
    for f in range(forms.count):
        pivot_row = tables + f * forms.size + last * forms.width
        inverse = 1 / max(pivot_row[last], forms.floor)
        for i in range(last):
            row = f * forms.size + i * forms.width
            out[row + i] = tables[row + i] - pivot_row[i] * inverse * pivot_row[i]
        for i in range(forms.n_vectors):
            row = f * forms.size + (forms.d + i) * forms.width
            factor = splat(tables[row + last] * inverse)
            for j from 0 <= j < last by LANES:
                store(out + row + j, load(tables + row + j) - factor * load(pivot_row + j))


def explore(search, Py_ssize_t n_nodes):
    """Visit up to n_nodes more nodes of a `lowdim._routines.selection.branch_and_bound.Search`."""
    cdef real[:, :, :, :, ::1] tables = search.tables
    cdef const real[::1] log_weights = search.log_weights
    cdef const real[:, ::1] weights = search.weights
    cdef real[:, ::1] values = search.values
    cdef real[::1] change = search.change
    cdef Py_ssize_t[:, ::1] free = search.free
    cdef Py_ssize_t[::1] n_free = search.n_free, kept = search.kept, best = search.best
    cdef Py_ssize_t level = search.level, k = best.shape[0], m, j, pick, last, needed
    cdef real record = search.record, slack = search.slack, allowed
    cdef Forms forms = Forms(
        weights.shape[0], free.shape[1], weights.shape[1], tables.shape[4], tables.shape[3] * tables.shape[4],
        &log_weights[0], &weights[0, 0], search.offset, search.floor,
    )
    cdef real* here[2]
    cdef int side
    cdef bint bounded
    with nogil:
        while level >= 0 and n_nodes > 0:
            n_nodes -= 1
            m, allowed = n_free[level], record - slack - values[level, ALL]
            if m < k - level or allowed >= 0:
                level -= 1
                continue
            here[KEPT], here[ALL] = &tables[level, KEPT, 0, 0, 0], &tables[level, ALL, 0, 0, 0]
            side = KEPT if level == k - 1 else ALL
            bounded = level < k - 2 or (k > 2 and m <= MANY)
            for j from 0 <= j < (m if bounded or side == KEPT else 0) by LANES:
                store(&change[j], changes(&forms, here[side], j, m, side))
            if side == KEPT:  # One column is wanted, so each is tried.
                for pick in range(m):
                    if values[level, KEPT] + change[pick] > record:
                        record, kept[level] = values[level, KEPT] + change[pick], free[level, pick]
                        for j in range(k):
                            best[j] = kept[j]
                level -= 1
                continue
            pick, needed, last = m - 1, 0, m - 1
            if bounded:
                # A column is needed if the bound falls below the record without it. Branch on the most needed.
                for j in range(m):
                    needed += change[j] <= allowed
                    pick = j if change[j] < change[pick] else pick
                if needed > k - level:
                    level -= 1
                    continue
                move_last(&forms, here[KEPT], pick, last)
            kept[level] = free[level, pick]
            free[level, pick] = free[level, last]
            for j in range(last):
                free[level + 1, j] = free[level, j]
            n_free[level] = n_free[level + 1] = last
            values[level + 1, ALL] = values[level, ALL]
            values[level + 1, KEPT] = values[level, KEPT] + lane(
                changes(&forms, here[KEPT], last - last % LANES, m, KEPT), last % LANES
            )
            if level + 2 < k:
                shrink(&forms, here[KEPT], &tables[level + 1, KEPT, 0, 0, 0], last, True)
                shrink(&forms, here[ALL], &tables[level + 1, ALL, 0, 0, 0], last, False)
            else:
                shrink_diagonal(&forms, here[KEPT], &tables[level + 1, KEPT, 0, 0, 0], last)
            # Without bounding, the dropped column stays in the bound, which is then loose but still true.
            if bounded and change[pick] > allowed:
                values[level, ALL] += change[pick]
                shrink(&forms, here[ALL], here[ALL], last, True)
            elif bounded:
                n_free[level] = 0
            level += 1
    search.level, search.record = level, record
