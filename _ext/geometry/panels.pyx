"""Pack rows into the panels that tile.pxd reads."""
from libc.math cimport rint
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset
from element cimport real, vec
from simd cimport *
from source cimport Source, view_source
from tile cimport RUN, TILE_COLS

ctypedef fused source_t:
    float
    double

cdef enum:
    CHUNK = 64  # lanes of each row staged at a time; a multiple of LANES
    SUMS = 64  # of squares. With as few as LANES, GCC unrolls their loop and then converts one value at a time.

lanes, tile_rows, tile_columns, run_length = LANES, TILE_ROWS, TILE_COLS, RUN


cdef inline void stage(
    const source_t* x, double row_scale, const double* centre, double scale, Py_ssize_t count, bint quantise,
    real* out,
) noexcept nogil:
    cdef short whole[2 * CHUNK]
    cdef Py_ssize_t c
    if quantise:
        memset(whole, 0, sizeof(whole))
        for c in range(count):
            whole[c] = <short> <int> rint((<double> x[c] * row_scale - centre[c]) * scale)
        memcpy(out, whole, sizeof(whole))
    else:
        for c in range(count):
            out[c] = <real> ((<double> x[c] * row_scale - centre[c]) * scale)


cdef inline void add_squares(const real* values, Py_ssize_t count, double* sums) noexcept nogil:
    cdef Py_ssize_t first, c
    for first from 0 <= first < count by SUMS:
        for c in range(min(count - first, <Py_ssize_t> SUMS)):
            sums[c] += <double> values[first + c] * <double> values[first + c]


cdef void pack_panel(
    const source_t** rows, Py_ssize_t n_rows, Py_ssize_t d, const double* row_scales, const double* centre,
    double scale, bint quantise, real* out, real* squares,
) noexcept nogil:
    cdef Py_ssize_t per_lane = 2 if quantise else 1, first = 0, count, width, r, c
    cdef real staged[LANES][CHUNK]
    cdef vec block[LANES]
    cdef double sums[SUMS]
    cdef vec exact_sums = splat(0)
    memset(sums, 0, sizeof(sums))
    if n_rows < LANES:
        memset(staged, 0, sizeof(staged))
    while first < d:
        count = min(d - first, per_lane * CHUNK)
        width = (count + per_lane - 1) // per_lane
        if 2 * d <= LANES and n_rows == LANES and not quantise:  # A transpose would move mostly empty lanes.
            for c in range(d):
                for r in range(LANES):
                    stage(rows[r] + c, row_scales[r], centre + c, scale, 1, False, out + c * LANES + r)
        else:
            for r in range(n_rows):
                stage(rows[r] + first, row_scales[r], centre + first, scale, count, quantise, staged[r])
            for c from 0 <= c < width by LANES:
                for r in range(LANES):
                    block[r] = load(&staged[r][c])
                transpose(block)
                for r in range(LANES):
                    if c + r < width:
                        store(out + (c + r) * LANES, block[r])
        if quantise:
            for c in range(width):
                exact_sums = add_pair_products(exact_sums, load(out + c * LANES), load(out + c * LANES))
        else:
            add_squares(out, width * LANES, sums)
        out += width * LANES
        first += count
    for c from LANES <= c < min(d * LANES, <Py_ssize_t> SUMS) by LANES:
        for r in range(LANES):
            sums[r] += sums[c + r]
    for r in range(LANES):
        squares[r] = lane(from_integers(exact_sums), r) if quantise else <real> sums[r]


cdef real pack_loose(
    const source_t* x, Py_ssize_t d, double row_scale, const double* centre, double scale, bint quantise, real* out
) noexcept nogil:
    """One row with its values adjacent. Returns its squared norm."""
    cdef short* whole = <short*> out
    cdef double sums[LANES]
    cdef double square = 0
    cdef int exact_square = 0
    cdef Py_ssize_t c, r
    if quantise:
        whole[d - 1 | 1] = 0
        for c in range(d):
            whole[c] = <short> <int> rint((<double> x[c] * row_scale - centre[c]) * scale)
            exact_square += <int> whole[c] * <int> whole[c]
        return <real> exact_square
    stage(x, row_scale, centre, scale, d, False, out)
    memset(sums, 0, sizeof(sums))
    for c from 0 <= c < d by LANES:
        for r in range(min(d - c, <Py_ssize_t> LANES)):
            sums[r] += <double> out[c + r] * <double> out[c + r]
    for r in range(LANES):
        square += sums[r]
    return <real> square


cdef void pack_range(
    const source_t* X, Py_ssize_t stride, Py_ssize_t n, Py_ssize_t d, const int64_t* rows, const double* row_scales,
    const double* centre, double scale, bint quantise, real[:, :, ::1] panels, real* squares, Py_ssize_t start,
    Py_ssize_t stop,
) noexcept nogil:
    cdef Py_ssize_t width = panels.shape[2], panel, count, r, i
    cdef const source_t* sources[LANES]
    cdef double scales[LANES]
    for panel in range(start, stop):
        count = min(n - panel * width, width)
        for r in range(count):
            i = rows[panel * width + r] if rows else panel * width + r
            sources[r], scales[r] = X + i * stride, row_scales[i] if row_scales else 1
        if width == 1:
            squares[panel] = pack_loose(sources[0], d, scales[0], centre, scale, quantise, &panels[panel, 0, 0])
        else:
            pack_panel(
                sources, count, d, scales, centre, scale, quantise, &panels[panel, 0, 0], squares + panel * LANES
            )


def pack(
    X, const int64_t[::1] rows, const double[::1] row_scales, const double[::1] centre, double scale, bint quantise,
    real[:, :, ::1] panels, real[::1] squares, Py_ssize_t start, Py_ssize_t stop,
):
    """Fill panels start..stop with (X * row_scales - centre)[rows] * scale, rounded once, and the squared norms.

    X is float32 or float64, with the values of a row adjacent. `rows` and `row_scales` may be None. `quantise`
    rounds to 16-bit integers, two to a float32 lane; no row's norm may then reach 2^15. Panels have LANES lanes, or
    one for loose rows.
    """
    cdef Source x = view_source(X)
    if X.dtype.char not in "fd" or (x.column_step != x.size and x.n_columns > 1):
        raise ValueError("Only rows of adjacent float32 or float64 values can be packed.")
    cdef Py_ssize_t n = x.n_rows if rows is None else rows.shape[0]
    cdef const int64_t* chosen = NULL
    cdef const double* scales = NULL
    if rows is not None:
        chosen = &rows[0]
    if row_scales is not None:
        scales = &row_scales[0]
    with nogil:
        if x.size == 4:
            pack_range(
                <const float*> x.start, x.row_step // 4, n, x.n_columns, chosen, scales, &centre[0], scale, quantise,
                panels, &squares[0], start, stop,
            )
        else:
            pack_range(
                <const double*> x.start, x.row_step // 8, n, x.n_columns, chosen, scales, &centre[0], scale, quantise,
                panels, &squares[0], start, stop,
            )
