"""Starting factors for NMF."""

import numpy as np

from lowdim._routines.arrays import Matrix
from lowdim._routines.nmf.objective import stored_values
from lowdim._routines.projection import inverse_or_zero, project
from lowdim._routines.svd import truncated_svd

# Singular pairs, entries and differences below this share count as 0, or rounding would choose the start.
_NOISE = 1e-6


def starting_factors(X: Matrix, k: int, init: str, rng: np.random.RandomState) -> list[np.ndarray]:
    """W (n, k) and H transposed (d, k) for complete X. Multiplying X by c multiplies both by √c."""
    mean = float(stored_values(X).sum(dtype=np.float64)) / X.shape[0] / X.shape[1]
    if init == "random" or mean == 0:
        return [(np.sqrt(mean / k) * np.abs(rng.standard_normal((n, k)))).astype(X.dtype) for n in X.shape]
    factors = nndsvd(X, k)
    if init != "nndsvd":
        fill = np.sqrt(mean / k)
        for factor in factors:
            zeros = factor == 0
            noise = np.abs(rng.standard_normal(zeros.sum())) / 100 if init == "nndsvdar" else 1
            np.place(factor, zeros, fill * noise)
    return factors


def nndsvd(X: Matrix, k: int) -> list[np.ndarray]:
    """The heavier signed part of each singular pair (Boutsidis and Gallopoulos, 2008)."""
    values, axes = truncated_svd(X, k, n_iter=2)
    right = np.ascontiguousarray((axes * (values > _NOISE * values[0])[:, None]).T, X.dtype)
    pair = [project(X, right), right]
    positive = [np.maximum(vectors, 0) for vectors in pair]
    negative = [part - vectors for part, vectors in zip(positive, pair, strict=True)]
    sizes = np.sqrt([[np.einsum("ij,ij->j", part, part) for part in sign] for sign in (positive, negative)])
    weights = sizes.prod(axis=1)
    flip = weights[1] > weights[0] * (1 + _NOISE)
    scales = np.sqrt(np.where(flip, weights[1], weights[0])) * inverse_or_zero(
        np.where(flip, sizes[1], sizes[0])
    )
    factors = [
        np.where(flip, minus, plus) * scale
        for plus, minus, scale in zip(positive, negative, scales, strict=True)
    ]
    for factor in factors:
        factor *= factor > _NOISE * np.sqrt(values[0] / len(factor))
    return factors
