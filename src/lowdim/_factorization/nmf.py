"""Non-negative matrix factorisation."""

import math
import warnings
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags

from lowdim._base.data import check_matrix, require_non_negative
from lowdim._base.estimator import Transformer, fitted, fitting
from lowdim._base.parameters import BOOLEAN, FINITE, NONE, integer, legacy_generator, number, one_of
from lowdim._routines.arrays import Matrix, in_range
from lowdim._routines.nmf.alternation import alternate
from lowdim._routines.nmf.coefficients import best_coefficients
from lowdim._routines.nmf.gaps import Gaps, filled, with_guesses
from lowdim._routines.nmf.objective import Penalty, data_in_units, has_missing, stored_values, working_unit
from lowdim._routines.nmf.start import starting_factors
from lowdim._routines.projection import project_and_check
from lowdim._runtime.memory import require_memory

_BETAS = {"frobenius": 2.0, "kullback-leibler": 1.0, "itakura-saito": 0.0}


class NMF(Transformer):
    """Non-negative matrix factorisation: X ≈ W @ H with no negative entry in W or H.

    It minimises the beta divergence of X from W @ H, plus
    `alpha_W * n_features * P(W) + alpha_H * n_samples * P(H)`, where
    `P(F) = l1_ratio * sum(F) + (1 - l1_ratio) * sum(F**2) / 2`. X may be sparse. NaN marks a missing
    entry, at which the model is only drawn weakly towards the column's mean.

    Parameters
    ----------
    n_components : int, "auto" or None, default="auto"
        The rank. None is `n_features`, as is "auto" unless a custom start gives the rank.
    init : {"random", "nndsvd", "nndsvda", "nndsvdar", "custom"} or None, default=None
        "nndsvd" starts from non-negative parts of the singular vectors. "nndsvda" fills its zeros with
        `sqrt(X.mean() / n_components)`, and "nndsvdar" with random values a hundredth of that size. "custom"
        takes `W` and `H` from `fit`. None is "nndsvda", or "random" above rank `min(X.shape)`.
    solver : {"cd", "mu"}, default="cd"
        Has no effect. The Frobenius loss uses coordinate descent, and the others multiplicative updates.
    beta_loss : float or {"frobenius", "kullback-leibler", "itakura-saito"}, default="frobenius"
        From -100 to 100; the names stand for 2, 1 and 0. At or below 0, X must hold no zeros.
    tol : float, default=1e-4
        Stop when, over five iterations, the loss changes by less than this share of itself in each. For the
        Frobenius loss the share is of the explained sum of squares, if that is smaller. 0 never stops early.
    max_iter : int, default=500
        The most updates of each factor.
    random_state : int, RandomState or None, default=None
        Seeds "random", "nndsvdar" and `shuffle`.
    alpha_W : float, default=0.0
        The strength of the penalty on W.
    alpha_H : float or "same", default="same"
        The strength of the penalty on H.
    l1_ratio : float, default=0.0
        The share of the penalty that is L1; the rest is L2.
    verbose : int or bool, default=0
        Show a progress bar.
    shuffle : bool, default=False
        Take the components in random order in coordinate descent.
    n_jobs : int or None, default=None
        The number of threads. None is every usable core.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        H.
    n_components_ : int
        The rank.
    reconstruction_err_ : float
        The square root of twice the divergence of X's known entries from `transform(X) @ components_`. For
        the Frobenius loss, that is the norm of their difference.
    n_iter_ : int
        The iterations run.
    loss_curve_ : ndarray of shape (n_iter_,)
        The penalised loss in each iteration. It rises where an extrapolation overshoots.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had any.

    References
    ----------
    Gillis and Glineur (2012), "Accelerated multiplicative updates and hierarchical ALS algorithms for
    nonnegative matrix factorization". Ang and Gillis (2019), "Accelerating nonnegative matrix factorization
    algorithms using extrapolation". Févotte and Idier (2011), "Algorithms for nonnegative matrix
    factorization with the β-divergence".

    Examples
    --------
    >>> import numpy as np
    >>> from lowdim import NMF
    >>> X = np.array([[1, 2, 3], [2, 4, np.nan], [3, 6, 9]])
    >>> model = NMF(n_components=1)
    >>> model.inverse_transform(model.fit_transform(X)).round(2)
    array([[1., 2., 3.],
           [2., 4., 6.],
           [3., 6., 9.]])
    """

    _accepts_sparse = True
    _rules: ClassVar = {
        "n_components": integer(1) | one_of("auto") | NONE,
        "init": one_of("random", "nndsvd", "nndsvda", "nndsvdar", "custom") | NONE,
        "solver": one_of("cd", "mu"),
        "beta_loss": one_of(*_BETAS) | FINITE,
        "tol": number(0),
        "max_iter": integer(1),
        "alpha_W": number(0),
        "alpha_H": number(0) | one_of("same"),
        "l1_ratio": number(0, 1, "[]"),
        "verbose": integer(0) | BOOLEAN,
        "shuffle": BOOLEAN,
    }

    def __init__(
        self,
        n_components: int | str | None = "auto",
        *,
        init: str | None = None,
        solver: str = "cd",
        beta_loss: float | str = "frobenius",
        tol: float = 1e-4,
        max_iter: int = 500,
        random_state: int | np.random.RandomState | None = None,
        alpha_W: float = 0.0,
        alpha_H: float | str = "same",
        l1_ratio: float = 0.0,
        verbose: int | bool = 0,
        shuffle: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.init = init
        self.solver = solver
        self.beta_loss = beta_loss
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.alpha_W = alpha_W
        self.alpha_H = alpha_H
        self.l1_ratio = l1_ratio
        self.verbose = verbose
        self.shuffle = shuffle
        self.n_jobs = n_jobs

    def fit(self, X: Matrix, y: None = None, W: ArrayLike | None = None, H: ArrayLike | None = None) -> Self:
        """Learn the components. `W` and `H` are the start when `init="custom"`."""
        self._fit(X, W, H)
        return self

    def fit_transform(
        self, X: Matrix, y: None = None, W: ArrayLike | None = None, H: ArrayLike | None = None
    ) -> np.ndarray:
        """`fit(X).transform(X)`, with the coefficients solved once."""
        return self._fit(X, W, H)

    @fitted
    def transform(self, X: Matrix) -> np.ndarray:
        """The best non-negative coefficients of each row, of shape (n_samples, n_components)."""
        return self._coefficients(self._validate_non_negative(X, reset=False), measure=False)[0]

    @fitted
    def inverse_transform(self, X: Matrix) -> np.ndarray:
        """`X @ components_`: the rows that these coefficients stand for, missing entries included."""
        W = check_matrix(X, sparse=True, check_finite=False)
        if W.shape[1] != self.n_components_:
            raise ValueError(
                f"X has {W.shape[1]} columns, but the model has {self.n_components_} components."
            )
        rows, is_finite = project_and_check(W, self.components_, None, None, None)
        if not is_finite:
            check_matrix(W, sparse=True)  # Names NaN or infinity in the input.
            in_range(rows)
        return rows

    @fitting
    def _fit(self, X: Matrix, W: ArrayLike | None, H: ArrayLike | None) -> np.ndarray:
        X = self._validate_non_negative(X, reset=True)
        (n, d), beta, rng = X.shape, self._beta, legacy_generator(self.random_state)
        if abs(beta) > 100:  # Its powers would overflow or vanish.
            raise ValueError(f"beta_loss must lie between -100 and 100; got {beta:g}.")
        peak = float(np.fmax.reduce(stored_values(X), axis=None, initial=0))
        self._unit = unit = working_unit(math.sqrt(peak), beta)
        scaled = data_in_units(X, unit)
        gaps = Gaps(scaled, beta)
        if gaps.present:
            scaled = with_guesses(scaled, gaps.means)
        starts = self._start(filled(scaled) if gaps.present else scaled, W, H, unit, rng)
        alpha_H = self.alpha_W if isinstance(self.alpha_H, str) else self.alpha_H
        penalties = [self._penalty(self.alpha_W * d, unit), self._penalty(alpha_H * n, unit)]
        solution = alternate(
            scaled, gaps, starts, beta, penalties, self.max_iter, self.tol, rng if self.shuffle else None
        )
        if self.tol > 0 and not solution.converged:
            message = (
                f"NMF had not converged after max_iter={self.max_iter} iterations. Raise max_iter or tol."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=4)
        self.components_ = solution.components * X.dtype.type(unit)
        self._means, self._trust = gaps.means, gaps.trust
        self.n_components_, self.n_iter_ = len(self.components_), len(solution.losses)
        with np.errstate(over="ignore"):
            self.loss_curve_ = solution.losses * np.float64(unit) ** (2 * beta)
        W, self.reconstruction_err_ = self._coefficients(X, measure=True)
        return W

    def _start(
        self, X: Matrix, W: ArrayLike | None, H: ArrayLike | None, unit: float, rng: np.random.RandomState
    ) -> list[np.ndarray]:
        n, d = X.shape
        k = None if isinstance(self.n_components, str) else self.n_components or d
        if self.init == "custom":
            H = _check_start(H, "H", (k, d))
            W = _check_start(W, "W", (n, len(H)))
            return [(factor / unit).astype(X.dtype) for factor in (W, H.T)]
        if W is not None or H is not None:
            warnings.warn("W and H are ignored unless init='custom'.", RuntimeWarning, stacklevel=5)
        k = int(k or d)
        init = self.init or ("nndsvda" if k <= min(n, d) else "random")
        if init != "random" and k > min(n, d):
            raise ValueError(f"init={init!r} needs n_components <= min(n_samples, n_features) = {min(n, d)}.")
        require_memory(8 * k * (6 * (n + d) + 8 * k), f"NMF with {k} components", "Lower n_components.")
        return starting_factors(X, k, init, rng)

    def _coefficients(self, X: Matrix, measure: bool) -> tuple[np.ndarray, float]:
        unit = self._unit
        penalty = self._penalty(self.alpha_W * X.shape[1], unit)
        components = self.components_ if unit == 1 else self.components_ / unit
        scaled, trust = data_in_units(X, unit), None
        if unit < 1 and np.isinf(stored_values(scaled)).any():
            raise ValueError(f"X is so much larger than the fitted data that it overflows {X.dtype}.")
        if has_missing(scaled):
            scaled, trust = with_guesses(scaled, self._means), self._trust
        W, divergence = best_coefficients(scaled, components, self._beta, penalty, measure, trust)
        error = math.sqrt(2 * max(divergence, 0))
        if unit != 1:
            with np.errstate(over="ignore"):
                W, error = W * unit, float(error * np.float64(unit) ** self._beta)
        return in_range(W, X.dtype), error

    def _validate_non_negative(self, X: Matrix, reset: bool) -> Matrix:
        X = self._validate(X, reset=reset, allow_nan=True)
        require_non_negative(X, "NMF (input X)")
        if self._beta <= 0 and np.count_nonzero(stored_values(X)) < math.prod(X.shape):
            raise ValueError(
                "X contains zeros, whose divergence is infinite when beta_loss <= 0. "
                "Add a small value to X, mark them as missing with NaN, or use a positive beta_loss."
            )
        return X

    def _penalty(self, strength: float, unit: float) -> Penalty:
        return Penalty(strength * self.l1_ratio, strength * (1 - self.l1_ratio)).in_units(unit, self._beta)

    @property
    def _beta(self) -> float:
        return _BETAS[self.beta_loss] if isinstance(self.beta_loss, str) else float(self.beta_loss)

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = tags.input_tags.allow_nan = True
        return tags


def _check_start(factor: Any, name: str, shape: tuple[int | None, int]) -> np.ndarray:
    if factor is None:
        raise ValueError(f"init='custom' needs both W and H, but {name} was not passed.")
    factor = check_matrix(factor, name)
    expected = (shape[0] or len(factor), shape[1])
    if factor.shape != expected:
        raise ValueError(f"{name} must have shape {expected}; got {factor.shape}.")
    require_non_negative(factor, f"NMF (input {name})")
    if not factor.any():
        raise ValueError(f"{name} is all zeros, from which NMF cannot start.")
    return factor
