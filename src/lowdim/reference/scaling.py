"""Stress majorisation, landmark scaling and the measures of an embedding, on dense matrices of distances."""

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.spatial.distance import pdist, squareform

from lowdim.reference.geometry import classical_scaling, place


def landmark_scaling(D: np.ndarray, landmarks: np.ndarray, n_components: int) -> np.ndarray:
    """D runs from the landmarks to every row. The result is on its own principal axes; signs are free."""
    among = D[:, landmarks]
    points = place(among, classical_scaling(among, n_components), D.T)
    left, values, _ = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    return left * values


def disparities(given: np.ndarray, distances: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The monotone fit to the distances of pairs, equal where `given` is, with a mean square of 1."""
    known = weights > 0
    _, group = np.unique(given[known], return_inverse=True)
    mass, fit = np.bincount(group, weights[known]), np.zeros(len(given))
    fit[known] = isotonic_regression(np.bincount(group, (weights * distances)[known]) / mass, weights=mass).x[
        group
    ]
    return fit / np.sqrt(np.average(fit**2, weights=weights))


def smacof(
    D: np.ndarray,
    start: np.ndarray,
    weights: np.ndarray | None = None,
    metric: bool = True,
    max_iter: int = 300,
    eps: float = 1e-6,
) -> tuple[np.ndarray, float]:
    """Plain Guttman transforms. Returns the points and their raw stress."""
    given, points, before = squareform(D, checks=False), start, np.inf
    w = np.ones(len(given)) if weights is None else squareform(weights, checks=False)
    inverse = (
        None if weights is None else np.linalg.pinv(np.diag(squareform(w).sum(axis=1)) - squareform(w), 1e-12)
    )
    for iteration in range(max_iter + 1):
        distances = pdist(points)
        targets = given if metric else disparities(given, distances, w)
        stress = w @ (targets - distances) ** 2
        if iteration == max_iter or before - stress < eps * (w @ distances**2):
            break
        ratios = squareform(w * targets / np.where(distances > 0, distances, np.inf))
        pulled = ratios.sum(axis=1)[:, None] * points - ratios @ points
        points, before = pulled / len(D) if inverse is None else inverse @ pulled, stress
    return points, float(stress)


def neighbor_ranks(D: np.ndarray) -> np.ndarray:
    """The rank, from 1, of each column among its row's neighbours, ties by index. The diagonal ranks last."""
    order = np.argsort(D + np.diag(np.full(len(D), np.inf)), axis=1, kind="stable")
    ranks = np.empty_like(order)
    np.put_along_axis(ranks, order, np.arange(1, len(D) + 1), axis=1)
    return ranks


def trustworthiness(D: np.ndarray, embedded: np.ndarray, k: int) -> float:
    """From the distances in the data and in the embedding. Swapped, they give the continuity."""
    n, excess = len(D), neighbor_ranks(D)[neighbor_ranks(embedded) <= k] - k
    return 1 - 2 * excess.clip(0).sum() / (n * k * (2 * n - 3 * k - 1))


def stress(D: np.ndarray, embedding: np.ndarray) -> float:
    """Kruskal's Stress-1."""
    distances = pdist(embedding)
    return float(np.linalg.norm(squareform(D, checks=False) - distances) / np.linalg.norm(distances))
