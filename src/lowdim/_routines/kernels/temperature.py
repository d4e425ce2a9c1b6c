"""The temperature that makes a classifier's probabilities as sure as its held-out rows warrant."""

import math

import numpy as np
from scipy.optimize import brentq

_LEAST_ROWS, _ONE_ROW_IN = 256, 16


def telling_rows(errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A sample in proportion to the rows' errors, and how many rows each stands for.

    It steps evenly through the sorted errors, so it needs no seed and does not depend on the rows' order.
    """
    n, order = len(errors), np.argsort(errors)
    if n <= _LEAST_ROWS or not errors.any():
        return order[:_LEAST_ROWS], np.ones(min(n, _LEAST_ROWS))
    chances = np.minimum(errors[order] * (max(_LEAST_ROWS, n // _ONE_ROW_IN) / errors.sum()), 1)
    drawn = np.diff(np.floor(chances.cumsum() + 0.5), prepend=0) > 0
    return order[drawn], 1 / chances[drawn]


def best_temperature(logits: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> float:
    """The T >= 1 at which softmax(logits / T) has the least weighted log loss, on held-out rows.

    The loss gains log T + lead / T, where lead is the least by which a row's class wins, or 0. The first term
    keeps T finite if the logits are noise, and the second keeps some doubt if no row is wrong.
    """
    if not len(labels):
        return 1.0
    gaps, own = np.array(logits.T, order="C"), (labels, np.arange(len(labels)))
    gaps -= gaps.max(axis=0)
    losses, rivals = -gaps[own] @ weights, gaps.copy()
    rivals[own] = -np.inf
    losses -= rivals.max()
    terms = gaps, weights, losses  # `brentq` keeps its function in a cycle, so that must hold no arrays.
    if _slope(0, *terms) >= 0:
        return 1.0
    return math.exp(brentq(_slope, 0, math.log(2 * losses), terms, xtol=1e-9))


def _slope(log_temperature: float, gaps: np.ndarray, weights: np.ndarray, losses: float) -> float:
    """Of the loss, given each logit's gap to its row's greatest, and what the rows' own classes lose by."""
    inverse = math.exp(-log_temperature)
    odds = np.exp(np.maximum(gaps * inverse, -100))
    return 1 - inverse * (losses + (odds * gaps).sum(axis=0) / odds.sum(axis=0) @ weights)
