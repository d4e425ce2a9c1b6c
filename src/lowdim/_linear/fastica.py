"""Independent component analysis by the FastICA fixed-point iteration."""

import math
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from lowdim._base.blocks import require_samples
from lowdim._base.data import check_matrix, require_squarable
from lowdim._base.estimator import fitted, fitting
from lowdim._base.parameters import (
    CALLABLE,
    DICT,
    NONE,
    RANDOM_STATE,
    Rule,
    integer,
    legacy_generator,
    number,
    one_of,
)
from lowdim._dask import is_dask
from lowdim._linear.projecting import Projecting, check_rows, checked_projection, restored
from lowdim._routines.arrays import in_range
from lowdim._routines.blocks import float_type
from lowdim._routines.fastica import CONTRASTS, find_rotation, principal_whitening
from lowdim._routines.projection import project
from lowdim._routines.streams import Blocks
from lowdim._routines.svd import spectrum, spectrum_of_blocks
from lowdim._runtime.memory import require_memory

_FALSE = Rule(lambda value: value is False, "False")


class FastICA(Projecting):
    """Independent component analysis: unmix the columns into sources that are as far from Gaussian as can be.

    The step is damped when the iteration oscillates. Data of lower rank than `n_components` gives as many
    components as its rank, with a warning.

    Parameters
    ----------
    n_components : int, default=None
        The number of sources. None takes min(n_samples, n_features).
    algorithm : {"parallel", "deflation"}, default="parallel"
        Find the sources together, or one after another.
    whiten : {"unit-variance", "arbitrary-variance"} or False, default="unit-variance"
        The sources have unit variance, or unit sum of squares. False takes X to be centred and white already.
    fun : {"logcosh", "exp", "cube"} or callable, default="logcosh"
        The contrast. A callable takes the sources as rows, and returns g of them and the mean of g' along the
        last axis.
    fun_args : dict, default=None
        Keywords for a callable, or `{"alpha": a}` with a in [1, 2] for "logcosh", whose g is tanh(a y).
    max_iter : int, default=200
        The most iterations; under deflation, for each source.
    tol : float, default=1e-4
        Stop when a full step would turn every row of the rotation by less than this, in 1 - |cos|.
    w_init : array-like of shape (n_components, n_components), default=None
        The starting rotation of the whitened data. The default is random.
    whiten_solver : {"svd", "eigh"}, default="svd"
        Accepted for compatibility with scikit-learn. It has no effect: the route follows the data.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the starting rotation.
    n_jobs : int, default=None
        The number of threads. None uses every usable core.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    components_ : ndarray of shape (n_components_, n_features)
        The unmixing matrix: the sources are `(X - mean_) @ components_.T`.
    mixing_ : ndarray of shape (n_features, n_components_)
        Its pseudo-inverse. Each column shows how one source appears in the features.
    mean_ : ndarray of shape (n_features,)
        Only if `whiten` is not False.
    whitening_ : ndarray of shape (n_components_, n_features)
        The principal axes over their singular values. Only if `whiten` is not False.
    n_components_ : int
    n_iter_ : int
        The iterations run; under deflation, the most for any source.
    loss_curve_ : ndarray of shape (n_iter_,)
        For each iteration, the largest turn, which is compared with `tol`.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X had column names.

    References
    ----------
    A. Hyvärinen, "Fast and robust fixed-point algorithms for independent component analysis", IEEE
    Transactions on Neural Networks 10, 1999.

    Examples
    --------
    >>> import numpy as np
    >>> from lowdim import FastICA
    >>> time = np.linspace(0, 50, 2000)
    >>> sources = np.c_[np.sin(2 * time), np.sign(np.sin(3.3 * time))]
    >>> found = FastICA(random_state=0).fit_transform(sources @ [[1, 0.5], [0.7, 1]])
    >>> abs(np.corrcoef(sources.T, found.T)[:2, 2:]).max(axis=1).round(2)
    array([1., 1.])
    """

    _fits_blocks = True
    _rules: ClassVar[Mapping[str, Rule]] = {
        "n_components": NONE | integer(1),
        "algorithm": one_of("parallel", "deflation"),
        "whiten": one_of("unit-variance", "arbitrary-variance") | _FALSE,
        "fun": one_of(*CONTRASTS) | CALLABLE,
        "fun_args": NONE | DICT,
        "max_iter": integer(1),
        "tol": number(0),
        "whiten_solver": one_of("svd", "eigh"),
        "random_state": RANDOM_STATE,
    }

    def __init__(
        self,
        n_components: int | None = None,
        *,
        algorithm: str = "parallel",
        whiten: str | bool = "unit-variance",
        fun: str | Callable[..., tuple] = "logcosh",
        fun_args: dict[str, Any] | None = None,
        max_iter: int = 200,
        tol: float = 1e-4,
        w_init: ArrayLike | None = None,
        whiten_solver: str = "svd",
        random_state: int | np.random.RandomState | np.random.Generator | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.algorithm = algorithm
        self.whiten = whiten
        self.fun = fun
        self.fun_args = fun_args
        self.max_iter = max_iter
        self.tol = tol
        self.w_init = w_init
        self.whiten_solver = whiten_solver
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @fitting
    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Find the unmixing matrix of X (n_samples, n_features)."""
        data: Any
        if is_dask(X):
            blocks, dtype = self._blocks(X, None, reset=True)
            data = blocks.checked(partial(_check_block, bool(self.whiten)))
        else:
            data = (self._rows if self.whiten else self._validate)(X, reset=True, min_samples=2)
            dtype = float_type(data)
        arguments = self.fun_args or {}
        alpha = arguments.get("alpha", 1.0) if self.fun == "logcosh" else 1.0
        number(1, 2, "[]").check("alpha", alpha)
        mean, whitening, colouring = self._whitening(data)
        n = _n_rows(data)
        rotation, self.loss_curve_ = find_rotation(
            data,
            mean,
            whitening,
            self._start(len(whitening), (n, len(mean))),
            partial(self.fun, **arguments) if callable(self.fun) else self.fun,
            alpha,
            together=self.algorithm == "parallel",
            tol=self.tol,
            max_iter=self.max_iter,
        )
        self.n_iter_ = len(self.loss_curve_)
        if self.loss_curve_[-1] >= self.tol:
            message = (
                f"FastICA had not converged after {self.max_iter} iterations. Raise max_iter or tol, or "
                "lower n_components: sources that are nearly Gaussian cannot be told apart."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        size = math.sqrt(n) if self.whiten == "arbitrary-variance" else 1
        self.components_ = in_range(rotation @ whitening / size, dtype)
        self.mixing_ = in_range(colouring @ rotation.T * size, dtype)
        self.n_components_ = self._n_features_out = len(whitening)
        self._centre = mean
        if self.whiten:
            self.mean_, self.whitening_ = (
                mean.astype(dtype),
                (whitening / math.sqrt(n)).astype(dtype),
            )
        else:
            for name in ("mean_", "whitening_"):
                self.__dict__.pop(name, None)
        return self

    @fitted
    def transform(self, X: ArrayLike, copy: bool = True) -> np.ndarray:
        """The sources (n_samples, n_components_) of X. `copy` has no effect."""
        return checked_projection(self._rows(X, reset=False), self.components_.T, self._centre)

    @fitted
    def inverse_transform(self, X: ArrayLike, copy: bool = True) -> np.ndarray:
        """Mix the sources X (n_samples, n_components_) back into features. `copy` has no effect."""
        return restored(X, self.mixing_.T, self._centre)

    @fitted
    def remove_components(self, X: ArrayLike, indices: ArrayLike) -> np.ndarray:
        """X less what the sources at `indices` contribute. What no source describes stays in.

        `indices` is an integer, a sequence of them, or a boolean mask of the components.
        """
        X = self._validate(X, reset=False)
        unwanted = np.zeros(self.n_components_, bool)
        try:
            unwanted[np.asarray(indices) if np.size(indices) else []] = True
        except IndexError:
            message = f"indices must pick among the {self.n_components_} components; got {indices!r}."
            raise ValueError(message) from None
        if not unwanted.any():
            return X.copy()
        sources = project(X, self.components_[unwanted].T, self._centre)
        artefacts = project(sources, self.mixing_[:, unwanted].T)
        return np.subtract(X, artefacts, out=artefacts)

    def _whitening(self, X: np.ndarray | Blocks) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The mean, the rows that whiten the centred data, and the columns that undo it."""
        d = self.n_features_in_
        if not self.whiten:
            if self.n_components is not None:
                warnings.warn("Ignoring n_components with whiten=False.", stacklevel=4)
            require_memory(48 * d * d, f"A {d} x {d} rotation", "Whiten, with a low n_components.")
            return np.zeros(d), np.eye(d), np.eye(d)
        k = min(int(self.n_components or d), d)
        found = spectrum_of_blocks(X, k) if isinstance(X, Blocks) else spectrum(X, min(k, len(X)))
        require_squarable(found.mean)
        wanted, (whitening, colouring) = self.n_components or min(_n_rows(X), d), principal_whitening(found)
        if not (rank := len(whitening)):
            raise ValueError("Every column of X is constant, so there are no sources to find.")
        if rank < wanted:
            message = f"The centred data has rank {rank}, so {rank} components are found, not {wanted}."
            warnings.warn(message, stacklevel=4)
        return found.mean, whitening, colouring

    def _start(self, k: int, shape: tuple[int, ...]) -> np.ndarray:
        if self.w_init is None:
            return legacy_generator(self.random_state).normal(size=(k, k))
        start = check_matrix(self.w_init, "w_init")
        # A start made for the components asked for still serves when the rank is lower.
        if start.shape not in ((k, k), (max(k, self.n_components or min(shape)),) * 2):
            raise ValueError(f"w_init must have shape {(k, k)}; got {start.shape}.")
        return start[:k, :k].astype(np.float64)


def _check_block(is_whitened: bool, X: ArrayLike, weights: None) -> tuple[np.ndarray, None]:
    """Whitening finds NaN and infinity on its way."""
    return check_rows(X) if is_whitened else check_matrix(X), None


def _n_rows(X: np.ndarray | Blocks) -> int:
    if isinstance(X, np.ndarray):
        return len(X)
    require_samples(X, 2)
    return X.n_rows
