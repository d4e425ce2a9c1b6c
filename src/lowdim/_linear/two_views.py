"""What CCA and the PLS estimators share: fitting on two views, their scores, and prediction."""

import math
import warnings
from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils import Tags

from lowdim._base.blocks import example_row, require_samples
from lowdim._base.data import is_plain, require_squarable
from lowdim._base.estimator import fitted, fitting
from lowdim._base.parameters import BOOLEAN, Rule, integer, number, require_at_most
from lowdim._dask import is_dask
from lowdim._linear.projecting import (
    WIDEST_STREAMED,
    Projecting,
    check_rows,
    checked_projection,
    comes_in_blocks,
    restored,
)
from lowdim._routines.blocks import contiguous, float_type
from lowdim._routines.cross_decomposition import Decomposition
from lowdim._routines.moments import FEW_COLUMNS, Moments, merge, summarise
from lowdim._routines.projection import project
from lowdim._routines.streams import Blocks
from lowdim._routines.views import Pair, Scaling, pair_from_moments, pair_from_row_spaces, pair_from_rows

Scores = np.ndarray | tuple[np.ndarray, np.ndarray]


class TwoViews(Projecting):
    """A subclass gives `_decompose`, and may change how the views are summarised in `_pair`."""

    _rules: ClassVar[Mapping[str, Rule]] = {
        "n_components": integer(1),
        "scale": BOOLEAN,
        "copy": BOOLEAN,
        "return_y_scores": BOOLEAN,
    }
    _fits_blocks = True
    _y_limits_components: ClassVar[bool] = True
    _widest_streamed: ClassVar[float] = WIDEST_STREAMED
    n_components: int
    scale: bool
    return_y_scores: bool
    _moments: Moments | None

    @fitting
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit on X (n_samples, n_features) and y (n_samples,) or (n_samples, n_targets)."""
        self._require_y(y)
        if comes_in_blocks(X, y, widest=self._widest_streamed - math.prod(getattr(y, "shape", ())[1:])):
            blocks, self._moments = self._summarise(X, y, reset=True)
            require_samples(blocks, 2)
            self._check_components(n_samples=blocks.n_rows)
            self._solve(pair_from_moments(self._moments, self.n_features_in_, self.scale))
            self._keep_block_scores(blocks)
            return self
        # The first pass over the views finds NaN and infinity.
        X, Y = self._rows(X, reset=True, min_samples=2), self._check_y(y, reset=True)
        _require_paired(X, Y)
        self._check_components(n_samples=len(X))
        self._moments = None
        self._keep_scores(X, Y, self._solve(self._pair(X, Y)))
        return self

    @fitting
    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Add a batch of rows. The model is that of `fit` on all the rows so far, however they were cut."""
        first = not self.__sklearn_is_fitted__()
        if not first and self._moments is None:
            raise ValueError(
                "fit keeps no covariance matrix for this many columns, so partial_fit cannot continue from "
                "it. Use partial_fit for the first batch too."
            )
        self._require_y(y)
        batch = self._summarise(X, y, reset=first)[1]
        self._moments = batch if first or self._moments is None else merge(self._moments, batch)
        self._solve(pair_from_moments(self._moments, self.n_features_in_, self.scale))
        return self

    @fitted
    def transform(self, X: ArrayLike, y: ArrayLike | None = None, copy: bool = True) -> Scores:
        """The scores of X, or the pair of X's and y's if y is given. `copy` has no effect."""
        x_scores = self._x_scores(self._rows(X, reset=False))
        if y is None:
            return x_scores
        return x_scores, checked_projection(self._check_y(y, reset=False), self._y_projection, self.y_mean_)

    def fit_transform(self, X: ArrayLike, y: ArrayLike | None = None) -> Scores:
        """Fit, and return the scores of X and of y; only X's if `return_y_scores` is False."""
        return self.fit(X, y).transform(X, y if self.return_y_scores else None)  # type: ignore[arg-type]

    def _decompose(self, pair: Pair) -> Decomposition:
        raise NotImplementedError

    def _keep_scores(self, X: np.ndarray, Y: np.ndarray, result: Decomposition) -> None:
        """Set attributes that need the training rows."""

    def _keep_block_scores(self, blocks: Blocks) -> None:
        """The same after a fit in blocks."""

    def _pair(self, X: np.ndarray, Y: np.ndarray) -> Pair:
        (n, p), q = X.shape, Y.shape[1]
        # A scatter matrix costs as much as one pass over the rows for every ten columns, unless the passes
        # need a converted copy.
        ready = X.flags.c_contiguous and X.dtype == float_type(X)
        affordable = min(n, 100 + 10 * self.n_components if ready else 1600)
        if p + q <= max(FEW_COLUMNS, affordable):
            # Joining small views costs less than reading each on its own.
            views = (
                (np.concatenate((X, Y), axis=1),) if n * (p + q) < 2**14 and X.dtype == Y.dtype else (X, Y)
            )
            self._moments = summarise(*views, arithmetic="double")
            return pair_from_moments(self._moments, p, self.scale)
        return (pair_from_row_spaces if min(p, q) > n else pair_from_rows)(X, Y, self.scale)

    def _solve(self, pair: Pair) -> Decomposition:
        result = self._decompose(pair)
        if result.found < self.n_components:
            warnings.warn(
                f"The data support only {result.found} of the {self.n_components} components, since a view "
                "has too low a rank or nothing is left to explain. The rest are zero.",
                stacklevel=4,
            )
        self._adopt(result, pair.x.scaling, pair.y.scaling)
        return result

    def _adopt(self, result: Decomposition, x: Scaling, y: Scaling) -> None:
        self.x_mean_, self.x_scale_, self.y_mean_, self.y_scale_ = x.mean, x.spread, y.mean, y.spread
        self.x_weights_, self.y_weights_ = result.x.weights, result.y.weights
        self._x_projection = np.ascontiguousarray(result.x.rotations * x.factors[:, None])
        self._y_projection = np.ascontiguousarray(result.y.rotations * y.factors[:, None])
        self._n_features_out = self.n_components

    def _x_scores(self, X: np.ndarray) -> np.ndarray:
        return checked_projection(X, self._x_projection, self.x_mean_)

    def _summarise(self, X: Any, y: Any, *, reset: bool) -> tuple[Blocks, Moments]:
        """The checked blocks of both views, and their joint moments."""
        Y = self._check_y(example_row(y) if is_dask(y) else y, reset=reset)
        blocks = self._blocks(X, y if is_dask(y) else Y, reset=reset)[0].checked(_check_block)
        self._check_components()
        moments = blocks.reduce(partial(summarise, arithmetic="double"), merge)
        if reset:
            require_squarable(moments.mean[: self.n_features_in_])
            require_squarable(moments.mean[self.n_features_in_ :], "y")
        return blocks, moments

    def _require_y(self, y: Any) -> None:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")

    def _check_y(self, y: Any, *, reset: bool) -> np.ndarray:
        Y, flat = _as_columns(y)
        if reset:
            require_squarable(Y, "y")
            self._n_targets, self._flat_y = Y.shape[1], flat
        elif Y.shape[1] != self._n_targets:
            raise ValueError(f"y has {Y.shape[1]} columns, but the model was fitted on {self._n_targets}.")
        return Y

    def _check_components(self, **limits: int) -> None:
        limits["n_features"] = self.n_features_in_
        if self._y_limits_components:
            limits["n_targets"] = self._n_targets
        for name, limit in limits.items():
            require_at_most(self.n_components, limit, name)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class PredictiveTwoViews(RegressorMixin, MultiOutputMixin, TwoViews):
    """Two views with loadings, so that scores map back to X and predict y."""

    _rules: ClassVar[Mapping[str, Rule]] = {**TwoViews._rules, "max_iter": integer(1), "tol": number(0)}

    @fitted
    def predict(self, X: ArrayLike, copy: bool = True) -> np.ndarray:
        """(X - x_mean_) @ coef_.T + intercept_, with as many dimensions as y had. `copy` has no effect."""
        return self._predict(X)

    @fitted
    def inverse_transform(self, X: ArrayLike, y: ArrayLike | None = None) -> Scores:
        """The rows that the scores X stand for, paired with those for the scores y if they are given."""
        rows = restored(X, self.x_loadings_.T * self.x_scale_, self.x_mean_)
        return rows if y is None else (rows, restored(y, self.y_loadings_.T * self.y_scale_, self.y_mean_))

    @property
    def coef_(self) -> np.ndarray:
        """Formed on request: for two wide views it is far larger than the data."""
        return self._prediction.T @ self._x_projection.T

    def _predict(self, X: ArrayLike, n_components: int | None = None) -> np.ndarray:
        rows = self._rows(X, reset=False)
        dtype = float_type(rows)
        if n_components is None and (coefficients := self._coefficients(dtype)) is not None:
            predicted = checked_projection(rows, coefficients, self.x_mean_, self.intercept_)
        else:
            scores = checked_projection(rows, self._x_projection[:, :n_components], self.x_mean_)
            predicted = checked_projection(scores, self._prediction[:n_components], None, self.intercept_)
        return predicted[:, 0] if self._flat_y else predicted

    def _coefficients(self, dtype: np.dtype) -> np.ndarray | None:
        """`coef_.T`, unless two products cost less than one or `dtype` cannot hold it."""
        if dtype not in self._cache:
            found, limits = None, np.finfo(dtype)
            if self._n_targets <= 2 * len(self._prediction):
                product = project(self._x_projection, self._prediction)
                sizes = np.abs(product[product != 0])
                if ((sizes > limits.tiny) & (sizes < limits.max)).all():
                    found = contiguous(product.T, dtype).T
            self._cache[dtype] = found
        return self._cache[dtype]

    def _adopt(self, result: Decomposition, x: Scaling, y: Scaling) -> None:
        super()._adopt(result, x, y)
        self.x_loadings_, self.y_loadings_ = result.x.loadings, result.y.loadings
        self.x_rotations_, self.y_rotations_ = result.x.rotations, result.y.rotations
        self._prediction, self.intercept_ = result.regression.T * self.y_scale_, self.y_mean_
        self._cache: dict[np.dtype, np.ndarray | None] = {}
        self.n_iter_ = [1] * result.found

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True
        return tags


def _as_columns(y: Any) -> tuple[np.ndarray, bool]:
    """y after `check_rows`, and whether it had one dimension."""
    if not hasattr(y, "shape"):
        y = np.asarray(y)
    flat = not is_plain(y) and not sp.issparse(y) and len(y.shape) == 1
    return check_rows(np.asanyarray(y).reshape(-1, 1) if flat else y, "y"), flat


def _check_block(X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
    X, Y = check_rows(X), _as_columns(y)[0]
    _require_paired(X, Y)
    return X, Y


def _require_paired(X: np.ndarray, Y: np.ndarray) -> None:
    if len(X) != len(Y):
        raise ValueError(f"X and y have inconsistent numbers of samples: {len(X)} and {len(Y)}.")
