"""Two-dimensional linear maximum margin discriminant analysis."""

import math
import warnings
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from lowdim._base.estimator import fitting
from lowdim._base.parameters import BOOLEAN, NONE, integer, number
from lowdim._image.subspace import SupervisedSubspace
from lowdim._routines.blocks import float_type
from lowdim._routines.image.margin import alternate, laplacian_margin
from lowdim._routines.image.subspaces import top_axes


class TwoDLMMDA(SupervisedSubspace):
    """Axes that maximise Laplacian scatter between classes minus that within them, for images as matrices.

    Nothing is inverted, so a few images of each class suffice. Only the paper's abstract was at hand, and
    these details are our reading of it. For N images, of which n_c are in class c:
    s_ij = exp(-‖Xi - Xj‖² / t); Wt = s / N; Ww = s / n_c within class c, else 0; Wb = Wt - Ww;
    L = diag(W 1) - W; M = Lb - alpha Lw. The fit maximises Σ M_ij ⟨UᵀXiV, UᵀXjV⟩ over orthonormal U and V,
    in alternation. The one-sided form has U = I.

    Parameters
    ----------
    n_components : int or pair of int, optional
        An integer k projects the columns alone, for features (height, k). A pair (p, k) projects both sides,
        for features (p, k). The default keeps as many columns as the images have.
    alpha : float, default=1.0
        The weight of the scatter within classes.
    t : float, optional
        The width of the similarity. By default the mean squared distance between two different images.
        Infinity makes every similarity 1, which leaves the plain Sb - alpha Sw.
    max_iter : int, default=500
        The most sweeps over U and V.
    tol : float, default=1e-6
        Sweeps stop when renewing V raises the objective by less than this share.
    image_shape : pair of int, optional
        (height, width), for images given as flat rows. One side may be -1.
    flatten : bool, default=True
        Whether `transform` gives flat rows, or a matrix for each image.
    n_jobs : int, optional
        Threads. None means the usable cores.
    verbose : bool, default=False
        Show progress bars.

    Attributes
    ----------
    components_ : ndarray of shape (k, width)
        Vᵀ: orthonormal, best first.
    row_components_ : ndarray of shape (p, height), or None
        Uᵀ, if both sides are projected.
    eigenvalues_ : ndarray of shape (k,), float64
        Each column's part of the objective. It may be negative.
    t_ : float
    n_iter_ : int
    loss_curve_ : ndarray of shape (n_iter_,)
        The negated objective after each sweep.
    mean_ : ndarray of shape (height, width)
    classes_ : ndarray of shape (n_classes,)
    image_shape_ : pair of int
    n_features_in_ : int
        The number of pixels.

    References
    ----------
    Zhang, Fu, Ge and Ben, on two-dimensional linear maximum margin discriminant analysis for gait
    recognition, 2014.

    Examples
    --------
    >>> import numpy as np
    >>> from lowdim import TwoDLMMDA
    >>> images, y = np.random.default_rng(0).random((40, 8, 6)), np.arange(40) % 2
    >>> images[y == 1, 5, 2] += 3
    >>> model = TwoDLMMDA((1, 1)).fit(images, y)
    >>> int(model.row_components_.argmax()), int(model.components_.argmax())
    (5, 2)
    """

    _rules = {
        **SupervisedSubspace._rules,
        "alpha": number(0, 1e12, "[]"),
        "t": number(0, math.inf, "(]") | NONE,
        "max_iter": integer(1),
        "tol": number(0),
        "verbose": BOOLEAN | integer(0),
    }

    def __init__(
        self,
        n_components: int | tuple[int, int] | None = None,
        *,
        alpha: float = 1.0,
        t: float | None = None,
        max_iter: int = 500,
        tol: float = 1e-6,
        image_shape: tuple[int, int] | None = None,
        flatten: bool = True,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.alpha = alpha
        self.t = t
        self.max_iter = max_iter
        self.tol = tol
        self.image_shape = image_shape
        self.flatten = flatten
        self.n_jobs = n_jobs
        self.verbose = verbose

    @fitting
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Find the axes of a stack (n, height, width), or of flat rows with `image_shape`."""
        images, labels = self._labelled_images(X, y)
        n_rows, n_columns = self._sides()
        margin = laplacian_margin(images, labels, float(self.alpha), self.t and float(self.t))
        if n_rows is None:
            left, right = None, top_axes(margin.matrix(), n_columns)
            objectives = [float(right.values.sum())]
        else:
            left, right, objectives, settled = alternate(
                margin, n_rows, n_columns, self.max_iter, float(self.tol)
            )
            if not settled:
                message = f"TwoDLMMDA had not converged after max_iter={self.max_iter} sweeps."
                warnings.warn(message, ConvergenceWarning, stacklevel=3)
        self._keep(margin.mean, left, right, float_type(images))
        self.eigenvalues_, self.t_ = right.values, margin.width
        self.n_iter_, self.loss_curve_ = len(objectives), -np.array(objectives)
        return self
