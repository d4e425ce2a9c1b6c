"""The neighbour graph as a pipeline step."""

from collections.abc import Callable
from typing import Any, Self

from numpy.typing import ArrayLike

from lowdim._base.estimator import Transformer, fitted, fitting
from lowdim._neighbors.base import COUNT, MODE, NeighborsBase
from lowdim._routines.arrays import Matrix


class KNeighborsTransformer(NeighborsBase, Transformer):
    """Turn rows into a sparse graph of their exact nearest fitted rows.

    The graph feeds any estimator with ``metric="precomputed"``, so one search can serve many fits.

    Parameters
    ----------
    mode : {"distance", "connectivity"}, default="distance"
        Store distances or ones.
    n_neighbors : int, default=5
        Neighbours of each row. A fitted row finds itself, so "distance" stores one more.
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
    >>> from lowdim import KNeighborsTransformer
    >>> graph = KNeighborsTransformer(n_neighbors=1).fit_transform([[0], [1], [5]])
    >>> graph.indices, graph.data
    (array([0, 1, 1, 0, 2, 1], dtype=int32), array([0., 1., 0., 1., 0., 4.]))
    """

    _rules = {**NeighborsBase._rules, "mode": MODE, "n_neighbors": COUNT}

    def __init__(
        self,
        *,
        mode: str = "distance",
        n_neighbors: int = 5,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: str | Callable[..., float] = "minkowski",
        p: float | None = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.mode = mode
        self.n_neighbors = n_neighbors
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.n_jobs = n_jobs

    @fitting
    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Index the rows of X."""
        self._fit_index(X)
        self._n_features_out = self.n_samples_fit_
        return self

    @fitted
    def transform(self, X: ArrayLike) -> Matrix:
        """The CSR graph of shape (n_queries, n_samples_fit_), each row nearest first."""
        return self._graph(*self._queries(X), self.n_neighbors + (self.mode == "distance"), self.mode)
