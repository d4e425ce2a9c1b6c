"""Locality preserving projections."""

import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from lowdim._base.estimator import fitted, fitting
from lowdim._base.labels import encode_labels
from lowdim._base.parameters import BOOLEAN, NONE, integer, number, one_of
from lowdim._manifold.base import GRAPH_RULES, GraphTransformer, given_graph_index
from lowdim._routines.arrays import Matrix, in_range
from lowdim._routines.components import connect
from lowdim._routines.graphs import neighbor_graph
from lowdim._routines.laplacian import heat_graph, heat_width
from lowdim._routines.locality import class_graph, locality_axes
from lowdim._routines.projection import project
from lowdim._routines.transposition import symmetrised

_MOST_DEFAULT_PRINCIPAL = 200


class LocalityPreservingProjection(GraphTransformer):
    """The linear map under which neighbours stay closest, relative to the spread of all rows.

    Parameters
    ----------
    n_components : int, default=2
        Dimensions of the projection.
    n_neighbors : int, default=5
        Neighbours of each row, itself aside. Two rows are linked if either lists the other.
    affinity : {"heat", "nearest_neighbors"}, default="heat"
        A link weighs exp(-gamma × distance²), or 1.
    gamma : float, optional
        By default 1 / the mean squared length of the edges.
    supervised : bool, default=False
        Seek neighbours only within each row's class, and link all of a class that has too few.
    pca_components : int, optional
        Work within this many principal axes. By default all are used if there are more rows than columns.
        Otherwise some projection would fit any graph, so n_samples / 5 are used: at most 200, and at least
        twice ``n_components``.
    neighbors_algorithm, metric, metric_params
        As ``algorithm``, ``metric`` and ``metric_params`` in `NearestNeighbors`. A projection needs the
        columns of X, so with "precomputed" the distances go in `fit`'s ``graph``.
    n_jobs : int, optional
        Threads. By default every usable core.
    verbose : bool, default=False
        Show progress bars.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        Solutions of X'(D − W) X a = λ X'D X a with a'X'D X a = 1, where W holds the links' weights, D its row
        sums, and X is centred on `mean_`. Those beyond the rank of X are zero.
    eigenvalues_ : ndarray of shape (n_components,)
        Their λ, ascending; 0 beyond the rank.
    mean_ : ndarray of shape (n_features,)
        The mean of the rows, weighted by D.
    component_labels_ : ndarray of shape (n_samples,)
        Each row's connected component before any were joined; if supervised, its class number.
    n_features_in_, feature_names_in_
        The number and names of the fitted columns.

    References
    ----------
    He and Niyogi (2003). Locality preserving projections. NIPS 16.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from lowdim import LocalityPreservingProjection
    >>> X, y = load_digits(return_X_y=True)
    >>> model = LocalityPreservingProjection(9, supervised=True).fit(X[:1000], y[:1000])
    >>> model.transform(X[1000:]).shape
    (797, 9)
    """

    _rules = GRAPH_RULES | {
        "n_neighbors": integer(1),
        "affinity": one_of("heat", "nearest_neighbors"),
        "gamma": number(0) | NONE,
        "supervised": BOOLEAN,
        "pca_components": integer(1) | NONE,
    }

    def __init__(
        self,
        n_components: int = 2,
        *,
        n_neighbors: int = 5,
        affinity: str = "heat",
        gamma: float | None = None,
        supervised: bool = False,
        pca_components: int | None = None,
        neighbors_algorithm: str = "auto",
        metric: str | Callable[..., float] = "euclidean",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.affinity = affinity
        self.gamma = gamma
        self.supervised = supervised
        self.pca_components = pca_components
        self.neighbors_algorithm = neighbors_algorithm
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs = n_jobs
        self.verbose = verbose

    @fitting
    def fit(self, X: ArrayLike, y: ArrayLike | None = None, *, graph: Matrix | None = None) -> Self:
        """Learn the projection. A sparse `graph` of the rows' distances saves the search for neighbours."""
        rows, k = self._validate(X, reset=True, min_samples=2), self.n_components
        n_principal = self._n_principal(*rows.shape)
        if self.metric == "precomputed" and graph is None:
            raise ValueError(
                'A projection needs features. With metric="precomputed", call fit(X, graph=distances).'
            )
        if self.supervised:
            if graph is not None:
                raise ValueError("supervised=True seeks neighbors within each class, so it takes no graph.")
            self.component_labels_ = encode_labels(y, rows.shape[0])[1]
            edges = joined = class_graph(self._index_of(rows), self.component_labels_, self.n_neighbors)
        else:
            searched = self._index_of(rows) if graph is None else given_graph_index(graph, rows.shape[0])
            edges = neighbor_graph(searched, None, self.n_neighbors)
            by_features = graph is not None and self.metric != "precomputed"
            joined, self.component_labels_ = connect(edges, self._index_of(rows) if by_features else searched)
        weights = heat_graph(
            joined, heat_width(edges.data, self.gamma) if self.affinity == "heat" else np.inf
        )
        values, axes, self.mean_ = locality_axes(rows, symmetrised(weights, "larger"), k, n_principal)
        if np.abs(axes).max(initial=0) > np.finfo(rows.dtype).max:
            raise ValueError(f"X varies so little that its projection overflows {rows.dtype}. Rescale it.")
        if len(values) < k:
            warnings.warn(
                f"X has rank {len(values)}, so the components after that many are zero.", stacklevel=3
            )
        self.eigenvalues_, self.components_ = np.zeros(k), np.zeros((k, rows.shape[1]), rows.dtype)
        self.eigenvalues_[: len(values)], self.components_[: len(values)] = values, axes.T
        self._n_features_out = k
        return self

    @fitted
    def transform(self, X: ArrayLike) -> np.ndarray:
        """Project the rows of X."""
        return in_range(project(self._validate(X, reset=False), self.components_.T, self.mean_))

    def _n_principal(self, n: int, d: int) -> int | None:
        if self.n_components > d:
            raise ValueError(f"n_components={self.n_components} must be at most n_features={d}.")
        if self.pca_components is None:
            return None if n > d else min(max(min(n // 5, _MOST_DEFAULT_PRINCIPAL), 2 * self.n_components), n)
        if self.pca_components < self.n_components:
            raise ValueError(
                f"pca_components={self.pca_components} must be at least n_components={self.n_components}."
            )
        return min(self.pca_components, n, d)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = bool(self.supervised)
        return tags
