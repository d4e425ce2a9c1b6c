"""A max-heap of (key, index) pairs, in which equal keys go by index."""
from libc.stdint cimport int64_t


cdef inline bint precedes(double key, int64_t index, double other_key, int64_t other_index) noexcept nogil:
    return (key < other_key) | ((key == other_key) & (index < other_index))


cdef inline void push(double* keys, int64_t* indices, Py_ssize_t size, double key, int64_t index) noexcept nogil:
    cdef Py_ssize_t at = size, parent
    while at:
        parent = (at - 1) >> 1
        if not precedes(keys[parent], indices[parent], key, index):
            break
        keys[at], indices[at] = keys[parent], indices[parent]
        at = parent
    keys[at], indices[at] = key, index


cdef inline void replace_top(
    double* keys, int64_t* indices, Py_ssize_t size, double key, int64_t index
) noexcept nogil:
    cdef Py_ssize_t at = 0, child = 1
    while child < size:
        if child + 1 < size:
            child += precedes(keys[child], indices[child], keys[child + 1], indices[child + 1])
        if not precedes(key, index, keys[child], indices[child]):
            break
        keys[at], indices[at] = keys[child], indices[child]
        at, child = child, 2 * child + 1
    keys[at], indices[at] = key, index


cdef inline void sort_heap(double* keys, int64_t* indices, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t last
    cdef double key
    cdef int64_t index
    for last in range(size - 1, 0, -1):
        key, index = keys[last], indices[last]
        keys[last], indices[last] = keys[0], indices[0]
        replace_top(keys, indices, last, key, index)
