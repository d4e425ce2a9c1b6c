"""Principal components in a kernel's feature space."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from lowdim._routines.arrays import Matrix
from lowdim._routines.blocks import DOUBLE, SINGLE, float_type
from lowdim._routines.eigen import canonical_signs
from lowdim._routines.kernels.function import Expansion, Kernel
from lowdim._routines.kernels.gram import Gram, KernelRidge, centred_gram, warn_indefinite
from lowdim._routines.kernels.landmarks import Landmarks, coordinate_axes
from lowdim._routines.kernels.symmetric import are_few, symmetric_eigenpairs
from lowdim._routines.moments import EPS32, Moments, merge, summarise
from lowdim._routines.projection import inverse_or_zero, project
from lowdim._routines.scatter import group_means, scatter_about
from lowdim._routines.streams import Blocks
from lowdim._runtime.memory import memory_budget, require_memory

# Eigenvalues below this share of the largest are rounding.
_SMALLEST_SHARE = 1e-12


class Components(NamedTuple):
    """Eigenpairs of the centred Gram matrix, and the function that gives any row's coordinates."""

    values: np.ndarray
    vectors: np.ndarray
    expansion: Expansion


def exact_components(kernel: Kernel, X: Matrix, k: int | None) -> Components:
    """The k largest, or all. A value that is negative, or lost in rounding, is 0."""
    if kernel.origin is not None and 2 * X.shape[1] <= X.shape[0]:
        return landmark_components(coordinate_axes(kernel, X.shape[1]), X, k)
    is_few = are_few(k, X.shape[0])
    found = _in_float32(kernel, X, k) if is_few and X.dtype == SINGLE else None
    if found is None:
        gram = centred_gram(kernel, X, DOUBLE, copies=1 if is_few else 5)
        found = gram, *symmetric_eigenpairs(gram.centred, k)
    gram, values, vectors = found
    floor = gram.noise + _SMALLEST_SHARE * abs(values[0])
    if values[-1] < -100 * floor and not kernel.is_definite:
        warn_indefinite(values[-1], values[0])
    values, vectors = np.where(values > floor, values, 0.0), vectors * canonical_signs(vectors)
    return Components(values, vectors, gram.expansion(vectors * inverse_or_zero(np.sqrt(values))))


def _in_float32(kernel: Kernel, X: Matrix, k: int | None) -> tuple[Gram, np.ndarray, np.ndarray] | None:
    """The matrix and its eigenpairs, unless float32 lacks the range or rounds the weakest away."""
    gram = centred_gram(kernel, X, SINGLE)
    if not 1e-15 < gram.peak < 1e15:
        return None
    values, vectors = symmetric_eigenpairs(gram.centred, k)
    return (gram, values, vectors) if values[-1] > 100 * (gram.noise + gram.eps * values[0]) else None


def landmark_components(landmarks: Landmarks, X: Matrix, k: int | None) -> Components:
    """The same for the landmarks' approximation of the kernel."""
    landmarks = for_components(landmarks, k, float_type(X))
    n, m = X.shape[0], len(landmarks.indices)
    require_memory(24 * n * (k or m), "The embedding", "Lower n_components.")
    if landmarks.sample is not None and len(landmarks.sample.rows) == n:
        features = landmarks.sample.features
        moments = summarise(features)
        values, axes = _principal_axes(moments.scatter, n * landmarks.noise, k)
        expansion = landmarks.expansion(landmarks.block_row(moments.mean), axes)
        scores = project(features, axes, moments.mean)
    else:
        n_bytes = n * m * np.dtype(landmarks.dtype).itemsize
        # Kept blocks spare the scores a second evaluation of the kernel.
        can_keep = not landmarks.whiten_rows and 4 * n_bytes <= memory_budget(4 * n_bytes)
        kept = list(landmarks.blocks(X)) if can_keep else []
        values, expansion = finish_components(landmarks, _moments(landmarks, X, kept), k)
        scores = expansion.of_blocks(kept, float_type(X)) if kept else expansion.at(X)
    signs = canonical_signs(scores)
    vectors = scores * (signs * inverse_or_zero(np.sqrt(values)))
    return Components(values, vectors, expansion.scaled(signs))


def components_in_blocks(
    landmarks: Landmarks, blocks: Blocks, k: int | None, dtype: np.dtype
) -> tuple[np.ndarray, Expansion]:
    """The same without the vectors, which have a row for each row. A second pass settles the signs."""
    landmarks = for_components(landmarks._replace(sample=None), k, dtype)  # It is sent to each worker.
    values, expansion = finish_components(landmarks, blocks.reduce(partial(_moments, landmarks), merge), k)
    deciding = blocks.reduce(partial(_deciding_scores, expansion), _merge_deciding)
    return values, expansion.scaled(canonical_signs(deciding))


def _moments(landmarks: Landmarks, X: Matrix, kept: Sequence[np.ndarray] = ()) -> Moments:
    return reduce(merge, map(_block_moments, kept or landmarks.blocks(X)))


def _block_moments(block: np.ndarray) -> Moments:
    """Squares may underflow float32, since a landmark that is far from this block is near another."""
    if block.dtype == SINGLE:
        mean = group_means(block)[1]
        scatter = scatter_about((block,), mean, SINGLE)
        if np.isfinite(scatter.diagonal()).all():
            return Moments(len(block), mean[0], scatter, EPS32, EPS32)
    return summarise(block, arithmetic="double")


def _deciding_scores(expansion: Expansion, X: Matrix) -> np.ndarray:
    """One row of scores on which the sign rule decides as it does on all."""
    return _merge_deciding(expansion.at(X))


def _merge_deciding(*parts: np.ndarray) -> np.ndarray:
    scores = np.concatenate(parts)
    return np.abs(scores).max(axis=0, keepdims=True) * canonical_signs(scores)


def for_components(landmarks: Landmarks, k: int | None, dtype: np.dtype) -> Landmarks:
    """The landmarks, with arithmetic fine enough for k components."""
    variances = np.sort(landmarks.variances)[::-1]
    return landmarks.resolving(variances[:k][-1], dtype)


def finish_components(landmarks: Landmarks, moments: Moments, k: int | None) -> tuple[np.ndarray, Expansion]:
    """The eigenvalues and the coordinates, from the merged moments of `landmarks.blocks`."""
    scatter = landmarks.finish_scatter(moments.scatter)
    values, axes = _principal_axes((scatter + scatter.T) / 2, moments.weight * landmarks.noise, k)
    return values, landmarks.expansion(moments.mean, axes)


def _principal_axes(scatter: np.ndarray, noise: float, k: int | None) -> tuple[np.ndarray, np.ndarray]:
    """k eigenpairs, or all. Those beyond the rank are zeros."""
    values, axes = symmetric_eigenpairs(scatter, k)
    values = np.where(values > _SMALLEST_SHARE * values[0] + noise, values, 0.0)
    missing = (k or len(values)) - len(values)
    return np.pad(values, (0, missing)), np.pad(axes * (values > 0), ((0, 0), (0, missing)))


def pre_image_map(kernel: Kernel, codes: np.ndarray, X: np.ndarray, alpha: float) -> Expansion:
    """Kernel ridge regression, with an intercept, of the rows on their codes."""
    ridge, mean = KernelRidge(kernel, codes, alpha, relative=False), X.mean(axis=0, dtype=DOUBLE)
    return ridge.expansion(ridge.solve(X - mean))._replace(offset=mean)
