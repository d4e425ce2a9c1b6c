"""Where the entries of a sparse factor lie. A *front* is a set of columns that are eliminated together."""
from libc.stdint cimport int64_t
from simd cimport index_t


def both_ways(
    const index_t[::1] indptr, const index_t[::1] indices, int64_t[::1] starts, int[::1] lists, int[::1] seen
):
    """The pattern of A + A' without its diagonal. `starts` (n + 2) holds 0, `seen` -1; `lists` is 2 nnz long."""
    cdef int i, j, n = <int> indptr.shape[0] - 1
    cdef int64_t p, first = 0, end = 0
    with nogil:
        for i in range(n):
            starts[i + 2] += indptr[i + 1] - indptr[i]
            for p in range(indptr[i], indptr[i + 1]):
                starts[indices[p] + 2] += 1
        for i in range(n):
            starts[i + 2] += starts[i + 1]
        for i in range(n):
            for p in range(indptr[i], indptr[i + 1]):
                j = <int> indices[p]
                lists[starts[i + 1]] = j
                starts[i + 1] += 1
                lists[starts[j + 1]] = i
                starts[j + 1] += 1
        for i in range(n):
            seen[i] = i
            for p in range(first, starts[i + 1]):
                j = lists[p]
                lists[end] = j
                end += seen[j] != i
                seen[j] = i
            first, starts[i + 1] = starts[i + 1], end


cdef inline int front_of(int v, int[::1] parent, const int[::1] pivots, int root) noexcept nogil:
    cdef int front = v, step
    while front != root and pivots[front] == 0:
        front = parent[front]
    while v != front:
        step = parent[v]
        parent[v] = front
        v = step
    return front


def arrange(
    const int[::1] sequence, int[::1] parent, int[::1] pivots, const int[::1] boundary, int[::1] first,
    int[::1] cursor, int[::1] position,
):
    """Merge fronts where a few stored zeros buy wider ones, and number each subtree's columns consecutively.

    All but `position` have one more entry, for the root. A front that remains has `pivots` columns from `first`.
    """
    cdef int i, v, up, root = <int> position.shape[0]
    cdef double zeros
    with nogil:
        for i in range(sequence.shape[0]):
            v = sequence[i]
            up = parent[v]
            zeros = <double> pivots[v] * (pivots[up] + boundary[up] - boundary[v])
            # Until it is numbered, `first` counts the columns of a front's descendants.
            first[up] += first[v]
            if zeros <= 16 + 0.5 * boundary[v] + 0.05 * pivots[v] * boundary[v]:
                pivots[up] += pivots[v]
                pivots[v] = 0
            else:
                first[up] += pivots[v]
        for i in range(sequence.shape[0] - 1, -1, -1):
            v = sequence[i]
            if pivots[v]:
                up = front_of(parent[v], parent, pivots, root)
                parent[v], cursor[v] = up, cursor[up]
                first[v] += cursor[v]
                cursor[up] = first[v] + pivots[v]
        cursor[:] = first
        for v in range(root):
            up = front_of(v, parent, pivots, root)
            position[v] = cursor[up]
            cursor[up] += 1


def trace_rows(
    const int64_t[::1] starts, const int[::1] lists, const int[::1] order, const int[::1] panel_of_vertex,
    const int[::1] parent, int[::1] seen, int64_t[::1] cursor, int[::1] rows,
):
    """Append each row, in order, to the panels that hold it: those on the way up from its neighbours' to its own.

    With no `rows`, only count them in `cursor`.
    """
    cdef int i, own, panel
    cdef int64_t p
    cdef bint write = rows is not None
    with nogil:
        seen[:] = -1
        for i in range(order.shape[0]):
            own = panel_of_vertex[order[i]]
            if write:
                rows[cursor[own]] = i
            cursor[own] += 1
            for p in range(starts[order[i]], starts[order[i] + 1]):
                panel = panel_of_vertex[lists[p]]
                while panel < own and seen[panel] != i:
                    if write:
                        rows[cursor[panel]] = i
                    cursor[panel] += 1
                    seen[panel], panel = i, parent[panel]
