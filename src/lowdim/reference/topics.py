"""Topic models. X is a CSR matrix of counts, and topic counts have a row for each document or word."""

from typing import Any

import numpy as np
import scipy.sparse as sp


def collapsed_update(
    X: Any,
    own: np.ndarray,
    other: np.ndarray,
    sizes: np.ndarray,
    priors: tuple[float, float],
    holds: tuple[bool, bool] = (True, True),
) -> tuple[np.ndarray, float]:
    """The new topic counts of X's rows, and the log-likelihood of its tokens, each left out in turn.

    `own` and `other` are the counts of the rows and of the columns plus their `priors`. `sizes` are those of
    the topics. A side that `holds` the tokens has one token's estimated shares taken off.
    """
    rows = np.repeat(np.arange(X.shape[0]), np.diff(X.indptr))
    a, b, token = own[rows], other[X.indices], np.minimum(X.data, 1)[:, None]
    guess = a * b / sizes
    guess *= token / guess.sum(axis=1, keepdims=True)
    shares = np.maximum(a - holds[0] * guess, priors[0]) * np.maximum(b - holds[1] * guess, priors[1]) / sizes
    sums = shares.sum(axis=1)
    by_row = sp.csr_array((X.data / sums, np.arange(X.nnz), X.indptr), (X.shape[0], X.nnz))
    return by_row @ shares, X.data @ np.log(sums / (a.sum(axis=1) - holds[0] * token[:, 0]))


def document_topics(
    X: Any, topics: np.ndarray, prior: float, n_steps: int = 100, momentum: float = 0.5
) -> np.ndarray:
    """The topic counts of unseen documents plus the prior, for topics (k, d)."""
    k, sizes = len(topics), topics.sum(axis=1)
    counts = ahead = np.outer(X.sum(axis=1), np.full(k, 1 / k))
    for _ in range(n_steps):
        new, _ = collapsed_update(X, ahead + prior, topics.T, sizes, (prior, 0), (True, False))
        counts, ahead = new, np.maximum(new + momentum * (new - counts), new / 2)
    return counts + prior


def plsa_update(X: Any, shares: np.ndarray, topics: np.ndarray) -> tuple[np.ndarray, ...]:
    """One EM step from P(topic | document) (n, k) and P(word | topic) (k, d)."""
    rows = np.repeat(np.arange(X.shape[0]), np.diff(X.indptr))
    model = np.einsum("ik,ik->i", shares[rows], topics.T[X.indices])
    ratios = sp.csr_array((X.data / model, X.indices, X.indptr), X.shape)
    counts = shares * (ratios @ topics.T), topics * (ratios.T @ shares).T
    return tuple(part / part.sum(axis=1, keepdims=True) for part in counts)
