"""Distances between classes that are taken to be Gaussian, each with its own covariance."""

from numpy.typing import ArrayLike

from lowdim._routines.selection.forms import RIDGE, chernoff_error_bound, chernoff_forms, divergence_forms
from lowdim.criteria._inputs import checked_classes


def bhattacharyya(X: ArrayLike, y: ArrayLike, *, ridge: float = RIDGE) -> float:
    """The Bhattacharyya distance -ln ∫ √(p q) between Gaussian classes.

    With more than two classes, it is the mean over their pairs, weighted by the product of the priors.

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
    >>> from lowdim.criteria import bhattacharyya
    >>> X, y = load_iris(return_X_y=True)
    >>> round(bhattacharyya(X, y), 3)
    13.668
    """
    return chernoff(X, y, 0.5, ridge=ridge)


def chernoff(X: ArrayLike, y: ArrayLike, s: float = 0.5, *, ridge: float = RIDGE) -> float:
    """The Chernoff distance -ln ∫ p^s q^(1 - s) between Gaussian classes.

    With more than two classes, it is the mean over their pairs, weighted by the product of the priors.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The columns to judge.
    y : array-like of shape (n_samples,)
        Class labels.
    s : float in (0, 1), default=0.5
        The power of the density of the class whose label sorts first in a pair. The other has 1 - s.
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
    >>> from lowdim.criteria import chernoff
    >>> X, y = load_iris(return_X_y=True)
    >>> round(chernoff(X, y, s=0.3), 3)
    14.353
    """
    return chernoff_forms(checked_classes(X, y, s=s, ridge=ridge).narrowed(), s, ridge).evaluate()


def divergence(X: ArrayLike, y: ArrayLike, *, ridge: float = RIDGE) -> float:
    """The symmetric Kullback-Leibler divergence ∫ (p - q) ln(p / q) between Gaussian classes.

    With more than two classes, it is the mean over their pairs, weighted by the product of the priors.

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
    P. Devijver and J. Kittler, "Pattern Recognition: A Statistical Approach", 1982.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from lowdim.criteria import divergence
    >>> X, y = load_iris(return_X_y=True)
    >>> round(divergence(X, y), 3)
    231.572
    """
    classes = checked_classes(X, y, ridge=ridge).narrowed()
    return divergence_forms(classes, ridge).evaluate()


def bhattacharyya_bound(X: ArrayLike, y: ArrayLike, *, ridge: float = RIDGE) -> float:
    """An upper bound on the Bayes error of Gaussian classes.

    It sums √(P Q) exp(-distance) over the pairs of classes, whose priors are P and Q.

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
        With many classes that overlap, the sum can exceed 1.

    References
    ----------
    K. Fukunaga, "Introduction to Statistical Pattern Recognition", 2nd edition, 1990.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from lowdim.criteria import bhattacharyya_bound
    >>> X, y = load_iris(return_X_y=True)
    >>> round(bhattacharyya_bound(X, y), 3)
    0.045
    """
    return chernoff_bound(X, y, 0.5, ridge=ridge)


def chernoff_bound(X: ArrayLike, y: ArrayLike, s: float = 0.5, *, ridge: float = RIDGE) -> float:
    """An upper bound on the Bayes error of Gaussian classes, for any s.

    It sums P^s Q^(1 - s) exp(-distance) over the pairs of classes, whose priors are P and Q.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The columns to judge.
    y : array-like of shape (n_samples,)
        Class labels.
    s : float in (0, 1), default=0.5
        The power of the density of the class whose label sorts first in a pair. The other has 1 - s.
    ridge : float, default=1e-9
        The share of each column's total variance that is added to its variance within classes.

    Returns
    -------
    float
        With many classes that overlap, the sum can exceed 1.

    References
    ----------
    K. Fukunaga, "Introduction to Statistical Pattern Recognition", 2nd edition, 1990.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from lowdim.criteria import chernoff_bound
    >>> X, y = load_iris(return_X_y=True)
    >>> round(chernoff_bound(X, y, s=0.3), 3)
    0.056
    """
    return chernoff_error_bound(checked_classes(X, y, s=s, ridge=ridge).narrowed(), s, ridge)
