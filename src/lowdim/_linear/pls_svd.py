"""Partial least squares by one singular value decomposition."""

from lowdim._linear.two_views import TwoViews
from lowdim._routines.cross_decomposition import Decomposition, cross_covariance_axes
from lowdim._routines.views import Pair


class PLSSVD(TwoViews):
    """The orthonormal axes of two views along which they covary most.

    Parameters
    ----------
    n_components : int, default=2
        The number of pairs of axes, at most min(n_samples, n_features, n_targets).
    scale : bool, default=True
        Divide each column of X and y by its standard deviation.
    copy : bool, default=True
        Accepted for compatibility with scikit-learn. The input is never changed, so it has no effect.
    return_y_scores : bool, default=True
        Whether `fit_transform` returns the pair of X's and y's scores. Set it to False inside a pipeline.
    n_jobs : int, default=None
        The number of threads. None uses every usable core.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    x_weights_, y_weights_ : ndarray of shape (n_features, n_components) and (n_targets, n_components)
        The singular vectors of the cross-covariance, which map the centred, scaled views to their scores.
    singular_values_ : ndarray of shape (n_components,)
        The covariance of each pair of scores, in descending order.
    x_mean_, x_scale_, y_mean_, y_scale_ : ndarray of shape (n_features,) or (n_targets,)
        What each column is centred on and divided by.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X had column names.

    References
    ----------
    L. R. Tucker, "An inter-battery method of factor analysis", Psychometrika 23, 1958.

    Examples
    --------
    >>> from lowdim import PLSSVD
    >>> from sklearn.datasets import load_linnerud
    >>> exercise, physique = load_linnerud(return_X_y=True)
    >>> PLSSVD(2).fit(exercise, physique).singular_values_.round(3)
    array([1.128, 0.075])
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        scale: bool = True,
        copy: bool = True,
        return_y_scores: bool = True,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.scale = scale
        self.copy = copy
        self.return_y_scores = return_y_scores
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _decompose(self, pair: Pair) -> Decomposition:
        result = cross_covariance_axes(pair, int(self.n_components))
        self.singular_values_ = result.strengths
        return result
