"""The loss of an iterative fit."""

from typing import Any

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from lowdim.plot._axes import Axes, check_curve, draw_curve, fitted_values


def convergence(
    model: BaseEstimator | ArrayLike, *, log: bool | None = None, ax: Axes | None = None, **style: Any
) -> Axes:
    """Draw the loss after each iteration.

    Parameters
    ----------
    model : fitted estimator or array-like of shape (n_iterations,)
        An estimator with `loss_curve_`, or the curve itself.
    log : bool, default=None
        Whether the loss has a logarithmic axis. By default it does if it spans a factor of 100.
    ax : matplotlib Axes, default=None
        Where to draw. The default is a new figure.
    **style
        Passed to `Axes.plot`.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> from lowdim import plot
    >>> plot.convergence([0.5, 0.1, 1e-3, 1e-7]).get_yscale()
    'log'
    """
    losses = check_curve(fitted_values(model, ["loss_curve_"])[1], "model")
    if log is None:
        positive = losses[losses > 0]
        log = bool(losses.min() >= 0 and positive.size and positive.max() >= 100 * positive.min())
    ax = draw_curve(ax, losses, log, style)
    ax.set(xlabel="Iteration", ylabel="Loss")
    return ax
