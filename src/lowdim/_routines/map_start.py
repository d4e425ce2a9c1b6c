"""A spectral start for the layout of a graph, connected or not."""

from itertools import pairwise

import numpy as np
import scipy.sparse as sp

from lowdim._routines.arrays import Matrix, peak_magnitude, unit_scale, with_values
from lowdim._routines.graphs import component_labels, rows_to_graph
from lowdim._routines.laplacian import laplacian_eigenmap
from lowdim._routines.projection import project
from lowdim._routines.sparse_product import sparse_product
from lowdim._routines.svd import spectrum
from lowdim._routines.transposition import transposed
from lowdim._runtime.blas import blas_threads
from lowdim._runtime.pool import map_ranges

_TOLERANCE = 1e-3
_MOST_SOLVED_ROWS = 2000
_ROWS_PER_SEED = 8
_SMOOTHING_STEPS = 2
# A layout untangles a smaller component from any start.
_FEWEST_SPECTRAL_ROWS = 32
# The share of its box, along each side, that one of several components fills.
_FILL = 0.8


def spectral_start(affinity: Matrix, k: int, X: Matrix, rng: np.random.Generator) -> np.ndarray:
    """Float64 coordinates (n, k) in the unit cube, from a symmetric CSR matrix of positive affinities.

    Each component has its own eigenmap, in a box whose volume follows its size. The boxes are arranged by
    the components' means in X, which holds features or precomputed distances.
    """
    with blas_threads(1):
        count, labels = component_labels(affinity)
        if count == 1:
            return _eigenmap_in_cube(affinity, k, rng)
        sizes, order = np.bincount(labels), np.argsort(labels, kind="stable")
        corners, sides = _boxes(_principal_means(X, labels, sizes, k), sizes)
        start, grouped = rng.random((len(labels), k)), affinity[order][:, order]
        for first, last in pairwise(np.r_[0, sizes.cumsum()]):
            if last - first >= _FEWEST_SPECTRAL_ROWS:
                start[order[first:last]] = _eigenmap_in_cube(grouped[first:last, first:last], k, rng)
    return corners[labels] + sides[labels] * (0.5 + _FILL * (start - 0.5))


def in_unit_cube(points: np.ndarray) -> np.ndarray:
    """Each column stretched to span [0, 1]; a constant one becomes 0."""
    points = points * unit_scale(peak_magnitude(points))
    columns = points.T.copy()  # NumPy reduces long rows far faster than short ones.
    lowest, spans = columns.min(axis=1), np.ptp(columns, axis=1)
    return (points - lowest) / np.where(spans > 0, spans, 1)


def _eigenmap_in_cube(affinity: Matrix, k: int, rng: np.random.Generator) -> np.ndarray:
    n = affinity.shape[0]
    start, found = rng.random((n, k)), min(k, n - 1)
    # Rows with the same neighbours would start on one spot, and no force would part them.
    start[:, :found] *= 1e-4
    start[:, :found] += in_unit_cube(_rough_eigenmap(affinity, found, rng))
    return in_unit_cube(start)


def _rough_eigenmap(affinity: Matrix, k: int, rng: np.random.Generator) -> np.ndarray:
    """The lowest eigenvectors vary slowly, so those of a coarser graph serve, once smoothed."""
    n = affinity.shape[0]
    if n <= max(_MOST_SOLVED_ROWS, 8 * _ROWS_PER_SEED * k):
        return laplacian_eigenmap(affinity, k, _TOLERANCE).vectors
    groups = _groups_around_seeds(affinity, rng)
    vectors = _rough_eigenmap(_between_groups(affinity, groups), k, rng)[groups]
    affinity = with_values(affinity, affinity.data.astype(np.float64))
    degrees = sparse_product(affinity, np.ones((n, 1)))
    for _ in range(_SMOOTHING_STEPS):
        vectors = sparse_product(affinity, vectors) / degrees
    return vectors


def _between_groups(affinity: Matrix, groups: np.ndarray) -> Matrix:
    """The total affinity between each pair of groups."""
    n, count = len(groups), groups.max() + 1
    members = transposed(rows_to_graph(np.ones((n, 1), affinity.dtype), groups[:, None], count))
    ends = groups.astype(affinity.indices.dtype)[affinity.indices]
    to_groups = sp.csr_array((affinity.data, ends, affinity.indptr), shape=(n, count))
    parts = map_ranges(lambda start, stop: members[start:stop] @ to_groups, count, affinity.nnz * 2e-9)
    return sp.vstack(parts, format="csr")


def _groups_around_seeds(affinity: Matrix, rng: np.random.Generator) -> np.ndarray:
    """Each vertex joins the random seed to which it has the heaviest edge, if it has any."""
    n = affinity.shape[0]
    seeds = np.flatnonzero(rng.random(n) < 1 / _ROWS_PER_SEED)
    links, heaviest, leaders = affinity[seeds].tocoo(), np.zeros(n, affinity.dtype), np.arange(n)
    np.maximum.at(heaviest, links.col, links.data)
    best = links.data == heaviest[links.col]
    leaders[links.col[best]] = seeds[links.row[best]]
    leaders[seeds] = seeds
    return (leaders == np.arange(n)).cumsum()[leaders] - 1


def principal_scores(X: Matrix, k: int) -> np.ndarray:
    """The first k principal coordinates in some unit, as float64. Those that X lacks are 0."""
    scale = unit_scale(peak_magnitude(X.data if sp.issparse(X) else X))
    if not 2.0**-30 < scale < 2.0**30:
        X = X.astype(np.float64) * scale
    scores, found = np.zeros((X.shape[0], k)), min(k, *X.shape)
    with blas_threads(1):
        pairs = spectrum(X, found)
        scores[:, :found] = project(X, pairs.axes.T, pairs.mean, dtype=np.float64)
    return scores


def _principal_means(X: Matrix, labels: np.ndarray, sizes: np.ndarray, k: int) -> np.ndarray:
    averaging = sp.csr_array(((1 / sizes).astype(X.dtype)[labels], (labels, np.arange(len(labels)))))
    means = averaging @ X
    if sp.issparse(means):
        means.sort_indices()
    return principal_scores(means.astype(np.float64), k)


def _boxes(places: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The corner and sides of each component's box, from cutting the unit cube across its longest side.

    Only the order of `places` counts, so a far component cannot squeeze the others together.
    """
    corners, sides = np.zeros(places.shape), np.ones(places.shape)
    pending = [np.arange(len(sizes))]
    while pending:
        members = pending.pop()
        axis = sides[members[0]].argmax()
        members = members[np.argsort(places[members, axis], kind="stable")]
        shares = sizes[members].cumsum() / sizes[members].sum()
        cut = np.abs(shares[:-1] - 0.5).argmin()
        low, high = members[: cut + 1], members[cut + 1 :]
        sides[low, axis] *= shares[cut]
        sides[high, axis] *= 1 - shares[cut]
        corners[high, axis] += sides[low[0], axis]
        pending += [part for part in (low, high) if len(part) > 1]
    return corners, sides
