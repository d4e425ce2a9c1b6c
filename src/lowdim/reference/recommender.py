"""Alternating least squares and top-N lists."""

from typing import Any

import numpy as np
import scipy.sparse as sp


def rating_factors(
    ratings: Any, fixed: np.ndarray, regularization: float, count_offset: float = 0
) -> np.ndarray:
    """For each row of a CSR matrix, the ridge regression of its stored values on those rows of `fixed`."""
    solved = np.zeros((ratings.shape[0], fixed.shape[1]), fixed.dtype)
    identity = np.eye(fixed.shape[1], dtype=fixed.dtype)
    for row in np.flatnonzero(np.diff(ratings.indptr)):
        entries = slice(ratings.indptr[row], ratings.indptr[row + 1])
        known = fixed[ratings.indices[entries]]
        normal = known.T @ known + regularization * (len(known) + count_offset) * identity
        solved[row] = np.linalg.solve(normal, ratings.data[entries] @ known)
    return solved


def biased_factors(
    ratings: Any, fixed: np.ndarray, regularization: float, count_offset: float = 0
) -> np.ndarray:
    """`rating_factors` where the last column of `fixed`, and of the result, is a bias."""
    rest = sp.csr_array(
        (ratings.data - fixed[ratings.indices, -1], ratings.indices, ratings.indptr), ratings.shape
    )
    features = np.column_stack([fixed[:, :-1], np.ones_like(fixed[:, -1])])
    return rating_factors(rest, features, regularization, count_offset)


def als(
    ratings: Any, items: np.ndarray, regularization: float, count_offset: float, n_iter: int
) -> tuple[np.ndarray, np.ndarray]:
    """User and item factors, each ending in a bias, of centred ratings from a start for the items."""
    by_item = ratings.T.tocsr()
    for _ in range(n_iter):
        users = biased_factors(ratings, items, regularization, count_offset)
        items = biased_factors(by_item, users, regularization, count_offset)
    return users, items


def implicit_factors(counts: Any, fixed: np.ndarray, regularization: float, alpha: float) -> np.ndarray:
    """For each row, the regression of its preferences on all of `fixed`, weighted by 1 + alpha * count."""
    solved = np.zeros((counts.shape[0], fixed.shape[1]), fixed.dtype)
    shared = fixed.T @ fixed + regularization * np.eye(fixed.shape[1], dtype=fixed.dtype)
    for row in range(counts.shape[0]):
        entries = slice(counts.indptr[row], counts.indptr[row + 1])
        seen, extra = fixed[counts.indices[entries]], alpha * counts.data[entries]
        solved[row] = np.linalg.solve(shared + (seen.T * extra) @ seen, (1 + extra) @ seen)
    return solved


def implicit_als(
    counts: Any, items: np.ndarray, regularization: float, alpha: float, n_iter: int
) -> tuple[np.ndarray, np.ndarray]:
    """User and item factors of implicit feedback, from a start for the items."""
    by_item = counts.T.tocsr()
    for _ in range(n_iter):
        users = implicit_factors(counts, items, regularization, alpha)
        items = implicit_factors(by_item, users, regularization, alpha)
    return users, items


def implicit_loss(
    counts: Any, users: np.ndarray, items: np.ndarray, regularization: float, alpha: float
) -> float:
    """The loss that `implicit_als` lowers."""
    users, items, counts = users.astype(float), items.astype(float), counts.toarray()
    errors = (counts > 0) - users @ items.T
    return np.sum((1 + alpha * counts) * errors**2) + regularization * (np.sum(users**2) + np.sum(items**2))


def top_products(
    users: np.ndarray, items: np.ndarray, n: int, seen: Any = None
) -> tuple[np.ndarray, np.ndarray]:
    """For each user, the n items of highest product that `seen` does not store, and those products."""
    scores = users @ items.T
    if seen is not None:
        scores[tuple(seen.tocoo().coords)] = -np.inf
    best = np.sort(np.argpartition(-scores, n - 1, axis=1)[:, :n], axis=1)
    best = np.take_along_axis(best, np.argsort(-np.take_along_axis(scores, best, 1), 1, kind="stable"), 1)
    scores = np.take_along_axis(scores, best, 1)
    return np.where(scores > -np.inf, best, -1), scores
