"""Rank-one changes to a stack of matrices, in place and in one pass. The values of a row are adjacent."""
from element cimport real, vec
from simd cimport *


cdef inline void add_multiple(real* row, real factor, const real* other, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(n):
        row[j] += factor * other[j]


def add_outer(real[:, :, ::1] matrices, const real[:, :] left, const real[:, ::1] right):
    """matrices[f] += outer(left[f], right[f]), in its top left corner if it is larger."""
    cdef Py_ssize_t f, i
    with nogil:
        for f in range(matrices.shape[0]):
            for i in range(left.shape[1]):
                add_multiple(&matrices[f, i, 0], left[f, i], &right[f, 0], right.shape[1])


def reflect(real[:, :, ::1] matrices, Py_ssize_t n_rows, const real[:, ::1] normals):
    """Mirror the first rows of matrices[f] in the plane with the unit normal normals[f].

    Only as many entries of a row as a normal has take part.
    """
    cdef Py_ssize_t f, i, j, k = normals.shape[1], paired = k - k % (2 * LANES)
    cdef real* row
    cdef const real* normal
    cdef vec even, odd
    with nogil:
        for f in range(matrices.shape[0]):
            normal = &normals[f, 0]
            for i in range(n_rows):
                row, even, odd = &matrices[f, i, 0], splat(0), splat(0)
                for j from 0 <= j < paired by 2 * LANES:
                    even += load(row + j) * load(normal + j)
                    odd += load(row + j + LANES) * load(normal + j + LANES)
                for j from paired <= j < k by LANES:
                    even += load_part(row + j, k - j) * load_part(normal + j, k - j)
                add_multiple(row, -2 * total(even + odd), normal, k)
