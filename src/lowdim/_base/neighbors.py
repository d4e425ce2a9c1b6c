"""What every estimator that searches for neighbours shares."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils import Tags

from lowdim._base.data import require_finite, require_non_negative
from lowdim._base.estimator import Estimator
from lowdim._base.matrices import column_count, flattened
from lowdim._base.parameters import CALLABLE, DICT, NONE, Rule, number, one_of
from lowdim._routines.arrays import Matrix
from lowdim._routines.metrics import Metric, peak_of, resolve_metric
from lowdim._routines.neighbors.index import NeighborIndex

ALGORITHM = one_of("auto", "brute", "kd_tree", "ball_tree", "approximate")
RADIUS = number(0, math.inf, "[]")
METRIC_RULES = {
    "metric": Rule(lambda value: isinstance(value, str), "a string") | CALLABLE,
    "p": number(0, math.inf, "(]") | NONE,
    "metric_params": DICT | NONE,
}


class MetricEstimator(Estimator):
    """An estimator with scikit-learn's `metric`, `p` and `metric_params`."""

    _accepts_sparse = True
    metric: str | Callable[..., float]
    p: float | None
    metric_params: dict[str, Any] | None

    def _make_index(self, X: Any, algorithm: str, min_samples: int = 1) -> NeighborIndex:
        """Validate the training rows, or their precomputed distances, and index them."""
        if self.metric == "column_sum":
            return self._column_sum_index(X, algorithm, min_samples)
        X = self._validate_rows(X, reset=True, min_samples=min_samples, check_finite=False)
        if math.isnan(peak := peak_of(X)):
            require_finite(X, allow_nan=self.metric == "nan_euclidean")
        if self.metric == "precomputed" and X.shape[0] != X.shape[1]:
            raise ValueError(
                f"Precomputed matrix must be square. Input is a {X.shape[0]}x{X.shape[1]} matrix."
            )
        params = dict(self.metric_params or {})
        if self.metric in ("minkowski", "p") and self.p is not None:
            params.setdefault("p", self.p)
        return NeighborIndex(X, resolve_metric(self.metric, params, X), algorithm, peak)

    def _column_sum_index(self, X: Any, algorithm: str, min_samples: int) -> NeighborIndex:
        """X holds matrices, or flat rows whose number of columns is among the metric's parameters."""
        self._n_columns = column_count(np.shape(X), self.metric_params or {})
        X = self._validate_rows(X, reset=True, min_samples=min_samples)
        return NeighborIndex(X, Metric("column_sum", {"n_columns": self._n_columns}), algorithm)

    def _validate_rows(
        self, X: Any, *, reset: bool = False, min_samples: int = 1, check_finite: bool = True
    ) -> Matrix:
        if self.metric == "column_sum":
            X = flattened(X, self._n_columns)
        X = self._validate(
            X,
            reset=reset,
            allow_nan=self.metric == "nan_euclidean",
            check_finite=check_finite,
            min_samples=min_samples,
        )
        if self.metric == "precomputed":
            require_non_negative(X, "a precomputed distance matrix")
        return X

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.allow_nan = self.metric == "nan_euclidean"
        return tags
