"""Separability criteria, column scores and subset searches. Most assume that every column varies."""

from collections.abc import Callable
from itertools import combinations

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import digamma, entr, softmax
from scipy.stats import nhypergeom

Gaussian = tuple[float, np.ndarray, np.ndarray]
SubsetCriterion = Callable[[list[int]], float]


def gaussians(X: np.ndarray, y: np.ndarray, ridge: float = 1e-9) -> list[Gaussian]:
    """The prior, mean and covariance of each class."""
    parts, diagonal = [X[y == c].astype(float) for c in np.unique(y)], np.diag(ridge * X.var(0, dtype=float))
    return [(len(part) / len(X), part.mean(axis=0), np.cov(part.T, ddof=0) + diagonal) for part in parts]


def scatters(X: np.ndarray, y: np.ndarray, ridge: float = 1e-9) -> tuple[np.ndarray, np.ndarray]:
    """Sw, with the ridge, and Sb."""
    priors, means, covariances = map(np.array, zip(*gaussians(X, y, ridge), strict=True))
    gaps = means - priors @ means
    return np.tensordot(priors, covariances, 1), gaps.T * priors @ gaps


def trace_ratio(X: np.ndarray, y: np.ndarray, ridge: float = 1e-9) -> float:
    within, between = scatters(X, y, ridge)
    return between.trace() / within.trace()


def fisher_criterion(X: np.ndarray, y: np.ndarray, ridge: float = 1e-9) -> float:
    return np.linalg.solve(*scatters(X, y, ridge)).trace()


def determinant_ratio(X: np.ndarray, y: np.ndarray, ridge: float = 1e-9) -> float:
    within, between = scatters(X, y, ridge)
    return np.exp(_log_det(within + between) - _log_det(within))


def fisher_score(X: np.ndarray, y: np.ndarray, ridge: float = 1e-9) -> np.ndarray:
    within, total = sum(np.mean(y == c) * X[y == c].var(axis=0) for c in np.unique(y)), X.var(axis=0)
    return (total - within) / (within + ridge * total)


def chernoff(X: np.ndarray, y: np.ndarray, s: float = 0.5, ridge: float = 1e-9) -> float:
    def distance(gap: np.ndarray, A: np.ndarray, B: np.ndarray) -> float:
        mixed = (1 - s) * A + s * B
        logs = _log_det(mixed) - (1 - s) * _log_det(A) - s * _log_det(B)
        return (s * (1 - s) * gap @ np.linalg.solve(mixed, gap) + logs) / 2

    return _mean_over_pairs(distance, gaussians(X, y, ridge))


def divergence(X: np.ndarray, y: np.ndarray, ridge: float = 1e-9) -> float:
    def distance(gap: np.ndarray, A: np.ndarray, B: np.ndarray) -> float:
        outer = np.outer(gap, gap)
        return (np.linalg.solve(A, B + outer) + np.linalg.solve(B, A + outer)).trace() / 2 - len(gap)

    return _mean_over_pairs(distance, gaussians(X, y, ridge))


def generalized_entropy(X: np.ndarray, y: np.ndarray, alpha: float = 2, ridge: float = 1e-9) -> float:
    logs = [
        np.log(prior) - (_log_det(S) + np.sum((X - mean).T * np.linalg.solve(S, (X - mean).T), axis=0)) / 2
        for prior, mean, S in gaussians(X, y, ridge)
    ]
    posterior = softmax(logs, axis=0)
    if alpha == 1:
        return entr(posterior).sum(axis=0).mean() / np.log(2)
    return ((posterior**alpha).sum(axis=0).mean() - 1) / (2 ** (1 - alpha) - 1)


def mutual_information(x: np.ndarray, y: np.ndarray, n_neighbors: int = 3) -> float:
    """Ross's estimate for one column, averaged over the orders of rows at equal distances."""
    terms = []
    for i in range(len(x)):
        distances, same = np.delete(np.abs(x - x[i]), i), np.delete(y == y[i], i)
        k = min(n_neighbors, same.sum())
        radius = np.sort(distances[same])[k - 1]
        inside, shell = distances < radius, distances == radius
        wanted, others = k - np.sum(inside & same), np.sum(shell & ~same)
        passed = np.arange(others + 1)
        chances = nhypergeom.pmf(passed, shell.sum(), others, wanted) if others else np.ones(1)
        terms.append(digamma(k) - digamma(same.sum() + 1) - chances @ digamma(inside.sum() + wanted + passed))
    return max(0, digamma(len(x)) + np.mean(terms))


def relieff(X: np.ndarray, y: np.ndarray, n_neighbors: int = 10) -> np.ndarray:
    X = (X - X.min(axis=0)) / np.ptp(X, axis=0)
    distances, scores = cdist(X, X, "cityblock"), np.zeros(X.shape[1])
    for c in np.unique(y):
        members = np.flatnonzero(y == c)
        for i in range(len(X)):
            others = members[members != i]
            if len(nearest := others[np.argsort(distances[i, others], kind="stable")[:n_neighbors]]):
                weight = -1 if y[i] == c else len(members) / np.sum(y != y[i])
                scores += weight * np.abs(X[nearest] - X[i]).mean(axis=0)
    return scores / len(X)


def fisher_of_subsets(X: np.ndarray, y: np.ndarray) -> SubsetCriterion:
    """tr(Sw⁻¹ Sb) for any columns, from scatter matrices that are formed once."""
    within, between = scatters(X, y)
    within[np.diag_indices_from(within)] += within.diagonal() == 0

    def criterion(columns: list[int]) -> float:
        block = np.ix_(columns, columns)
        return np.linalg.solve(within[block], between[block]).trace()

    return criterion


def forward(criterion: SubsetCriterion, d: int, k: int) -> list[int]:
    members: list[int] = []
    for _ in range(k):
        members = max(([*members, j] for j in range(d) if j not in members), key=criterion)
    return members


def backward(criterion: SubsetCriterion, d: int, k: int) -> list[int]:
    members = list(range(d))
    while len(members) > k:
        members = max(map(list, combinations(members, len(members) - 1)), key=criterion)
    return members


def exhaustive(criterion: SubsetCriterion, d: int, k: int) -> list[int]:
    return max(map(list, combinations(range(d), k)), key=criterion)


def _log_det(matrix: np.ndarray) -> float:
    return np.linalg.slogdet(matrix)[1]


def _mean_over_pairs(distance: Callable[..., float], classes: list[Gaussian]) -> float:
    pairs = [(p * q, distance(a - b, A, B)) for (p, a, A), (q, b, B) in combinations(classes, 2)]
    return sum(weight * value for weight, value in pairs) / sum(weight for weight, _ in pairs)
