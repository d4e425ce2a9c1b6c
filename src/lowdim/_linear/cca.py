"""Canonical correlation analysis."""

import math
import warnings
from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from lowdim._base.parameters import Rule, number
from lowdim._linear.two_views import PredictiveTwoViews
from lowdim._routines.cross_decomposition import Decomposition, canonical_correlations
from lowdim._routines.moments import FEW_COLUMNS, summarise
from lowdim._routines.views import Pair, pair_from_moments, pair_from_row_spaces

_RIDGE = number(0)
_RIDGE_PAIR = Rule(
    lambda value: isinstance(value, tuple | list) and len(value) == 2 and all(map(_RIDGE.allows, value)),
    "a pair of them",
)


class CCA(PredictiveTwoViews):
    """Canonical correlation analysis: the most correlated pairs of combinations of two views' columns.

    Scores have unit variance. `predict` is the least-squares prediction of y from X's scores.

    Parameters
    ----------
    n_components : int, default=2
        The number of pairs, at most min(n_samples, n_features, n_targets).
    scale : bool, default=True
        Divide each column by its standard deviation. The scores depend on this only under a ridge.
    ridge : float or pair of float, default=0
        Added to the diagonal of the covariance of both scaled views, or of X and of y. A view with about as
        many columns as rows needs one.
    max_iter, tol, copy
        Accepted for compatibility with scikit-learn. The solution is direct and the input is never changed,
        so they have no effect.
    return_y_scores : bool, default=True
        Whether `fit_transform` returns the pair of X's and y's scores. Set it to False inside a pipeline.
    n_jobs : int, default=None
        The number of threads. None uses every usable core.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    canonical_correlations_ : ndarray of shape (n_components,)
        In descending order. Under a ridge they are the regularised values, which are lower than the
        correlations of the training scores.
    x_weights_, y_weights_ : ndarray of shape (n_features, n_components) and (n_targets, n_components)
        The rotations made orthonormal in turn, which is what applies to the deflated views.
    x_loadings_, y_loadings_ : ndarray of shape (n_features, n_components) and (n_targets, n_components)
        Map scores back to the centred, scaled views.
    x_rotations_, y_rotations_ : ndarray of the same shapes
        Map the centred, scaled views to their scores: the canonical vectors.
    coef_, intercept_ : ndarray of shape (n_targets, n_features) and (n_targets,)
        `predict` gives `(X - x_mean_) @ coef_.T + intercept_`.
    n_iter_ : list of int
        1 for each component found.
    x_mean_, x_scale_, y_mean_, y_scale_ : ndarray of shape (n_features,) or (n_targets,)
        What each column is centred on and divided by.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X had column names.

    References
    ----------
    H. Hotelling, "Relations between two sets of variates", Biometrika 28, 1936.
    H. D. Vinod, "Canonical ridge and econometrics of joint production", Journal of Econometrics 4, 1976.

    Examples
    --------
    >>> from lowdim import CCA
    >>> from sklearn.datasets import load_linnerud
    >>> exercise, physique = load_linnerud(return_X_y=True)
    >>> CCA(3).fit(exercise, physique).canonical_correlations_.round(3)
    array([0.796, 0.201, 0.073])
    """

    _rules: ClassVar[Mapping[str, Rule]] = {**PredictiveTwoViews._rules, "ridge": _RIDGE | _RIDGE_PAIR}
    _widest_streamed = math.inf  # It needs the covariance matrix in any case.

    def __init__(
        self,
        n_components: int = 2,
        *,
        scale: bool = True,
        ridge: float | tuple[float, float] = 0.0,
        max_iter: int = 500,
        tol: float = 1e-6,
        copy: bool = True,
        return_y_scores: bool = True,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.scale = scale
        self.ridge = ridge
        self.max_iter = max_iter
        self.tol = tol
        self.copy = copy
        self.return_y_scores = return_y_scores
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _pair(self, X: np.ndarray, Y: np.ndarray) -> Pair:
        (n, p), q = X.shape, Y.shape[1]
        if max(p, q) >= n and p + q > FEW_COLUMNS:
            return pair_from_row_spaces(X, Y, self.scale)
        self._moments = summarise(X, Y)
        return pair_from_moments(self._moments, p, self.scale)

    def _decompose(self, pair: Pair) -> Decomposition:
        x_ridge, y_ridge = self.ridge if isinstance(self.ridge, tuple | list) else (self.ridge, self.ridge)
        result, (x_rank, y_rank) = canonical_correlations(pair, int(self.n_components), (x_ridge, y_ridge))
        # Two subspaces of the n - 1 centred dimensions must meet if their ranks add up to more. A view under
        # a ridge is not free to move, and counts as a single direction.
        freedom = (1 if x_ridge else x_rank) + (1 if y_ridge else y_rank)
        if result.found and not (x_ridge and y_ridge) and freedom > pair.n - 1:
            warnings.warn(
                f"With {pair.n:.0f} samples and views of rank {x_rank} and {y_rank}, the leading scores are "
                "trivially correlated at 1, whatever the data. Set ridge, or use fewer columns.",
                stacklevel=5,
            )
        self.canonical_correlations_ = result.strengths
        return result
