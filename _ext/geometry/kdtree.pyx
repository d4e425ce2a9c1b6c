"""A k-d tree for neighbours in few dimensions.

`points` is (d, n + padding or more) and is reordered with `ids`, so a node is a range of columns and a leaf is scanned
in whole vectors. A node is named by the position that splits it. Both sides hold at least SMALLEST points, so
position // SMALLEST is a slot of its own: subtrees grow in parallel with nothing to allocate.
cuts[slot] is a `Cut`, and boxes[slot, side] a side's lower and upper corner. The root is side 0 of slot 0.
"""
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int64_t
from libc.stdlib cimport qsort
from bands cimport widen_rows
from pointers cimport address_of
from element cimport vec
from measure cimport *
from selection cimport *
from simd cimport *
from source cimport Source, view_source

from numpy import dtype, empty

cdef object INDEX = dtype("i8")

cdef enum:
    SMALLEST = 8
    LARGEST_LEAF = 48
    DEEPEST = 128  # Below this depth nodes are halved by position, so the stacks cannot overflow.
    STACK = DEEPEST + 64
    ABREAST = 4 * LANES  # points compared at once, which hides the latency of their sums
    CHUNK = 256
    WALKERS = 8
    LEAF = -1
    COPIES = -2  # a leaf of any size whose points are equal, in the order of their ids

cdef struct Cut:
    int children[2]  # each side's split, LEAF or COPIES
    Py_ssize_t axis
    double edges[2]  # of each side's box on that axis, facing the other

cdef struct Tree:
    double* points
    int64_t* ids
    Cut* cuts
    double* boxes
    Py_ssize_t n, d, stride

cdef struct Node:
    Py_ssize_t start, stop, split
    double bound

padding, smallest_side, leaf, cut_size = ABREAST, SMALLEST, LEAF, sizeof(Cut) // sizeof(int)


cdef Tree view_tree(tree) except *:
    cdef Py_ssize_t d, stride
    d, stride = tree.points.shape
    return Tree(
        <double*> address_of(tree.points), <int64_t*> address_of(tree.ids), <Cut*> address_of(tree.cuts),
        <double*> address_of(tree.boxes), len(tree.ids), d, stride,
    )


cdef Py_ssize_t measure_box(const Tree* tree, Py_ssize_t start, Py_ssize_t stop, double* box) noexcept nogil:
    """Fill the box of these points. Returns its longest axis, or -1 if it is a point."""
    cdef Py_ssize_t axis, longest = -1, i
    cdef const double* x
    cdef vec low, high
    cdef double length = 0
    for axis in range(tree.d):
        x = tree.points + axis * tree.stride
        low = high = load(x + stop - LANES) if stop - start >= LANES else splat(x[start])
        for i from start <= i < stop - LANES by LANES:
            low, high = minimum(low, load(x + i)), maximum(high, load(x + i))
        for i in range(start, stop if stop - start < LANES else start):
            low, high = minimum(low, splat(x[i])), maximum(high, splat(x[i]))
        box[axis], box[tree.d + axis] = -largest(-low), largest(high)
        if box[tree.d + axis] - box[axis] > length:
            longest, length = axis, box[tree.d + axis] - box[axis]
    return longest


cdef double rough_median(const double* x, Py_ssize_t count) noexcept nogil:
    """The median of a sample. Its positions are scrambled, so that no order of the rows defeats it."""
    cdef double sample[31]
    cdef Py_ssize_t size = 31 if count > 1000 else 15, a, b, below
    cdef double best = -INFINITY
    cdef unsigned long long state = count
    for a in range(size):
        state = state * 6364136223846793005ULL + 1442695040888963407ULL
        sample[a] = x[(state >> 33) * count >> 31]
    for a in range(size):
        below = 0
        for b in range(size):
            below += sample[b] < sample[a]
        best = max(best, sample[a] if 2 * below < size else -INFINITY)
    return best


cdef Py_ssize_t partition(
    Tree* tree, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t axis, double pivot, bint ties_go_left
) noexcept nogil:
    """Always swaps, and advances by the comparison's value: no branch depends on the data."""
    cdef Py_ssize_t split = start, i, c
    cdef double* x
    cdef double value
    for i in range(start, stop):
        value = tree.points[axis * tree.stride + i]
        for c in range(tree.d):
            x = tree.points + c * tree.stride
            x[i], x[split] = x[split], x[i]
        tree.ids[i], tree.ids[split] = tree.ids[split], tree.ids[i]
        split += (value <= pivot) if ties_go_left else (value < pivot)
    return split


cdef int ascending(const void* a, const void* b) noexcept nogil:
    return ((<const int64_t*> a)[0] > (<const int64_t*> b)[0]) - ((<const int64_t*> a)[0] < (<const int64_t*> b)[0])


cdef Py_ssize_t grow_node(
    Tree* tree, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t link, Py_ssize_t depth, bint recurse
) noexcept nogil:
    cdef double* box = tree.boxes + 2 * link * tree.d
    cdef Py_ssize_t axis = measure_box(tree, start, stop, box), split = (start + stop) // 2
    cdef double pivot
    cdef Cut* parent = tree.cuts + link // 2
    if link:
        parent.edges[link % 2] = box[parent.axis if link % 2 else tree.d + parent.axis]
    if stop - start <= LARGEST_LEAF:
        split = LEAF
    elif axis < 0:
        split = COPIES
        qsort(tree.ids + start, stop - start, sizeof(int64_t), ascending)
    else:
        if depth < DEEPEST:
            pivot = rough_median(tree.points + axis * tree.stride + start, stop - start)
            split = partition(tree, start, stop, axis, pivot, pivot == box[axis])
            split = min(max(split, start + SMALLEST), stop - SMALLEST)
        tree.cuts[split // SMALLEST].axis = axis
        if recurse:
            grow_node(tree, start, split, split // SMALLEST * 2, depth + 1, True)
            grow_node(tree, split, stop, split // SMALLEST * 2 + 1, depth + 1, True)
    parent.children[link % 2] = <int> split
    return split


def grow(tree, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t link, Py_ssize_t depth, bint recurse):
    """Build one node, or its whole subtree, and return its split. `link` is 2 * slot + side; the root's is 0."""
    cdef Tree view = view_tree(tree)
    with nogil:
        link = grow_node(&view, start, stop, link, depth, recurse)
    return link


cdef inline double box_key(Measure measure, const Tree* tree, const double* box, const double* query) noexcept nogil:
    cdef vec key = splat(0), x, low, high
    cdef Py_ssize_t d = tree.d, c
    for c from 0 <= c < d by LANES:
        x, low, high = load_part(query + c, d - c), load_part(box + c, d - c), load_part(box + d + c, d - c)
        key = accumulate(measure, key, x, minimum(maximum(x, low), high), 0)
    return largest(key) if measure == MAXIMUM else total(key)


cdef inline void scan_leaf(
    Measure measure, const Tree* tree, Selection* s, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t query,
    const double* x,
) noexcept nogil:
    cdef double keys[CHUNK]
    cdef unsigned long long hits
    cdef Py_ssize_t count, first, c, v, axis
    cdef vec sums[4]
    cdef vec least
    cdef const double* y
    while start < stop:
        count, least = min(stop - start, <Py_ssize_t> CHUNK), splat(<double> INFINITY)
        for c from 0 <= c < count by ABREAST:
            for v in range(4):
                sums[v] = splat(0)
            for axis in range(tree.d):
                y = tree.points + axis * tree.stride + start + c
                for v in range(4):
                    sums[v] = accumulate(measure, sums[v], splat(x[axis]), load(y + v * LANES), 0)
            for v in range(4):
                store(keys + c + v * LANES, sums[v])
                least = minimum(least, sums[v]) if c + (v + 1) * LANES <= count else least
        if s.limit[0] == <double> INFINITY:
            foresee(s, 0, least)
        for first from 0 <= first < count by 64:
            hits = 0
            for c from 0 <= c < min(count - first, 64) by LANES:
                hits |= <unsigned long long> less_equal(load(keys + first + c), splat(s.limit[0])) << c
            hits &= ~0ULL >> max(64 - (count - first), 0)
            while hits:
                c = first + lowest_bit(hits)
                hits &= hits - 1
                offer(s, 0, query, tree.ids[start + c], keys[c])
        start += count


cdef inline void step_down(Measure measure, const Tree* tree, const double* x, Node* node) noexcept nogil:
    """Replace a node by its far side, and put its near side after it.

    Nothing can be pruned before the first leaf, so one coordinate chooses, with no branch, and bounds the far side.
    """
    cdef Py_ssize_t start = node.start, stop = node.stop, split = node.split
    cdef const Cut* cut = tree.cuts + <size_t> split // SMALLEST
    cdef double past_left = x[cut.axis] - cut.edges[0], before_right = cut.edges[1] - x[cut.axis]
    cdef Py_ssize_t side = past_left > before_right
    cdef double gap = max(past_left, before_right, 0)
    node[0] = Node(
        split + (start - split & -side), stop + (split - stop & -side), cut.children[1 - side],
        gap * gap if measure == SQUARES else gap,
    )
    node[1] = Node(start + (split - start & -side), split + (stop - split & -side), cut.children[side], 0)


cdef inline void search_one(
    Measure measure, const Tree* tree, Selection* s, Node* stack, Py_ssize_t size, Py_ssize_t query, const double* x
) noexcept nogil:
    cdef Node node, left, right
    cdef Py_ssize_t link
    begin(s, 0)
    while size:
        size -= 1
        node = stack[size]
        while node.split >= 0 and node.bound <= s.limit[0]:
            link = node.split // SMALLEST * 2
            left = Node(node.start, node.split, tree.cuts[link // 2].children[0], 0)
            right = Node(node.split, node.stop, tree.cuts[link // 2].children[1], 0)
            left.bound = box_key(measure, tree, tree.boxes + 2 * link * tree.d, x)
            right.bound = box_key(measure, tree, tree.boxes + 2 * (link + 1) * tree.d, x)
            if left.bound <= right.bound:
                node, stack[size] = left, right
            else:
                node, stack[size] = right, left
            size += 1
        if node.bound <= s.limit[0]:
            if node.split == COPIES and s.k:
                node.stop = min(node.stop, node.start + s.k + 1)
            scan_leaf(measure, tree, s, node.start, node.stop, query, x)
    conclude(s, 0, query, NULL)


cdef inline void search_some(
    Measure measure, const Tree* tree, Selection* s, const int64_t* queries, Py_ssize_t first, Py_ssize_t count,
    const double* rows,
) noexcept nogil:
    """Up to WALKERS queries step down to their leaves in turns, so that they wait for memory together."""
    cdef Node stacks[WALKERS][STACK]
    cdef Py_ssize_t depths[WALKERS]
    cdef Py_ssize_t d = tree.d, i, c
    cdef bint moved = True
    for i in range(count):
        stacks[i][0], depths[i] = Node(0, tree.n, tree.cuts[0].children[0], 0), 0
    while moved:
        moved = False
        for i in range(count):
            if stacks[i][depths[i]].split >= 0:
                step_down(measure, tree, rows + (first + i) * d, &stacks[i][depths[i]])
                depths[i] += 1
                moved = True
    for i in range(count):
        for c from stacks[i][depths[i]].start <= c < stacks[i][depths[i]].start + ABREAST by 8:
            prefetch(tree.points + c)
            prefetch(tree.points + (d - 1) * tree.stride + c)
            prefetch(tree.ids + c)
        # Queries in the tree's order have their answers scattered over memory.
        for c from 0 <= c < (min(s.k, 32) + 7 if queries else 0) by 8:
            prefetch(s.keys + queries[first + i] * s.k + c)
            prefetch(s.neighbors + queries[first + i] * s.k + c)
    for i in range(count):
        c = first + i
        search_one(measure, tree, s, stacks[i], depths[i] + 1, queries[c] if queries else c, rows + c * d)


cdef void any_search(
    Measure measure, const Tree* tree, Selection* s, const int64_t* queries, Py_ssize_t n, const double* rows
) noexcept nogil:
    """`queries` numbers the n rows; NULL counts from 0."""
    cdef Py_ssize_t first, count
    for first from 0 <= first < n by WALKERS:
        count = min(n - first, <Py_ssize_t> WALKERS)
        if measure == SQUARES:
            search_some(SQUARES, tree, s, queries, first, count, rows)
        elif measure == ABSOLUTE:
            search_some(ABSOLUTE, tree, s, queries, first, count, rows)
        else:
            search_some(MAXIMUM, tree, s, queries, first, count, rows)


def search(str measure, tree, const double[:, ::1] rows, const int64_t[::1] queries, state):
    """Answer `queries`, whose coordinates are `rows`. Returns the number of pairs within the radius."""
    cdef Measure code = measure_named(measure)
    cdef Tree view = view_tree(tree)
    cdef Selection s = view_selection(state)
    with nogil:
        any_search(code, &view, &s, &queries[0], queries.shape[0], &rows[0, 0])
    return s.found


cdef class Searcher:
    """`search` for calls so short that taking views, or setting up a state in Python, would be most of them."""

    cdef Measure measure
    cdef Tree view
    cdef object tree, exact, widening

    def __init__(self, str measure, tree, exact, tuple widening):
        self.measure, self.view = measure_named(measure), view_tree(tree)
        self.tree, self.exact, self.widening = tree, exact, widening

    def nearest(self, queries, Py_ssize_t k, bint root, double greatest):
        """The keys, or their roots, and the indices for k <= 256. None unless all keys are below `greatest`."""
        cdef Source given = view_source(queries)
        cdef Py_ssize_t d = self.view.d, i
        memory = bytearray(given.n_rows * d * sizeof(double))
        cdef double* x = <double*> address_of(memory)
        shape = given.n_rows, k
        keys, neighbors, exact = empty(shape), empty(shape, INDEX), self.exact.from_rows(memory)
        cdef Slot slot
        cdef Selection s = single_selection(&slot, exact, self.widening, k, keys, neighbors)
        cdef bint sound = True
        with nogil:
            widen_rows(&given, x)
            any_search(self.measure, &self.view, &s, NULL, given.n_rows, x)
            for i in range(given.n_rows * k):
                sound &= s.keys[i] < greatest
                s.keys[i] = sqrt(s.keys[i]) if root else s.keys[i]
        return (keys, neighbors) if sound else None
