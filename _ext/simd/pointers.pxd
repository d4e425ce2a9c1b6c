"""Pointers into memory that Python owns."""
from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer
from cpython.bytearray cimport PyByteArray_FromStringAndSize
from libc.string cimport memset
from source cimport first_cache_line


cdef inline void* scratch(list owner, Py_ssize_t count, Py_ssize_t size) except NULL:
    """`count` zeros of `size` bytes, from the start of a cache line. They last as long as `owner`.

    A loop that asks where it lays its values out has no size to keep in step with its caller.
    """
    owner.append(PyByteArray_FromStringAndSize(NULL, count * size + 63))
    return memset(first_cache_line(owner[len(owner) - 1]), 0, count * size)


cdef inline void* data_of(array, Py_ssize_t size) except? NULL:
    """The start of a C-ordered array of `size`-byte values, which the caller keeps alive, or NULL for None.

    For calls on one row, where a memoryview of each argument would take longer than the loop.
    """
    cdef Py_buffer view
    if array is None:
        return NULL
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS)
    cdef void* start = view.buf
    cdef bint fits = view.itemsize == size
    PyBuffer_Release(&view)
    if not fits:
        raise TypeError("An array has the wrong element type.")
    return start
