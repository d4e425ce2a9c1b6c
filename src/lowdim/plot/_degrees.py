"""The errors of a search over polynomial degrees."""

from typing import Any

from sklearn.base import BaseEstimator

from lowdim.plot._axes import Axes, draw_curve, fitted_values


def degrees(search: BaseEstimator, *, log: bool = False, ax: Axes | None = None, **style: Any) -> Axes:
    """Draw the training and validation error of each degree, with its VC bound, and mark the chosen one.

    Parameters
    ----------
    search : fitted PolynomialDegreeSearch
    log : bool, default=False
        Whether the error has a logarithmic axis.
    ax : matplotlib Axes, default=None
        Where to draw. The default is a new figure.
    **style
        Passed to `Axes.plot`.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> from lowdim import LinearDiscriminantAnalysis, PolynomialDegreeSearch, plot
    >>> from sklearn.datasets import make_circles
    >>> X, ring = make_circles(300, factor=0.3, noise=0.05, random_state=0)
    >>> search = PolynomialDegreeSearch(LinearDiscriminantAnalysis()).fit(X, ring)
    >>> [text.get_text() for text in plot.degrees(search).get_legend().get_texts()]
    ['Training', 'Validation', 'Chosen']
    """
    if not isinstance(search, BaseEstimator) or not hasattr(search, "max_degree"):
        raise TypeError(f"search must be a fitted PolynomialDegreeSearch; got {type(search).__name__}.")
    bounds = fitted_values(search, ["vc_bounds_"])[1]
    ax = draw_curve(ax, search.train_errors_, log, {"label": "Training", **style})
    draw_curve(ax, search.validation_errors_, log, {"label": "Validation", **style})
    ax.axvline(search.best_degree_, color="0.6", linestyle=":", label="Chosen")
    ax.set_xticks(search.degrees_, [f"{degree}\n({bound:,})" for degree, bound in enumerate(bounds, 1)])
    ax.set(xlabel="Degree (VC bound)", ylabel="Error")
    ax.legend()
    return ax
