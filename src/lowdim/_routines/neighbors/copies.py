"""Find surplus copies of rows. No screen tells copies apart, so a search would settle all their pairs."""

import numpy as np

from lowdim._routines.arrays import Matrix
from lowdim._routines.keys import key_matrix


def stand_ins(X: Matrix, keep: int) -> np.ndarray | None:
    """Each row's index, or past its first `keep` copies the last of those. None if no row has more."""
    n, d = X.shape
    direction = np.random.default_rng(0).uniform(1, 2, d)
    # Both products add up each row in one order, so equal rows get equal marks.
    marks = key_matrix("product", 2, direction[None], X)[0] if isinstance(X, np.ndarray) else X @ direction
    ascending = np.sort(marks)
    if not (ascending[keep:] == ascending[:-keep]).any():
        return None
    order = np.argsort(marks, kind="stable")
    first = np.searchsorted(ascending, ascending)
    crowded = np.searchsorted(ascending, ascending, side="right") - first > keep
    rows, leaders = order[crowded], order[first[crowded]]
    equal = np.ravel((X[rows] != X[leaders]).sum(axis=1)) == 0
    rows, groups = rows[equal], first[crowded][equal]
    last_kept = np.searchsorted(groups, groups) + keep - 1
    result = np.arange(n)
    result[rows] = rows[np.minimum(np.arange(len(rows)), last_kept)]
    return result
