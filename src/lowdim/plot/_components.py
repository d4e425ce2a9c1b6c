"""Components as images or as signals."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from lowdim._base.data import check_matrix
from lowdim._base.parameters import NONE, integer
from lowdim.plot._axes import LITERAL, Axes, axes_or_new, fitted_values, write_literally


def components(
    model: BaseEstimator | ArrayLike,
    shape: tuple[int, int] | None = None,
    *,
    n: int | None = None,
    names: Sequence[str] | None = None,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """Draw components as a grid of images, or as signals one above the other. Each has its own scale.

    Parameters
    ----------
    model : fitted estimator or array-like of shape (n_components, length)
        An estimator with `components_`, `x_weights_` or `scalings_`, or the components as rows. To see the
        sources that FastICA found, pass `ica.transform(X).T`.
    shape : pair of int, default=None
        The height and width of an image. By default the components are drawn as signals.
    n : int, default=None
        Draw only the first n. The default is at most 64 images or 32 signals.
    names : sequence of str, default=None
        A name for each component. The default is its index.
    ax : matplotlib Axes, default=None
        Where to draw. The default is a new figure.
    **style
        Passed to `Axes.imshow` or `Axes.plot`.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> import numpy as np
    >>> from lowdim import plot
    >>> waves = np.cos(np.outer([1, 2, 3], np.linspace(0, 6, 64)))
    >>> len(plot.components(waves).lines), len(plot.components(waves, (8, 8)).images)
    (3, 1)
    """
    (NONE | integer(1)).check("n", n)
    attribute, rows = fitted_values(model, ["components_", "x_weights_", "scalings_"])
    rows = check_matrix(rows.T if attribute in ("x_weights_", "scalings_") else rows, "model")
    rows = rows[: n or (32 if shape is None else 64)]
    if names is not None and len(names) < len(rows):
        raise ValueError(f"names has {len(names)} entries, but {len(rows)} components are drawn.")
    labels = list(range(len(rows)) if names is None else names)[: len(rows)]
    if shape is None:
        return _draw_signals(axes_or_new(ax), rows, labels, style)
    if np.shape(shape) != (2,) or not all(map(integer(1).allows, shape)) or math.prod(shape) != rows.shape[1]:
        raise ValueError(f"shape must be a height and a width whose product is {rows.shape[1]}; got {shape}.")
    return _draw_images(axes_or_new(ax), _to_unit_peak(rows).reshape(-1, *shape), labels, style)


def _to_unit_peak(rows: np.ndarray) -> np.ndarray:
    peaks = np.abs(rows).max(axis=1, keepdims=True)
    return rows / np.where(peaks > 0, peaks, 1)


def _draw_signals(ax: Axes, rows: np.ndarray, labels: list[Any], style: dict[str, Any]) -> Axes:
    middles = rows.max(axis=1, keepdims=True) / 2 + rows.min(axis=1, keepdims=True) / 2
    levels = -np.arange(len(rows))
    defaults: dict[str, Any] = {} if "lw" in style else {"linewidth": 0.7}
    ax.plot(0.45 * _to_unit_peak(rows - middles).T + levels, **defaults | style)
    ax.set_yticks(levels, [str(label) for label in labels], **LITERAL)
    ax.set(ylabel="Component", ylim=(0.4 - len(rows), 0.6), xmargin=0)
    return ax


def _draw_images(ax: Axes, images: np.ndarray, labels: list[Any], style: dict[str, Any]) -> Axes:
    count, height, width = images.shape
    # The gap above an image holds its name. The grid is about as wide as a default figure.
    above, beside = math.ceil(height / 4), math.ceil(width / 12)
    down = max(1, round(math.sqrt(count * (width + beside) / (height + above) / 1.33)))
    across = math.ceil(count / min(down, count))
    down = math.ceil(count / across)
    sheet = np.full((down * (height + above), across * (width + beside) - beside), np.nan)
    captions = []
    for index, image in enumerate(images):
        top, left = index // across * (height + above) + above, index % across * (width + beside)
        sheet[top : top + height, left : left + width] = image
        captions.append(ax.text(left + width / 2 - 0.5, top - 0.5, "", ha="center", va="bottom", size=7))
    write_literally(captions, labels)
    signed = images.min() < 0
    defaults: dict[str, Any] = {"cmap": "RdBu_r" if signed else "gray", "interpolation": "nearest"}
    limits: dict[str, Any] = {} if "norm" in style else {"vmin": -1 if signed else 0, "vmax": 1}
    ax.imshow(sheet, **defaults | limits | style)
    ax.set_axis_off()
    return ax
