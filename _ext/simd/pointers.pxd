"""Pointers into memory that Python owns."""
from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.bytearray cimport PyByteArray_FromStringAndSize
from libc.string cimport memset
from source cimport first_cache_line


cdef inline void* scratch(list owner, Py_ssize_t count, Py_ssize_t size) except NULL:
    """`count` zeros of `size` bytes, from the start of a cache line. They last as long as `owner`.

    A loop that asks where it lays its values out has no size to keep in step with its caller.
    """
    owner.append(PyByteArray_FromStringAndSize(NULL, count * size + 63))
    return memset(first_cache_line(owner[len(owner) - 1]), 0, count * size)


cdef inline void* address_of(array) except? NULL:
    """The start of a C-ordered array, which may be empty and which the caller keeps alive, or NULL for None.

    For calls so short that a memoryview of each argument would be most of them.
    """
    cdef Py_buffer view
    if array is None:
        return NULL
    PyObject_GetBuffer(array, &view, PyBUF_SIMPLE)
    cdef void* start = view.buf
    PyBuffer_Release(&view)
    return start


cdef inline void* data_of(array, Py_ssize_t size) except? NULL:
    """`address_of` an array that must hold values of `size` bytes."""
    if array is not None and array.itemsize != size:
        raise TypeError("An array has the wrong element type.")
    return address_of(array)
