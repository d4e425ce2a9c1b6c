"""Connected components in one pass over the edges as they are stored, which needs no transpose."""
from simd cimport index_t


cdef inline int root_of(int* parent, int v) noexcept nogil:
    while parent[v] != v:
        parent[v] = parent[parent[v]]
        v = parent[v]
    return v


def label(const index_t[::1] indptr, const index_t[::1] indices, int[::1] labels):
    """Number the components in the order of their first vertices, and return their count.

    `labels` comes as 0, 1, 2, ... and serves as the forest, in which a parent precedes its children.
    """
    cdef Py_ssize_t p
    cdef int i, own, other, count = 0
    with nogil:
        for i in range(labels.shape[0]):
            own = root_of(&labels[0], i)
            for p in range(indptr[i], indptr[i + 1]):
                other = root_of(&labels[0], <int> indices[p])
                if other != own:
                    labels[max(own, other)] = min(own, other)
                    own = min(own, other)
        for i in range(labels.shape[0]):
            if labels[i] == i:
                labels[i] = count
                count += 1
            else:
                labels[i] = labels[labels[i]]
    return count
