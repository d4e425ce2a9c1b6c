"""Kernel methods on a Gram matrix K of the training rows, polynomial features, and an autoencoder's step."""

from itertools import combinations, combinations_with_replacement

import numpy as np
import scipy.linalg
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax


def centre_kernel(K: np.ndarray) -> np.ndarray:
    return K - K.mean(axis=0) - K.mean(axis=1, keepdims=True) + K.mean()


def nystroem(K: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """The approximation of K through these rows."""
    return K[:, landmarks] @ np.linalg.solve(K[np.ix_(landmarks, landmarks)], K[landmarks])


def kernel_pca(K: np.ndarray, k: int) -> np.ndarray:
    """The training rows' coordinates."""
    values, vectors = scipy.linalg.eigh(centre_kernel(K), subset_by_index=(len(K) - k, len(K) - 1))
    return (vectors * np.sqrt(values.clip(0)))[:, ::-1]


def kernel_fda(K: np.ndarray, y: np.ndarray, ridge: float) -> np.ndarray:
    """The training rows' discriminants, from Fisher's problem on explicit features."""
    F, penalty = _features(K, ridge)
    classes, labels = np.unique(y, return_inverse=True)
    means = np.array([F[y == label].mean(axis=0) for label in classes])[labels]
    within = (F - means).T @ (F - means) + penalty
    vectors = scipy.linalg.eigh(means.T @ means / len(F), within / len(F))[1]
    return F @ vectors[:, : -len(classes) : -1]


def kernel_fda_temperature(K: np.ndarray, y: np.ndarray, ridge: float) -> float:
    """From a ridge regression of the classes without each row, mapped to the full fit's discriminants."""
    (F, penalty), scores = _features(K, ridge), kernel_fda(K, y, ridge)
    F, penalty = np.c_[F, np.ones(len(F))], np.pad(penalty, (0, 1))
    own = y[:, None] == np.unique(y)

    def weights(rows: np.ndarray) -> np.ndarray:
        return np.linalg.solve(F[rows].T @ F[rows] + penalty, F[rows].T @ own[rows])

    rows, centroids = np.arange(len(F)), own.T @ scores / own.sum(axis=0)[:, None]
    left_out = (
        np.array([F[i] @ weights(rows != i) for i in rows]) @ np.linalg.lstsq(F @ weights(rows), scores)[0]
    )
    logits = left_out @ centroids.T - (centroids**2).sum(axis=1) / 2 + np.log(own.mean(axis=0))
    lead = max(0, (logits[own] - np.where(own, -np.inf, logits).max(axis=1)).min())

    def loss(log: float) -> float:
        return log + lead / np.exp(log) - log_softmax(logits / np.exp(log), axis=1)[own].sum()

    return np.exp(minimize_scalar(loss, bounds=(0, 50)).x)


def kernel_cca(Kx: np.ndarray, Ky: np.ndarray, k: int, ridge: float) -> tuple[np.ndarray, ...]:
    """The regularised correlations, and both views' training scores."""
    features = _features(Kx, ridge), _features(Ky, ridge)
    X, Y = (F / np.sqrt((F**2).sum(axis=0) + penalty.diagonal()) for F, penalty in features)
    left, correlations, right = np.linalg.svd(X.T @ Y)
    u, v = X @ left[:, :k], Y @ right[:k].T
    return correlations[:k], u / u.std(axis=0, ddof=1), v / v.std(axis=0, ddof=1)


def polynomial_features(X: np.ndarray, degree: int, interaction_only: bool = False) -> np.ndarray:
    choose = combinations if interaction_only else combinations_with_replacement
    terms = [list(term) for size in range(degree + 1) for term in choose(range(X.shape[1]), size)]
    return np.column_stack([X[:, term].prod(axis=1) for term in terms])


def autoencoder_gradients(X: np.ndarray, layers: list[np.ndarray], activation: str) -> list[np.ndarray]:
    """Of half the mean squared norm of the rows' errors. The last row of a layer holds its biases."""
    values, slopes = [X], []
    for depth, layer in enumerate(layers, 1):
        total = values[-1] @ layer[:-1] + layer[-1]
        is_linear = activation == "identity" or depth in (len(layers) // 2, len(layers))
        values.append(total if is_linear else np.tanh(total) if activation == "tanh" else total.clip(0))
        slopes.append(1 if is_linear else 1 - values[-1] ** 2 if activation == "tanh" else total > 0)
    errors, gradients = (values.pop() - X) / len(X), []
    for layer in layers[::-1]:
        errors = errors * slopes.pop()
        gradients.append(np.vstack([values.pop().T @ errors, errors.sum(axis=0)]))
        errors = errors @ layer[:-1].T
    return gradients[::-1]


def _features(K: np.ndarray, ridge: float) -> tuple[np.ndarray, np.ndarray]:
    """Centred features with orthogonal columns, and the matrix that the ridge adds to their scatter."""
    values, vectors = np.linalg.eigh(centre_kernel(K))
    kept = values > 1e-12 * values[-1]
    return vectors[:, kept] * np.sqrt(values[kept]), ridge * values[kept].sum() / len(K) * np.eye(kept.sum())
