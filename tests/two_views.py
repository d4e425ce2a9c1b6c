"""Data for the tests of CCA and PLS."""

import numpy as np

# Rows, features and targets that reach each route: moments, rows, rows of a wide view, and row spaces.
SHAPES = [(80, 7, 5), (400, 300, 4), (30, 400, 6), (30, 5, 400), (25, 200, 300)]


def related_views(n=80, p=7, q=5, seed=0):
    rng = np.random.default_rng(seed)
    shared = rng.normal(size=(n, 4)) * [4, 2.5, 1.5, 1]
    return tuple(
        (shared @ rng.normal(size=(4, d)) + rng.normal(size=(n, d))) * rng.uniform(0.5, 2, d) + 5
        for d in (p, q)
    )


def standardised(X):
    return (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)
