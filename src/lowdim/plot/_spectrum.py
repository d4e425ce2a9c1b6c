"""How much each component carries."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from lowdim.plot._axes import Axes, check_curve, draw_curve, fitted_values

_SPECTRA = {
    "canonical_correlations_": "Canonical correlation",
    "explained_variance_ratio_": "Share of variance",
    "y_explained_variance_ratio_": "Share of the variance of y",
    "eigenvalues_": "Eigenvalue",
    "singular_values_": "Singular value",
    "explained_variance_": "Variance",
}


def spectrum(
    model: BaseEstimator | ArrayLike,
    *,
    cumulative: bool = False,
    log: bool = False,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """Draw the size of each component, to help choose how many to keep.

    Parameters
    ----------
    model : fitted estimator or array-like of shape (n_components,)
        The values, or an estimator. The first that it has of `canonical_correlations_`,
        `explained_variance_ratio_`, `y_explained_variance_ratio_`, `eigenvalues_`, `singular_values_` and
        `explained_variance_` is drawn.
    cumulative : bool, default=False
        Draw the running total.
    log : bool, default=False
        Use a logarithmic axis, which leaves out values that are not positive.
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
    >>> plot.spectrum([0.5, 0.25, 0.125], cumulative=True).lines[0].get_ydata()
    array([0.5  , 0.75 , 0.875])
    """
    attribute, values = fitted_values(model, _SPECTRA)
    values = check_curve(values, "model")
    label = _SPECTRA[attribute] if attribute else "Value"
    if cumulative:
        values, label = np.cumsum(values), f"{label}, cumulative"
    ax = draw_curve(ax, values, log, style)
    if not log:
        ax.update_datalim([(1, 0)])  # Sizes are judged against zero.
        ax.autoscale_view()
    ax.set(xlabel="Number of components" if cumulative else "Component, by rank", ylabel=label)
    return ax
