"""Two-dimensional linear discriminant analysis."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from lowdim._base.estimator import fitting
from lowdim._base.labels import labelled_blocks, require_labels
from lowdim._base.parameters import integer, number
from lowdim._image.subspace import SupervisedSubspace, comes_in_blocks
from lowdim._routines.blocks import float_type
from lowdim._routines.image.subspaces import (
    Axes,
    discriminant_image_axes,
    image_classes,
    image_moments,
    mean_image,
)
from lowdim._routines.moments import ClassMoments, merge_classes


class TwoDLDA(SupervisedSubspace):
    """Fisher's discriminants of images taken as matrices.

    The features of an image X are (X - mean) V, where V maximises the ratio of the width × width scatter
    between classes to that within them. With both sides they are Uᵀ(X - mean) V, and each of U and V is
    found in turn from the images projected by the other.

    Parameters
    ----------
    n_components : int or pair of int, optional
        An integer k projects the columns alone, for features (height, k). A pair (p, k) projects both sides,
        for features (p, k). The default keeps as many columns as the images have.
    n_sweeps : int, default=1
        With both sides: how often U and then V are renewed, starting from the one-sided V.
    tol : float, default=1e-4
        The least spread within classes, relative to the total. It bounds the scale of an axis on which no
        class varies.
    image_shape : pair of int, optional
        (height, width), for images given as flat rows. One side may be -1.
    flatten : bool, default=True
        Whether `transform` gives flat rows, or a matrix for each image.
    n_jobs : int, optional
        Threads. None means the usable cores.

    Attributes
    ----------
    components_ : ndarray of shape (k, width)
        Vᵀ, best first; zeros beyond the rank of the images. The features in a column have unit variance
        within classes, on average.
    row_components_ : ndarray of shape (p, height), or None
        Uᵀ, if both sides are projected.
    eigenvalues_ : ndarray of shape (k,), float64
        The ratio of the scatter between classes to that within them, for each column of features.
    mean_ : ndarray of shape (height, width)
    classes_ : ndarray of shape (n_classes,)
    image_shape_ : pair of int
    n_features_in_ : int
        The number of pixels.

    References
    ----------
    M. Li and B. Yuan, "2D-LDA: a statistical linear discriminant analysis for image matrix", 2005.

    J. Ye, R. Janardan and Q. Li, "Two-dimensional linear discriminant analysis", 2004.

    Examples
    --------
    >>> import numpy as np
    >>> from lowdim import TwoDLDA
    >>> images, y = np.random.default_rng(0).random((40, 8, 6)), np.arange(40) % 2
    >>> images[y == 1, :, 2] += 1
    >>> int(TwoDLDA(1).fit(images, y).components_.argmax())
    2
    """

    _rules = {**SupervisedSubspace._rules, "n_sweeps": integer(1), "tol": number(1e-12, 1)}
    _fits_blocks = True
    _moments: ClassMoments  # Those of the one-sided fit.

    def __init__(
        self,
        n_components: int | tuple[int, int] | None = None,
        *,
        n_sweeps: int = 1,
        tol: float = 1e-4,
        image_shape: tuple[int, int] | None = None,
        flatten: bool = True,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.n_sweeps = n_sweeps
        self.tol = tol
        self.image_shape = image_shape
        self.flatten = flatten
        self.n_jobs = n_jobs

    @fitting
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Find the axes of a stack (n, height, width), or of flat rows with `image_shape`."""
        if comes_in_blocks(X, y):
            summarise, dtype = self._summariser(X, y, None, first=True)
        else:
            images, labels = self._labelled_images(X, y)
            summarise, dtype = image_classes(images, labels, len(self.classes_)).summarise, float_type(images)
        return self._solve(summarise, None, dtype)

    @fitting
    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Add a batch, with the result of `fit` on all images so far. Name all `classes` the first time.

        Only one side can be projected, since each sweep over two needs every image again.
        """
        if isinstance(self.n_components, tuple | list):
            raise ValueError("partial_fit projects one side only. Use an integer for n_components, or fit.")
        first = not self.__sklearn_is_fitted__()
        summarise, dtype = self._summariser(X, y, classes, first=first)
        return self._solve(summarise, *((None, dtype) if first else (self._moments, self.mean_.dtype)))

    def _summariser(
        self, X: Any, y: Any, classes: Any, *, first: bool
    ) -> tuple[Callable[..., ClassMoments], np.dtype]:
        """A function that makes a pass over the blocks, and the type of the model."""
        require_labels(y)
        blocks, as_stack, dtype = self._blocks(X, y, reset=first)
        self.classes_, blocks = labelled_blocks(blocks, as_stack, classes, None if first else self.classes_)

        def summarise(**side: Any) -> ClassMoments:
            return blocks.reduce(partial(image_moments, n_classes=len(self.classes_), **side), merge_classes)

        return summarise, dtype

    def _solve(
        self, summarise: Callable[..., ClassMoments], earlier: ClassMoments | None, dtype: np.dtype
    ) -> Self:
        (n_rows, n_columns), n_classes = self._sides(), len(self.classes_)
        self._moments = summarise() if earlier is None else merge_classes(earlier, summarise())

        def best_axes(moments: ClassMoments, k: int) -> Axes:
            return discriminant_image_axes(moments, mean_image(moments, n_classes), k, self.tol)

        mean = mean_image(self._moments, n_classes)
        left, right = None, discriminant_image_axes(self._moments, mean, n_columns, self.tol)
        if n_rows:
            for _ in range(self.n_sweeps):
                left = best_axes(summarise(transposed=True, basis=right.vectors), n_rows)
                right = best_axes(summarise(basis=left.vectors), n_columns)
        self._keep(mean, left, right, dtype)
        self.eigenvalues_ = right.values
        return self
