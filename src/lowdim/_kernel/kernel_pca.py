"""Kernel principal component analysis."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import NotFittedError

from lowdim._base.blocks import as_blocks, example_row
from lowdim._base.data import check_matrix, check_scores
from lowdim._base.estimator import fitted, fitting
from lowdim._base.parameters import BOOLEAN, NONE, Rule, generator, integer, number, one_of
from lowdim._dask import is_dask, refuse_dask
from lowdim._kernel.base import (
    KernelTransformer,
    fit_kernel,
    own_copy,
    require_domain,
    warn_of_zero_components,
)
from lowdim._routines.arrays import Matrix, in_range
from lowdim._routines.kernels.function import Expansion, median_rows
from lowdim._routines.kernels.landmarks import choose_landmarks, landmark_candidates
from lowdim._routines.kernels.principal import (
    components_in_blocks,
    exact_components,
    landmark_components,
    pre_image_map,
)


class KernelPCA(KernelTransformer):
    """Principal components in the feature space of a kernel.

    Parameters
    ----------
    n_components : int, default=None
        At most n_samples are returned. None keeps every component with a positive eigenvalue.
    kernel : str or callable, default="linear"
        A kernel of `pairwise_kernels`, "precomputed", or a function of two rows.
    gamma : float or "median", default=None
        The kernel's scale. None is 1 / n_features (1 for "chi2"). "median" is 1 over the median distance
        between rows: Manhattan for "laplacian", χ² for "chi2", otherwise squared Euclidean.
    degree : float, default=3
        Of the polynomial kernel.
    coef0 : float, default=1
        The constant in the polynomial and sigmoid kernels.
    kernel_params : dict, default=None
        Keyword arguments of a callable kernel.
    n_landmarks : int, default=None
        Approximate the kernel through at most this many rows, chosen by randomly pivoted Cholesky. None is
        exact, and holds an n_samples² matrix.
    alpha : float, default=1.0
        The ridge of the regression that learns pre-images.
    fit_inverse_transform : bool, default=False
        Learn pre-images, for `inverse_transform`. X must be dense rows, not a precomputed kernel.
    eigen_solver, tol, max_iter, iterated_power
        Accepted for compatibility with scikit-learn. The solver follows from the shape and converges to
        rounding, so they have no effect.
    remove_zero_eig : bool, default=False
        Drop the components whose eigenvalue is zero or negative, instead of giving zeros and a warning.
    random_state : int, RandomState or Generator, default=None
        Seeds the choice of landmarks.
    copy_X : bool, default=True
        If False, the exact model refers to X, which must then stay unchanged.
    n_jobs : int, default=None
        The number of threads. None uses every usable core.
    verbose : bool, default=False
        Show progress bars.

    Attributes
    ----------
    eigenvalues_ : ndarray of shape (n_components,)
        Of the centred kernel matrix, descending.
    eigenvectors_ : ndarray of shape (n_samples, n_components)
        Not kept by a Dask fit.
    gamma_ : float
    X_fit_ : ndarray or sparse array
        The training rows, or only the landmarks.
    landmark_indices_ : ndarray of shape (n_landmarks,) or None
        Fewer than asked if they already span the kernel.
    X_transformed_fit_, dual_coef_ : ndarray
        The coordinates of `X_fit_` and their weights in the pre-image. Only with `fit_inverse_transform`.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X had column names.

    References
    ----------
    B. Schölkopf, A. Smola and K.-R. Müller, "Nonlinear component analysis as a kernel eigenvalue problem",
    Neural Computation 10, 1998.
    G. Bakır, J. Weston and B. Schölkopf, "Learning to find pre-images", NIPS 2003.
    Y. Chen, E. Epperly, J. Tropp and R. Webber, "Randomly pivoted Cholesky", 2022.

    Examples
    --------
    >>> from lowdim import KernelPCA
    >>> from sklearn.datasets import make_circles
    >>> X, ring = make_circles(400, factor=0.3, noise=0.03, random_state=0)
    >>> first = KernelPCA(1, kernel="rbf", gamma=3).fit_transform(X)[:, 0]
    >>> len(set(zip(ring, first > 0)))  # The sign tells the rings apart.
    2
    """

    _rules: ClassVar[Mapping[str, Rule]] = {
        **KernelTransformer._rules,
        "alpha": number(0),
        "fit_inverse_transform": BOOLEAN,
        "eigen_solver": one_of("auto", "dense", "arpack", "randomized"),
        "tol": number(0),
        "max_iter": integer(1) | NONE,
        "iterated_power": integer(0) | one_of("auto"),
        "remove_zero_eig": BOOLEAN,
        "copy_X": BOOLEAN,
    }
    _fits_blocks = True
    _pre_image: Expansion | None

    def __init__(
        self,
        n_components: int | None = None,
        *,
        kernel: str | Callable[..., float] = "linear",
        gamma: float | str | None = None,
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        n_landmarks: int | None = None,
        alpha: float = 1.0,
        fit_inverse_transform: bool = False,
        eigen_solver: str = "auto",
        tol: float = 0,
        max_iter: int | None = None,
        iterated_power: int | str = "auto",
        remove_zero_eig: bool = False,
        random_state: Any = None,
        copy_X: bool = True,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.n_landmarks = n_landmarks
        self.alpha = alpha
        self.fit_inverse_transform = fit_inverse_transform
        self.eigen_solver = eigen_solver
        self.tol = tol
        self.max_iter = max_iter
        self.iterated_power = iterated_power
        self.remove_zero_eig = remove_zero_eig
        self.random_state = random_state
        self.copy_X = copy_X
        self.n_jobs = n_jobs
        self.verbose = verbose

    @fitting
    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Fit on rows (n_samples, n_features), or on their precomputed kernel (n_samples, n_samples)."""
        rows = self._validate(example_row(X) if is_dask(X) else X, reset=True)
        if self.fit_inverse_transform and (self.kernel == "precomputed" or not isinstance(rows, np.ndarray)):
            raise ValueError(
                "fit_inverse_transform needs dense rows, not sparse ones or a precomputed kernel."
            )
        if is_dask(X):
            return self._fit_blocks(X)
        kernel = fit_kernel(rows, self._settings())
        k = self.n_components and min(self.n_components, rows.shape[0])
        if self.n_landmarks is None:
            values, vectors, expansion = exact_components(kernel, rows, k)
            self.X_fit_, self.landmark_indices_ = own_copy(rows) if self.copy_X else rows, None
            if expansion.basis is rows:
                expansion = expansion._replace(basis=self.X_fit_)
        else:
            landmarks = choose_landmarks(kernel, rows, self.n_landmarks, generator(self.random_state))
            self.X_fit_, self.landmark_indices_ = rows[landmarks.indices], landmarks.indices
            values, vectors, expansion = landmark_components(landmarks, rows, k)
        self._adopt(values, expansion)
        self.eigenvectors_ = vectors[:, : self._n_features_out].astype(rows.dtype, order="C")
        self._pre_image = None
        if self.fit_inverse_transform:
            chosen = slice(None) if self.landmark_indices_ is None else self.landmark_indices_
            self._learn_pre_images(self._embedding()[chosen])
        return self

    def fit_transform(self, X: ArrayLike, y: None = None) -> np.ndarray:
        """Fit, and return the training rows' coordinates without evaluating the kernel again."""
        return self.fit(X)._embedding()

    @fitted
    def transform(self, X: ArrayLike) -> np.ndarray:
        """The coordinates of rows, or of their precomputed kernel against all training rows."""
        return self._outputs(X)

    @fitted
    def inverse_transform(self, X: ArrayLike) -> np.ndarray:
        """Pre-images: for each row of coordinates, a point of the input space that lands near it."""
        if self._pre_image is None:
            raise NotFittedError("inverse_transform needs a model fitted with fit_inverse_transform=True.")
        return self._pre_image.at(self._codes(check_scores(X, self._n_features_out)))

    def _fit_blocks(self, X: ArrayLike) -> Self:
        """Only the rows that settle the kernel and the landmarks are fetched: those of a plain fit."""
        if self.n_landmarks is None or self.kernel == "precomputed":
            refuse_dask("KernelPCA without n_landmarks, or with a precomputed kernel,", X)
        assert self.n_landmarks is not None
        blocks: Any = as_blocks(X).checked(partial(_check_block, self.kernel))
        n, rng = blocks.n_rows, generator(self.random_state)
        candidates, settling = landmark_candidates(n, self.n_landmarks, rng), median_rows(n)
        fetched = np.union1d(candidates, settling)
        sample = blocks.take(fetched)
        kernel = fit_kernel(sample[np.searchsorted(fetched, settling)], self._settings())
        sample = sample[np.searchsorted(fetched, candidates)]
        landmarks = choose_landmarks(kernel, sample, self.n_landmarks, rng)
        self.X_fit_, self.landmark_indices_ = sample[landmarks.indices], candidates[landmarks.indices]
        k = self.n_components and min(self.n_components, n)
        self._adopt(*components_in_blocks(landmarks, blocks, k, sample.dtype))
        self.__dict__.pop("eigenvectors_", None)
        self._pre_image = None
        if self.fit_inverse_transform:
            self._learn_pre_images(self._expansion.at(self.X_fit_))
        return self

    def _adopt(self, values: np.ndarray, expansion: Expansion) -> None:
        drops_zeros = self.n_components is None or self.remove_zero_eig
        self._n_features_out = kept = int(np.count_nonzero(values)) if drops_zeros else len(values)
        warn_of_zero_components(values[:kept], stacklevel=5)
        self.eigenvalues_, self.gamma_ = values[:kept], expansion.kernel.gamma
        self._expansion = expansion.scaled(np.ones(kept))

    def _embedding(self) -> np.ndarray:
        return in_range(self.eigenvectors_ * np.sqrt(self.eigenvalues_), self.eigenvectors_.dtype)

    def _codes(self, coordinates: np.ndarray) -> np.ndarray:
        """A model with no components still has a pre-image, the mean."""
        return coordinates if self._n_features_out else np.zeros((len(coordinates), 1))

    def _learn_pre_images(self, coordinates: np.ndarray) -> None:
        self.X_transformed_fit_ = coordinates
        codes, (name, gamma, *rest) = self._codes(self.X_transformed_fit_), self._settings()
        if name in ("chi2", "additive_chi2"):  # Coordinates can be negative.
            name, gamma = "rbf", "median"
        kernel = fit_kernel(codes, [name, self.gamma_ if gamma is None else gamma, *rest])
        self._pre_image = pre_image_map(kernel, codes, self.X_fit_, self.alpha)
        self.dual_coef_ = self._pre_image.weights


def _check_block(kernel: Any, X: ArrayLike) -> tuple[Matrix]:
    rows = check_matrix(X, sparse=True)
    require_domain(kernel, rows)
    return (rows,)
