"""Embeddings from the smallest eigenvectors of a connected neighbour graph."""

import numpy as np
import scipy.linalg
import scipy.sparse as sp
from scipy.sparse.linalg import eigsh

from lowdim.reference.geometry import kneighbors


def smallest_eigenpairs(matrix: sp.sparray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The k eigenpairs after the null vector of a positive semi-definite matrix, ascending."""
    start = np.random.default_rng(0).random(matrix.shape[0])
    values, vectors = eigsh(sp.csc_array(matrix), k + 1, sigma=-1e-12, v0=start)
    return values[1:], vectors[:, 1:]


def locally_linear_embedding(
    X: np.ndarray, n_neighbors: int, n_components: int = 2, method: str = "standard", reg: float = 1e-3
) -> np.ndarray:
    X, n, k, d = X.astype(float), len(X), n_neighbors, n_components
    neighbors = kneighbors(X, k)[1]
    offsets, members = X[neighbors] - X[:, None], np.c_[neighbors, np.arange(n)]
    if method in ("ltsa", "hessian"):
        offsets -= offsets.mean(axis=1, keepdims=True)
    grams = offsets @ offsets.transpose(0, 2, 1)
    ridges = reg * np.trace(grams, axis1=1, axis2=2)[:, None, None] * np.eye(k)
    weights = np.linalg.solve(grams + ridges, np.ones((k, 1)))
    weights /= weights.sum(axis=1, keepdims=True)
    # Each column of `errors` combines the members of a patch into something that should vanish.
    if method == "standard":
        errors = np.concatenate([weights, -np.ones((n, 1, 1))], axis=1)
    elif method == "modified":
        errors = _multiple_weights(grams, weights, d)
    else:
        tangents = np.linalg.eigh(grams)[1][:, :, -d:]
        errors, members = np.eye(k) - 1 / k - tangents @ tangents.transpose(0, 2, 1), neighbors
    blocks = errors @ errors.transpose(0, 2, 1)
    rows, columns = np.broadcast_arrays(members[:, :, None], members[:, None, :])
    return smallest_eigenpairs(sp.coo_array((blocks.ravel(), (rows.ravel(), columns.ravel()))), d)[1]


def _multiple_weights(grams: np.ndarray, weights: np.ndarray, d: int) -> np.ndarray:
    values, vectors = np.linalg.eigh(grams)
    smaller = np.cumsum(values, axis=1)
    ratios = smaller[:, :-1] / (smaller[:, -1:] - smaller[:, :-1])
    counts = (ratios < np.median(ratios[:, -d])).sum(axis=1).clip(1)
    errors = np.zeros((len(grams), grams.shape[1] + 1, grams.shape[1]))
    for i, count in enumerate(counts):
        V = vectors[i, :, :count]
        share = np.linalg.norm(V.sum(axis=0)) / np.sqrt(count)
        normal = share - V.sum(axis=0)
        reflection = np.eye(count) - 2 * np.outer(normal, normal) / max(normal @ normal, 1e-24)
        errors[i, :-1, :count], errors[i, -1, :count] = V @ reflection + (1 - share) * weights[i], -1
    return errors


def laplacian_eigenmap(
    X: np.ndarray, n_neighbors: int, n_components: int = 2, gamma: float = 0
) -> np.ndarray:
    """`n_neighbors` counts the row itself."""
    directed = _heat_graph(X, n_neighbors - 1, gamma)
    W = (directed + directed.T) / 2
    scaling = sp.diags_array(W.sum(axis=1) ** -0.5)
    return scaling @ smallest_eigenpairs(sp.eye_array(len(X)) - scaling @ W @ scaling, n_components)[1]


def locality_preserving_projection(
    X: np.ndarray, n_neighbors: int, n_components: int = 2, gamma: float | None = None
) -> np.ndarray:
    """The projected rows, for X of full column rank."""
    directed = _heat_graph(X, n_neighbors, gamma)
    W = directed.maximum(directed.T)
    degrees = W.sum(axis=1)
    X = X - np.average(X, axis=0, weights=degrees)
    spread = X.T @ (degrees[:, None] * X)
    return X @ scipy.linalg.eigh(spread - X.T @ (W @ X), spread)[1][:, :n_components]


def _heat_graph(X: np.ndarray, k: int, gamma: float | None) -> sp.csr_array:
    lengths, neighbors = kneighbors(X, k)
    weights = np.exp(-(1 / np.mean(lengths**2) if gamma is None else gamma) * lengths**2)
    return sp.csr_array(
        (weights.ravel(), neighbors.ravel(), np.arange(0, weights.size + 1, k)), (len(X),) * 2
    )
