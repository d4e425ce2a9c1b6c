"""Term weights, which play down the words that say little about a document."""

import numpy as np
from scipy.special import xlogy

from lowdim._routines.arrays import Matrix
from lowdim._routines.topics.collapsed import row_sums


def term_weights(X: Matrix, weighting: str | None) -> np.ndarray:
    """The float64 weight of each column of CSR counts with no stored zeros."""
    n, d = X.shape
    if weighting == "tfidf":
        return 1 + np.log((1 + n) / (1 + np.bincount(X.indices, minlength=d)))
    if weighting is None or n == 1:
        return np.ones(d)
    shares = X.data / np.bincount(X.indices, X.data, d)[X.indices]
    weights = 1 + np.bincount(X.indices, xlogy(shares, shares), d) / np.log(n)
    # What rounding leaves of an evenly spread word would grow when a row is normalised.
    return np.where(weights > 1e-9, weights, 0)


def weighted_counts(X: Matrix, weighting: str | None, weights: np.ndarray, normalize: bool) -> Matrix:
    """The counts, or for "log-entropy" log(1 + count), times their columns' weights."""
    values = weights.take(X.indices)
    values *= np.log1p(X.data) if weighting == "log-entropy" else X.data
    if normalize:
        lengths = np.sqrt(row_sums(X, values * values))
        values /= np.repeat(np.where(lengths > 0, lengths, 1), np.diff(X.indptr))
    return type(X)((values.astype(X.dtype, copy=False), X.indices, X.indptr), X.shape)
