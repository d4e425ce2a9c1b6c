"""Kernel canonical correlation analysis."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from lowdim._base.data import check_matrix
from lowdim._base.estimator import fitted, fitting
from lowdim._base.parameters import BOOLEAN, Rule, generator, integer, number, require_at_most
from lowdim._kernel.base import (
    KERNEL_RULES,
    KernelTransformer,
    detached,
    evaluate,
    fit_kernel,
    warn_of_zero_components,
)
from lowdim._routines.arrays import Matrix
from lowdim._routines.kernels.canonical import exact_correlations, landmark_correlations
from lowdim._routines.kernels.landmarks import choose_landmarks

Scores = np.ndarray | tuple[np.ndarray, np.ndarray]


def _or_pair(rule: Rule) -> Rule:
    return rule | Rule(
        lambda value: isinstance(value, tuple | list) and len(value) == 2 and all(map(rule.allows, value)),
        "a pair of them",
    )


def _of_view(value: Any, view: int) -> Any:
    return value[view] if isinstance(value, tuple | list) else value


class KernelCCA(KernelTransformer):
    """The most correlated pairs of smooth functions of two views. Scores have unit variance.

    Parameters
    ----------
    n_components : int, default=2
        The number of pairs, at most n_samples.
    kernel : str or callable, default="rbf"
    gamma : float, "median" or None, default="median"
    degree : float, default=3
    coef0 : float, default=1
    kernel_params : dict, default=None
        These five are as in `KernelPCA`. Each is one value for both views, or a pair for X and y.
    n_landmarks : int, default=None
        Approximate each view's kernel through at most this many rows. None is exact.
    ridge : float or pair of float, default=1.0
        Added to the diagonal of each view's scatter, in units of its features' total variance. Without it,
        a rich kernel correlates any two views perfectly.
    return_y_scores : bool, default=True
        Whether `fit_transform` returns the pair of X's and y's scores. Set it to False inside a pipeline.
    random_state : int, RandomState or Generator, default=None
        Seeds the choice of landmarks.
    n_jobs : int, default=None
        The number of threads. None uses every usable core.
    verbose : bool, default=False
        Show progress bars.

    Attributes
    ----------
    canonical_correlations_ : ndarray of shape (n_components,)
        The regularised values, descending. They are lower than the correlations of the training scores.
    gamma_ : pair of float
    landmark_indices_ : pair of ndarray, or None
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X had column names.

    References
    ----------
    D. Hardoon, S. Szedmak and J. Shawe-Taylor, "Canonical correlation analysis: an overview with application
    to learning methods", technical report, 2003; Neural Computation 16, 2004.

    Examples
    --------
    >>> import numpy as np
    >>> from lowdim import KernelCCA
    >>> x = np.linspace(-1, 1, 200)[:, None]
    >>> u, v = KernelCCA(1).fit_transform(x, x**2)  # Their linear correlation is 0.
    >>> bool(np.corrcoef(u[:, 0], v[:, 0])[0, 1] > 0.99)
    True
    """

    _rules: ClassVar[Mapping[str, Rule]] = {
        **KernelTransformer._rules,
        **{name: _or_pair(rule) for name, rule in KERNEL_RULES.items()},
        "n_components": integer(1),
        "ridge": _or_pair(number(0)),
        "return_y_scores": BOOLEAN,
    }

    def __init__(
        self,
        n_components: int = 2,
        *,
        kernel: Any = "rbf",
        gamma: Any = "median",
        degree: float | tuple[float, float] = 3,
        coef0: float | tuple[float, float] = 1,
        kernel_params: Any = None,
        n_landmarks: int | None = None,
        ridge: float | tuple[float, float] = 1.0,
        return_y_scores: bool = True,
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
        self.return_y_scores = return_y_scores
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @fitting
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit on two views of the same samples. Either may be a precomputed kernel."""
        views, k = [self._validate(X, reset=True, min_samples=2), _check_y(y)], self.n_components
        n, n_paired = (view.shape[0] for view in views)
        if n != n_paired:
            raise ValueError(f"X and y have inconsistent numbers of samples: {n} and {n_paired}.")
        require_at_most(k, n, "n_samples")
        kernels = [fit_kernel(views[view], self._settings(view)) for view in (0, 1)]
        ridges = [_of_view(self.ridge, view) for view in (0, 1)]
        if self.n_landmarks is None:
            self.landmark_indices_ = None
            found = exact_correlations(kernels, views, ridges, k)
        else:
            rng = generator(self.random_state)
            landmarks = [
                choose_landmarks(kernels[view], views[view], self.n_landmarks, rng) for view in (0, 1)
            ]
            self.landmark_indices_ = tuple(chosen.indices for chosen in landmarks)
            found = landmark_correlations(landmarks, views, ridges, k)
        warn_of_zero_components(found.values)
        self.canonical_correlations_ = found.values
        self._expansion, self._y_expansion = detached(found.x, views[0]), detached(found.y, views[1])
        self.gamma_ = tuple(kernel.gamma for kernel in kernels)
        self._n_features_out, self._n_targets = k, views[1].shape[1]
        return self

    @fitted
    def transform(self, X: ArrayLike, y: ArrayLike | None = None) -> Scores:
        """The scores of X, or the pair of X's and y's if y is given."""
        return self._outputs(X) if y is None else (self._outputs(X), self._y_scores(y))

    def fit_transform(self, X: ArrayLike, y: ArrayLike | None = None) -> Scores:
        """Fit, and return the scores of X and of y; only X's if `return_y_scores` is False."""
        return self.fit(X, y).transform(X, y if self.return_y_scores else None)  # type: ignore[arg-type]

    @fitted
    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """The mean correlation between paired scores of these rows, for choosing parameters."""
        u, v = (scores - scores.mean(axis=0, dtype=float) for scores in (self._outputs(X), self._y_scores(y)))
        if len(u) != len(v):
            raise ValueError(f"X and y have inconsistent numbers of samples: {len(u)} and {len(v)}.")
        lengths = np.linalg.norm(u, axis=0) * np.linalg.norm(v, axis=0)
        return float(np.mean((u * v).sum(axis=0) / np.where(lengths > 0, lengths, 1)))

    def _y_scores(self, y: ArrayLike) -> np.ndarray:
        Y = _check_y(y)
        if Y.shape[1] != self._n_targets:
            raise ValueError(f"y has {Y.shape[1]} columns, but the model was fitted on {self._n_targets}.")
        return evaluate(self._y_expansion, Y)

    def _settings(self, view: int = 0) -> list[Any]:
        return [_of_view(value, view) for value in super()._settings()]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _check_y(y: Any) -> Matrix:
    if y is None:
        raise ValueError("KernelCCA requires y to be passed, but the target y is None.")
    y = y if hasattr(y, "shape") else np.asarray(y)
    return check_matrix(np.asanyarray(y).reshape(-1, 1) if len(y.shape) == 1 else y, "y", sparse=True)
