"""Choose a polynomial degree by validation."""

import warnings
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MetaEstimatorMixin, clone, is_classifier
from sklearn.metrics import check_scoring
from sklearn.model_selection import check_cv
from sklearn.utils import Tags, _safe_indexing, assert_all_finite, get_tags, indexable
from sklearn.utils.metaestimators import available_if

from lowdim._base.estimator import Estimator, fitted, fitting
from lowdim._base.parameters import BOOLEAN, CALLABLE, NONE, Rule, integer, number
from lowdim._kernel.polynomial_features import PolynomialFeatures
from lowdim._routines.arrays import Matrix
from lowdim._routines.polynomial import Monomials
from lowdim._runtime.blas import blas_threads
from lowdim._runtime.progress import progress

_CHEAP_DIMENSION = 300
# A smaller fit loses more than it gains when NumPy's and SciPy's BLAS threads take turns.
_THREADED_PRODUCTS = 2e8


class _Taker:
    """Copies of some rows, each written over the last. Fresh memory for each split costs more than a copy."""

    def __init__(self, X: Matrix) -> None:
        self._X, self._out = X, np.empty((0, X.shape[1]), X.dtype)

    def __call__(self, rows: np.ndarray) -> Matrix:
        if not isinstance(self._X, np.ndarray):
            return self._X[rows]
        if len(rows) > len(self._out):
            self._out = np.empty((len(rows), self._X.shape[1]), self._X.dtype)
        return self._X.take(rows, axis=0, out=self._out[: len(rows)], mode="clip")  # "raise" would buffer it.


def _take(y: Any, rows: np.ndarray) -> Any:
    return y.take(rows, axis=0) if isinstance(y, np.ndarray) else _safe_indexing(y, rows)


def _if_estimator_has(name: str) -> Callable[..., Any]:
    return available_if(lambda search: hasattr(search.estimator, name))


class PolynomialDegreeSearch(MetaEstimatorMixin, Estimator):
    """Fit an estimator on polynomial features of degree 1, 2, ... until validation stops improving.

    Every degree is judged on the same splits, and the best is refitted on all rows.

    Parameters
    ----------
    estimator : classifier or regressor
        It gets no column of ones, so it should fit its own intercept.
    max_degree : int, default=5
    cv : int, splitter or iterable of splits, default=5
        As in scikit-learn's `cross_validate`.
    scoring : str or callable, default=None
        A scikit-learn scorer; the error is minus its score. By default the error is the share of wrong
        labels for a classifier, and otherwise the mean squared error.
    tol : float, default=1e-3
        A degree improves if it lowers the best validation error by more than this share of degree 1's.
    patience : int, default=None
        Stop after this many degrees in a row that do not improve. 2 steps over the idle degrees of a purely
        odd or even function. None is 2 while that step takes at most 300 features and fewer than there
        are rows, and then 1.
    interaction_only : bool, default=False
        Use only products of distinct columns.
    rescale : bool, default=True
        As in `PolynomialFeatures`. Without it, the powers of a column far from 0 are nearly collinear.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    degrees_ : ndarray of shape (n_tried,)
    dimensions_ : ndarray of shape (n_tried,)
        The number of features at each degree, without the constant.
    vc_bounds_ : ndarray of shape (n_tried,)
        `dimensions_ + 1`, which bounds the VC dimension of a linear classifier on them.
    train_errors_, validation_errors_ : ndarray of shape (n_tried,)
        Means over the splits.
    best_degree_ : int
    polynomial_, estimator_ : PolynomialFeatures and estimator
        The two steps of the refitted model.
    classes_ : ndarray
        Only for a classifier.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X had column names.

    References
    ----------
    V. Vapnik, "The Nature of Statistical Learning Theory", Springer, 1995, chapter 4.

    Examples
    --------
    >>> from lowdim import LinearDiscriminantAnalysis, PolynomialDegreeSearch
    >>> from sklearn.datasets import make_circles
    >>> X, ring = make_circles(300, factor=0.3, noise=0.05, random_state=0)
    >>> search = PolynomialDegreeSearch(LinearDiscriminantAnalysis(), 6).fit(X, ring)
    >>> search.best_degree_, search.vc_bounds_
    (2, array([ 3,  6, 10, 15]))
    """

    _rules: ClassVar[Mapping[str, Rule]] = {
        "estimator": Rule(lambda value: hasattr(value, "fit"), "an estimator"),
        "max_degree": integer(1),
        "scoring": Rule(lambda value: isinstance(value, str), "a scorer's name") | CALLABLE | NONE,
        "tol": number(0),
        "patience": integer(1) | NONE,
        "interaction_only": BOOLEAN,
        "rescale": BOOLEAN,
    }
    _accepts_sparse = True

    def __init__(
        self,
        estimator: Any,
        max_degree: int = 5,
        *,
        cv: Any = 5,
        scoring: str | Callable[..., float] | None = None,
        tol: float = 1e-3,
        patience: int | None = None,
        interaction_only: bool = False,
        rescale: bool = True,
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.max_degree = max_degree
        self.cv = cv
        self.scoring = scoring
        self.tol = tol
        self.patience = patience
        self.interaction_only = interaction_only
        self.rescale = rescale
        self.verbose = verbose

    @fitting
    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Search, then refit. `groups` goes to the splitter."""
        rows = self._validate(X, reset=True)
        if y is None:
            raise ValueError("PolynomialDegreeSearch requires y to be passed, but the target y is None.")
        assert_all_finite(np.asarray(y), input_name="y")
        splits = list(check_cv(self.cv, y, classifier=is_classifier(self.estimator)).split(rows, y, groups))
        tried, self.best_degree_ = self._search(rows, indexable(y)[0], splits)
        self.dimensions_, self.train_errors_, self.validation_errors_ = map(
            np.array, zip(*tried, strict=True)
        )
        self.degrees_, self.vc_bounds_ = np.arange(1, len(tried) + 1), self.dimensions_ + 1
        self.polynomial_ = self._polynomial(self.best_degree_)
        self.estimator_ = clone(self.estimator).fit(self.polynomial_.fit_transform(rows), y)
        return self

    @fitted
    def predict(self, X: ArrayLike) -> np.ndarray:
        """The best model's predictions."""
        return self.estimator_.predict(self._expand(X))

    @_if_estimator_has("predict_proba")
    @fitted
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The best model's probabilities."""
        return self.estimator_.predict_proba(self._expand(X))

    @_if_estimator_has("decision_function")
    @fitted
    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """The best model's decision function."""
        return self.estimator_.decision_function(self._expand(X))

    @fitted
    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """The best model's score under `scoring`, or by default its own."""
        return check_scoring(self.estimator_, self.scoring)(self.estimator_, self._expand(X), y)

    @property
    def classes_(self) -> np.ndarray:
        return self.estimator_.classes_

    def _search(
        self, X: Matrix, y: ArrayLike, splits: list[Any]
    ) -> tuple[list[tuple[int, float, float]], int]:
        """The dimension and both errors of each degree tried, and the best degree."""
        tried, best = [self._assess(X, y, splits, 1)], 1
        with progress("degrees", self.max_degree - 1) as advance:
            while len(tried) < min(self.max_degree, best + self._patience(X, best)):
                try:
                    tried.append(self._assess(X, y, splits, len(tried) + 1))
                except MemoryError as error:
                    warnings.warn(f"The search stopped after degree {len(tried)}. {error}", stacklevel=4)
                    break
                if tried[-1][2] < tried[best - 1][2] - self.tol * abs(tried[0][2]):
                    best = len(tried)
                advance()
        return tried, best

    def _patience(self, X: Matrix, best: int) -> int:
        if self.patience is not None:
            return self.patience
        n, d = X.shape
        dimension = Monomials(1, best + 2, bool(self.interaction_only), bias=False).count(d)
        return 2 if dimension <= min(_CHEAP_DIMENSION, n - 1) else 1

    def _assess(self, X: Matrix, y: ArrayLike, splits: list[Any], degree: int) -> tuple[int, float, float]:
        # The expansion learns nothing from the targets, so all splits can share it.
        features = self._polynomial(degree).fit_transform(X)
        errors = self._default_errors if self.scoring is None else self._negated_scores
        positions = np.arange(X.shape[0])
        is_small = X.shape[0] * features.shape[1] ** 2 < _THREADED_PRODUCTS
        to_fit, to_judge = _Taker(features), _Taker(features)  # A model may keep the rows of its fit.

        def judge(train: np.ndarray, test: np.ndarray) -> list[float]:
            return errors(clone(self.estimator).fit(to_fit(train), _take(y, train)), to_judge, y, train, test)

        with blas_threads(1) if is_small else nullcontext():
            found = [judge(positions[train], positions[test]) for train, test in splits]
        train_error, validation_error = np.mean(found, axis=0)
        return features.shape[1], train_error, validation_error

    def _default_errors(
        self, model: Any, take: _Taker, y: ArrayLike, train: np.ndarray, test: np.ndarray
    ) -> list[float]:
        """The share of rows misclassified, or the mean squared error. One `predict` serves both parts."""
        both = np.concatenate([train, test])
        rows, truth = take(both), np.asarray(y)[both].reshape(len(both), -1)
        predicted = np.asarray(model.predict(rows)).reshape(truth.shape)
        if is_classifier(model):
            losses = (predicted != truth).any(axis=1)
        else:
            assert_all_finite(predicted, input_name="the estimator's prediction")
            losses = np.square(predicted - truth.astype(np.float64))
        return [losses[: len(train)].mean(), losses[len(train) :].mean()]

    def _negated_scores(
        self, model: Any, take: _Taker, y: ArrayLike, train: np.ndarray, test: np.ndarray
    ) -> list[float]:
        scorer = check_scoring(model, self.scoring)
        return [0 - float(scorer(model, take(rows), _take(y, rows))) for rows in (train, test)]

    def _polynomial(self, degree: int) -> PolynomialFeatures:
        polynomial = PolynomialFeatures(
            degree, interaction_only=self.interaction_only, include_bias=False, rescale=self.rescale
        )
        return polynomial.set_output(transform="default")

    def _expand(self, X: ArrayLike) -> Matrix:
        return self.polynomial_.transform(self._validate(X, reset=False))

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.estimator_type, tags.target_tags = inner.estimator_type, inner.target_tags
        tags.classifier_tags, tags.regressor_tags = inner.classifier_tags, inner.regressor_tags
        tags.input_tags.sparse = inner.input_tags.sparse
        return tags
