"""Affinities from a neighbour graph, and the eigenvectors of their Laplacian."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from lowdim._routines.arrays import Matrix, with_values
from lowdim._routines.eigen import canonical_signs
from lowdim._routines.graphs import component_labels
from lowdim._routines.projection import inverse_or_zero
from lowdim._routines.smallest import smallest_eigenpairs
from lowdim._runtime.memory import require_memory

# However long, an edge keeps e to minus this power, so that a connected graph stays connected.
_LARGEST_EXPONENT = 25.0


class Eigenmap(NamedTuple):
    """Solutions of (D - W) y = value × D y with y'D y = 1, where D holds the row sums of W."""

    values: np.ndarray
    vectors: np.ndarray

    def extend(self, averages: np.ndarray) -> np.ndarray:
        """Nyström's formula, from a row's affinity-weighted average of `vectors`."""
        shrinkage = 1 - self.values
        # At an eigenvalue of 1 the neighbours say nothing about a row, and the formula has no limit.
        return averages / np.where(np.abs(shrinkage) > 1e-3, shrinkage, 1)


def heat_width(lengths: np.ndarray, gamma: float | None) -> float:
    """The length at which the heat kernel falls to 1 / e: by default the root mean square of the edges."""
    if gamma is not None:
        return gamma**-0.5 if gamma else np.inf
    peak = lengths.max(initial=0)
    return float(peak * np.sqrt(np.mean((lengths / peak) ** 2))) if peak else np.inf


def heat_weights(lengths: np.ndarray, width: float) -> np.ndarray:
    """exp(-(length / width)²). An infinite width gives every edge the weight 1."""
    if width == np.inf:
        return np.ones(lengths.shape)
    return np.exp(-((np.minimum(lengths, width * _LARGEST_EXPONENT**0.5) / width) ** 2))


def heat_graph(graph: Matrix, width: float) -> Matrix:
    return with_values(graph, heat_weights(graph.data, width))


def affinity_components(affinity: Matrix) -> np.ndarray:
    """Each row's connected component under the positive entries of a symmetric matrix."""
    if sp.issparse(affinity):
        return component_labels(affinity > 0)[1]
    labels, count = np.full(len(affinity), -1, np.int32), 0
    while (unseen := np.flatnonzero(labels < 0)).size:
        pending = [unseen[0]]
        labels[unseen[0]] = count
        while pending and unseen.size:
            near = affinity[pending.pop(), unseen] > 0
            labels[unseen[near]] = count
            pending.extend(unseen[near])
            unseen = unseen[~near]
        count += 1
    return labels


def laplacian_eigenmap(
    affinity: Matrix, k: int, tol: float = 1e-8, components: np.ndarray | None = None
) -> Eigenmap:
    """The k smallest solutions after the constant, for a symmetric non-negative array or CSR matrix.

    The diagonal is ignored. Give the `components` of a graph that is not connected: the first vectors then
    set its largest components apart. A row with no edge lies at the origin.
    """
    laplacian, degrees, unit = _normalised_laplacian(affinity)
    roots = np.sqrt(degrees)
    null = (
        (roots / np.linalg.norm(roots))[None] if components is None else _null_vectors(degrees, components, k)
    )
    values, vectors = np.zeros(len(null) - 1), null[1:].T
    if len(values) < k:
        found = smallest_eigenpairs(laplacian, k - len(values), null, tol=tol)
        values, vectors = np.r_[values, found[0]], np.c_[vectors, found[1]]
    embedding = vectors * inverse_or_zero(roots)[:, None]
    # Dividing by a tiny root magnifies the solver's error, so such rows are placed by their neighbours.
    faint = np.flatnonzero(degrees < 1e-6 * degrees.max())
    if len(faint):
        others = sp.csr_array(laplacian[faint]) - sp.eye_array(len(roots), format="csr")[faint]
        averages = -(others @ vectors) * inverse_or_zero(roots[faint])[:, None]
        embedding[faint] = Eigenmap(values, embedding).extend(averages)
    return Eigenmap(values, embedding * (canonical_signs(embedding) / np.sqrt(unit)))


def _normalised_laplacian(affinity: Matrix) -> tuple[Matrix, np.ndarray, float]:
    """I - D^-½ W D^-½ in float64, the degrees in units of the largest affinity, and that unit."""
    n = affinity.shape[0]
    if sp.issparse(affinity):
        # The sum stores every diagonal entry, and no duplicate.
        W = affinity.astype(np.float64, copy=False) + sp.eye_array(n, format="csr")
        counts = np.diff(W.indptr)
        values, diagonal = (
            W.data,
            np.flatnonzero(W.indices == np.repeat(np.arange(n, dtype=W.indices.dtype), counts)),
        )
    else:
        require_memory(8 * n * n, f"A {n:,} × {n:,} Laplacian", 'Use affinity="nearest_neighbors".')
        W = np.array(affinity, np.float64, order="C")
        values, diagonal = W.reshape(-1), np.arange(n) * (n + 1)
    values[diagonal] = 0
    unit = float(values.max())
    if not unit > 0:
        raise ValueError(
            "No two rows have a positive affinity. With a kernel, lower gamma or scale the data."
        )
    values /= unit
    degrees = W @ np.ones(n)
    inverse = inverse_or_zero(np.sqrt(degrees))
    if sp.issparse(W):
        values *= np.repeat(-inverse, counts)
        values *= inverse[W.indices]
    else:
        W *= -inverse[:, None]
        W *= inverse
    values[diagonal] = 1
    return W, degrees, unit


def _null_vectors(degrees: np.ndarray, components: np.ndarray, k: int) -> np.ndarray:
    """Orthonormal rows: the trivial vector, then up to k that each set a component against the rest."""
    volumes = np.bincount(components, degrees)
    largest = np.argsort(-volumes, kind="stable")[: min(k, np.count_nonzero(volumes) - 1)]
    rest, rows = np.ones(len(degrees), bool), [np.ones(len(degrees))]
    for component in largest:
        inside = components == component
        rest &= ~inside
        rows.append(inside * (degrees[rest].sum() / volumes[component]) - rest)
    null = np.array(rows) * np.sqrt(degrees)
    null /= np.abs(null).max(axis=1, keepdims=True)
    return null / np.linalg.norm(null, axis=1, keepdims=True)
