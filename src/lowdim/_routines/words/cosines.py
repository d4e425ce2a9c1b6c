"""The rows nearest by cosine to one query, with no copy of the rows."""

import numpy as np


def inverse_norms(vectors: np.ndarray) -> np.ndarray:
    """In float32; 0 for a row too short to invert."""
    norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64))
    return (1 / np.where(norms > np.finfo(np.float32).tiny, norms, np.inf)).astype(np.float32)


def nearest_by_cosine(
    vectors: np.ndarray, inverses: np.ndarray, query: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray]:
    """At most k rows and their cosines with a unit `query`, highest first and then by row."""
    cosines = vectors @ query.astype(np.float32)
    cosines *= inverses
    k = min(k, len(cosines))
    # The k-th best of a part is no better than that of the whole, and leaves few rows to sort.
    bar = np.partition(cosines[: max(k, len(cosines) // 16)], -k)[-k]
    rows = np.flatnonzero(cosines >= bar)
    rows = rows[np.argsort(-cosines[rows], kind="stable")[:k]]
    return rows, cosines[rows].clip(-1, 1)
