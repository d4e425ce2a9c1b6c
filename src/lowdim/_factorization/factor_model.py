"""What ALS and ImplicitALS share in fitting: reading the data, the outer loop, and folding in."""

import math
import warnings
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags

from lowdim._base.data import require_non_negative
from lowdim._base.estimator import Transformer, fitting
from lowdim._base.parameters import generator, integer, number, one_of
from lowdim._factorization.ids import IdIndex, distinct
from lowdim._factorization.interactions import Triples, from_matrix, from_triples, is_frame, read_triples
from lowdim._routines.arrays import Matrix
from lowdim._routines.blocks import DOUBLE, SINGLE
from lowdim._runtime.blas import blas_threads
from lowdim._runtime.memory import require_memory
from lowdim._runtime.progress import progress

T = TypeVar("T")

SHARED_RULES = {
    "n_components": integer(1),
    "regularization": number(0, 1e12, "[]") | one_of("auto"),
    "solver": one_of("cg", "exact"),
    "max_iter": integer(1),
    "tol": number(0),
}


class FactorModel(Transformer):
    """A subclass gives `_solve`, `_fold_in` and `_usable`. `transform` here takes matrices only."""

    _accepts_sparse = True
    # Counts add up, and a bare pair counts once. Ratings are averaged, and must be given.
    _counts: ClassVar[bool]
    n_components: int
    max_iter: int
    tol: float
    random_state: Any
    n_jobs: int | None
    user_factors_: np.ndarray
    item_factors_: np.ndarray
    _cache: dict[str, Any]

    @fitting
    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the factors.

        Parameters
        ----------
        X : data frame, sparse matrix or array
            A data frame of user, item and value, in that order, with ids of any hashable type; or a
            users × items matrix, whose ids are its row and column numbers. NaN is a missing value.
        y : array of shape (n_rows,), optional
            The values, if X is a data frame of two columns. Otherwise ignored.
        """
        if is_frame(X):
            users, items, values = self._triples(X, y)
            self.user_ids_, self.item_ids_ = distinct(users, "user"), distinct(items, "item")
            rows = IdIndex(self.user_ids_, "user").positions(users)
            matrix = self._assemble(rows, len(self.user_ids_), IdIndex(self.item_ids_, "item"), items, values)
            self.n_features_in_ = matrix.shape[1]
            self._require_room(matrix)
        else:
            matrix = from_matrix(self._validate(X, reset=True, check_finite=False))
            self._require_room(matrix)
            self.user_ids_, self.item_ids_ = map(np.arange, matrix.shape)
        matrix = self._usable(matrix)
        if not matrix.nnz:
            raise ValueError(f"X holds no {'positive counts' if self._counts else 'ratings'} to fit.")
        with blas_threads(1):
            self._solve(matrix, generator(self.random_state))
        self._seen_indptr = matrix.indptr.astype(np.int64)
        self._seen_items = matrix.indices.astype(np.int32)
        return self

    def transform(self, X: Any) -> np.ndarray:
        return self._fold_in(self._read_matrix(X))[0]

    def _solve(self, matrix: Matrix, rng: np.random.Generator) -> None:
        """Set the fitted factors."""
        raise NotImplementedError

    def _fold_in(self, matrix: Matrix) -> tuple[np.ndarray, np.ndarray | None]:
        """The factors and any biases of the users in the rows of `matrix`."""
        raise NotImplementedError

    def _usable(self, matrix: Matrix) -> Matrix:
        """Check the entries, and drop those that say nothing."""
        return matrix

    def _triples(self, frame: Any, y: Any = None) -> Triples:
        triples = read_triples(frame, y, 1.0 if self._counts else None)
        if self._counts:  # A sum of repeated pairs could hide a negative count.
            require_non_negative(triples.values, type(self).__name__)
        return triples

    def _assemble(
        self, rows: np.ndarray, n_rows: int, index: IdIndex, items: np.ndarray, values: np.ndarray
    ) -> Matrix:
        triples = Triples(rows, index.positions(items), values)
        return from_triples(triples, (n_rows, len(index.ids)), average=not self._counts)

    def _read_matrix(self, X: Any) -> Matrix:
        return self._usable(from_matrix(self._validate(X, reset=False, check_finite=False)))

    def _require_room(self, matrix: Matrix) -> None:
        if max(matrix.shape) >= 2**31:
            raise ValueError(
                f"X must have under 2**31 rows and columns; got {matrix.shape}. Use a data frame."
            )
        size, width = matrix.dtype.itemsize, int(self.n_components) + 16
        require_memory(
            2 * size * width * sum(matrix.shape) + (2 * size + 8) * matrix.nnz + 64 * width**2 * self._counts,
            f"{type(self).__name__} of {matrix.shape[0]:,} users and {matrix.shape[1]:,} items",
            "Lower n_components, or pass float32 values.",
        )

    def _random_items(self, n_items: int, variance: float, rng: np.random.Generator) -> np.ndarray:
        return (rng.random((n_items, self.n_components), np.float32) - 0.5) * math.sqrt(12 * variance)

    def _converge(self, losses: Iterator[float]) -> None:
        """Iterate until the loss settles, `losses` ends or `max_iter` is reached."""
        curve: list[float] = []
        with progress(type(self).__name__, self.max_iter) as advance:
            for loss in islice(losses, self.max_iter):
                curve.append(loss)
                advance()
                if self.tol and len(curve) > 1 and curve[-2] - loss <= self.tol * curve[-2]:
                    break
            else:
                if self.tol and len(curve) == self.max_iter:
                    message = (
                        f"{type(self).__name__} had not converged after {self.max_iter} iterations. "
                        "Raise max_iter, or set tol=0 to run a fixed number."
                    )
                    warnings.warn(message, ConvergenceWarning, stacklevel=5)
        self.loss_curve_, self.n_iter_ = np.array(curve), len(curve)

    def _cached(self, key: str, make: Callable[[], T]) -> T:
        """Something derived from the fitted state, made when first needed."""
        if key not in self._cache:
            self._require_sound_arrays()
            self._cache[key] = make()
        return self._cache[key]

    def _require_sound_arrays(self) -> None:
        """The loops trust these, and a user may have assigned any of them."""
        for side, n in (("user", len(self._seen_indptr) - 1), ("item", self.n_features_in_)):
            for part, shape in (("ids", (n,)), ("factors", (n, self._n_features_out)), ("biases", (n,))):
                if (values := getattr(self, name := f"{side}_{part}_", None)) is None:
                    continue
                if values.shape != shape:
                    raise ValueError(f"{name} must have shape {shape}; got {values.shape}.")
                if part != "ids" and values.dtype not in (SINGLE, DOUBLE):
                    raise ValueError(f"{name} must be float32 or float64; got {values.dtype}.")

    @property
    def _user_index(self) -> IdIndex:
        return self._cached("users", lambda: IdIndex(self.user_ids_, "user"))

    @property
    def _item_index(self) -> IdIndex:
        return self._cached("items", lambda: IdIndex(self.item_ids_, "item"))

    @property
    def _n_features_out(self) -> int:
        return self.item_factors_.shape[1]

    def __setattr__(self, name: str, value: Any) -> None:
        """Assigning a fitted attribute drops all that was derived from the old ones."""
        super().__setattr__(name, value)
        if name.endswith("_") and not name.startswith("_"):
            self._cache = {}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.positive_only = self._counts
        return tags
