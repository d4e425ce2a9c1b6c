"""Classical scaling: coordinates whose dot products best match a matrix of distances."""

import math
from typing import NamedTuple

import numpy as np

from lowdim._routines.arrays import Matrix, peak_magnitude, unit_scale
from lowdim._routines.eigen import largest_eigenpairs
from lowdim._runtime.blas import blas_threads
from lowdim._runtime.cpu import loops
from lowdim._runtime.pool import map_ranges


class Scaling(NamedTuple):
    """A row with distances D to the fitted rows lands at `offset` + (`scale` × D)² @ `weights`.T."""

    embedding: np.ndarray
    eigenvalues: np.ndarray
    scale: float
    weights: np.ndarray
    offset: np.ndarray

    def place(self, distances: np.ndarray) -> np.ndarray:
        return squared_product(distances, self.scale, self.weights).T + self.offset


def classical_scaling(D: np.ndarray, n_components: int) -> Scaling:
    """The top eigenpairs of −½ J D² J, where J centres, without forming it. D is symmetric and C-contiguous.

    An eigenvalue that is negative, or within rounding of zero, gives a column of zeros.
    """
    n, eps = len(D), float(np.finfo(D.dtype).eps)
    # By the triangle inequality, any one row has the size of the whole.
    scale = unit_scale(peak_magnitude(D[0]))

    def multiply(rows: np.ndarray) -> np.ndarray:
        images = squared_product(D, scale, rows - rows.mean(axis=1, keepdims=True))
        return -0.5 * (images - images.mean(axis=1, keepdims=True))

    values, vectors = largest_eigenpairs(multiply, n, n_components, tol=max(eps, 1e-10))
    values = np.where(values > max(eps, 1e-13) * values[0], values, 0)
    roots = np.sqrt(values)
    weights = np.ascontiguousarray(vectors.T) * (-0.5 / scale / np.where(roots > 0, roots, np.inf))[:, None]
    weights -= weights.mean(axis=1, keepdims=True)
    # The embedding is what `place` gives for the fitted rows, so the two agree whatever residual is left.
    placed = squared_product(D, scale, weights).T
    offset = -placed.mean(axis=0)
    with np.errstate(over="ignore"):
        return Scaling(np.ascontiguousarray(placed + offset), values / scale / scale, scale, weights, offset)


def squared_product(D: np.ndarray, scale: float, rows: np.ndarray) -> np.ndarray:
    """rows @ ((scale × D)²).T in float64."""
    out, product = np.zeros((len(rows), len(D))), loops("scaling").squared_product
    seconds = D.size * (len(rows) + 4) * 3e-11
    map_ranges(lambda start, stop: product(D, scale, rows, out, start, stop), len(D), seconds, multiple=8)
    return out


def place_through_graph(scaling: Scaling, D: np.ndarray, edges: Matrix) -> np.ndarray:
    """Place new rows, whose distances run along one of their `edges` (CSR) and then along D."""
    n, extend = D.shape[1], loops("scaling").extend_paths
    indptr, neighbors = edges.indptr.astype(np.int64), edges.indices.astype(np.int64)
    out = np.empty((edges.shape[0], len(scaling.offset)))

    def work(start: int, stop: int) -> None:
        scratch = np.empty((min(stop - start, max(4, 2**16 // n)), n), D.dtype)
        for first in range(start, stop, len(scratch)):
            paths = scratch[: stop - first]
            extend(D, indptr[first:], neighbors, edges.data, paths)
            out[first : first + len(paths)] = scaling.place(paths)

    map_ranges(work, len(out), edges.nnz * n * 3e-10)
    return out


def reconstruction_error(D: np.ndarray, scaling: Scaling) -> float:
    """The Frobenius norm of −½ J D² J minus the embedding's dot products, over n."""
    n, scale = len(D), scaling.scale
    means = squared_product(D, scale, np.full((1, n), 1 / n))[0]
    means -= means.mean() / 2
    points = scaling.embedding * scale
    # −2 × the residual is D² − (left @ right.T).
    left = np.column_stack([means, np.ones(n), -2 * points])
    right = np.column_stack([np.ones(n), means, points])

    def work(start: int, stop: int) -> float:
        total = 0.0
        for first in range(start, stop, 16):
            rows = slice(first, min(first + 16, stop))
            residual = np.square(np.multiply(D[rows], scale, dtype=np.float64)) - left[rows] @ right.T
            total += np.einsum("ij,ij->", residual, residual)
        return total

    with blas_threads(1):
        return math.sqrt(sum(map_ranges(work, n, D.size * 2e-9))) / 2 / n / scale / scale


def residual_variances(D: np.ndarray, embedding: np.ndarray) -> np.ndarray:
    """For each count of leading columns: 1 − r² between D and the embedded distances, over all pairs."""
    n, scale = len(D), unit_scale(peak_magnitude(D[0]))
    columns = np.ascontiguousarray(embedding.T, np.float64) * scale
    moments = loops("scaling").distance_moments

    def work(start: int, stop: int) -> np.ndarray:
        sums = np.zeros((len(columns) + 1, 3))
        moments(D, scale, columns, start, stop, sums)
        return sums

    means = np.sum(map_ranges(work, n, D.size * len(columns) * 3e-10), axis=0) / (n * (n - 1) / 2)
    first, second, mixed = means.T
    variances = second - first**2
    spread = np.where(variances > 1e-12 * second, variances, np.inf)
    explained = (mixed[1:] - first[1:] * first[0]) ** 2 / (spread[1:] * spread[0])
    # Equal distances have no variance left to explain.
    return np.clip(1 - explained, 0, 1) * np.isfinite(spread[0])
