"""Unsupervised neighbour search."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from lowdim._base.data import sparse_output_class
from lowdim._base.estimator import fitted, fitting
from lowdim._base.neighbors import RADIUS
from lowdim._base.parameters import BOOLEAN, NONE, one_of
from lowdim._neighbors.base import MODE, NeighborsBase
from lowdim._routines.arrays import Matrix


class NearestNeighbors(NeighborsBase):
    """Find the exact nearest neighbours, or all neighbours within a radius.

    The neighbours are those of float64 differences, and equal distances go to the lower index.

    Parameters
    ----------
    n_neighbors : int, default=5
        The default for `kneighbors`.
    radius : float, default=1.0
        The default for `radius_neighbors`.
    algorithm : {"auto", "brute", "kd_tree", "ball_tree", "approximate"}, default="auto"
        The route. "auto" and "ball_tree" choose by the data's shape. All give the exact answer but
        "approximate", which finds about 99% of the k nearest, faster on many dense rows.
    leaf_size : int, default=30
        Accepted for scikit-learn's sake; it has no effect.
    metric : str or callable, default="minkowski"
        Any metric of `pairwise_distances`. With "precomputed", X holds distances, dense or sparse.
    p : float, default=2
        The power of the Minkowski metric.
    metric_params : dict, optional
        More arguments for the metric.
    n_jobs : int, optional
        Threads. By default every usable core.

    Attributes
    ----------
    effective_metric_, effective_metric_params_
        The metric in use and its arguments, with "minkowski" at p = 1, 2 or infinity named for what it is.
    n_samples_fit_, n_features_in_, feature_names_in_
        The shape and column names of the fitted data.

    Examples
    --------
    >>> from lowdim import NearestNeighbors
    >>> search = NearestNeighbors(n_neighbors=2).fit([[0, 0], [3, 4], [6, 8]])
    >>> search.kneighbors([[6, 4]])
    (array([[3., 4.]]), array([[1, 2]]))
    """

    _rules = {**NeighborsBase._rules, "radius": RADIUS | NONE}

    def __init__(
        self,
        *,
        n_neighbors: int = 5,
        radius: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: str | Callable[..., float] = "minkowski",
        p: float | None = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.radius = radius
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.n_jobs = n_jobs

    @fitting
    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Index the rows of X. The estimator keeps a reference to X, not a copy."""
        self._fit_index(X)
        return self

    @fitted
    def radius_neighbors(
        self,
        X: ArrayLike | None = None,
        radius: float | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """Find the fitted rows within a distance, its boundary included.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features), optional
            The queries. By default the fitted rows, each without itself.
        radius : float, optional
            By default the estimator's ``radius``.
        return_distance : bool, default=True
            Whether to return the distances as well as the indices.
        sort_results : bool, default=False
            Order each query's neighbours by distance instead of by index.

        Returns
        -------
        distances, indices : ndarray of shape (n_queries,), holding one array for each query
        """
        graph = self.radius_neighbors_graph(X, radius, "distance", sort_results)
        indices = _ragged(graph.indices.astype(np.intp), graph.indptr)
        return (_ragged(graph.data, graph.indptr), indices) if return_distance else indices

    @fitted
    def radius_neighbors_graph(
        self,
        X: ArrayLike | None = None,
        radius: float | None = None,
        mode: str = "connectivity",
        sort_results: bool = False,
    ) -> Matrix:
        """The result of `radius_neighbors` as a CSR matrix of ones, or with ``mode="distance"`` distances."""
        radius = self.radius if radius is None else radius
        RADIUS.check("radius", radius)
        MODE.check("mode", mode)
        queries, dtype = self._queries(X)
        graph = self._index.within(queries, radius, sort_results)
        values = graph.data.astype(dtype, copy=False) if mode == "distance" else np.ones(graph.nnz, dtype)
        return sparse_output_class()((values, graph.indices, graph.indptr), shape=graph.shape)


def _ragged(values: np.ndarray, indptr: np.ndarray) -> np.ndarray:
    return np.fromiter((values[start:stop] for start, stop in pairwise(indptr.tolist())), object)


def kneighbors_graph(
    X: ArrayLike | NeighborsBase,
    n_neighbors: int,
    *,
    mode: str = "connectivity",
    metric: str | Callable[..., float] = "minkowski",
    p: float = 2,
    metric_params: dict[str, Any] | None = None,
    include_self: bool | str = False,
    algorithm: str = "auto",
    n_jobs: int | None = None,
) -> Matrix:
    """The graph that links each row to its nearest neighbours.

    Parameters
    ----------
    X : array-like, sparse matrix or fitted NearestNeighbors
        The rows, of shape (n_samples, n_features).
    n_neighbors : int
        Edges from each row.
    mode : {"connectivity", "distance"}, default="connectivity"
        Store ones or distances.
    metric, p, metric_params, algorithm, n_jobs
        As in `NearestNeighbors`.
    include_self : bool or "auto", default=False
        Whether a row may be its own neighbour. "auto" means yes for "connectivity".

    Returns
    -------
    CSR matrix of shape (n_samples, n_samples)

    Examples
    --------
    >>> from lowdim import kneighbors_graph
    >>> kneighbors_graph([[0], [1], [5]], 1, mode="distance").toarray()
    array([[0., 1., 0.],
           [1., 0., 0.],
           [0., 4., 0.]])
    """
    (BOOLEAN | one_of("auto")).check("include_self", include_self)
    settings: dict[str, Any] = {"metric": metric, "p": p, "metric_params": metric_params}
    search = (
        X
        if isinstance(X, NeighborsBase)
        else NearestNeighbors(algorithm=algorithm, n_jobs=n_jobs, **settings).fit(X)
    )
    for name, value in settings.items():
        if getattr(search, name) is not value and getattr(search, name) != value:
            raise ValueError(f"Got {value!r} for {name}, while the estimator has {getattr(search, name)!r}.")
    if include_self == "auto":
        include_self = mode == "connectivity"
    return search._graph(*search._queries(None, include_self=bool(include_self)), n_neighbors, mode)
