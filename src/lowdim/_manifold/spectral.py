"""Laplacian eigenmaps."""

import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from lowdim._base.data import check_matrix, require_non_negative, sparse_output_class
from lowdim._base.estimator import fitted, fitting
from lowdim._base.parameters import CALLABLE, NONE, integer, number, one_of
from lowdim._manifold.base import (
    GRAPH_RULES,
    GraphTransformer,
    distance_index,
    fewest_stored,
    graph_row_finder,
    keep_fitted_rows,
    require_square,
    twins_among,
)
from lowdim._routines.arrays import Matrix
from lowdim._routines.components import connect
from lowdim._routines.graphs import neighbor_graph
from lowdim._routines.laplacian import (
    affinity_components,
    heat_graph,
    heat_weights,
    heat_width,
    laplacian_eigenmap,
)
from lowdim._routines.nystrom import RowFinder, rbf_average, weighted_average
from lowdim._routines.pairwise import kernel_matrix
from lowdim._routines.smallest import require_eigenvector_memory
from lowdim._routines.transposition import symmetrised
from lowdim._routines.twins import degrees, first_copies, first_copies_in_graph, merged
from lowdim._runtime.memory import require_memory

_FROM_NEIGHBORS = ("nearest_neighbors", "heat", "precomputed_nearest_neighbors")
_MOST_DEFAULT_NEIGHBORS = 30


class SpectralEmbedding(GraphTransformer):
    """Embed rows so that those with a high affinity lie close: Laplacian eigenmaps.

    Parameters
    ----------
    n_components : int, default=2
        Dimensions of the embedding.
    affinity : str or callable, default="nearest_neighbors"
        - "nearest_neighbors": 1 between mutual neighbours, and ½ where only one row lists the other.
        - "heat": the same, times exp(-gamma × distance²).
        - "rbf": exp(-gamma × distance²) between all rows.
        - "precomputed": X is a dense or sparse matrix of affinities.
        - "precomputed_nearest_neighbors": as "nearest_neighbors", and X is a graph or matrix of distances.
        - A function from X to its square matrix of affinities. `transform` calls it on the fitted rows
          followed by the new ones.
    gamma : float, optional
        By default 1 / n_features for "rbf", and 1 / the mean squared length of the edges for "heat".
    n_neighbors : int, optional
        Neighbours of each row, itself included. By default n_samples / 10, between 2 and 30, and no more than
        a precomputed graph holds.
    eigen_tol : float or "auto", default="auto"
        The relative accuracy of the eigenvectors; "auto" is 1e-8.
    eigen_solver, random_state
        Accepted for scikit-learn's sake; they have no effect.
    neighbors_algorithm, metric, metric_params
        As ``algorithm``, ``metric`` and ``metric_params`` in `NearestNeighbors`, for "nearest_neighbors" and
        "heat".
    n_jobs : int, optional
        Threads. By default every usable core.
    verbose : bool, default=False
        Show progress bars.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_samples, n_components)
        Solutions of (D − W) y = λ D y with y'D y = 1, where W is `affinity_matrix_` without its diagonal and
        D holds its row sums. They are then averaged over the copies of a row, if there are any.
    eigenvalues_ : ndarray of shape (n_components,)
        Their λ, ascending.
    affinity_matrix_ : ndarray or sparse matrix of shape (n_samples, n_samples)
    component_labels_ : ndarray of shape (n_samples,)
        Each row's connected component, before any were joined.
    n_neighbors_ : int
        The number used, where the affinity uses neighbours.
    gamma_ : float
        The value used, for "rbf" and "heat".
    n_features_in_, feature_names_in_
        The number and names of the fitted columns.

    References
    ----------
    Belkin and Niyogi (2003). Laplacian eigenmaps for dimensionality reduction and data representation. Neural
    Computation 15.

    Bengio et al. (2003). Out-of-sample extensions for LLE, Isomap, MDS, eigenmaps, and spectral clustering.
    NIPS 16.

    Examples
    --------
    >>> from sklearn.datasets import make_swiss_roll
    >>> from lowdim import SpectralEmbedding
    >>> X, _ = make_swiss_roll(1000, random_state=0)
    >>> model = SpectralEmbedding(n_neighbors=10).fit(X[:900])
    >>> model.transform(X[900:]).shape
    (100, 2)
    """

    _rules = GRAPH_RULES | {
        "affinity": one_of(*_FROM_NEIGHBORS, "rbf", "precomputed") | CALLABLE,
        "gamma": number(0) | NONE,
        "eigen_solver": one_of("arpack", "lobpcg", "amg") | NONE,
        "eigen_tol": number(0) | one_of("auto"),
        "n_neighbors": integer(1) | NONE,
    }

    def __init__(
        self,
        n_components: int = 2,
        *,
        affinity: str | Callable[..., Any] = "nearest_neighbors",
        gamma: float | None = None,
        random_state: Any = None,
        eigen_solver: str | None = None,
        eigen_tol: float | str = "auto",
        n_neighbors: int | None = None,
        neighbors_algorithm: str = "auto",
        metric: str | Callable[..., float] = "euclidean",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.affinity = affinity
        self.gamma = gamma
        self.random_state = random_state
        self.eigen_solver = eigen_solver
        self.eigen_tol = eigen_tol
        self.n_neighbors = n_neighbors
        self.neighbors_algorithm = neighbors_algorithm
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs = n_jobs
        self.verbose = verbose

    @fitting
    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Embed the rows of X."""
        rows = self._validate(X, reset=True, min_samples=2)
        self._require_enough_rows(rows.shape[0])
        require_eigenvector_memory(rows.shape[0], self.n_components)
        if self.affinity in _FROM_NEIGHBORS:
            edges = self._neighbor_graph(rows)
            joined, self.component_labels_ = connect(edges, self._index, required=False)
            linked, firsts = joined is not edges, first_copies_in_graph(edges)
            mean = symmetrised(heat_graph(joined, self._width), "blend", 0.5)
            affinity = mean + sp.eye_array(rows.shape[0], format="csr")
        else:
            affinity, firsts = self._whole_affinity(rows), first_copies(rows)
            self.component_labels_, linked = affinity_components(affinity), False
        unjoined = self.component_labels_ if self.component_labels_.any() and not linked else None
        tol = 1e-8 if isinstance(self.eigen_tol, str) else self.eigen_tol
        self._map = laplacian_eigenmap(affinity, self.n_components, tol, unjoined)
        if firsts is not None:
            self._map = self._map._replace(vectors=merged(self._map.vectors, firsts, degrees(affinity)))
        if unjoined is not None:
            warnings.warn(
                f"The affinities fall into {unjoined.max() + 1} connected components, so the first "
                "coordinates only tell those apart; see component_labels_.",
                stacklevel=3,
            )
        self.affinity_matrix_ = sparse_output_class()(affinity) if sp.issparse(affinity) else affinity
        self.embedding_, self.eigenvalues_ = self._map.vectors.astype(rows.dtype), self._map.values
        self._n_features_out = self.n_components
        return self

    def fit_transform(self, X: ArrayLike, y: None = None) -> np.ndarray:
        """Embed the rows of X and return `embedding_`."""
        return self.fit(X).embedding_

    @fitted
    def transform(self, X: ArrayLike) -> np.ndarray:
        """Place new rows by Nyström's formula. Precomputed input has a column for each fitted row."""
        queries, vectors = self._validate(X, reset=False), self._map.vectors
        if self._is_precomputed():
            require_non_negative(queries, "a precomputed matrix")
        if self.affinity in _FROM_NEIGHBORS:
            lengths, neighbors = self._index.nearest(queries, max(self.n_neighbors_ - 1, 1))
            weights = heat_weights(lengths, self._width)
            twins = twins_among(queries, lengths, neighbors, self._graph_finder)
            averages = np.einsum("ij,ijk->ik", weights, vectors[neighbors]) / weights.sum(axis=1)[:, None]
        elif self.affinity == "rbf":
            averages, twins = rbf_average(queries, self._rows, self.gamma_, vectors)
        else:
            affinities = queries
            if callable(self.affinity):
                stack = sp.vstack if sp.issparse(queries) or sp.issparse(self._rows) else np.vstack
                affinities = self._called(self.affinity, stack([self._rows, queries]))[
                    len(vectors) :, : len(vectors)
                ]
            averages, twins = weighted_average(affinities, vectors), self._finder.find(queries)
        return keep_fitted_rows(self._map.extend(averages), self.embedding_, twins, queries.dtype)

    def _neighbor_graph(self, X: Matrix) -> Matrix:
        self._index = distance_index(X) if self._is_precomputed() else self._index_of(X)
        n, self._graph_finder = X.shape[0], graph_row_finder(self._index)
        if self.n_neighbors is not None and self.n_neighbors > n:
            raise ValueError(f"n_neighbors={self.n_neighbors} must be at most n_samples={n}.")
        most = _MOST_DEFAULT_NEIGHBORS
        if self.n_neighbors is None and self._is_precomputed() and sp.issparse(X):
            most = min(most, 1 + fewest_stored(X))
        self.n_neighbors_ = self.n_neighbors or max(min(n // 10, most), 2)
        edges, self._width = neighbor_graph(self._index, None, max(self.n_neighbors_ - 1, 1)), np.inf
        if self.affinity == "heat":
            self._width = heat_width(edges.data, self.gamma)
            self.gamma_ = 1 / self._width / self._width if self.gamma is None else self.gamma
        return edges

    def _whole_affinity(self, X: Matrix) -> Matrix:
        self._rows = X
        if self.affinity == "rbf":
            self.gamma_ = 1 / X.shape[1] if self.gamma is None else self.gamma
            n = X.shape[0]
            require_memory(16 * n * n, f"The affinity of {n:,} rows", 'Use affinity="nearest_neighbors".')
            X = X.astype(np.float64, copy=False)  # Small affinities hold a graph together.
            return kernel_matrix(X, X, "rbf", gamma=self.gamma_)
        affinity = self._called(self.affinity, X) if callable(self.affinity) else X
        require_non_negative(affinity, "a precomputed affinity matrix")
        require_square(affinity)
        self._finder = RowFinder(X)
        if not (asymmetry := abs(affinity - affinity.T).max()):
            return affinity
        if asymmetry > 1e-5 * affinity.max():
            warnings.warn(
                "The affinity matrix is not symmetric, so it was averaged with its transpose.", stacklevel=4
            )
        return affinity / 2 + affinity.T / 2

    @staticmethod
    def _called(function: Callable[..., Any], X: Matrix) -> Matrix:
        affinity, n = check_matrix(function(X), "affinity", sparse=True), X.shape[0]
        if affinity.shape != (n, n):
            raise ValueError(f"The affinity function must return shape ({n}, {n}); got {affinity.shape}.")
        require_non_negative(affinity, "SpectralEmbedding by the affinity function")
        return affinity

    def _is_precomputed(self) -> bool:
        by_metric = self.affinity in _FROM_NEIGHBORS and self.metric == "precomputed"
        return by_metric or self.affinity in ("precomputed", "precomputed_nearest_neighbors")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self._is_precomputed()
        return tags
