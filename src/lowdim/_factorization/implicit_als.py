"""Matrix factorisation of clicks, plays and purchases."""

import math
from typing import Any, ClassVar

import numpy as np

from lowdim._base.data import require_non_negative
from lowdim._base.estimator import fitted
from lowdim._base.parameters import Rule, number
from lowdim._factorization.factor_model import SHARED_RULES
from lowdim._factorization.held_out import find_hits, read_held_out
from lowdim._factorization.interactions import keep_entries
from lowdim._factorization.recommender import Recommender
from lowdim._routines.alternating import ImplicitLoss, both_sides, implicit_fold_in, pair_products
from lowdim._routines.arrays import Matrix, peak_magnitude

# Beyond this, squares of sums could overflow float32.
_HIGHEST_CONFIDENCE = 1e15


class ImplicitALS(Recommender):
    """Rank items from implicit feedback, such as clicks, plays or purchases.

    A pair has preference 1 if its count is positive and 0 otherwise, with confidence ``1 + alpha * count``.
    The loss is the sum over all pairs of ``confidence * (preference - x·y)²``, plus ``regularization`` times
    the squares of all factors.

    Parameters
    ----------
    n_components : int, default=64
        The number of factors.
    regularization : float or "auto", default="auto"
        The penalty. "auto" grows with the entries per user and per item, and with the typical confidence.
    alpha : float, default=1.0
        How fast confidence grows with the count.
    solver : {"cg", "exact"}, default="cg"
        Improve each user's and item's regression by two to four preconditioned conjugate-gradient steps an
        iteration, more for higher confidences, or solve it to rounding error.
    max_iter : int, default=100
        The most iterations. Each updates all users and then all items.
    tol : float, default=1e-3
        Stop when an iteration lowers the loss by less than this share. 0 never stops early.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the starting factors.
    n_jobs : int, optional
        Threads. The default is the usable cores.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    user_ids_, item_ids_ : ndarray of shape (n_users,) and (n_items,)
        The ids, sorted if they can be compared. The factors follow their order.
    user_factors_, item_factors_ : ndarray of shape (n_users, n_components) and (n_items, n_components)
    regularization_ : float
        The penalty that was used.
    loss_curve_ : ndarray of shape (n_iter_,)
        The loss after each iteration.
    n_iter_ : int
    n_features_in_ : int
        The number of items.

    Notes
    -----
    The counts of a repeated pair add up, and each row of a data frame of two columns counts once. A count of
    0 or NaN is a pair that was never seen.

    References
    ----------
    Hu, Koren and Volinsky, "Collaborative filtering for implicit feedback datasets", 2008.

    Examples
    --------
    >>> import pandas as pd
    >>> from lowdim import ImplicitALS
    >>> plays = pd.DataFrame({
    ...     "user": [1, 1, 2, 2, 3, 4, 4],
    ...     "artist": ["Bach", "Handel", "Bach", "Handel", "Bach", "Abba", "Queen"],
    ... })
    >>> model = ImplicitALS(n_components=2, random_state=0).fit(plays)
    >>> artists, scores = model.recommend(3, n=1)
    >>> artists
    array(['Handel'], dtype=object)
    """

    _counts = True
    _rules: ClassVar[dict[str, Rule]] = SHARED_RULES | {
        "alpha": number(0, _HIGHEST_CONFIDENCE, "[]"),
    }

    def __init__(
        self,
        n_components: int = 64,
        *,
        regularization: float | str = "auto",
        alpha: float = 1.0,
        solver: str = "cg",
        max_iter: int = 100,
        tol: float = 1e-3,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.regularization = regularization
        self.alpha = alpha
        self.solver = solver
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @fitted
    def score(self, X: Any, y: Any = None) -> float:
        """NDCG at 10 on held-out interactions, as ``lowdim.quality.ndcg_at_k`` gives it.

        X and y are as in ``fit``. Pairs that were seen in ``fit`` are not recommended, so they count as
        misses.
        """
        return find_hits(self, read_held_out(self, X, y), 10, None, True).ndcg()

    def _usable(self, matrix: Matrix) -> Matrix:
        if not len(counts := matrix.data):
            return matrix
        # For one row, `max` and `min` take several times as long as these.
        if max(self.alpha, 1e-20) * counts.item(counts.argmax()) > _HIGHEST_CONFIDENCE:
            raise ValueError(f"alpha * count must not exceed {_HIGHEST_CONFIDENCE:g}. Scale the counts down.")
        if counts.item(counts.argmin()) > 0:
            return matrix
        require_non_negative(matrix, "ImplicitALS")
        return keep_entries(matrix, counts > 0)

    def _solve(self, matrix: Matrix, rng: np.random.Generator) -> None:
        k, self._alpha = int(self.n_components), float(self.alpha)
        auto = isinstance(self.regularization, str)
        self.regularization_ = _auto_penalty(matrix, self._alpha) if auto else float(self.regularization)
        # The condition number of a regression grows with its confidences.
        steps = min(max(2, int(math.log10(10 + 10 * self._alpha * peak_magnitude(matrix.data)))), 4)
        # The norm that the item factors would have if k of them explained the matrix.
        variance = math.sqrt(matrix.nnz / k) / matrix.shape[1]
        users, items = both_sides(matrix, self._random_items(matrix.shape[1], variance, rng), k)
        self._converge(self._loss.iterate(users, items, steps if self.solver == "cg" else None))
        self.user_factors_ = np.ascontiguousarray(users.factors[:, :k])
        self.item_factors_ = np.ascontiguousarray(items.factors[:, :k])

    def _fold_in(self, matrix: Matrix) -> tuple[np.ndarray, None]:
        items = self._cached("fixed", lambda: self._loss.fixed_items(self.item_factors_))
        return implicit_fold_in(matrix, items, self._alpha), None

    @property
    def _loss(self) -> ImplicitLoss:
        return ImplicitLoss(self._alpha, self.regularization_)

    def _predict(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return pair_products(self.user_factors_, self.item_factors_, rows, columns)


def _auto_penalty(counts: Matrix, alpha: float) -> float:
    """A penalty shrinks singular values, so it is set near those of a random matrix of this density.

    The constants are fitted to the best held-out NDCG on MovieLens and Last.fm, with several confidences.
    """
    sample = counts.data[:: 1 + counts.nnz // 50_000].astype(np.float64)
    # One bot's count must not set the penalty for everyone.
    confidence = 1 + alpha * sample.clip(max=np.quantile(sample, 0.99, method="lower")).mean()
    per_user = counts.nnz / np.count_nonzero(np.diff(counts.indptr))
    used = np.zeros(counts.shape[1], bool)
    used[counts.indices] = True
    per_item = counts.nnz / np.count_nonzero(used)
    noise = 0.7 * confidence**0.6 * (math.sqrt(per_user) + math.sqrt(per_item))
    # On tiny data that could pass the largest singular value, and leave no factor at all.
    return min(noise, 0.4 * confidence * math.sqrt(per_user * per_item))
