"""Missing entries, and the weak guesses that keep the model from running wild where nothing is known.

A component that is nearly zero at a row's known entries can take a huge coefficient for a tiny gain. So each
gap counts as its column's mean, with a small weight: the trust. Data is never negative, so the hot loops read
a negative entry as such a guess, and ignore NaN.
"""

import numpy as np
from scipy.special import xlogy

from lowdim._routines.arrays import Matrix
from lowdim._routines.blocks import row_slices
from lowdim._routines.nmf.objective import has_missing, stored_values
from lowdim._runtime.pool import reduce_tasks

_LEAST_TRUST = 1e-8


class Gaps:
    """The column means of X, and how far to trust them."""

    def __init__(self, X: Matrix, beta: float) -> None:
        self.present = has_missing(X)
        self.means, self._loss_of_means = _mean_model(X, beta, self.present)
        self._parameters_per_entry = 1 / X.shape[0] + 1 / X.shape[1]
        self.trust = 1.0

    def adapt(self, loss: float, k: int) -> None:
        """Make the guesses worth one observation for each parameter, times the share of the loss left.

        That is the strength of a Gaussian prior with the spread of the data. It vanishes for an exact fit.
        """
        unexplained = loss / self._loss_of_means if loss < self._loss_of_means else 1.0
        self.trust = max(min(k * self._parameters_per_entry, 1.0) * unexplained, _LEAST_TRUST)


def with_guesses(X: Matrix, means: np.ndarray) -> Matrix:
    """A copy of X with minus its column's mean in each gap. The gaps stay NaN where that mean is 0."""
    guesses = np.where(means > 0, -means, np.nan).astype(X.dtype)
    marked = X.copy()
    values = stored_values(marked)
    np.copyto(values, guesses if isinstance(X, np.ndarray) else guesses[X.indices], where=np.isnan(values))
    return marked


def filled(marked: Matrix) -> Matrix:
    """A copy of `with_guesses`' result in which the guesses are plain data."""
    X = abs(marked)
    np.nan_to_num(stored_values(X), copy=False)
    return X


def _mean_model(X: Matrix, beta: float, missing: bool) -> tuple[np.ndarray, float]:
    """The mean of each column's known entries, and their divergence from it."""
    n, d = X.shape

    def summarise(rows: slice) -> list[np.ndarray]:
        values = stored_values(X)[rows].astype(np.float64)
        columns = None if isinstance(X, np.ndarray) else X.indices[rows]

        def by_column(terms: np.ndarray) -> np.ndarray:
            return terms.sum(axis=0) if columns is None else np.bincount(columns, terms, d)

        n_gaps = np.zeros(d)
        if missing:
            gaps = np.isnan(values)
            n_gaps, values[gaps] = by_column(gaps), 0
        return [by_column(values), n_gaps, _potential(values, beta).sum()]

    blocks = list(row_slices(0, n, d) if isinstance(X, np.ndarray) else row_slices(0, X.nnz + 1, 1, d))
    sums, n_gaps, potential = reduce_tasks(summarise, lambda a, b: list(map(np.add, a, b)), blocks)
    means = sums / np.maximum(n - n_gaps, 1)
    # The divergences are Bregman's, whose linear terms cancel about the mean.
    return means, float(potential - ((n - n_gaps) * _potential(means, beta)).sum())


def _potential(x: np.ndarray, beta: float) -> np.ndarray:
    """The convex function that generates the beta divergence, and 0 at 0."""
    if beta == 1:
        return xlogy(x, x)
    if beta > 0:
        return x**beta * (1 / (beta * (beta - 1)))
    x = np.where(x > 0, x, 1.0 if beta == 0 else np.inf)
    return -np.log(x) if beta == 0 else x**beta / (beta * (beta - 1))
