"""Moments, projections and the linear methods, as their definitions read."""

from typing import Any

import numpy as np
import scipy.linalg


def class_scatter(
    X: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The mean of each class, and the weighted scatter about those means."""
    weights = np.ones(len(X)) if weights is None else weights
    means = np.array([np.average(X[labels == c], 0, weights[labels == c]) for c in range(labels.max() + 1)])
    centred = X - means[labels]
    return means, centred.T * weights @ centred


def project(X: np.ndarray, weights: np.ndarray, mean: Any = 0, offset: Any = 0) -> np.ndarray:
    return (X - mean) @ weights + offset


def sparse_product(X: Any, dense: np.ndarray) -> np.ndarray:
    return X @ dense


def principal_components(X: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The k leading axes and the scores, from the smaller of the scatter and Gram matrices."""
    centred = X - X.mean(axis=0)
    if len(X) >= X.shape[1]:
        axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :k].T
    else:
        axes = np.linalg.eigh(centred @ centred.T)[1][:, ::-1][:, :k].T @ centred
        axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    return axes, centred @ axes.T


def fisher_discriminants(X: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The directions (d, classes - 1) that most separate the classes, with unit variance within them."""
    means, within = class_scatter(X, labels)
    gaps = means - X.mean(axis=0)
    vectors = scipy.linalg.eigh(gaps.T * np.bincount(labels) @ gaps, within / len(X))[1]
    return vectors[:, ::-1][:, : len(means) - 1]


def direct_discriminants(X: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Fisher's discriminants within the span of the centred class means."""
    means = np.array([X[labels == c].mean(axis=0) for c in range(labels.max() + 1)])
    span = np.linalg.svd(means - X.mean(axis=0), full_matrices=False)[2][: len(means) - 1].T
    return span @ fisher_discriminants(X @ span, labels)


def latent_posteriors(
    X: np.ndarray, mean: np.ndarray, loadings: np.ndarray, noise: float
) -> tuple[np.ndarray, np.ndarray]:
    """The mean (n, k) and covariance (n, k, k) of z, for x = mean + loadings @ z + noise with NaN missing."""
    k = loadings.shape[1]
    grams = np.tensordot(~np.isnan(X), loadings[:, :, None] * loadings[:, None, :], 1)
    inverses = np.linalg.inv(grams + noise * np.eye(k))
    return np.einsum("nij,nj->ni", inverses, np.nan_to_num(X - mean) @ loadings), noise * inverses


def probabilistic_pca(X: np.ndarray, k: int, n_iter: int) -> tuple[np.ndarray, np.ndarray, float]:
    """The mean, loadings (d, k) and noise variance after plain EM from the PCA of the mean-filled data."""
    mean, observed = np.nanmean(X, axis=0), ~np.isnan(X)
    axes, scores = principal_components(np.where(observed, X, mean), k)
    loadings, noise, values = axes.T * scores.std(axis=0), np.nanvar(X - mean) / 2, np.nan_to_num(X)
    for _ in range(n_iter):
        latent, covariances = latent_posteriors(X, mean, loadings, noise)
        first = np.c_[latent, np.ones(len(X))]
        second = first[:, :, None] * first[:, None, :]
        second[:, :k, :k] += covariances
        products = values.T @ first
        solved = np.linalg.solve(np.tensordot(observed.T, second, 1), products[..., None])[..., 0]
        loadings, mean = solved[:, :k], solved[:, k]
        noise = (np.sum(values**2) - np.sum(solved * products)) / observed.sum()
    return mean, loadings, noise
