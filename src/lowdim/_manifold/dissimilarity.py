"""What the estimators that scale a dense matrix of dissimilarities share."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils import Tags

from lowdim._base.data import require_non_negative
from lowdim._base.distances import require_distances
from lowdim._base.estimator import Transformer
from lowdim._base.neighbors import METRIC_RULES
from lowdim._base.parameters import integer
from lowdim._routines.arrays import Matrix, peak_magnitude
from lowdim._routines.metrics import resolve_metric
from lowdim._routines.pairwise import distance_matrix
from lowdim._runtime.memory import require_memory

SCALING_RULES = {"n_components": integer(1)} | {
    name: METRIC_RULES[name] for name in ("metric", "metric_params")
}
_BLOCK_DISTANCES = 2**22


class DissimilarityEmbedding(Transformer):
    """Takes rows and a `metric`, or with "precomputed" the dissimilarities themselves."""

    _allows_missing = False
    metric: str | Callable[..., float]
    metric_params: dict[str, Any] | None
    embedding_: np.ndarray

    @property
    def _accepts_sparse(self) -> bool:  # type: ignore[override]
        return self.metric != "precomputed"

    @property
    def _accepts_nan(self) -> bool:
        return self.metric == "nan_euclidean" or (self._allows_missing and self.metric == "precomputed")

    @property
    def _n_features_out(self) -> int:
        return self.embedding_.shape[1]

    def _adopt_rows(self, X: Any) -> Matrix:
        """Validate and keep the training rows, and resolve the metric."""
        self._X = X = self._validate(X, reset=True, allow_nan=self._accepts_nan, min_samples=2)
        if self.metric == "precomputed":
            require_distances(X)
        self._metric = resolve_metric(self.metric, self.metric_params or {}, X)
        return X

    def _new_rows(self, X: Any) -> Matrix:
        X = self._validate(X, reset=False, allow_nan=self._accepts_nan)
        if self._metric.name == "precomputed":
            require_non_negative(X, "a precomputed distance matrix")
        return X

    def _own_distances(self, remedy: str, among: np.ndarray | None = None) -> np.ndarray:
        """The C-contiguous matrix between the training rows, or some of them."""
        X, n = self._X, self._X.shape[0] if among is None else len(among)
        if self._metric.name == "precomputed":
            return np.ascontiguousarray(X if among is None else X[np.ix_(among, among)])
        require_memory(n * n * X.dtype.itemsize, f"A {n:,} × {n:,} matrix of distances", remedy)
        X = X if among is None else X[among]
        D = self._measured(X, X)
        if self._metric.measure is None:
            require_distances(D, "The metric's matrix of distances")
        return D

    def _map_distances(
        self, X: Matrix, place: Callable[[np.ndarray, slice], np.ndarray], among: np.ndarray | None = None
    ) -> np.ndarray:
        """Stack `place(distances, rows)` over blocks of X, measured to the training rows, or some."""
        given = self._metric.name == "precomputed"
        others = self._X if among is None or given else self._X[among]
        size = max(256, _BLOCK_DISTANCES // (self._X.shape[0] if among is None else len(among)))
        parts = []
        for first in range(0, X.shape[0], size):
            rows = slice(first, first + size)
            if given:
                distances = np.ascontiguousarray(X[rows] if among is None else X[rows, among])
            else:
                distances = self._measured(X[rows], others)
            parts.append(place(distances, rows))
        return np.concatenate(parts)

    def _measured(self, X: Matrix, Y: Matrix) -> np.ndarray:
        D = distance_matrix(X, Y, self._metric)
        if math.isnan(peak_magnitude(D)) and (not self._allows_missing or np.isinf(D).any()):
            raise ValueError("The metric gives an infinite or undefined distance between two rows.")
        if self._metric.measure is None and np.fmin.reduce(D, axis=None) < -1e-12:
            raise ValueError("The metric gives a negative distance between two rows.")
        return D if self._metric.measure else np.maximum(D, 0, out=D)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.allow_nan = self._accepts_nan
        return tags
