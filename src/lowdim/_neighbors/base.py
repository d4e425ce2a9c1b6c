"""The k-nearest-neighbour queries that three estimators offer."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from lowdim._base.data import sparse_output_class
from lowdim._base.estimator import fitted
from lowdim._base.neighbors import ALGORITHM, METRIC_RULES, MetricEstimator
from lowdim._base.parameters import NONE, Rule, integer, one_of
from lowdim._routines.arrays import Matrix
from lowdim._routines.blocks import float_type
from lowdim._routines.graphs import rows_to_graph

MODE = one_of("connectivity", "distance")
COUNT = integer(1)


class NeighborsBase(MetricEstimator):
    _rules: ClassVar[Mapping[str, Rule]] = METRIC_RULES | {
        "n_neighbors": COUNT | NONE,
        "algorithm": ALGORITHM,
        "leaf_size": COUNT,
    }
    n_neighbors: int
    algorithm: str

    def _fit_index(self, X: ArrayLike) -> None:
        self._index = self._make_index(X, self.algorithm)
        metric = self._index.metric
        self.n_samples_fit_ = self._index.X.shape[0]
        self.effective_metric_ = metric.name
        self.effective_metric_params_ = dict(self.metric_params or {})
        self.effective_metric_params_.pop("p", None)
        if metric.name == "minkowski":
            self.effective_metric_params_ = {"w": None} | self.effective_metric_params_ | {"p": metric.p}

    def _queries(self, X: ArrayLike | None, include_self: bool = False) -> tuple[Matrix | None, np.dtype]:
        """The checked queries, and the type of their distances."""
        if X is None:
            return self._index.X if include_self else None, self._index.X.dtype
        queries = self._validate_rows(X)
        return queries, np.promote_types(queries.dtype, self._index.X.dtype)

    def _nearest(self, queries: Matrix | None, k: int | None) -> tuple[np.ndarray, np.ndarray]:
        k = self.n_neighbors if k is None else k
        COUNT.check("n_neighbors", k)
        return self._index.nearest(queries, int(k))

    def _search(self, X: ArrayLike | None, k: int | None) -> tuple[np.ndarray, np.ndarray, np.dtype]:
        """The float64 distances and the indices for a user's queries, and the type to give the distances."""
        k, index = self.n_neighbors if k is None else k, self._index
        # Checking a few queries would take longer than the search, which shows by itself if they are sound.
        if (
            type(k) is int
            and not hasattr(self, "feature_names_in_")
            and (found := index.nearest_to_few(X, k))
        ):
            return found[0], found[1], float_type(X, index.X)
        queries, dtype = self._queries(X)
        return *self._nearest(queries, k), dtype

    @fitted
    def _graph(self, queries: Matrix | None, dtype: np.dtype, k: int | None, mode: str) -> Matrix:
        MODE.check("mode", mode)
        distances, indices = self._nearest(queries, k)
        values = distances.astype(dtype, copy=False) if mode == "distance" else np.ones(indices.shape, dtype)
        return rows_to_graph(values, indices, self.n_samples_fit_, sparse_output_class())

    @fitted
    def kneighbors(
        self, X: ArrayLike | None = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Find the nearest fitted rows, nearest first. Equal distances go to the lower index.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features), optional
            The queries. By default the fitted rows, each without itself.
        n_neighbors : int, optional
            How many to find. By default the estimator's ``n_neighbors``.
        return_distance : bool, default=True
            Whether to return the distances as well as the indices.

        Returns
        -------
        distances, indices : ndarray of shape (n_queries, n_neighbors)
        """
        distances, indices, dtype = self._search(X, n_neighbors)
        return (distances.astype(dtype, copy=False), indices) if return_distance else indices

    @fitted
    def kneighbors_graph(
        self, X: ArrayLike | None = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Matrix:
        """The result of `kneighbors` as a CSR matrix of shape (n_queries, n_samples_fit_).

        Each row holds ones (``mode="connectivity"``) or distances (``mode="distance"``), nearest first.
        A distance of zero is stored.
        """
        return self._graph(*self._queries(X), n_neighbors, mode)
