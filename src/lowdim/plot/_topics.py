"""The top words of topics."""

import math
import re
from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from lowdim._base.parameters import NONE, integer
from lowdim._text.topic_model import top_columns, topic_weights, word_names
from lowdim.plot._axes import LITERAL, Axes

_MOST_TOPICS, _MOST_ACROSS, _LONGEST_WORD = 30, 5, 20
_COLUMN_INCHES, _LINE_INCHES = 1.6, 0.17
# No font draws these, and an SVG file cannot hold most of them.
_UNPRINTABLE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def topics(
    model: BaseEstimator | ArrayLike,
    feature_names: ArrayLike | None = None,
    *,
    n_words: int = 10,
    n: int | None = None,
    names: Sequence[str] | None = None,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """Draw a grid of topics, each as its top words on bars of their weights. Each has its own scale.

    Parameters
    ----------
    model : fitted estimator or array-like of shape (n_topics, n_features)
        An estimator with `components_`, or topic-word weights.
    feature_names : array-like of shape (n_features,), default=None
        The word of each column. The default is the column names seen by `fit`, or else the column numbers.
    n_words : int, default=10
        The most words of each topic. Only words of positive weight are drawn.
    n : int, default=None
        Draw only the first n topics. The default is at most 30.
    names : sequence of str, default=None
        A title for each topic. The default gives its index.
    ax : matplotlib Axes, default=None
        Where to draw. The default is a new figure, sized to fit the words.
    **style
        Passed to `Axes.barh`.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> from lowdim import plot
    >>> ax = plot.topics([[5, 3, 0], [0, 1, 4]], ["cat", "dog", "share"], n_words=2)
    >>> [text.get_text() for text in ax.texts]
    ['Topic 0', 'cat', 'dog', 'Topic 1', 'share', 'dog']
    """
    integer(1).check("n_words", n_words)
    (NONE | integer(1)).check("n", n)
    weights = topic_weights(model)[: n or _MOST_TOPICS]
    words, tops = word_names(model, feature_names, weights.shape[1]), top_columns(weights, n_words)
    if names is not None and len(names) < len(weights):
        raise ValueError(f"names has {len(names)} entries, but {len(weights)} topics are drawn.")
    down = math.ceil(len(weights) / _MOST_ACROSS)
    across, height = math.ceil(len(weights) / down), tops.shape[1] + 2
    if ax is None:
        size = across * _COLUMN_INCHES, down * height * _LINE_INCHES
        ax = plt.subplots(figsize=size, layout="constrained")[1]
    text: dict[str, Any] = {"va": "center_baseline", "size": 8, "in_layout": False, **LITERAL}
    for index, (row, top) in enumerate(zip(weights, tops, strict=True)):
        left, first, shown = index % across, index // across * height, top[row[top] > 0]
        lines = first + 1 + np.arange(len(shown))
        defaults: dict[str, Any] = {"color": f"C{index % 10}", "alpha": 0.35, "height": 0.85}
        ax.barh(lines, 0.92 * (row[shown] / row[shown[:1]]), left=left, **defaults | style)
        ax.text(
            left, first, f"Topic {index}" if names is None else _visible(names[index]), weight="bold", **text
        )
        for line, word in zip(lines, map(_visible, words[shown]), strict=True):
            short = word if len(word) <= _LONGEST_WORD else word[: _LONGEST_WORD - 1] + "…"
            ax.text(left + 0.02, line, short, **text)
    ax.set(xlim=(0, across), ylim=(down * height - 1.3, -0.7))
    ax.set_axis_off()
    return ax


def _visible(text: Any) -> str:
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], str(text))
