"""Probabilistic PCA, with missing values."""

import math
import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags

from lowdim._base.data import check_matrix, require_finite, require_squarable
from lowdim._base.estimator import fitted, fitting
from lowdim._base.parameters import RANDOM_STATE, generator, integer, number, require_at_most
from lowdim._linear.projecting import Projecting, narrowed, restored
from lowdim._routines import gaussian
from lowdim._routines.arrays import in_range, peak_magnitude
from lowdim._routines.blocks import float_type
from lowdim._routines.eigen import canonical_signs
from lowdim._routines.missing import LatentModel, em_step, infer
from lowdim._routines.projection import project, project_and_check, q_residuals
from lowdim._routines.svd import spectrum
from lowdim._routines.whitening import lapack_threads
from lowdim._runtime.progress import progress

# As a share of the mean variance. Data of exactly low rank would otherwise have no finite likelihood.
_LEAST_NOISE = 1e-10


class ProbabilisticPCA(Projecting):
    """The Gaussian model ``x = mean_ + z @ loadings_ + noise``, fitted by maximum likelihood.

    Complete data has a closed form. NaN marks a missing value, and the fit is then by EM.

    Parameters
    ----------
    n_components : int, default=2
        The length of z, which is standard normal.
    max_iter : int, default=200
        The most EM iterations.
    tol : float, default=1e-5
        EM stops when the log-likelihood of an observed value rises by less than this, on average.
    verbose : bool, default=False
        Show a progress bar.
    n_jobs : int, optional
        Threads. None means the usable cores.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        Orthonormal principal axes.
    explained_variance_ : ndarray of shape (n_components,)
        The model's variance along each axis, noise included.
    loadings_ : ndarray of shape (n_components, n_features)
        The axes, each times ``sqrt(explained_variance_ - noise_variance_)``.
    noise_variance_ : float
    mean_ : ndarray of shape (n_features,), float64
    loss_curve_ : ndarray of shape (n_iter_,)
        The mean negative log-likelihood of a row at each iteration. The closed form counts as one.
    n_iter_, n_features_in_ : int

    References
    ----------
    M. Tipping and C. Bishop, "Probabilistic principal component analysis", 1999.

    Examples
    --------
    >>> import numpy as np
    >>> from lowdim import ProbabilisticPCA
    >>> X = [[1, 2, 3], [2, 4, np.nan], [3, 6, 9], [4, np.nan, 12], [5, 10, 15]]
    >>> ProbabilisticPCA(1).fit(X).impute(X).round(2)[[1, 3]]
    array([[ 2.,  4.,  6.],
           [ 4.,  8., 12.]])
    """

    _rules = {"n_components": integer(1), "max_iter": integer(1), "tol": number(0)}

    def __init__(
        self,
        n_components: int = 2,
        *,
        max_iter: int = 200,
        tol: float = 1e-5,
        verbose: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.n_jobs = n_jobs

    @fitting
    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Fit the model to the observed values."""
        rows, missing = self._rows(X, reset=True, check_finite=False), None
        if rows.dtype.kind == "f":
            rows, missing = _with_gaps(check_matrix(rows, check_finite=False))
        (n, d), k, dtype = rows.shape, int(self.n_components), float_type(rows)
        require_at_most(k, min(n, d), f"min(n_samples={n}, n_features={d})")
        filled = rows if missing is None else _fill_with_means(rows, missing)
        require_squarable(filled)
        found = spectrum(filled, k)
        least = _LEAST_NOISE * (found.total / (n * d) or 1)
        rest = (found.total - found.squares.sum()) / n
        noise = max(rest / (d - k) if k < d else found.squares[-1] / n, least)
        mean, axes, variances = found.mean, found.axes, np.maximum(found.squares / n, noise)
        if missing is None:
            distance = np.sum(found.squares / n / variances) + (k < d) * max(rest, 0) / noise
            log_det = np.log(variances).sum() + (d - k) * math.log(noise)
            losses = [(distance + log_det + d * math.log(2 * math.pi)) / 2]
        else:
            # EM cannot move a loading of zero, so the start keeps each axis at its full length.
            start = LatentModel(mean, axes.T * np.sqrt(variances), noise)
            (mean, loadings, noise), losses = self._run_em(rows, start, least, d - missing.sum() / n)
            with lapack_threads(d):
                left, lengths, _ = np.linalg.svd(loadings, full_matrices=False)
            axes, variances = (left * canonical_signs(left)).T, lengths**2 + noise
        self.mean_, self.noise_variance_ = mean, float(noise)
        self.components_, self.explained_variance_ = axes.astype(dtype), narrowed(variances, dtype)
        self.loadings_ = (axes * np.sqrt(variances - noise)[:, None]).astype(dtype)
        self.loss_curve_, self.n_iter_ = np.array(losses), len(losses)
        return self

    @fitted
    def transform(self, X: ArrayLike) -> np.ndarray:
        """The posterior mean of z, given each row's observed values."""
        rows = self._rows(X, reset=False, check_finite=False)
        if len(rows) <= 4 and self.loadings_.size > 20000:
            # Dividing the loadings would take longer than the product. Undivided, they need float64's range.
            scores, is_finite = project_and_check(rows, self.loadings_.T, self.mean_, None, np.float64)
            if is_finite:
                return in_range(scores / self.explained_variance_, float_type(rows))
        weights = self.loadings_.T / self.explained_variance_
        means, is_finite = project_and_check(rows, weights, self.mean_, None, None)
        if is_finite:
            return means
        rows, missing = _with_gaps(check_matrix(rows, check_finite=False))
        if missing is None:
            return in_range(means)
        return in_range(infer(rows, self._model())[0], rows.dtype)

    @fitted
    def inverse_transform(self, X: ArrayLike) -> np.ndarray:
        """The expected row for each z."""
        return restored(X, self.loadings_, self.mean_)

    @fitted
    def impute(self, X: ArrayLike) -> np.ndarray:
        """A copy of X with each NaN replaced by its expectation, given the rest of its row."""
        rows, missing = self._read(X)
        filled = rows.copy()
        if missing is not None:
            gappy = np.flatnonzero(missing.any(axis=1))
            part = rows[gappy]
            expected = project(infer(part, self._model())[0], self.loadings_, offset=self.mean_)
            filled[gappy] = np.where(missing[gappy], expected, part)
        return filled

    @fitted
    def score_samples(self, X: ArrayLike) -> np.ndarray:
        """The log-likelihood of each row's observed values."""
        rows, missing = self._read(X)
        if missing is not None:
            return infer(rows, self._model())[1].astype(rows.dtype, copy=False)
        scores = project(rows, self.components_.T, self.mean_)
        residuals = q_residuals(rows, scores, self.components_, self.mean_)
        variances = self.explained_variance_.astype(np.float64)
        return gaussian.log_density(scores, residuals, variances, self.noise_variance_, rows.shape[1])

    def score(self, X: ArrayLike, y: None = None) -> float:
        """The mean of `score_samples`."""
        return float(self.score_samples(X).mean(dtype=np.float64))

    @fitted
    def sample(self, n_samples: int = 1, random_state: Any = None) -> np.ndarray:
        """Draw rows from the model."""
        integer(1).check("n_samples", n_samples)
        RANDOM_STATE.check("random_state", random_state)
        rng, (k, d), dtype = generator(random_state), self.loadings_.shape, self.loadings_.dtype
        drawn = project(rng.standard_normal((n_samples, k), dtype), self.loadings_, offset=self.mean_)
        drawn += math.sqrt(self.noise_variance_) * rng.standard_normal((n_samples, d), dtype)
        return drawn

    @fitted
    def get_covariance(self) -> np.ndarray:
        """``loadings_.T @ loadings_ + noise_variance_ * I``."""
        return gaussian.isotropic_plus_axes(self.components_, self.explained_variance_, self.noise_variance_)

    def _read(self, X: ArrayLike) -> tuple[np.ndarray, np.ndarray | None]:
        return _with_gaps(self._validate(X, reset=False, check_finite=False))

    def _run_em(
        self, rows: np.ndarray, model: LatentModel, least_noise: float, values_per_row: float
    ) -> tuple[LatentModel, list[float]]:
        losses: list[float] = []
        with progress("EM", self.max_iter) as advance:
            for _ in range(self.max_iter):
                log_likelihood, model = em_step(rows, model, least_noise)
                losses.append(-log_likelihood)
                advance()
                if len(losses) > 1 and (losses[-2] - losses[-1]) / values_per_row <= self.tol:
                    return model, losses
        message = f"EM had not converged after max_iter={self.max_iter} iterations."
        warnings.warn(message, ConvergenceWarning, stacklevel=4)
        return model, losses

    def _model(self) -> LatentModel:
        return LatentModel(self.mean_, self.loadings_.T.astype(np.float64), self.noise_variance_)

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _with_gaps(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """The rows and, if any value is missing, the mask of those."""
    if not math.isnan(peak_magnitude(rows)):
        return rows, None
    require_finite(rows, allow_nan=True)
    return rows, np.isnan(rows)


def _fill_with_means(rows: np.ndarray, missing: np.ndarray) -> np.ndarray:
    counts = len(rows) - missing.sum(axis=0)
    if not counts.all():
        raise ValueError(f"Column {counts.argmin()} of X has no observed value. Remove it.")
    means = np.where(missing, 0, rows).sum(axis=0, dtype=np.float64) / counts
    return np.where(missing, means.astype(rows.dtype), rows)
