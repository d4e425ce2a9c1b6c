"""Small classification problems."""

import numpy as np


def classes(n=120, d=6, n_classes=3, seed=0):
    """Gaussian classes of unequal size, each with its own mean and correlations."""
    rng = np.random.default_rng(seed)
    y = np.minimum(np.arange(n) % (n_classes + 1), n_classes - 1)
    mixing = np.eye(d) + rng.normal(size=(n_classes, d, d)) / (2 * np.sqrt(d))
    X = np.einsum("ni,nij->nj", rng.normal(size=(n, d)), mixing[y]) + rng.normal(size=(n_classes, d))[y] / 2
    return X @ (np.eye(d) + rng.normal(size=(d, d)) / np.sqrt(d)), y


def with_moments(means, covariances, counts=(200, 200)):
    """Classes whose sample means and covariances are exactly those given."""
    parts = []
    for mean, covariance, count in zip(means, covariances, counts, strict=True):
        Z = np.random.default_rng(0).normal(size=(count, np.size(mean)))
        Z = np.linalg.qr(Z - Z.mean(axis=0))[0] * np.sqrt(count)
        parts.append(Z @ np.linalg.cholesky(np.atleast_2d(covariance)).T + mean)
    return np.vstack(parts), np.repeat(np.arange(len(counts)), counts)
