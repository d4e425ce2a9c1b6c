"""What every plot needs: an Axes, the numbers to draw, and text that stays text."""

from collections.abc import Iterable, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from lowdim._base.data import check_matrix

# Text properties without which matplotlib reads `$` as the start of a formula.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


def axes_or_new(ax: Axes | None) -> Axes:
    return plt.subplots(layout="constrained")[1] if ax is None else ax


def fitted_values(source: BaseEstimator | ArrayLike, attributes: Iterable[str]) -> tuple[str | None, Any]:
    """The name and value of an estimator's first attribute among `attributes`. An array has no name."""
    if not isinstance(source, BaseEstimator):
        return None, source
    check_is_fitted(source)
    for name in attributes:
        if (values := getattr(source, name, None)) is not None:
            return name, values
    raise TypeError(f"{type(source).__name__} has none of {', '.join(attributes)}. Pass an array instead.")


def check_curve(values: ArrayLike, name: str) -> np.ndarray:
    if np.ndim(values) != 1:
        raise ValueError(f"{name} must be a fitted estimator or a 1-D array; got shape {np.shape(values)}.")
    return check_matrix(np.reshape(values, (-1, 1)), name)[:, 0]


def draw_curve(ax: Axes | None, values: np.ndarray, log: bool, style: dict[str, Any]) -> Axes:
    """Draw `values` against 1, 2, 3, ..., with a dot on each while the dots can be told apart."""
    ax = axes_or_new(ax)
    style = {"marker": "." if len(values) <= 60 else "", **style}
    ax.plot(np.arange(1, len(values) + 1), values, **style)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    if log:
        ax.set_yscale("log", nonpositive="mask")
    return ax


def write_literally(texts: Sequence[Text], words: Iterable[object]) -> None:
    """Fill in texts that exist already: a legend would leave out a label that starts with `_`."""
    for text, word in zip(texts, words, strict=True):
        text.set(text=str(word), **LITERAL)
