"""The scatter matrices, and the criteria built on them."""

import numpy as np
from numpy.typing import ArrayLike

from lowdim._base.data import check_matrix
from lowdim._base.labels import encode_labels
from lowdim._base.parameters import BOOLEAN
from lowdim._routines.moments import summarise, summarise_classes
from lowdim._routines.scatter import column_moments, group_means
from lowdim._routines.selection.classes import mean_gaps
from lowdim._routines.selection.forms import RIDGE, determinant_forms, fisher_forms
from lowdim._routines.selection.subsets import TraceRatioSubset
from lowdim._runtime.memory import require_memory
from lowdim.criteria._inputs import checked_classes


def total_scatter(X: ArrayLike, y: ArrayLike | None = None) -> np.ndarray:
    """St = Sw + Sb: the covariance of all the rows, with divisor n.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The columns to judge.
    y : None
        Ignored.

    Returns
    -------
    ndarray of shape (n_features, n_features)
        In float64.

    References
    ----------
    K. Fukunaga, "Introduction to Statistical Pattern Recognition", 2nd edition, 1990.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from lowdim.criteria import total_scatter
    >>> X, y = load_iris(return_X_y=True)
    >>> total_scatter(X).diagonal().round(3)
    array([0.681, 0.189, 3.096, 0.577])
    """
    return summarise(check_matrix(X, check_finite=False), arithmetic="double").covariance(ddof=0)


def within_scatter(X: ArrayLike, y: ArrayLike) -> np.ndarray:
    """Sw: the covariances of the classes, weighted by their shares of the rows. No ridge is added.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The columns to judge.
    y : array-like of shape (n_samples,)
        Class labels.

    Returns
    -------
    ndarray of shape (n_features, n_features)
        In float64.

    References
    ----------
    K. Fukunaga, "Introduction to Statistical Pattern Recognition", 2nd edition, 1990.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from lowdim.criteria import within_scatter
    >>> X, y = load_iris(return_X_y=True)
    >>> within_scatter(X, y).diagonal().round(3)
    array([0.26 , 0.113, 0.181, 0.041])
    """
    rows = check_matrix(X, check_finite=False)
    classes, labels = encode_labels(y, len(rows))
    return summarise_classes(rows, labels, len(classes), arithmetic="double").within.covariance(ddof=0)


def between_scatter(X: ArrayLike, y: ArrayLike) -> np.ndarray:
    """Sb: the covariance of the class means, weighted by their shares of the rows.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The columns to judge.
    y : array-like of shape (n_samples,)
        Class labels.

    Returns
    -------
    ndarray of shape (n_features, n_features)
        In float64.

    References
    ----------
    K. Fukunaga, "Introduction to Statistical Pattern Recognition", 2nd edition, 1990.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from lowdim.criteria import between_scatter
    >>> X, y = load_iris(return_X_y=True)
    >>> between_scatter(X, y).diagonal().round(3)
    array([0.421, 0.076, 2.914, 0.536])
    """
    rows = check_matrix(X, check_finite=False)
    (n, d), (classes, labels) = rows.shape, encode_labels(y, len(rows))
    require_memory(8 * d * d, f"A {d} x {d} scatter matrix", "Use fewer features.")
    counts, means = group_means(rows, labels, len(classes))
    gaps = mean_gaps(means, counts / n) * np.sqrt(counts / n)[:, None]
    return gaps.T @ gaps


def total_variance(X: ArrayLike, y: ArrayLike | None = None) -> float:
    """tr(St): half the mean squared distance between two rows.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The columns to judge.
    y : None
        Ignored.

    Returns
    -------
    float

    References
    ----------
    P. Devijver and J. Kittler, "Pattern Recognition: A Statistical Approach", 1982.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from lowdim.criteria import total_variance
    >>> X, y = load_iris(return_X_y=True)
    >>> round(total_variance(X, y), 3)
    4.542
    """
    n, _, squares = column_moments(check_matrix(X, check_finite=False))
    return float(squares.sum() / n)


def trace_ratio(X: ArrayLike, y: ArrayLike, *, ridge: float = RIDGE) -> float:
    """tr(Sb) / tr(Sw). It depends on the columns' units, and another column can lower it.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The columns to judge.
    y : array-like of shape (n_samples,)
        Class labels.
    ridge : float, default=1e-9
        The share of each column's total variance that is added to its variance within classes.

    Returns
    -------
    float

    References
    ----------
    K. Fukunaga, "Introduction to Statistical Pattern Recognition", 2nd edition, 1990.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from lowdim.criteria import trace_ratio
    >>> X, y = load_iris(return_X_y=True)
    >>> round(trace_ratio(X, y), 3)
    6.63
    """
    return TraceRatioSubset(checked_classes(X, y, ridge=ridge), None, ridge).value()


def fisher_criterion(X: ArrayLike, y: ArrayLike, *, ridge: float = RIDGE) -> float:
    """tr(Sw⁻¹ Sb): the sum of the eigenvalues of linear discriminant analysis.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The columns to judge.
    y : array-like of shape (n_samples,)
        Class labels.
    ridge : float, default=1e-9
        The share of each column's total variance that is added to its variance within classes.

    Returns
    -------
    float

    References
    ----------
    K. Fukunaga, "Introduction to Statistical Pattern Recognition", 2nd edition, 1990.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from lowdim.criteria import fisher_criterion
    >>> X, y = load_iris(return_X_y=True)
    >>> round(fisher_criterion(X, y), 3)
    32.477
    """
    return fisher_forms(checked_classes(X, y, ridge=ridge).narrowed(), ridge).evaluate()


def determinant_ratio(X: ArrayLike, y: ArrayLike, *, ridge: float = RIDGE, log: bool = False) -> float:
    """|St| / |Sw|: the inverse of Wilks's lambda. It is 1 where the class means agree.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The columns to judge.
    y : array-like of shape (n_samples,)
        Class labels.
    ridge : float, default=1e-9
        The share of each column's total variance that is added to its variance within classes.
    log : bool, default=False
        Return the natural logarithm. With tens of perfectly separated classes, the ratio itself is `inf`.

    Returns
    -------
    float

    References
    ----------
    K. Fukunaga, "Introduction to Statistical Pattern Recognition", 2nd edition, 1990.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from lowdim.criteria import determinant_ratio
    >>> X, y = load_iris(return_X_y=True)
    >>> round(determinant_ratio(X, y), 3)
    42.665
    """
    BOOLEAN.check("log", log)
    value = determinant_forms(checked_classes(X, y, ridge=ridge).narrowed(), ridge).evaluate()
    with np.errstate(over="ignore"):
        return value if log else float(np.exp(value))
