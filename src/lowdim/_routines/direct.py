"""A few dense queries against many rows, read once and as they lie (see direct.pyx).

The keys show NaN, infinity and extreme scales, so the input may be unchecked. Where a function here declines,
the caller checks it and takes the general route.
"""

from typing import Any, NamedTuple

import numpy as np

from lowdim._runtime.cpu import loops
from lowdim._runtime.pool import map_ranges

DIRECT_MEASURES = ("squares", "absolute", "product", "cosine")
# With more queries, the tile's speed repays packing the rows.
FEW_ROWS = 4
# Keys in this range have met neither overflow nor, as a whole, underflow.
LEAST_KEY, GREATEST_KEY = 1e-150, 1e150
TERM_SECONDS = 1.2e-10
_TERMS_FOR_ONE_THREAD = 2**20
# So many take as long as setting up the tile does.
_SMALL_TERMS = 2**19


class Finish(NamedTuple):
    """function(gain × key + offset). The function is identity, root, exp, tanh, or raise to `degree`."""

    function: str = "identity"
    gain: float = 1.0
    offset: float = 0.0
    degree: float = 1.0


IDENTITY, ROOT = Finish(), Finish("root")


def small_matrix(measure: str, X: Any, Y: Any, finish: Finish) -> np.ndarray | None:
    """The finished exact keys of any two small arrays that a pass can read, if they stay in range."""
    return loops("direct").small_matrix(measure, X, Y, finish, _SMALL_TERMS, LEAST_KEY, GREATEST_KEY)


def fill_directly(measure: str, X: np.ndarray, Y: np.ndarray, finish: Finish, out: np.ndarray) -> bool:
    """Fill `out` with the finished exact keys of X and Y, and tell whether the keys stayed in range."""
    if len(X) > len(Y):
        X, Y, out = Y, X, out.T
    matrix, terms = loops("direct").matrix, X.size * len(Y) + 8 * out.size
    if terms < _TERMS_FOR_ONE_THREAD:
        top = matrix(measure, X, Y, finish, out, 0, len(Y))
    else:
        tops = map_ranges(
            lambda start, stop: matrix(measure, X, Y, finish, out, start, stop),
            len(Y),
            terms * TERM_SECONDS,
            # A task reads a piece of every column, and short pieces defeat the prefetcher.
            multiple=8 if Y.strides[1] == Y.itemsize else 512,
        )
        top = np.max(tops)
    return LEAST_KEY < top < GREATEST_KEY
