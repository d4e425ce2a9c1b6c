"""Matrix factorisation of ratings."""

import math
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from lowdim._base.estimator import fitted
from lowdim._base.parameters import BOOLEAN, Rule, integer, number
from lowdim._factorization.factor_model import SHARED_RULES
from lowdim._factorization.held_out import read_held_out
from lowdim._factorization.interactions import keep_entries
from lowdim._factorization.recommender import Recommender
from lowdim._routines.alternating import RatingLoss, Side, pair_products
from lowdim._routines.arrays import Matrix, entry_rows, peak_magnitude, with_values

_CG_STEPS = 2
# The automatic penalty on a row of 100 ratings, for an RMSE of one standard deviation. Tuned on MovieLens.
_PENALTY_AT_100 = 16
_START_VARIANCE = 0.01
# Beyond this many standard deviations, squares of sums could overflow float32.
_FARTHEST = 1e12


class ALS(Recommender):
    """Predict ratings as mean + user bias + item bias + p·q, fitted to the known ratings only.

    This is the model that textbooks fit by stochastic gradient descent and often call SVD. Alternating least
    squares minimises the same loss without a learning rate. With the ratings divided by their standard
    deviation, the loss is the sum of squared errors plus, for each user and each item,
    ``regularization * (its number of ratings + count_offset) * (|factors|² + bias²)``.

    Parameters
    ----------
    n_components : int, default=30
        The number of factors.
    regularization : float or "auto", default="auto"
        The penalty for each rating, whatever the unit of the ratings. "auto" follows their noise: it starts
        at ``16 / (100 + count_offset)`` and falls to that times the training RMSE in standard deviations,
        or times the expected mean squared error on new ratings if that is more.
    count_offset : float, default=180
        Added to each count, which shrinks users and items with few ratings more. 0 gives the textbook loss.
    biases : bool, default=True
        If False, the model is p·q alone, and pairs with an unknown id get the mean rating.
    solver : {"cg", "exact"}, default="cg"
        Improve each user's and item's regression by two conjugate-gradient steps an iteration, or solve it
        to rounding error.
    max_iter : int, default=100
        The most iterations. Each updates all users and then all items.
    tol : float, default=3e-4
        Stop when an iteration lowers the loss by less than this share. 0 never stops early.
    early_stopping : bool, default=False
        Hold some ratings out, and stop when their error no longer falls. The best iteration is kept and
        then updated once with all ratings.
    validation_fraction : float, default=0.1
        The share of ratings held out.
    n_iter_no_change : int, default=3
        How many iterations may pass without a better held-out error.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the starting factors and the held-out ratings.
    n_jobs : int, optional
        Threads. The default is the usable cores.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    user_ids_, item_ids_ : ndarray of shape (n_users,) and (n_items,)
        The ids, sorted if they can be compared. The other attributes follow their order.
    user_factors_, item_factors_ : ndarray of shape (n_users, n_components) and (n_items, n_components)
    user_biases_, item_biases_ : ndarray of shape (n_users,) and (n_items,)
        Zeros if ``biases=False``.
    global_mean_, scale_ : float
        The mean and the standard deviation of the ratings.
    regularization_ : float
        The penalty at the last iteration.
    loss_curve_ : ndarray of shape (n_iter_,)
        The loss after each iteration, for ratings divided by ``scale_``.
    validation_scores_ : ndarray of shape (n_iter_,) or None
        Minus the held-out RMSE after each iteration, with ``early_stopping``.
    n_iter_ : int
    n_features_in_ : int
        The number of items.

    Notes
    -----
    A pair that a data frame repeats gets the mean of its ratings. A stored 0 is a rating.

    References
    ----------
    Koren, Bell and Volinsky, "Matrix factorization techniques for recommender systems", 2009.

    Examples
    --------
    >>> import pandas as pd
    >>> from lowdim import ALS
    >>> ratings = pd.DataFrame({
    ...     "user": ["ann", "ann", "bob", "bob", "bob", "cy"],
    ...     "film": ["Alien", "Brazil", "Alien", "Brazil", "Casino", "Casino"],
    ...     "stars": [5, 2, 4, 1, 3, 3],
    ... })
    >>> model = ALS(random_state=0).fit(ratings)
    >>> films, scores = model.recommend(["cy"], n=3)
    >>> films
    array([['Alien', 'Brazil', None]], dtype=object)
    """

    _counts = False
    _rules: ClassVar[dict[str, Rule]] = SHARED_RULES | {
        "count_offset": number(0, 1e12, "[]"),
        "biases": BOOLEAN,
        "early_stopping": BOOLEAN,
        "validation_fraction": number(0, 1, "()"),
        "n_iter_no_change": integer(1),
    }

    def __init__(
        self,
        n_components: int = 30,
        *,
        regularization: float | str = "auto",
        count_offset: float = 180,
        biases: bool = True,
        solver: str = "cg",
        max_iter: int = 100,
        tol: float = 3e-4,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 3,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.regularization = regularization
        self.count_offset = count_offset
        self.biases = biases
        self.solver = solver
        self.max_iter = max_iter
        self.tol = tol
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @fitted
    def score(self, X: Any, y: Any = None) -> float:
        """Minus the root mean squared error on the ratings in X, so that higher is better.

        X and y are as in ``fit``. The rows of a matrix are taken for ``user_ids_``, in order.
        """
        matrix, users, items = read_held_out(self, X, y)
        predicted = self._predict(users[entry_rows(matrix)], items[matrix.indices])
        return -_root_mean_square(predicted - matrix.data)

    def _solve(self, matrix: Matrix, rng: np.random.Generator) -> None:
        k, auto = int(self.n_components), isinstance(self.regularization, str)
        self._biases, self._count_offset = bool(self.biases), float(self.count_offset)
        penalty = _PENALTY_AT_100 / (100 + self._count_offset) if auto else float(self.regularization)
        loss = RatingLoss(k, self._biases, penalty, self._count_offset)
        steps = _CG_STEPS if self.solver == "cg" else None
        self.global_mean_ = float(matrix.data.mean(dtype=np.float64).astype(matrix.dtype))
        self.scale_ = _root_mean_square(matrix.data - self.global_mean_) or abs(self.global_mean_) or 1.0
        ratings = self._standardised(matrix)
        start = self._random_items(matrix.shape[1], _START_VARIANCE, rng)
        self.validation_scores_: np.ndarray | None = None
        users, items = loss.sides(ratings, start)
        if self.early_stopping:
            self._stop_early(loss, ratings, start, steps, rng, (users, items))
            next(loss.iterate(users, items, steps))
        else:
            self._converge(loss.iterate(users, items, steps, auto))
        self.regularization_ = loss.regularization
        self.user_factors_, self.user_biases_ = self._in_rating_units(users.factors, k, k)
        self.item_factors_, self.item_biases_ = self._in_rating_units(items.factors, k, k + 1)

    def _stop_early(
        self,
        loss: RatingLoss,
        ratings: Matrix,
        start: np.ndarray,
        steps: int | None,
        rng: np.random.Generator,
        best: tuple[Side, Side],
    ) -> None:
        """Fit to most of the ratings, and leave the factors of the best iteration in `best`."""
        if ratings.nnz < 2:
            raise ValueError("early_stopping needs at least 2 ratings.")
        held = np.zeros(ratings.nnz, bool)
        n_held = min(math.ceil(self.validation_fraction * ratings.nnz), ratings.nnz - 1)
        held[rng.choice(ratings.nnz, n_held, replace=False, shuffle=False)] = True
        validation = keep_entries(ratings, held)
        rows, scores = entry_rows(validation), []
        users, items = loss.sides(keep_entries(ratings, ~held), start)

        def watched() -> Iterator[float]:
            for value in loss.iterate(users, items, steps, isinstance(self.regularization, str)):
                predicted = pair_products(users.factors, items.factors, rows, validation.indices)
                scores.append(-self.scale_ * _root_mean_square(predicted - validation.data))
                age = len(scores) - 1 - np.argmax(scores)
                if age == 0:
                    best[0].factors[:], best[1].factors[:] = users.factors, items.factors
                yield value
                if age >= self.n_iter_no_change:
                    return

        self._converge(watched())
        self.validation_scores_ = np.array(scores)

    @property
    def _baseline(self) -> float:
        return self.global_mean_ if self._biases else 0.0

    def _standardised(self, matrix: Matrix) -> Matrix:
        values = matrix.data - self._baseline
        values /= self.scale_
        if not peak_magnitude(values) <= _FARTHEST:
            raise ValueError(f"X has ratings of over {_FARTHEST:g} times the standard deviation seen in fit.")
        return with_values(matrix, values)

    def _in_rating_units(self, rows: np.ndarray, k: int, bias_column: int) -> tuple[np.ndarray, np.ndarray]:
        biases = rows[:, bias_column] * self.scale_ if self._biases else np.zeros(len(rows), rows.dtype)
        return rows[:, :k] * math.sqrt(self.scale_), biases

    def _fold_in(self, matrix: Matrix) -> tuple[np.ndarray, np.ndarray]:
        k = self.item_factors_.shape[1]
        loss = RatingLoss(k, self._biases, self.regularization_, self._count_offset)
        items = self._cached(
            "fixed",
            lambda: loss.fixed_items(
                self.item_factors_ / math.sqrt(self.scale_), self.item_biases_ / self.scale_
            ),
        )
        rows = loss.fold_in(self._standardised(matrix), items)
        factors, biases = self._in_rating_units(rows, k, k)
        return factors, biases + self._baseline

    def _predict(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        predicted = pair_products(self.user_factors_, self.item_factors_, rows, columns)
        if not self._biases:
            return np.where((rows < 0) | (columns < 0), self.global_mean_, predicted)
        predicted += self._cached("item biases", lambda: _then_zero(self.item_biases_))[columns]
        predicted += self._cached("user offsets", self._user_offsets)[rows]
        return predicted

    def _item_rows(self, columns: np.ndarray | slice) -> np.ndarray:
        return np.column_stack([self.item_factors_[columns], self.item_biases_[columns]])

    def _user_offsets(self) -> np.ndarray:
        dtype = np.result_type(self.item_factors_, self.item_biases_)  # That of `_item_rows`.
        return (_then_zero(self.user_biases_) + self._baseline).astype(dtype)


def _then_zero(biases: np.ndarray) -> np.ndarray:
    """Position -1, that of an unknown id, finds the zero."""
    return np.pad(biases, (0, 1))


def _root_mean_square(values: np.ndarray) -> float:
    """Overwrites `values`, which are brought near 1 so that their squares cannot overflow."""
    peak = peak_magnitude(values)
    values /= peak or 1
    return peak * math.sqrt(np.einsum("i,i", values, values, dtype=np.float64) / len(values))
