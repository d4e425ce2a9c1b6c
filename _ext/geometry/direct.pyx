"""Exact keys from a few queries to many rows, in one pass over the rows as they lie: nothing is packed or cast.

The measures are "squares", "absolute", "product" and "cosine". A pass finds the largest magnitude among
the keys, which is NaN if any is not finite, so the input needs no pass of its own to be checked.
"""
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.float cimport FLT_MIN
from libc.math cimport NAN
from libc.stdint cimport int64_t
from bands cimport BAND, sum_band, widen_rows
from pointers cimport address_of
from element cimport vec
from finish cimport EXP, Finish, finish_values, view_finish
from heap cimport push, replace_top, sort_heap
from measure cimport *
from simd cimport *
from source cimport Source, view_source

from numpy import dtype, empty, ndarray

cdef object SINGLE = dtype("f4"), DOUBLE = dtype("f8"), BYTE = dtype("u1")

cdef enum:
    CACHED_VALUES = 1 << 15  # of a band, which all the queries read in turn

cdef struct Pass:
    Measure measure
    Source rows, band
    Py_ssize_t n_queries, band_rows
    double* queries  # in float64, followed by their squared norms
    double top
    double keys[BAND + LANES]
    double squares[BAND + LANES]


cdef void any_sums(Measure measure, const double* x, const Source* band, double* out) noexcept nogil:
    if measure == SQUARES:
        sum_band(SQUARES, x, band, out)
    elif measure == ABSOLUTE:
        sum_band(ABSOLUTE, x, band, out)
    elif measure == PRODUCT:
        sum_band(PRODUCT, x, band, out)
    else:
        sum_band(COSINE, x, band, out)


cdef int begin_pass(Pass* run, str measure, Source given, Source rows) except -1:
    """The caller frees `run.queries`."""
    cdef Py_ssize_t n = given.n_rows, d = given.n_columns, i
    run.measure, run.rows, run.n_queries, run.top = measure_named(measure), rows, n, 0
    run.band_rows = BAND
    if run.rows.column_step == run.rows.size:
        run.band_rows = min(max(CACHED_VALUES // (d * LANES), 1) * LANES, <Py_ssize_t> BAND)
    run.queries = <double*> PyMem_Malloc(n * (d + 1) * sizeof(double))
    if not run.queries:
        raise MemoryError()
    widen_rows(&given, run.queries)
    for i in range(n if run.measure == COSINE else 0):
        run.band = Source(<const char*> (run.queries + i * d), 1, d, 0, 8, 8)
        any_sums(COSINE, run.queries, &run.band, run.squares)
        run.queries[n * d + i] = run.squares[0]
    return 0


cdef void take_band(Pass* run, Py_ssize_t first, Py_ssize_t stop) noexcept nogil:
    run.band = run.rows
    run.band.start += first * run.rows.row_step
    run.band.n_rows = min(stop - first, run.band_rows)
    if run.measure == COSINE:
        any_sums(COSINE, run.queries, &run.band, run.squares)


cdef void band_keys(Pass* run, Py_ssize_t query) noexcept nogil:
    cdef Py_ssize_t d = run.rows.n_columns, count = run.band.n_rows, c
    cdef vec key, own, squares, cosine, top = splat(0), poison = splat(0)
    cdef unsigned moderate
    any_sums(PRODUCT if run.measure == COSINE else run.measure, run.queries + query * d, &run.band, run.keys)
    for c from 0 <= c < count by LANES:
        key = load_part(run.keys + c, count - c)
        if run.measure == COSINE:
            own, squares = splat(run.queries[run.n_queries * d + query]), load_part(run.squares + c, count - c)
            # Norms that vanish or overflow count as not finite, so that the caller can rescale the rows.
            moderate = less(splat(1e-100), minimum(own, squares)) & less(own + squares, splat(1e100))
            if ~moderate & ((1 << min(count - c, <Py_ssize_t> LANES)) - 1):
                poison = splat(NAN)
            cosine = minimum(maximum(splat(1) - key / square_root(own * squares), splat(0)), splat(2))
            store(run.keys + c, where_less(splat(0), absolute(key), cosine, splat(1)))
            key = splat(1)
        top = maximum(absolute(key), top)
        poison += splat(0) * key
    run.top = max(run.top, largest(top)) if total(poison) == 0 and run.top == run.top else NAN


cdef inline void flush_faint(double* values, Py_ssize_t count) noexcept nogil:
    """As float32's own exponential does, since subnormals would slow every later product."""
    cdef Py_ssize_t c
    cdef vec x
    for c from 0 <= c < count by LANES:
        x = load_part(values + c, count - c)
        store_part(values + c, where_less(x, splat(FLT_MIN), splat(0), x), count - c)


cdef inline void write_keys(const double* keys, Py_ssize_t count, char* out, Py_ssize_t step, bint wide) noexcept nogil:
    cdef Py_ssize_t c
    for c in range(count):
        if wide:
            (<double*> (out + c * step))[0] = keys[c]
        else:
            (<float*> (out + c * step))[0] = <float> keys[c]


cdef double fill(
    str measure, Source queries, Source rows, finish, Source target, Py_ssize_t start, Py_ssize_t stop
) except? -1:
    cdef Finish how = view_finish(finish)
    cdef Py_ssize_t first, i
    cdef char* place
    cdef Pass run
    begin_pass(&run, measure, queries, rows)
    with nogil:
        for first from start <= first < stop by run.band_rows:
            take_band(&run, first, stop)
            for i in range(run.n_queries):
                band_keys(&run, i)
                finish_values(how, run.keys, run.band.n_rows)
                if how.function == EXP and target.size == 4:
                    flush_faint(run.keys, run.band.n_rows)
                place = <char*> target.start + i * target.row_step + first * target.column_step
                if target.column_step == target.size == 4:
                    write_keys(run.keys, run.band.n_rows, place, 4, False)
                elif target.column_step == target.size:
                    write_keys(run.keys, run.band.n_rows, place, 8, True)
                else:
                    write_keys(run.keys, run.band.n_rows, place, target.column_step, target.size == 8)
    PyMem_Free(run.queries)
    return run.top


def matrix(str measure, queries, rows, finish, out, Py_ssize_t start, Py_ssize_t stop):
    """out[i, j] = finish(key of query i and row j), for j in start..stop. `out` is float32 or float64."""
    return fill(measure, view_source(queries), view_source(rows), finish, view_source(out), start, stop)


cdef Source view_if_direct(X) except *:
    """No rows, unless X is a plain matrix that a pass can read."""
    cdef Source view
    if type(X) is ndarray and X.ndim == 2:
        kind = X.dtype
        if kind is DOUBLE or kind is SINGLE or kind is BYTE or kind in (DOUBLE, SINGLE, BYTE):
            view = view_source(X)
            if view.n_columns and not (<Py_ssize_t> view.start | view.row_step | view.column_step) & (view.size - 1):
                return view
    return Source(NULL, 0, 0, 0, 0, 0)


def direct_columns(X):
    """The number of columns of anything that a pass can read, and otherwise 0."""
    cdef Source view = view_if_direct(X)
    return view.n_columns if view.n_rows else 0


def small_matrix(str measure, X, Y, finish, double most_terms, double least, double greatest):
    """`matrix` with its checks and its result, which take longer in Python than a small pass does.

    None unless X and Y can be read, the work is at most `most_terms`, and the top key is between the two bounds.
    """
    cdef Source x = view_if_direct(X), y = view_if_direct(Y), out
    # The tile halves its work for X with itself, and takes float32 functions on twice the lanes.
    cdef double pair = (x.n_columns + (24 if finish.function in ("exp", "tanh") else 8)) * (2 if X is Y else 1)
    cdef double terms = pair * min(x.n_rows, y.n_rows) * (max(x.n_rows, y.n_rows) + 32)
    if x.n_columns != y.n_columns or not (x.n_rows and y.n_rows and terms <= most_terms):
        return None
    result = empty((x.n_rows, y.n_rows), SINGLE if x.size == y.size == 4 else DOUBLE)
    out = view_source(result)
    if y.n_rows < min(x.n_rows, 64):
        x, y, out.row_step, out.column_step = y, x, out.column_step, out.row_step
    return result if least < fill(measure, x, y, finish, out, 0, y.n_rows) < greatest else None


cdef void keep_nearest(
    const Pass* run, Py_ssize_t first, Py_ssize_t seen, Py_ssize_t k, double* keys, int64_t* neighbors
) noexcept nogil:
    """Offer the band's keys to a heap that has met `seen` rows, all of lower index."""
    cdef Py_ssize_t count = run.band.n_rows, filling = min(max(k - seen, 0), count), j, c
    cdef unsigned hits
    for j in range(filling):
        push(keys, neighbors, seen + j, run.keys[j], first + j)
    for j from filling <= j < count by LANES:
        hits = less(load(run.keys + j), splat(keys[0]))
        while hits:
            c = j + lowest_bit(hits)
            hits &= hits - 1
            if c < count and run.keys[c] < keys[0]:
                replace_top(keys, neighbors, k, run.keys[c], first + c)


def nearest(
    str measure, queries, rows, double greatest, Py_ssize_t k, keys, neighbors, Py_ssize_t start, Py_ssize_t stop
):
    """The k <= stop - start nearest of rows start..stop, in order, into float64 and int64 (queries, k) arrays.

    Returns whether all keys were below `greatest`.
    """
    cdef double* best = <double*> address_of(keys)
    cdef int64_t* who = <int64_t*> address_of(neighbors)
    cdef Py_ssize_t first, i
    cdef Pass run
    begin_pass(&run, measure, view_source(queries), view_source(rows))
    with nogil:
        for first from start <= first < stop by run.band_rows:
            take_band(&run, first, stop)
            for i in range(run.n_queries):
                band_keys(&run, i)
                keep_nearest(&run, first, first - start, k, best + i * k, who + i * k)
        for i in range(run.n_queries):
            sort_heap(best + i * k, who + i * k, k)
    PyMem_Free(run.queries)
    return run.top < greatest
