"""The sums of one FastICA iteration, in one pass over the whitened data."""
from element cimport real, vec
from simd cimport *
from vecmath cimport vexp, vtanh

cdef enum Contrast:
    LOGCOSH, EXP, CUBE

# A tile's length is a multiple of TILE_STEP, and the scratch holds GROUP_ROWS rows of that length.
TILE_STEP = TILE_VECS * LANES
GROUP_ROWS = TILE_ROWS


cdef inline void project(
    const real* unmixing, const real* tile, Py_ssize_t k, Py_ssize_t length, real* sources, int rows
) noexcept nogil:
    """sources (rows, length) = unmixing (rows, k) @ tile (k, length)."""
    cdef vec sums[TILE_ROWS][TILE_VECS]
    cdef Py_ssize_t s, j
    cdef int r, v
    for s from 0 <= s < length by TILE_VECS * LANES:
        for r in range(rows):
            for v in range(TILE_VECS):
                sums[r][v] = splat(0)
        for j in range(k):
            for r in range(rows):
                for v in range(TILE_VECS):
                    sums[r][v] += splat(unmixing[r * k + j]) * load(tile + j * length + s + v * LANES)
        for r in range(rows):
            for v in range(TILE_VECS):
                store(sources + r * length + s + v * LANES, sums[r][v])


cdef inline real apply_contrast(real* source, Py_ssize_t length, Contrast kind, real alpha) noexcept nogil:
    """Replace each y by g(y), and return the sum of g'(y) - g'(0), to which padding adds nothing."""
    cdef vec slopes = splat(0), y, g, bell
    cdef Py_ssize_t s
    cdef int v
    for s from 0 <= s < length by TILE_VECS * LANES:
        for v in range(TILE_VECS):
            y = load(source + s + v * LANES)
            if kind == LOGCOSH:
                g = vtanh(splat(alpha) * y)
                slopes -= g * g
            elif kind == EXP:
                bell = vexp(splat(<real> -0.5) * y * y)
                g = y * bell
                slopes += bell - splat(1) - y * g
            else:
                g = y * y * y
                slopes += splat(3) * y * y
            store(source + s + v * LANES, g)
    return total(slopes) * alpha if kind == LOGCOSH else total(slopes)


cdef inline void correlate(
    const real* g, const real* signals, Py_ssize_t k, Py_ssize_t length, Py_ssize_t ahead,
    double* products, int rows, int columns,
) noexcept nogil:
    """products[:rows, :columns] += g (rows, length) @ signals (columns, length).T."""
    cdef vec sums[TILE_ROWS][TILE_VECS]
    cdef Py_ssize_t s
    cdef int r, c
    for r in range(rows):
        for c in range(columns):
            sums[r][c] = splat(0)
    for s from 0 <= s < length by LANES:
        for c in range(columns):
            prefetch(signals + c * length + s + ahead)
        for r in range(rows):
            for c in range(columns):
                sums[r][c] += load(g + r * length + s) * load(signals + c * length + s)
    for r in range(rows):
        for c in range(columns):
            products[r * k + c] += <double> total(sums[r][c])


cdef inline void sweep_group(
    const real* unmixing, const real* tile, Py_ssize_t k, Py_ssize_t length, Contrast kind, real alpha,
    Py_ssize_t fetch_from, Py_ssize_t fetch_to, real* g, double* products, double* slopes, int rows,
) noexcept nogil:
    """One tile's sums for `rows` components. Rows fetch_from..fetch_to of the next tile are prefetched."""
    cdef Py_ssize_t j = 0, ahead
    cdef int r
    project(unmixing, tile, k, length, g, rows)
    for r in range(rows):
        if kind == LOGCOSH:
            slopes[r] += <double> apply_contrast(g + r * length, length, LOGCOSH, alpha)
        elif kind == EXP:
            slopes[r] += <double> apply_contrast(g + r * length, length, EXP, alpha)
        else:
            slopes[r] += <double> apply_contrast(g + r * length, length, CUBE, alpha)
    while j < k:
        ahead = k * length if fetch_from <= j < fetch_to else 0
        if j + TILE_VECS <= k:
            correlate(g, tile + j * length, k, length, ahead, products + j, rows, TILE_VECS)
            j += TILE_VECS
        elif j + 2 <= k:
            correlate(g, tile + j * length, k, length, ahead, products + j, rows, 2)
            j += 2
        else:
            correlate(g, tile + j * length, k, length, ahead, products + j, rows, 1)
            j += 1


def contrast_sums(
    const real[:, :, ::1] tiles, const real[:, ::1] unmixing, int contrast, real alpha,
    real[:, ::1] scratch, double[::1] sums,
):
    """`sums` = Σ g(W z) zᵀ (m, k), then Σ g'(W z) - g'(0) (m,), for W = unmixing (m, k).

    `tiles` is (n_tiles, k, length) with samples along the last axis and zeros as padding; `contrast` is 0
    for tanh(alpha y), 1 for y exp(-y²/2) and 2 for y³. With samples across the lanes, none is idle however
    few the components. A tile is read from memory once, and the sources of a group of components never leave
    the first-level cache between the projection, the contrast and the sum.
    """
    cdef Py_ssize_t k = tiles.shape[1], length = tiles.shape[2], m = unmixing.shape[0], t, c, first, last
    cdef Contrast kind = <Contrast> contrast
    cdef const real* tile
    cdef real* g = &scratch[0, 0]
    cdef double* products
    cdef double* slopes
    cdef int rows
    with nogil:
        for c in range(sums.shape[0]):
            sums[c] = 0
        for t in range(tiles.shape[0]):
            tile = &tiles[t, 0, 0]
            c = 0
            while c < m:
                rows = TILE_ROWS if m - c >= TILE_ROWS else 3 if m - c >= 3 else 1
                products, slopes = &sums[c * k], &sums[m * k + c]
                # Each group fetches its share of the next tile, which spreads the traffic evenly.
                first, last = c * k // m, (c + rows) * k // m
                if rows == TILE_ROWS:
                    sweep_group(
                        &unmixing[c, 0], tile, k, length, kind, alpha, first, last, g, products, slopes,
                        TILE_ROWS,
                    )
                elif rows == 3:
                    sweep_group(
                        &unmixing[c, 0], tile, k, length, kind, alpha, first, last, g, products, slopes, 3
                    )
                else:
                    sweep_group(
                        &unmixing[c, 0], tile, k, length, kind, alpha, first, last, g, products, slopes, 1
                    )
                c += rows
