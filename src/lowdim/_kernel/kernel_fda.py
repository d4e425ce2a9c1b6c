"""Kernel Fisher discriminant analysis."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_softmax, softmax
from sklearn.base import ClassifierMixin

from lowdim._base.estimator import fitted, fitting
from lowdim._base.labels import encode_labels, require_two_classes
from lowdim._base.parameters import Rule, generator, number, require_at_most
from lowdim._kernel.base import KernelTransformer, detached, fit_kernel, warn_of_zero_components
from lowdim._routines.kernels.fisher import class_logits, exact_discriminants, landmark_discriminants
from lowdim._routines.kernels.landmarks import choose_landmarks
from lowdim._runtime.memory import require_memory


class KernelFDA(ClassifierMixin, KernelTransformer):
    """Fisher's discriminants in the feature space of a kernel: a transformer and a classifier.

    The outputs are centred, and their regularised covariance within classes is the identity. `predict` takes
    the classes as Gaussians with that covariance, on every discriminant whatever `n_components` is. The
    probabilities are softened to suit rows that are left out of the fit one at a time.

    Parameters
    ----------
    n_components : int, default=None
        How many discriminants `transform` returns: at most, and by default, n_classes - 1.
    kernel : str or callable, default="rbf"
    gamma : float, "median" or None, default="median"
    degree : float, default=3
    coef0 : float, default=1
    kernel_params : dict, default=None
    n_landmarks : int, default=None
        These six are as in `KernelPCA`.
    ridge : float, default=0.1
        Added to the diagonal of the within-class scatter, in units of the features' total variance.
    random_state : int, RandomState or Generator, default=None
        Seeds the choice of landmarks.
    n_jobs : int, default=None
        The number of threads. None uses every usable core.
    verbose : bool, default=False
        Show progress bars.

    Attributes
    ----------
    classes_, priors_ : ndarray of shape (n_classes,)
        The labels, and their shares of the training rows.
    eigenvalues_ : ndarray of shape (n_components,)
        Fisher's ratio of each discriminant, descending.
    temperature_ : float
        At least 1. The log posteriors are divided by it, which changes no prediction.
    centroids_ : ndarray of shape (n_classes, n_classes - 1)
        The mean of each class on every discriminant.
    gamma_ : float
    landmark_indices_ : ndarray of shape (n_landmarks,) or None
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X had column names.

    References
    ----------
    S. Mika, G. Rätsch, J. Weston, B. Schölkopf and K.-R. Müller, "Fisher discriminant analysis with kernels",
    Neural Networks for Signal Processing IX, 1999.

    Examples
    --------
    >>> from lowdim import KernelFDA
    >>> from sklearn.datasets import make_circles
    >>> X, ring = make_circles(400, factor=0.3, noise=0.05, random_state=0)
    >>> KernelFDA().fit(X[:200], ring[:200]).score(X[200:], ring[200:])
    1.0
    """

    _rules: ClassVar[Mapping[str, Rule]] = {**KernelTransformer._rules, "ridge": number(0)}

    def __init__(
        self,
        n_components: int | None = None,
        *,
        kernel: str | Callable[..., float] = "rbf",
        gamma: float | str | None = "median",
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        n_landmarks: int | None = None,
        ridge: float = 0.1,
        random_state: Any = None,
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
        self.ridge = ridge
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @fitting
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit on rows, or their precomputed kernel, and a class label for each."""
        rows = self._validate(X, reset=True)
        kernel = fit_kernel(rows, self._settings())
        self.classes_, labels = encode_labels(y, rows.shape[0])
        require_two_classes(self.classes_)
        k = self.n_components or len(self.classes_) - 1
        require_at_most(k, len(self.classes_) - 1, "n_classes - 1")
        what = f"Separating {len(self.classes_):,} classes"
        require_memory(32 * len(self.classes_) ** 2, what, "Check that y holds class labels.")
        if self.n_landmarks is None:
            self.landmark_indices_, found = None, exact_discriminants(kernel, rows, labels, self.ridge)
        else:
            landmarks = choose_landmarks(kernel, rows, self.n_landmarks, generator(self.random_state))
            self.landmark_indices_ = landmarks.indices
            found = landmark_discriminants(landmarks, rows, labels, self.ridge)
        warn_of_zero_components(found.separations[:k])
        self.eigenvalues_, self.centroids_ = found.separations[:k], found.class_means
        self.temperature_ = found.temperature
        self.gamma_, self.priors_ = kernel.gamma, np.bincount(labels) / len(labels)
        self._expansion, self._n_features_out = detached(found.expansion, rows), k
        return self

    @fitted
    def transform(self, X: ArrayLike) -> np.ndarray:
        """The leading discriminants of each row."""
        return np.ascontiguousarray(self._outputs(X)[:, : self._n_features_out])

    @fitted
    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Each class's log posterior, up to a constant. For two classes, the log odds of the second."""
        logits = self._logits(X)
        return logits[:, 1] - logits[:, 0] if len(self.classes_) == 2 else logits

    @fitted
    def predict(self, X: ArrayLike) -> np.ndarray:
        """The most probable class of each row."""
        return self.classes_[self._logits(X).argmax(axis=1)]

    @fitted
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The posterior of each class."""
        return softmax(self._logits(X), axis=1)

    @fitted
    def predict_log_proba(self, X: ArrayLike) -> np.ndarray:
        """The logarithm of `predict_proba`, without its underflow."""
        return log_softmax(self._logits(X), axis=1)

    def _logits(self, X: ArrayLike) -> np.ndarray:
        return class_logits(self._outputs(X), self.centroids_, self.priors_) / self.temperature_
