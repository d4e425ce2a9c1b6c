"""Distances, kernels, neighbours, geodesics and classical scaling, for dense rows and in float64."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import dijkstra
from scipy.sparse.linalg import eigsh
from scipy.spatial.distance import cdist, pdist, squareform


def pairwise_distances(
    X: np.ndarray, Y: np.ndarray | None = None, metric: str = "euclidean", **params: Any
) -> np.ndarray:
    """Direct differences. A row with no direction is at cosine or correlation distance 1."""
    distances = cdist(X, X if Y is None else Y, "cityblock" if metric == "manhattan" else metric, **params)
    return np.nan_to_num(distances, copy=False, nan=1) if metric in ("cosine", "correlation") else distances


def pairwise_kernels(
    X: np.ndarray,
    Y: np.ndarray | None = None,
    metric: str = "linear",
    gamma: float | None = None,
    degree: float = 3,
    coef0: float = 1,
) -> np.ndarray:
    X = X.astype(float)
    Y = X if Y is None else Y.astype(float)
    if gamma is None:
        gamma = 1 if metric == "chi2" else 1 / X.shape[1]
    match metric:
        case "linear":
            return X @ Y.T
        case "poly":
            return (gamma * X @ Y.T + coef0) ** degree
        case "sigmoid":
            return np.tanh(gamma * X @ Y.T + coef0)
        case "cosine":
            return 1 - pairwise_distances(X, Y, "cosine")
        case "rbf" | "laplacian":
            return np.exp(-gamma * cdist(X, Y, "sqeuclidean" if metric == "rbf" else "cityblock"))
        case "chi2":
            return np.exp(-gamma * np.array([((x - Y) ** 2 / np.where(x + Y, x + Y, 1)).sum(1) for x in X]))
    raise ValueError(f"Unknown kernel {metric!r}.")


def kneighbors(
    X: np.ndarray, k: int, queries: np.ndarray | None = None, metric: str = "euclidean", **params: Any
) -> tuple[np.ndarray, np.ndarray]:
    """Distances and indices of the k nearest rows, ties by index. With no queries, a row skips itself."""
    distances = pairwise_distances(X if queries is None else queries, X, metric, **params)
    if queries is None:
        np.fill_diagonal(distances, np.inf)
    nearest = []
    for row in distances:
        close = np.flatnonzero(row <= np.partition(row, k - 1)[k - 1])
        nearest.append(close[np.argsort(row[close], kind="stable")[:k]])
    return np.take_along_axis(distances, np.array(nearest), axis=1), np.array(nearest)


def radius_neighbors(
    X: np.ndarray, radius: float, queries: np.ndarray | None = None, metric: str = "euclidean", **params: Any
) -> list[np.ndarray]:
    """For each query, the indices of the rows within the radius."""
    near = pairwise_distances(X if queries is None else queries, X, metric, **params) <= radius
    if queries is None:
        np.fill_diagonal(near, False)
    return [np.flatnonzero(row) for row in near]


def kneighbors_graph(X: np.ndarray, k: int) -> Any:
    distances, indices = kneighbors(X, k)
    return sp.csr_matrix((distances.ravel(), indices.ravel(), k * np.arange(len(X) + 1)), (len(X), len(X)))


def geodesic_distances(graph: Any, sources: np.ndarray | None = None) -> np.ndarray:
    return dijkstra(graph, directed=False, indices=sources)


def classical_scaling(D: np.ndarray, n_components: int) -> np.ndarray:
    """The top eigenvectors of the centred −D² / 2, each times the root of its eigenvalue. Signs are free."""
    gram = -0.5 * D.astype(float) ** 2
    gram -= gram.mean(axis=0)
    gram -= gram.mean(axis=1, keepdims=True)
    values, vectors = eigsh(gram, n_components, which="LA", v0=np.cos(np.arange(len(D))))
    return (vectors * np.sqrt(values.clip(0)))[:, ::-1]


def place(D: np.ndarray, embedding: np.ndarray, new_distances: np.ndarray) -> np.ndarray:
    """The coordinates of new points from their distances to the points of a classical scaling."""
    return -0.5 * (new_distances**2 - (D**2).mean(axis=0)) @ embedding / (embedding**2).sum(axis=0)


def isomap(X: np.ndarray, k: int, n_components: int) -> np.ndarray:
    return classical_scaling(geodesic_distances(kneighbors_graph(X, k)), n_components)


def residual_variances(D: np.ndarray, embedding: np.ndarray) -> np.ndarray:
    """1 − r² between D and the distances in the first 1, 2, … columns."""
    given = squareform(D, checks=False)
    counts = range(1, embedding.shape[1] + 1)
    return np.array([1 - np.corrcoef(given, pdist(embedding[:, :k]))[0, 1] ** 2 for k in counts])
