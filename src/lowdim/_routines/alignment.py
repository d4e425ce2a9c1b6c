"""The sparse matrices whose smallest eigenvectors are locally linear embeddings."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from lowdim._routines.arrays import Matrix, index_type
from lowdim._routines.graphs import component_labels, rows_to_graph, with_edges
from lowdim._routines.patches import Patches, barycentres, eigenpairs
from lowdim._routines.transposition import transposed
from lowdim._runtime.blas import blas_threads
from lowdim._runtime.memory import require_memory
from lowdim._runtime.pool import map_tasks

_BATCH_VALUES = 2**18
_BATCH_SECONDS = 2e-3
_SUMMED_VALUES = 2**22


class Batch(NamedTuple):
    """Rows with equally many neighbours, and those neighbours (m, k) with their distances."""

    rows: np.ndarray
    neighbors: np.ndarray
    lengths: np.ndarray

    def grams(self, patches: Patches, queries: Matrix | None = None) -> np.ndarray:
        return patches.grams(queries, *self)


def barycentric_average(
    patches: Patches,
    queries: Matrix,
    lengths: np.ndarray,
    neighbors: np.ndarray,
    reg: float,
    values: np.ndarray,
) -> np.ndarray:
    """Each query's neighbours' `values`, averaged with the weights that best rebuild the query."""

    def work(rows: np.ndarray) -> np.ndarray:
        weights = barycentres(Batch(rows, neighbors[rows], lengths[rows]).grams(patches, queries), reg)
        # A query so far away that its squared offsets overflow sees all its neighbours as one point.
        weights[np.isnan(weights).any(axis=1)] = 1 / weights.shape[1]
        return np.einsum("ij,ijk->ik", weights, values[neighbors[rows]])

    return np.concatenate(map_tasks(work, _cut(np.arange(len(neighbors)), neighbors.shape[1], patches)))


def reconstruction_matrix(patches: Patches, graph: Matrix, reg: float) -> Matrix:
    """I - W, where row i of W holds the weights that best rebuild row i from its neighbours."""
    n = graph.shape[0]
    indptr = (graph.indptr + np.arange(n + 1)).astype(index_type(graph.nnz + n))
    data, indices = np.empty(graph.nnz + n), np.empty(graph.nnz + n, indptr.dtype)
    data[indptr[:-1]], indices[indptr[:-1]] = 1, np.arange(n)

    def work(batch: Batch) -> None:
        slots = indptr[batch.rows, None] + np.arange(1, batch.neighbors.shape[1] + 1)
        data[slots], indices[slots] = -barycentres(batch.grams(patches), reg), batch.neighbors

    _map_batches(work, patches, graph)
    return sp.csr_array((data, indices, indptr), shape=graph.shape)


def tangent_alignment(patches: Patches, graph: Matrix, n_components: int, reg: float) -> Matrix:
    """The sum over patches of the projection away from the affine functions of their tangent coordinates.

    A row that is nobody's neighbour has no patch, only the weights that rebuild it. If it is far away, it
    would take a tangent direction for itself, and its neighbours need not be near one another.
    """
    n = graph.shape[0]
    listed = np.bincount(graph.indices, minlength=n) > 0
    firsts = np.repeat(graph.indices[graph.indptr[:-1]], np.diff(graph.indptr))
    overlaps = sp.csr_array((np.ones(graph.nnz, bool), (firsts, graph.indices)), shape=graph.shape)
    # Patches of neighbours alone need not overlap enough to hold all rows together.
    if component_labels(overlaps)[0] > 1:
        rows = np.flatnonzero(listed)
        graph = with_edges(graph, rows, rows, np.zeros(len(rows)))

    def work(batch: Batch) -> list[tuple[np.ndarray, np.ndarray]]:
        grams, k, parts = batch.grams(patches), batch.neighbors.shape[1], []
        if (alone := ~listed[batch.rows]).any():
            errors = np.c_[barycentres(grams[alone], reg), -np.ones(alone.sum())]
            parts.append((np.c_[batch.neighbors, batch.rows][alone], errors[:, :, None] * errors[:, None, :]))
        means = np.einsum("ijk->ij", grams) / k
        means -= means.mean(axis=1, keepdims=True) / 2
        grams -= means[:, :, None] + means[:, None, :]
        values, vectors = eigenpairs(grams)
        tangents = vectors[:, :n_components] * (values[:, :n_components, None] > 0)
        tangents -= tangents.mean(axis=2, keepdims=True)
        blocks = np.eye(k) - 1 / k - tangents.transpose(0, 2, 1) @ tangents
        blocks[alone] = 0
        return [*parts, (batch.neighbors, blocks)]

    require_block_memory(np.diff(graph.indptr))
    return _sum_of_blocks([part for parts in _map_batches(work, patches, graph) for part in parts], n)


def modified_alignment(patches: Patches, graph: Matrix, n_components: int, reg: float, tol: float) -> Matrix:
    """The sum of squared errors under several nearly optimal weight vectors a row (Zhang and Wang, 2006)."""

    def decompose(batch: Batch) -> tuple[Any, ...]:
        grams = batch.grams(patches)
        weights = barycentres(grams, reg)
        values, vectors = eigenpairs(grams)
        # For each j, the eigenvalues from the j-th on against those before.
        tails = np.cumsum(values[:, ::-1], axis=1)[:, ::-1]
        with np.errstate(divide="ignore", invalid="ignore"):
            ratios = np.where(tails > 0, tails / (tails[:, :1] - tails), 0)
        return np.c_[batch.neighbors, batch.rows], weights, vectors, np.c_[ratios, np.zeros(len(ratios))]

    def block(position: int) -> tuple[np.ndarray, np.ndarray]:
        (members, weights, vectors, ratios), parts[position] = parts[position], None
        flat = (ratios[:, :-1] < typical) | (ratios[:, :-1] == 0)
        flat[:, -1] = True
        return members, _multiple_weights(weights, vectors, flat.astype(np.float64), tol)

    require_block_memory(np.diff(graph.indptr))
    parts = _map_batches(decompose, patches, graph)
    typical = np.median(np.concatenate([part[3][:, n_components] for part in parts]))
    with blas_threads(1):
        return _sum_of_blocks(map_tasks(block, range(len(parts))), graph.shape[0])


def _multiple_weights(weights: np.ndarray, vectors: np.ndarray, flat: np.ndarray, tol: float) -> np.ndarray:
    """The blocks (m, k + 1, k + 1), the row itself last, from the eigenvectors that `flat` marks with 1."""
    vectors *= flat[:, :, None]
    sums = np.einsum("ijk->ij", vectors)
    share = np.sqrt(np.einsum("ij,ij->i", sums, sums) / flat.sum(axis=1))[:, None]
    # A reflection gives all vectors that same sum, and the regularised weights make it up to 1.
    normal = share * flat - sums
    length = np.linalg.norm(normal, axis=1, keepdims=True)
    normal /= np.where(length > tol, length, np.inf)
    vectors += np.stack([-2 * normal, (1 - share) * flat], axis=2) @ np.concatenate(
        [normal[:, None] @ vectors, weights[:, None]], axis=1
    )
    errors = np.concatenate([vectors, -flat[:, :, None]], axis=2)
    return errors.transpose(0, 2, 1).copy() @ errors


def _cut(rows: np.ndarray, k: int, patches: Patches) -> list[np.ndarray]:
    size = 8 * max(1, int(min(_BATCH_VALUES / k**2, _BATCH_SECONDS / max(patches.seconds(k), 1e-9))) // 8)
    return [rows[first : first + size] for first in range(0, len(rows), size)]


def _map_batches(work: Callable[[Batch], Any], patches: Patches, graph: Matrix) -> list[Any]:
    counts = np.diff(graph.indptr)
    require_memory(256 * int(counts.max()) ** 2, "A batch of patches", "Lower n_neighbors.")

    def run(rows: np.ndarray) -> Any:
        slots = graph.indptr[rows, None] + np.arange(counts[rows[0]])
        return work(Batch(rows, graph.indices[slots], graph.data[slots]))

    sizes = np.flatnonzero(np.bincount(counts)).tolist()
    tasks = [rows for k in sizes for rows in _cut(np.flatnonzero(counts == k), k, patches)]
    with blas_threads(1):
        return map_tasks(run, tasks, label="patches")


def require_block_memory(n_neighbors: np.ndarray) -> None:
    """For the tangent and modified alignments, given each row's number of neighbours."""
    n_values = ((n_neighbors + 1.0) ** 2).sum()
    require_memory(
        20 * n_values, "The alignment of the patches", 'Lower n_neighbors, or use method="standard".'
    )


def _sum_of_blocks(parts: list[tuple[np.ndarray, np.ndarray]], n: int) -> Matrix:
    """The n × n sum of blocks (m, k, k), each in the rows and columns that its members (m, k) name."""
    owners = np.concatenate([members.ravel() for members, _ in parts])
    widths = np.concatenate([np.full(members.size, members.shape[1]) for members, _ in parts])
    narrow = index_type(int(widths.sum()))
    indptr = np.r_[0, np.cumsum(widths)].astype(narrow)
    data, indices, end = np.empty(indptr[-1]), np.empty(indptr[-1], narrow), 0
    parts.reverse()
    while parts:  # Each part is freed as it is copied.
        members, blocks = parts.pop()
        start, end = end, end + blocks.size
        data[start:end] = blocks.ravel()
        indices[start:end].reshape(blocks.shape)[:] = members[:, None, :]
    stacked = sp.csr_array((data, indices, indptr), shape=(len(owners), n))
    gather = transposed(rows_to_graph(np.ones((len(owners), 1)), owners[:, None], n))
    size = max(1, n * _SUMMED_VALUES // (4 * len(data)))
    sums = map_tasks(lambda first: gather[first : first + size] @ stacked, range(0, n, size))
    return sp.vstack(sums, format="csr")
