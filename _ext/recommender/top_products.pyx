"""The best few items of each user. Each tile of products is reduced at once, so no score is stored."""
from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from best_list cimport BestList, Entries, add, capacity_for, clear, settle
from element cimport lane_int, real, vec
from measure cimport *
from pointers cimport data_of, scratch
from simd cimport *
from tile cimport *

cdef enum:
    HEIGHT = 2 * TILE_COLS  # users under way at once, whose rows and lists stay in cache as the items pass

ctypedef struct Lists:
    Py_ssize_t n
    const int* labels
    const unsigned char* banned
    const int* skipped
    Entries spare
    BestList best[HEIGHT]
    Py_ssize_t cursor[HEIGHT]
    Py_ssize_t stop[HEIGHT]


cdef inline void gather(const real* factors, Py_ssize_t width, Py_ssize_t slot, Py_ssize_t depth,
                        real* panels) noexcept nogil:
    """Put a user's negated factors in a panel, so that the best item has the smallest key."""
    cdef Py_ssize_t c
    for c in range(depth):
        panels[(slot // LANES * depth + c) * LANES + slot % LANES] = -factors[c] if c < width else <real> -1


cdef void finish(Lists* lists, Py_ssize_t slot) noexcept nogil:
    """Not inline, so that the sort is compiled once."""
    settle(&lists.best[slot], lists.n, lists.spare)


cdef inline void offer(Lists* lists, Py_ssize_t slot, Py_ssize_t column, real key) noexcept nogil:
    """A user's items arrive in ascending order, so one cursor finds those to skip."""
    cdef int item = lists.labels[column] if lists.labels else <int> column
    cdef Py_ssize_t cursor = lists.cursor[slot], stop = lists.stop[slot]
    while cursor < stop and lists.skipped[cursor] < item:
        cursor += 1
    lists.cursor[slot] = cursor
    if (cursor < stop and lists.skipped[cursor] == item) or (lists.banned and lists.banned[item]):
        return
    if add(&lists.best[slot], lists.n, key + <real> 0, item):
        finish(lists, slot)


cdef inline void row_tile(const real* user, const Panels* items, Py_ssize_t j, vec* keys) noexcept nogil:
    """The first row of a tile of at most RUN terms, to the same bits."""
    cdef const real* values = items.values + j * items.depth
    cdef vec sums[TILE_VECS]
    cdef Py_ssize_t c, v
    for v in range(TILE_VECS):
        sums[v] = splat(0)
    for c in range(items.depth):
        for v in range(TILE_VECS):
            sums[v] += splat(user[c * LANES]) * load(values + (v * items.depth + c) * LANES)
    for v in range(TILE_VECS):
        keys[v] = sums[v]


cdef inline void scan(Lists* lists, const Panels* users, const Panels* items, Py_ssize_t height) noexcept nogil:
    """`height` is the constant 1 or TILE_ROWS."""
    cdef vec keys[TILE_SIZE]
    cdef unsigned long long hits[TILE_ROWS]
    cdef unsigned long long real_items, lanes, below
    cdef unsigned active
    cdef Py_ssize_t i, j, r, v, c
    for j from 0 <= j < items.n_rows by TILE_COLS:
        real_items = (1ULL << min(items.n_rows - j, <Py_ssize_t> TILE_COLS)) - 1
        for i from 0 <= i < users.n_rows by TILE_ROWS:
            if height == 1:
                row_tile(users.values, items, j, keys)
            else:
                tile(PRODUCT, users, i, items, j, 0, keys)
            active = 0
            for r in range(height):
                lanes = 0
                for v in range(TILE_VECS):
                    below = less(keys[r * TILE_VECS + v], splat(lists.best[i + r].limit))
                    lanes |= below << v * LANES
                hits[r] = lanes & real_items
                active |= <unsigned> (hits[r] != 0) << r
            while active:
                r = lowest_bit(active)
                active &= active - 1
                lanes = hits[r]
                while lanes:
                    c = lowest_bit(lanes)
                    lanes &= lanes - 1
                    offer(lists, i + r, j + c, (<const real*> keys)[r * TILE_COLS + c])


cdef inline Entries entries(list owner, Py_ssize_t count):
    return Entries(<real*> scratch(owner, count, sizeof(real)), <lane_int*> scratch(owner, count, sizeof(real)))


cdef class Ranker:
    """Items in panels. They go by their ascending int32 `labels`, or if that is None by position.

    No score exceeds `ceiling`.
    """

    cdef Panels items
    cdef const int* labels
    cdef real ceiling
    cdef object arrays

    def __init__(self, packed, labels, real ceiling):
        self.arrays, self.ceiling = (packed, labels), ceiling
        self.items, self.labels = view_panels(packed), <const int*> data_of(labels, sizeof(int))

    def rank(self, factors, Py_ssize_t width, rows, indptr, skipped, banned, offsets, found, scores,
             Py_ssize_t n, Py_ssize_t start, Py_ssize_t stop):
        """For each of factors[rows[start:stop]], the n items of highest product, best first, then -1 and -inf.

        Items' values past the users' `width` are biases, and offsets[row] is added to the scores. A user gets none
        of the ascending skipped[indptr[row]:indptr[row + 1]], and no item that `banned` flags; these four may be
        None. Equal products go to the lower label. A row of -1 stands for any user. All arrays are in C order.
        """
        cdef const real* all_factors = <const real*> data_of(factors, sizeof(real))
        cdef const Py_ssize_t* chosen = <const Py_ssize_t*> data_of(rows, sizeof(Py_ssize_t))
        cdef const int64_t* bounds = <const int64_t*> data_of(indptr, sizeof(int64_t))
        cdef const real* added = <const real*> data_of(offsets, sizeof(real))
        cdef Py_ssize_t* labels = <Py_ssize_t*> data_of(found, sizeof(Py_ssize_t))
        cdef real* values = <real*> data_of(scores, sizeof(real))
        cdef Panels items = self.items, users = items
        cdef Py_ssize_t n_slots = min(stop - start, <Py_ssize_t> HEIGHT), first, slot, row, c, at
        cdef Py_ssize_t tiled = (n_slots + TILE_ROWS - 1) // TILE_ROWS * TILE_ROWS
        cdef Lists lists
        cdef BestList* best
        cdef real offset
        lists.n, lists.labels = min(n, items.n_rows), self.labels
        lists.banned = <const unsigned char*> data_of(banned, 1)
        lists.skipped = <const int*> data_of(skipped, sizeof(int))
        cdef list owner = []
        cdef Py_ssize_t capacity = capacity_for(lists.n)
        cdef real* panels = <real*> scratch(owner, (tiled + LANES - 1) // LANES * items.depth, sizeof(vec))
        cdef Entries room = entries(owner, (n_slots + 1) * capacity)
        users.values, lists.spare = panels, room
        with nogil:
            for first from start <= first < stop by HEIGHT:
                users.n_rows = min(stop - first, <Py_ssize_t> HEIGHT)
                for slot in range(users.n_rows):
                    row, at = max(chosen[first + slot], 0), (slot + 1) * capacity
                    gather(all_factors + row * width, width, slot, items.depth, panels)
                    lists.best[slot].entries = Entries(room.keys + at, room.members + at)
                    clear(&lists.best[slot], lists.n)
                    lists.cursor[slot] = bounds[row] if bounds else 0
                    lists.stop[slot] = bounds[row + 1] if bounds else 0
                for slot in range(users.n_rows, tiled):
                    lists.best[slot].limit = <real> -INFINITY
                if users.n_rows == 1 and items.depth <= RUN:
                    scan(&lists, &users, &items, 1)
                else:
                    scan(&lists, &users, &items, TILE_ROWS)
                for slot in range(users.n_rows):
                    finish(&lists, slot)
                    best, at = &lists.best[slot], (first + slot) * n
                    offset = added[max(chosen[first + slot], 0)] if added else <real> 0
                    for c in range(best.size):
                        labels[at + c] = best.entries.members[c]
                        values[at + c] = min(offset - best.entries.keys[c], self.ceiling)
                    for c in range(best.size, n):
                        labels[at + c], values[at + c] = -1, <real> -INFINITY
