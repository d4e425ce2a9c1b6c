"""Made-up images."""

import numpy as np


def noise(n, height, width, dtype=np.uint8, levels=256):
    return np.random.default_rng(0).integers(levels, size=(n, height, width)).astype(dtype)


def labelled(n, height, width, dtype=np.float64, n_classes=4):
    """Classes of unequal size, in no order, whose axes have well separated strengths."""
    rng = np.random.default_rng(1)
    y = rng.permutation(np.r_[np.arange(n_classes), rng.integers(n_classes, size=n - n_classes)])
    falling = np.outer(0.8 ** np.arange(height), 0.8 ** np.arange(width))
    means = 8 * falling * rng.standard_normal((n_classes, height, width))
    return (means[y] + rng.standard_normal((n, height, width))).astype(dtype), y
