"""The base classes of every estimator."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, ClassVar, TypeVar, cast

from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from lowdim._base.data import check_matrix, is_plain
from lowdim._base.parameters import Rule
from lowdim._routines.arrays import Matrix
from lowdim._runtime.scope import running

Method = TypeVar("Method", bound=Callable[..., Any])


def fitting(method: Method) -> Method:
    """Mark a method that fits. It checks the parameters and applies `n_jobs` and `verbose`.

    If it fails or is interrupted, every attribute is bound to what it was before, so it must replace fitted
    arrays and not change them in place.
    """

    @wraps(method)
    def fit(self: "Estimator", *args: Any, **kwargs: Any) -> Any:
        for name, rule in self._rules.items():
            rule.check(name, getattr(self, name))
        before = dict(vars(self))
        try:
            with running(getattr(self, "n_jobs", None), getattr(self, "verbose", False)):
                return method(self, *args, **kwargs)
        except BaseException:
            self.__dict__ = before
            raise

    return cast(Method, fit)


def fitted(method: Method) -> Method:
    """Mark a method that needs a fitted estimator. It applies `n_jobs`."""

    @wraps(method)
    def use(self: "Estimator", *args: Any, **kwargs: Any) -> Any:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first.")
        with running(getattr(self, "n_jobs", None)):
            return method(self, *args, **kwargs)

    return cast(Method, use)


class Estimator(BaseEstimator):
    """A subclass gives a `Rule` for each parameter in `_rules`, and marks methods `fitting` or `fitted`."""

    _rules: ClassVar[Mapping[str, Rule]] = {}
    _accepts_sparse: ClassVar[bool] = False
    n_features_in_: int

    def _validate(
        self, X: Any, *, reset: bool, allow_nan: bool = False, check_finite: bool = True, min_samples: int = 1
    ) -> Matrix:
        """`check_matrix`, and record (`reset`) or compare the number and names of the columns."""
        skip_names = (is_plain(X) or issparse(X)) and "feature_names_in_" not in vars(self)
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
