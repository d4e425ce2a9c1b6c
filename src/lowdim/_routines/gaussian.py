"""The Gaussian whose covariance is a few principal axes plus equal noise, as in probabilistic PCA."""

import math

import numpy as np
from scipy.special import gammaln

from lowdim._routines.projection import hotelling_t2


def log_density(
    scores: np.ndarray, residuals: np.ndarray, variances: np.ndarray, noise: float, d: int
) -> np.ndarray:
    """Each row's log-density, from its scores on the axes and its squared distance to their span."""
    k = len(variances)
    distances, log_det = hotelling_t2(scores, variances), float(np.log(variances).sum())
    if k < d:
        distances, log_det = distances + residuals / np.float64(noise), log_det + (d - k) * math.log(noise)
    return (-0.5 * (distances + (log_det + d * math.log(2 * math.pi)))).astype(scores.dtype, copy=False)


def isotropic_plus_axes(axes: np.ndarray, values: np.ndarray, rest: float) -> np.ndarray:
    """The symmetric matrix with these eigenvalues on orthonormal `axes` (k, d), and `rest` elsewhere."""
    rest = rest if len(axes) < axes.shape[1] else 0.0
    matrix = (axes.T * (values - rest).astype(axes.dtype)) @ axes
    matrix.flat[:: len(matrix) + 1] += rest
    return matrix


def most_probable_rank(variances: np.ndarray, n: float) -> int:
    """The rank below d with the greatest evidence, by Laplace's approximation (Minka, 2000, equation 30)."""
    d, rank = len(variances), int(np.count_nonzero(variances))
    if rank < d or d == 1:  # With no noise left, the evidence has no bound.
        return max(rank, 1)
    values, k = variances / variances[0], np.arange(1, d)
    noise = np.cumsum(values[::-1])[-2::-1] / (d - k)
    log_values, log_noise, tiny = np.log(values), np.log(noise), np.finfo(float).tiny
    # The log-determinant of the Hessian is a sum over pairs i < j with i < k, so running sums give every k.
    log_gaps = np.triu(np.log(np.maximum(values[:, None] - values, tiny)), 1)
    kept_pairs = log_gaps.sum(axis=0) - (np.cumsum(log_values) - log_values) - np.arange(d) * log_values
    to_noise = np.tril(np.log(np.maximum(1 / noise[:, None] - 1 / values, tiny))).sum(axis=1)
    n_pairs = d * k - k * (k + 1) / 2
    log_hessian = np.cumsum(log_gaps.sum(axis=1) + kept_pairs)[:-1] + (d - k) * to_noise + n_pairs * np.log(n)
    halves = (d - k + 1) / 2
    log_prior = np.cumsum(gammaln(halves) - halves * math.log(math.pi)) - k * math.log(2)
    log_likelihood = -n / 2 * (np.cumsum(log_values)[:-1] + (d - k) * log_noise)
    log_volume = ((n_pairs + k) * math.log(2 * math.pi) - log_hessian - k * math.log(n)) / 2
    return int(np.argmax(log_prior + log_likelihood + log_volume)) + 1
