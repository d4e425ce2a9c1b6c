"""Words to integers. Words are numbered in the order in which they first appear, and -1 ends a sentence."""
from cpython.dict cimport PyDict_GetItemWithError
from cpython.ref cimport PyObject
from libc.stdint cimport uint64_t


cdef inline int number_of(word, dict numbers, bint add) except -2:
    """The number of a word, or -1 if it has none and `add` is false."""
    cdef PyObject* known = PyDict_GetItemWithError(numbers, word)
    if known:
        return <object> known
    if not add:
        return -1
    numbers[str(word)] = len(numbers)
    return len(numbers) - 1


def number_tokens(list sentences, dict numbers, bint add, int[::1] out):
    """Write the numbers of lists of strings, skipping unknown words unless `add`. Returns how many.

    `out` has room for every token, and one more entry for each sentence.
    """
    cdef Py_ssize_t n = 0
    cdef list sentence
    cdef int number
    for sentence in sentences:
        for word in sentence:
            if not isinstance(word, str):
                raise TypeError(f"Tokens must be strings; got {word!r:.60} of type {type(word).__name__}.")
            if n + 1 >= out.shape[0]:
                raise RuntimeError("A sentence grew while it was being read.")
            number = number_of(word, numbers, add)
            out[n] = number
            n += number >= 0
        if n < out.shape[0]:
            out[n] = -1
            n += 1
    return n


def number_text(str text, dict numbers, uint64_t[:, ::1] cache, int[::1] out):
    """Write the numbers of the words that `str.split` would find, and -1 for each newline.

    A word that touches the end of the text may be unfinished, and is left. Returns the number of entries
    written (at most len(text)) and of characters used.

    Making a string for each token would take most of the time. Up to nine ASCII characters fit in one
    integer, so `cache` (zeros at first, a power of two of rows) maps those straight to their numbers.
    """
    cdef Py_ssize_t n = 0, start = 0, i
    cdef uint64_t packed = 1, slot, mask = cache.shape[0] - 1
    cdef unsigned seen = 0
    cdef Py_UCS4 character
    for i in range(len(text)):
        character = text[i]
        if 32 < <unsigned> character < 128 or not character.isspace():
            packed, seen = packed << 7 | <unsigned> character, seen | <unsigned> character
            continue
        if i - start > 9 or seen >= 128:
            out[n] = number_of(text[start:i], numbers, True)
        elif i > start:
            slot = (packed * 0x9E3779B97F4A7C15ULL) >> 40 & mask
            if cache[slot, 0] != packed:
                cache[slot, 0], cache[slot, 1] = packed, number_of(text[start:i], numbers, True)
            out[n] = <int> cache[slot, 1]
        n += i > start
        if character == "\n":
            out[n] = -1
            n += 1
        start, packed, seen = i + 1, 1, 0
    return n, start
