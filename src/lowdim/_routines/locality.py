"""Linear maps that keep the neighbours of a graph close."""

import operator

import numpy as np
import scipy.sparse as sp

from lowdim._routines.arrays import Matrix
from lowdim._routines.eigen import canonical_signs
from lowdim._routines.metrics import peak_of, safe_scale, scaled
from lowdim._routines.moments import summarise
from lowdim._routines.neighbors.index import NeighborIndex
from lowdim._routines.projection import project
from lowdim._routines.sparse_product import sparse_product
from lowdim._routines.svd import spectrum
from lowdim._routines.whitening import generalized_eigenpairs
from lowdim._runtime.blas import blas_threads
from lowdim._runtime.memory import require_memory
from lowdim._runtime.pool import map_ranges, reduce_tasks

_ROWS_PER_PRODUCT = 2048


def class_graph(index: NeighborIndex, labels: np.ndarray, k: int) -> Matrix:
    """The distances from each row to its k nearest of the same class, or to all of a smaller class."""
    edges = []
    for members in np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1]):
        if len(members) > 1:
            lengths, nearest = index.subset(members).nearest(None, min(k, len(members) - 1))
            edges.append((lengths.ravel(), np.repeat(members, nearest.shape[1]), members[nearest.ravel()]))
    if not edges:
        raise ValueError("supervised=True needs a class with at least 2 samples.")
    lengths, rows, columns = (np.concatenate(parts) for parts in zip(*edges, strict=True))
    return sp.csr_array((lengths, (rows, columns)), shape=(len(labels), len(labels)))


def locality_axes(X: Matrix, affinity: Matrix, k: int, n_principal: int | None) -> tuple[np.ndarray, ...]:
    """The smallest solutions of X'(D - W) X a = value × X'D X a, for X centred on its D-weighted mean.

    Returns up to k values, their axes (d, k) and the mean. With `n_principal`, the axes lie in the span of
    that many principal axes.
    """
    if (scale := safe_scale(peak_of(X))) != 1:
        values, axes, mean = locality_axes(scaled(X, scale), affinity, k, n_principal)
        with np.errstate(over="ignore"):
            return values, axes * scale, mean / scale
    degrees = affinity @ np.ones(X.shape[0])
    if n_principal is not None:
        found = spectrum(X, n_principal, weights=degrees / degrees.mean())
        basis = found.axes[found.squares > 0].T
        if not basis.size:
            return np.empty(0), basis, found.mean
        values, axes, _ = locality_axes(project(X, basis, found.mean, dtype=np.float64), affinity, k, None)
        axes = basis @ axes
        return values, axes * canonical_signs(axes), found.mean
    moments = summarise(X, weights=degrees, arithmetic="double")
    roughness = _roughness(X, sp.diags_array(degrees, format="csr") - affinity, moments.mean)
    values, axes = generalized_eigenpairs(roughness, moments, k, smallest=True)
    return values.clip(0), axes, moments.mean


def _roughness(X: Matrix, laplacian: Matrix, mean: np.ndarray) -> np.ndarray:
    """X' laplacian X in float64. The mean does not change it, but would cost digits."""
    if sp.issparse(X):
        X = X.astype(np.float64)
        steps = laplacian @ X
        # The columns of `steps` sum to 0 but for their rounding, which the mean in X would magnify.
        return (X.T @ steps).toarray() - np.outer(mean, steps.sum(axis=0))
    require_memory(8 * X.size, "The centred data", "Set pca_components.")
    centred = np.empty(X.shape)
    map_ranges(lambda a, b: np.subtract(X[a:b], mean, out=centred[a:b]), len(X), X.size * 1e-9)

    def work(first: int) -> np.ndarray:
        rows = slice(first, first + size)
        return centred[rows].T @ sparse_product(laplacian[rows], centred)

    size = max(_ROWS_PER_PRODUCT, 2**18 // X.shape[1])
    with blas_threads(1):
        total = reduce_tasks(work, operator.iadd, range(0, len(X), size), scratch_bytes=16 * X.shape[1] ** 2)
    return (total + total.T) / 2
