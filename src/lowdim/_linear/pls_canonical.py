"""Symmetric partial least squares."""

from collections.abc import Mapping
from typing import ClassVar

from lowdim._base.parameters import Rule, one_of
from lowdim._linear.two_views import PredictiveTwoViews
from lowdim._routines.cross_decomposition import Decomposition, partial_least_squares
from lowdim._routines.views import Pair


class PLSCanonical(PredictiveTwoViews):
    """Pairs of scores of greatest covariance, each view deflated by its own scores before the next pair.

    The two views are treated alike. `predict` takes X's scores for y's; PLSRegression predicts better.

    Parameters
    ----------
    n_components : int, default=2
        The number of pairs, at most min(n_samples, n_features, n_targets).
    scale : bool, default=True
        Divide each column of X and y by its standard deviation.
    algorithm, max_iter, tol, copy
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
    x_weights_, y_weights_ : ndarray of shape (n_features, n_components) and (n_targets, n_components)
        The leading singular vectors of the cross-covariance of the deflated views.
    x_loadings_, y_loadings_ : ndarray of shape (n_features, n_components) and (n_targets, n_components)
        Map scores back to the centred, scaled views.
    x_rotations_, y_rotations_ : ndarray of the same shapes
        Map the centred, scaled views to their scores.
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
    J. A. Wegelin, "A survey of partial least squares (PLS) methods, with emphasis on the two-block case",
    University of Washington, 2000.

    Examples
    --------
    >>> from lowdim import PLSCanonical
    >>> from sklearn.datasets import load_linnerud
    >>> exercise, physique = load_linnerud(return_X_y=True)
    >>> x_scores, y_scores = PLSCanonical(2).fit_transform(exercise, physique)
    >>> x_scores.shape, y_scores.shape
    ((20, 2), (20, 2))
    """

    _rules: ClassVar[Mapping[str, Rule]] = {**PredictiveTwoViews._rules, "algorithm": one_of("nipals", "svd")}

    def __init__(
        self,
        n_components: int = 2,
        *,
        scale: bool = True,
        algorithm: str = "nipals",
        max_iter: int = 500,
        tol: float = 1e-6,
        copy: bool = True,
        return_y_scores: bool = True,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.scale = scale
        self.algorithm = algorithm
        self.max_iter = max_iter
        self.tol = tol
        self.copy = copy
        self.return_y_scores = return_y_scores
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _decompose(self, pair: Pair) -> Decomposition:
        return partial_least_squares(pair, self.n_components, canonical=True)
