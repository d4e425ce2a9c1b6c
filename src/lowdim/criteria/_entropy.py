"""How uncertain the class of a row remains. The posterior is that of Gaussian classes."""

from numpy.typing import ArrayLike

from lowdim._routines.selection.entropy import EntropyForms
from lowdim._routines.selection.forms import RIDGE
from lowdim.criteria._inputs import checked_classes


def shannon_entropy(X: ArrayLike, y: ArrayLike, *, ridge: float = RIDGE) -> float:
    """The mean over the rows of -Σ P log₂ P, for the posterior P of Gaussian classes.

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
        Lower is better. It is 1 for two classes of equal size that cannot be told apart.

    References
    ----------
    P. Devijver and J. Kittler, "Pattern Recognition: A Statistical Approach", 1982.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from lowdim.criteria import shannon_entropy
    >>> X, y = load_iris(return_X_y=True)
    >>> round(shannon_entropy(X, y), 3)
    0.06
    """
    return generalized_entropy(X, y, 1, ridge=ridge)


def quadratic_entropy(X: ArrayLike, y: ArrayLike, *, ridge: float = RIDGE) -> float:
    """The mean over the rows of 2 (1 - Σ P²), for the posterior P of Gaussian classes.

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
        Lower is better. It is 1 for two classes of equal size that cannot be told apart.

    References
    ----------
    P. Devijver and J. Kittler, "Pattern Recognition: A Statistical Approach", 1982.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from lowdim.criteria import quadratic_entropy
    >>> X, y = load_iris(return_X_y=True)
    >>> round(quadratic_entropy(X, y), 3)
    0.047
    """
    return generalized_entropy(X, y, 2, ridge=ridge)


def generalized_entropy(X: ArrayLike, y: ArrayLike, alpha: float = 2, *, ridge: float = RIDGE) -> float:
    """The mean over the rows of (Σ P^α - 1) / (2^(1 - α) - 1), for the posterior P of Gaussian classes.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The columns to judge.
    y : array-like of shape (n_samples,)
        Class labels.
    alpha : float, default=2
        The order, above 0. Order 1 is `shannon_entropy`, and order 2 `quadratic_entropy`.
    ridge : float, default=1e-9
        The share of each column's total variance that is added to its variance within classes.

    Returns
    -------
    float
        Lower is better. It is 1 for two classes of equal size that cannot be told apart.

    References
    ----------
    P. Devijver and J. Kittler, "Pattern Recognition: A Statistical Approach", 1982.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from lowdim.criteria import generalized_entropy
    >>> X, y = load_iris(return_X_y=True)
    >>> round(generalized_entropy(X, y, alpha=3), 3)
    0.047
    """
    classes = checked_classes(X, y, alpha=alpha, ridge=ridge).narrowed()
    return max(0.0, -EntropyForms(classes, alpha, ridge).evaluate())
