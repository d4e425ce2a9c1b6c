"""The base classes of every estimator."""

import inspect
from abc import ABCMeta
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, ClassVar, TypeVar, cast

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from lowdim._base.data import check_matrix
from lowdim._base.parameters import Rule
from lowdim._dask import is_dask, refuse_dask
from lowdim._routines.arrays import Matrix
from lowdim._runtime.scope import running

Method = TypeVar("Method", bound=Callable[..., Any])

_UNNAMED = (np.ndarray, list)
# Methods whose result has a row for each row of input, whatever the other rows are. On Dask they are lazy.
_ROW_WISE = (
    "transform",
    "inverse_transform",
    "predict",
    "predict_proba",
    "predict_log_proba",
    "decision_function",
    "score_samples",
    "hotelling_t2",
    "q_residuals",
    "impute",
    "remove_components",
    "kneighbors",
    "kneighbors_graph",
)


def fitting(method: Method) -> Method:
    """Mark a method that fits. It checks the parameters and applies `n_jobs` and `verbose`.

    If it fails or is interrupted, every attribute is bound to what it was before, so it must replace fitted
    arrays and not change them in place.
    """

    @wraps(method)
    def fit(self: "Estimator", *args: Any, **kwargs: Any) -> Any:
        for name, rule in self._rules.items():
            rule.check(name, getattr(self, name))
        if not self._fits_blocks and _has_dask(args, kwargs):
            refuse_dask(f"The fit of {type(self).__name__}", *args, *kwargs.values())
        before = dict(vars(self))
        try:
            with running(getattr(self, "n_jobs", None), getattr(self, "verbose", False)):
                return method(self, *args, **kwargs)
        except BaseException:
            self.__dict__ = before
            raise

    return cast(Method, fit)


def fitted(method: Method) -> Method:
    """Mark a method that needs a fitted estimator. It applies `n_jobs`, and sends Dask input away."""
    routes_dask = method.__name__ != "transform"  # That one is left to `_RoutesDask`.

    @wraps(method)
    def use(self: "Estimator", *args: Any, **kwargs: Any) -> Any:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first.")
        if routes_dask and _has_dask(args, kwargs):
            return _on_dask(self, method.__name__, args, kwargs)
        if (n_jobs := getattr(self, "n_jobs", None)) is None:
            return method(self, *args, **kwargs)
        with running(n_jobs):
            return method(self, *args, **kwargs)

    vars(use)["_routes_dask"] = routes_dask
    return cast(Method, use)


def _has_dask(args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    for value in (*args, *kwargs.values()) if kwargs else args:  # `any` takes twice as long.
        if type(value) is not np.ndarray and is_dask(value):
            return True
    return False


def _on_dask(estimator: Any, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if name == "fit_transform" and estimator._fits_blocks:
        given = inspect.signature(estimator.fit).bind(*args, **kwargs).arguments
        views = ("X", "y") if getattr(estimator, "return_y_scores", False) else ("X",)
        return estimator.fit(*args, **kwargs).transform(*(given[view] for view in views))
    if name not in _ROW_WISE:
        refuse_dask(f"{type(estimator).__name__}.{name}", *args, *kwargs.values())
    from lowdim._dask.lazy import apply_lazily

    return apply_lazily(estimator, name, args, kwargs)


def _routed(method: Callable[..., Any], name: str) -> Callable[..., Any]:
    @wraps(method)
    def route(self: Any, *args: Any, **kwargs: Any) -> Any:
        if _has_dask(args, kwargs):
            return _on_dask(self, name, args, kwargs)
        return method(self, *args, **kwargs)

    return route


class _RoutesDask(ABCMeta):
    """Sends Dask input away before the wrapper of `set_output`, which would collect a lazy result, sees it.

    scikit-learn adds that wrapper in `__init_subclass__`, so only a metaclass comes later.
    """

    def __init__(cls, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in (*_ROW_WISE, "fit_transform"):
            owner = next((base for base in cls.__mro__ if name in vars(base)), None)
            is_new = owner is cls or not isinstance(owner, _RoutesDask)
            method = vars(owner)[name] if owner and is_new else None
            if inspect.isfunction(method) and not getattr(method, "_routes_dask", False):
                setattr(cls, name, _routed(method, name))


class Estimator(BaseEstimator, metaclass=_RoutesDask):
    """A subclass gives a `Rule` for each parameter in `_rules`, and marks methods `fitting` or `fitted`."""

    _rules: ClassVar[Mapping[str, Rule]] = {}
    _accepts_sparse: ClassVar[bool] = False
    _fits_blocks: ClassVar[bool] = False  # Whether its fits take Dask input.
    n_features_in_: int

    def _validate(
        self, X: Any, *, reset: bool, allow_nan: bool = False, check_finite: bool = True, min_samples: int = 1
    ) -> Matrix:
        """`check_matrix`, and record (`reset`) or compare the number and names of the columns."""
        skip_names = (type(X) in _UNNAMED or issparse(X)) and "feature_names_in_" not in vars(self)
        if not skip_names:
            refuse_dask(f"This method of {type(self).__name__}", X)
        if not reset and hasattr(X, "columns"):  # A wrong column name explains whatever else is wrong.
            validate_data(self, X, reset=False, skip_check_array=True)
            skip_names = True
        checked = check_matrix(
            X,
            sparse=self._accepts_sparse,
            allow_nan=allow_nan,
            check_finite=check_finite,
            min_samples=min_samples,
        )
        if not skip_names or not (reset or checked.shape[1] == self.n_features_in_):
            validate_data(self, X, reset=reset, skip_check_array=True)
        elif reset:
            self.n_features_in_ = checked.shape[1]
        return checked

    def __sklearn_is_fitted__(self) -> bool:
        return "n_features_in_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self._accepts_sparse
        return tags


class Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """An estimator with `transform`. A subclass sets `_n_features_out`, or makes it a property."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
