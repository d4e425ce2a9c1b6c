"""Every random choice of word2vec, made ahead of training so that training can prefetch its rows."""
from libc.stdint cimport uint32_t, uint64_t


cdef inline uint64_t random_bits(uint64_t seed, uint64_t position) noexcept nogil:
    """Output `position` of the SplitMix64 generator. No output waits for the one before it."""
    cdef uint64_t z = seed + position * 0x9E3779B97F4A7C15ULL
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9ULL
    z = (z ^ z >> 27) * 0x94D049BB133111EBULL
    return z ^ z >> 31


cdef inline Py_ssize_t below(uint64_t bits, uint64_t limit) noexcept nogil:
    return (bits >> 32) * limit >> 32


cdef inline Py_ssize_t subsample(
    const int[::1] tokens, Py_ssize_t start, Py_ssize_t stop, const uint32_t[::1] thresholds, uint64_t seed,
    int* kept, Py_ssize_t n,
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(start, stop):
        kept[n] = tokens[i]
        n += <uint32_t> random_bits(seed, i) <= thresholds[tokens[i] + 1]
    return n


def draw_windows(
    const int[::1] tokens, Py_ssize_t first, Py_ssize_t last, const uint32_t[::1] thresholds, Py_ssize_t reach,
    bint shrink, Py_ssize_t group, uint64_t seed, int[::1] kept, int[:, ::1] windows,
):
    """Subsample `tokens` into `kept`, and make a window for each survivor of tokens[first:last] that has company.

    A token survives if 32 random bits are at most thresholds[token + 1]. A window is (start, centre, stop) in
    `kept`, and never holds a sentence's end, -1. Returns the number of windows, and of the groups of at most
    `group` context words that they make.
    """
    cdef Py_ssize_t n = 0, n_groups = 0, opening = 0, closing, n_kept, begin, end, i, radius, start, stop
    with nogil:
        begin = subsample(tokens, 0, first, thresholds, seed, &kept[0], 0)
        end = subsample(tokens, first, last, thresholds, seed, &kept[0], begin)
        n_kept = subsample(tokens, last, tokens.shape[0], thresholds, seed, &kept[0], end)
        while opening < end:
            closing = opening
            while closing < n_kept and kept[closing] >= 0:
                closing += 1
            if closing - opening > 1:
                for i in range(max(opening, begin), min(closing, end)):
                    radius = 1 + below(random_bits(~seed, i), reach) if shrink else reach
                    start, stop = max(i - radius, opening), min(i + radius + 1, closing)
                    windows[n, 0], windows[n, 1], windows[n, 2] = <int> start, <int> i, <int> stop
                    n += 1
                    n_groups += 1 if 2 * reach <= group else 1 + (stop - start - 2) // group
            opening = closing + 1
    return n, n_groups


def alias_table(double[::1] shares, int[::1] stack, uint32_t[:, ::1] table):
    """Walker's table for `shares`, which average 1 and are overwritten.

    Row i is (threshold, other): it stands for i with the chance threshold / 2^32, and else for `other`.
    """
    cdef Py_ssize_t n = shares.shape[0], n_small = 0, first_large = n, i
    cdef int small, large
    with nogil:
        for i in range(n):
            table[i, 0], table[i, 1] = 0, <uint32_t> i
            if shares[i] < 1:
                stack[n_small] = <int> i
                n_small += 1
            else:
                first_large -= 1
                stack[first_large] = <int> i
        while n_small and first_large < n:
            small, large = stack[n_small - 1], stack[first_large]
            table[small, 0], table[small, 1] = <uint32_t> (shares[small] * 4294967296.0), large
            shares[large] -= 1 - shares[small]
            if shares[large] < 1:
                stack[n_small - 1] = large
                first_large += 1
            else:
                n_small -= 1


def draw_words(const uint32_t[:, ::1] table, uint64_t seed, int[::1] out):
    """Fill `out` with draws from an alias table."""
    cdef Py_ssize_t i, row
    cdef uint64_t bits
    cdef uint32_t own
    with nogil:
        for i in range(out.shape[0]):
            bits = random_bits(seed, i)
            row = below(bits, table.shape[0])
            # A mask, since a branch on a coin cannot be predicted.
            own = -<uint32_t> (<uint32_t> bits < table[row, 0])
            out[i] = <int> (row & own | table[row, 1] & ~own)
