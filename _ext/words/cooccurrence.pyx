"""Co-occurrence counts, a word at a time, so that the sums in use stay in the cache and need no hash table."""
from libc.stdint cimport int64_t, uint64_t
from simd cimport lowest_bit, prefetch


def count_rows(
    const int[::1] tokens, const int[::1] positions, const int[::1] starts, const double[::1] weights,
    double[::1] sums, uint64_t[::1] marks, uint64_t[::1] coarse_marks, double[::1] data, int[::1] indices,
    int64_t[::1] lengths,
):
    """Sparse rows of the weighted neighbours of each word, whose positions `starts` delimits.

    A neighbour at distance d in the same sentence adds weights[d - 1]. `tokens` begins and ends with -1, the
    end of a sentence. `sums` has an entry for each word, `marks` a bit for each sum and `coarse_marks` a bit
    for each mark; all are zero before and after. Reading the bits back sorts a row. Returns the entries written.
    """
    cdef Py_ssize_t n = 0, n_positions = positions.shape[0], row, p, d, side, coarse, fine, before
    cdef const int* centre
    cdef int word
    with nogil:
        for row in range(lengths.shape[0]):
            for p in range(starts[row], starts[row + 1]):
                prefetch(&tokens[positions[min(p + 8, n_positions - 1)]])
                centre = &tokens[positions[p]]
                for side in range(-1, 2, 2):
                    for d in range(weights.shape[0]):
                        word = centre[side * (d + 1)]
                        if word < 0:
                            break
                        if sums[word] == 0:
                            marks[word >> 6] |= 1ULL << (word & 63)
                            coarse_marks[word >> 12] |= 1ULL << (word >> 6 & 63)
                        sums[word] += weights[d]
            before = n
            for coarse in range(coarse_marks.shape[0] if starts[row] < starts[row + 1] else 0):
                while coarse_marks[coarse]:
                    fine = 64 * coarse + lowest_bit(coarse_marks[coarse])
                    coarse_marks[coarse] &= coarse_marks[coarse] - 1
                    while marks[fine]:
                        word = <int> (64 * fine + lowest_bit(marks[fine]))
                        marks[fine] &= marks[fine] - 1
                        indices[n], data[n], sums[word] = word, sums[word], 0
                        n += 1
            lengths[row] = n - before
    return n
