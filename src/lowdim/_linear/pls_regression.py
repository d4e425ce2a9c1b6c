"""Partial least squares regression."""

import numpy as np
from numpy.typing import ArrayLike

from lowdim._base.estimator import fitted
from lowdim._base.parameters import integer, require_at_most
from lowdim._linear.projecting import share_of
from lowdim._linear.two_views import PredictiveTwoViews
from lowdim._routines.blocks import float_type
from lowdim._routines.cross_decomposition import Decomposition, partial_least_squares
from lowdim._routines.moments import degrees_of_freedom
from lowdim._routines.projection import hotelling_t2, inverse_or_zero, project, q_residuals
from lowdim._routines.streams import Blocks, Slices, on_disk
from lowdim._routines.views import Pair


class PLSRegression(PredictiveTwoViews):
    """Regression on a few uncorrelated combinations of the features, chosen to covary with the targets.

    Parameters
    ----------
    n_components : int, default=2
        The number of combinations, at most min(n_samples, n_features).
    scale : bool, default=True
        Divide each column of X and y by its standard deviation.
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
    x_weights_, y_weights_ : ndarray of shape (n_features, n_components) and (n_targets, n_components)
        X's are the leading singular vectors of the deflated cross-covariance. y's equal `y_loadings_`.
    x_loadings_, y_loadings_ : ndarray of shape (n_features, n_components) and (n_targets, n_components)
        Map scores back to the centred, scaled views.
    x_rotations_, y_rotations_ : ndarray of the same shapes
        Map the centred, scaled views to their scores.
    coef_, intercept_ : ndarray of shape (n_targets, n_features) and (n_targets,)
        `predict` gives `(X - x_mean_) @ coef_.T + intercept_`.
    n_iter_ : list of int
        1 for each component found.
    x_scores_, y_scores_ : ndarray of shape (n_samples, n_components)
        The scores of the training rows, y's from the deflated targets. `partial_fit` and Dask fits keep
        none, and the fit of a long memmap keeps them in a temporary file.
    x_explained_variance_ratio_, y_explained_variance_ratio_ : ndarray of shape (n_components,)
        The share of each scaled view's variance that each of X's scores explains.
    vip_scores_ : ndarray of shape (n_features,)
        Variable importance in projection. Their mean square is 1.
    x_mean_, x_scale_, y_mean_, y_scale_ : ndarray of shape (n_features,) or (n_targets,)
        What each column is centred on and divided by.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X had column names.

    References
    ----------
    S. Wold, M. Sjöström and L. Eriksson, "PLS-regression: a basic tool of chemometrics", Chemometrics and
    Intelligent Laboratory Systems 58, 2001.
    B. S. Dayal and J. F. MacGregor, "Improved PLS algorithms", Journal of Chemometrics 11, 1997.

    Examples
    --------
    >>> from lowdim import PLSRegression
    >>> from sklearn.datasets import load_linnerud
    >>> exercise, physique = load_linnerud(return_X_y=True)
    >>> pls = PLSRegression(2).fit(exercise, physique)
    >>> pls.y_explained_variance_ratio_.round(3)
    array([0.207, 0.079])
    >>> pls.predict(exercise, n_components=1).shape
    (20, 3)
    """

    _y_limits_components = False

    def __init__(
        self,
        n_components: int = 2,
        *,
        scale: bool = True,
        max_iter: int = 500,
        tol: float = 1e-6,
        copy: bool = True,
        return_y_scores: bool = True,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.scale = scale
        self.max_iter = max_iter
        self.tol = tol
        self.copy = copy
        self.return_y_scores = return_y_scores
        self.n_jobs = n_jobs
        self.verbose = verbose

    @fitted
    def predict(self, X: ArrayLike, copy: bool = True, *, n_components: int | None = None) -> np.ndarray:
        """Predict y. Fewer `n_components` give what a fit with that many would. `copy` has no effect."""
        if n_components is not None:
            integer(1).check("n_components", n_components)
            require_at_most(n_components, self._n_features_out, "the number fitted")
        return self._predict(X, n_components)

    @fitted
    def hotelling_t2(self, X: ArrayLike) -> np.ndarray:
        """Each row's sum of squared scores over their training variances: its distance within the model."""
        return hotelling_t2(self._x_scores(self._rows(X, reset=False)), self._score_variances)

    @fitted
    def q_residuals(self, X: ArrayLike) -> np.ndarray:
        """Each scaled row's squared distance from its reconstruction: its distance from the model."""
        X = self._rows(X, reset=False)
        return q_residuals(X, self._x_scores(X), self.x_loadings_.T, self.x_mean_, self.x_scale_)

    def _decompose(self, pair: Pair) -> Decomposition:
        result = partial_least_squares(pair, self.n_components, canonical=False)
        x_share = share_of(result.strengths * _column_squares(result.x.loadings), pair.x.squares.sum())
        y_share = share_of(result.strengths * _column_squares(result.y.loadings), pair.y.squares.sum())
        self.x_explained_variance_ratio_, self.y_explained_variance_ratio_ = x_share, y_share
        # Not a BLAS product, whose threads would wake and spin against ours.
        importance = np.einsum("jk,k->j", result.x.weights**2, share_of(y_share, y_share.sum()))
        self.vip_scores_ = np.sqrt(importance * self.n_features_in_)
        self._score_variances = result.strengths / degrees_of_freedom(pair.n)
        for name in ("x_scores_", "y_scores_"):  # They belong to an earlier model.
            self.__dict__.pop(name, None)
        return result

    def _keep_scores(self, X: np.ndarray, Y: np.ndarray, result: Decomposition) -> None:
        self.x_scores_, self.y_scores_ = self._training_scores(X, Y, result.x_scores)

    def _keep_block_scores(self, blocks: Blocks) -> None:
        if not isinstance(blocks, Slices):
            return
        for rows, views in blocks:
            scores = self._training_scores(*views)
            if not rows.start:
                shape = blocks.n_rows, self.n_components
                self.x_scores_, self.y_scores_ = (on_disk(shape, each.dtype) for each in scores)
            self.x_scores_[rows], self.y_scores_[rows] = scores

    def _training_scores(
        self, X: np.ndarray, Y: np.ndarray, known: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        loadings = self.y_loadings_
        weights = loadings * inverse_or_zero(_column_squares(loadings))
        x_scores = np.ascontiguousarray(self._x_scores(X) if known is None else known, float_type(X))
        y_scores = project(Y, weights / self.y_scale_[:, None], self.y_mean_)
        # Each component sees y less what the earlier ones explained.
        order = np.arange(self.n_components)
        y_scores -= project(x_scores, loadings.T.dot(weights) * (order[:, None] < order))
        return x_scores, y_scores


def _column_squares(matrix: np.ndarray) -> np.ndarray:
    return np.vecdot(matrix.T, matrix.T)
