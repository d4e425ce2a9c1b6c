"""Non-negative matrix factorisation. X is dense unless stated, and `weights` are those of its entries."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.optimize import minimize
from scipy.special import kl_div


def beta_divergence(X: np.ndarray, Y: np.ndarray, beta: float, weights: Any = 1) -> float:
    """The divergence of X from Y, summed over the entries."""
    if beta == 1:
        terms = kl_div(X, Y)
    elif beta == 0:
        terms = X / Y - np.log(X / Y) - 1
    else:
        cross = X * np.where(X > 0, Y, 1) ** (beta - 1)
        terms = (X**beta + (beta - 1) * Y**beta - beta * cross) / (beta * (beta - 1))
    return float((weights * terms).sum())


def hals_update(
    X: Any, W: np.ndarray, H: np.ndarray, l1: float = 0, l2: float = 0, n_sweeps: int = 1
) -> np.ndarray:
    """W after minimising the squared error along each column in turn. X may be sparse."""
    products, gram, W = X @ H.T - l1, H @ H.T + l2 * np.eye(len(H), dtype=H.dtype), W.copy("F")
    for j in np.tile(np.flatnonzero(gram.diagonal()), n_sweeps):
        W[:, j] = np.maximum(W[:, j] + (products[:, j] - W @ gram[j]) / gram[j, j], 0)
    return W


def weighted_hals_update(
    X: np.ndarray,
    weights: np.ndarray,
    W: np.ndarray,
    H: np.ndarray,
    l1: float = 0,
    l2: float = 0,
    n_sweeps: int = 1,
) -> np.ndarray:
    """`hals_update` for weighted entries."""
    curvatures, W = weights @ (H * H).T + l2, W.copy()
    for j in np.tile(np.arange(len(H)), n_sweeps):
        pull = (weights * (X - W @ H)) @ H[j] - l1 - l2 * W[:, j]
        W[:, j] = np.maximum(W[:, j] + pull / curvatures[:, j], 0)
    return W


def ratio_product(X: Any, W: np.ndarray, H: np.ndarray) -> np.ndarray:
    """(X / (W @ H)) @ H.T for a CSR matrix X, from its stored entries alone."""
    rows = np.repeat(np.arange(X.shape[0]), np.diff(X.indptr))
    model = np.einsum("ij,ij->i", W[rows], H.T[X.indices])
    return sp.csr_array((X.data / model, X.indices, X.indptr), X.shape) @ H.T


def multiplicative_update(
    X: Any, W: np.ndarray, H: np.ndarray, beta: float, l1: float = 0, l2: float = 0, weights: Any = 1
) -> np.ndarray:
    """W times the ratio of the gradient's negative and positive parts. X may be CSR if beta is 1."""
    if sp.issparse(X):
        return W * ratio_product(X, W, H) / (H.sum(axis=1) + l1 + l2 * W)
    Y = W @ H
    negative, positive = weights * X * Y ** (beta - 2) @ H.T, weights * Y ** (beta - 1) @ H.T
    return W * (negative / (positive + l1 + l2 * W)) ** (1 / (2 - beta) if beta < 1 else 1 / max(beta - 1, 1))


def nmf_coefficients(
    X: np.ndarray, H: np.ndarray, beta: float, l1: float = 0, l2: float = 0, weights: Any = 1
) -> np.ndarray:
    """For each row x, the w >= 0 that minimises the divergence of x from w @ H plus the penalties."""

    def objective(w: np.ndarray, x: np.ndarray, weight: np.ndarray) -> tuple[float, np.ndarray]:
        y = w @ H
        slope = H @ (weight * y ** (beta - 2) * (y - x))
        return beta_divergence(x, y, beta, weight) + l1 * w.sum() + l2 * (w @ w) / 2, slope + l1 + l2 * w

    start, options = np.full(len(H), X.mean() / H.sum(axis=0).mean()), {"ftol": 1e-15, "gtol": 1e-10}
    rows = zip(X, np.broadcast_to(weights, X.shape), strict=True)
    bounds = [(1e-12, None)] * len(H)
    return np.array(
        [minimize(objective, start, row, jac=True, bounds=bounds, options=options).x for row in rows]
    )


def nndsvd(X: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """W and H from the heavier of the positive and negative parts of each leading singular pair."""
    left, values, right = np.linalg.svd(X, full_matrices=False)
    W, H = np.empty((len(X), k)), np.empty((k, X.shape[1]))
    for j in range(k):
        parts = [(np.maximum(sign * left[:, j], 0), np.maximum(sign * right[j], 0)) for sign in (1, -1)]
        u, v = max(parts, key=lambda part: float(np.linalg.norm(part[0]) * np.linalg.norm(part[1])))
        ratio = np.linalg.norm(v) / np.linalg.norm(u)
        W[:, j], H[j] = u * np.sqrt(values[j] * ratio), v * np.sqrt(values[j] / ratio)
    return W, H
