"""Direct linear discriminant analysis."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from lowdim._base.estimator import fitted, fitting
from lowdim._base.labels import encode_labels, require_two_classes
from lowdim._base.parameters import NONE, integer, number, require_at_most
from lowdim._linear.projecting import Projecting, checked_projection
from lowdim._routines.arrays import in_range
from lowdim._routines.blocks import DOUBLE, float_type
from lowdim._routines.eigen import canonical_signs
from lowdim._routines.moments import require_finite_squares
from lowdim._routines.projection import project
from lowdim._routines.scatter import group_means, scatter_about
from lowdim._routines.svd import spectrum
from lowdim._routines.whitening import leading_eigenpairs


class DirectLDA(Projecting):
    """Discriminants within the span of the class means, for data with many features.

    It whitens the scatter between classes and drops its null space, then diagonalises the scatter within
    classes there. No matrix of size n_features x n_features is formed.

    Parameters
    ----------
    n_components : int, optional
        The default and limit is ``min(n_classes - 1, n_features)``.
    tol : float, default=1e-4
        The least spread within classes, relative to that between them. It bounds the scale of a direction
        in which no class varies, and counts as at least the precision of X's type.
    n_jobs : int, optional
        Threads. None means the usable cores.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The discriminants, best first, with unit variance within classes; zeros beyond the means' rank.
    eigenvalues_ : ndarray of shape (n_components,)
        The ratio of the variance between classes to that within them, along each discriminant.
    mean_ : ndarray of shape (n_features,), float64
    means_ : ndarray of shape (n_classes, n_features)
    classes_ : ndarray of shape (n_classes,)
    n_features_in_ : int

    References
    ----------
    H. Yu and J. Yang, "A direct LDA algorithm for high-dimensional data, with application to face
    recognition", 2001.

    Examples
    --------
    >>> from lowdim import DirectLDA
    >>> X = [[0, 1, 0, 7, 7], [2, 0, 1, 7, 7], [8, 1, 0, 7, 7], [10, 0, 1, 7, 7]]
    >>> DirectLDA().fit_transform(X, [0, 0, 1, 1]).ravel()
    array([-5., -3.,  3.,  5.])
    """

    _rules = {"n_components": integer(1) | NONE, "tol": number(0, ends="()")}

    def __init__(
        self, n_components: int | None = None, *, tol: float = 1e-4, n_jobs: int | None = None
    ) -> None:
        self.n_components = n_components
        self.tol = tol
        self.n_jobs = n_jobs

    @fitting
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Find the discriminants."""
        rows = self._rows(X, reset=True, min_samples=2)
        (n, d), dtype = rows.shape, float_type(rows)
        self.classes_, labels = encode_labels(y, n)
        require_two_classes(self.classes_)
        limit = min(len(self.classes_) - 1, d)
        k = int(self.n_components or limit)
        require_at_most(k, limit, "min(n_classes - 1, n_features)")
        counts, means = group_means(rows, labels, len(self.classes_))
        self.means_, self.mean_ = means.astype(dtype), counts @ means / n
        eps = float(np.finfo(dtype).eps)
        between = spectrum(means, limit, weights=counts, data_eps=eps)
        rank = np.count_nonzero(between.squares)
        self.components_, self.eigenvalues_ = np.zeros((d, k), dtype).T, np.zeros(k, dtype)
        if rank:
            whitening = between.axes[:rank].T * np.sqrt(n / between.squares[:rank])
            scores, centres = (project(each, whitening, self.mean_) for each in (rows, means))
            within = scatter_about((scores,), centres, DOUBLE, labels)
            require_finite_squares(within.diagonal())
            negated, rotation = leading_eigenpairs(within / -n, k)
            # No spread below the rounding of the scores can be seen.
            least = min(max(float(self.tol), eps), 1e150)
            variances = np.maximum(-negated, least**2)
            directions = project(whitening, rotation / np.sqrt(variances))
            self.components_[:rank] = in_range(directions * canonical_signs(directions), dtype).T
            self.eigenvalues_[:rank] = 1 / variances
        return self

    @fitted
    def transform(self, X: ArrayLike) -> np.ndarray:
        """Each centred row's coordinates on the discriminants."""
        return checked_projection(self._rows(X, reset=False), self.components_.T, self.mean_)

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
