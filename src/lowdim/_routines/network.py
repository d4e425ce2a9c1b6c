"""A dense autoencoder, trained by Adam: BLAS for the products and one pass for each step between them."""

import math
from contextlib import nullcontext
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lowdim._routines.blocks import float_type, high_and_low, round_up
from lowdim._routines.kernels.function import block_slices
from lowdim._routines.moments import require_finite_squares
from lowdim._routines.projection import project
from lowdim._routines.scatter import column_moments
from lowdim._runtime.blas import blas_threads
from lowdim._runtime.cpu import loops
from lowdim._runtime.memory import aligned_empty, require_memory
from lowdim._runtime.progress import progress

_BETA_1, _BETA_2, _EPSILON = 0.9, 0.99, 1e-8
_PADDING = 16  # The most values in a vector.
# The loss is judged over this many steps at least, and the rate halved this many times at most.
_WINDOW_STEPS, _HALVINGS = 200, 5
# A product of fewer multiplications gains little from threads, and waits long for one whose core is busy.
_THREADED_PRODUCT = 2**25


class Training(NamedTuple):
    layers: list[np.ndarray]  # Each holds the weights, then the biases as its last row.
    losses: list[float]  # The mean squared error during each epoch.
    converged: bool


def standardised(X: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """A C-contiguous copy of (X - mean) / scale with a mean square of 1, the mean, and the one scale."""
    require_memory(X.nbytes, "A centred copy of X", "Fit on a sample of the rows.")
    rows = np.array(X, order="C")
    _, mean, squares = column_moments(rows)
    require_finite_squares(squares)
    scale = math.sqrt(squares.sum() / rows.size)
    for part in high_and_low(mean, rows.dtype):
        rows -= part
    rows /= scale or 1
    return rows, mean, scale


def train(
    X: np.ndarray,
    widths: list[int],
    activation: str,
    *,
    batch_size: int,
    rate: float,
    max_iter: int,
    tol: float,
    rng: np.random.Generator,
) -> Training:
    """Reconstruct C-contiguous rows of mean 0 and mean square 1. The middle and last layers are linear.

    The rate halves whenever a window of epochs lowers the loss by less than the share `tol`.
    """
    n, network = len(X), _Network(widths, activation, X.dtype, batch_size, rng)
    n_batches = math.ceil(n / batch_size)
    window, halvings, earlier = math.ceil(_WINDOW_STEPS / n_batches), 0, math.inf
    losses: list[float] = []
    is_small = batch_size * max(map(math.prod, pairwise(widths))) < _THREADED_PRODUCT
    threads = blas_threads(1) if is_small else nullcontext()
    with threads, progress("epochs", max_iter) as advance, np.errstate(over="ignore", invalid="ignore"):
        while len(losses) < max_iter and halvings <= _HALVINGS:
            # Batches of nearly equal size: a short last one would give a noisy step.
            batches = np.array_split(rng.permutation(n), n_batches)
            losses.append(sum(network.step(X, rows, rate / 2**halvings) for rows in batches) / X.size)
            if not math.isfinite(losses[-1]):
                raise ValueError("Training diverged. Lower learning_rate_init.")
            if not losses[-1]:
                halvings = _HALVINGS + 1
            elif len(losses) % window == 0:
                recent = sum(losses[-window:]) / window
                halvings += earlier - recent < tol * (recent + 1e-3)
                earlier = recent
            advance()
    return Training([layer.copy() for layer in network.layers], losses, halvings > _HALVINGS)


def forward(
    X: np.ndarray,
    coefs: list[np.ndarray],
    intercepts: list[np.ndarray],
    activation: str,
    mean: np.ndarray | None,
) -> np.ndarray:
    """X - mean through these layers, the last of which is linear."""
    dtype, width = float_type(X), max(map(len, intercepts))
    require_memory(len(X) * len(intercepts[-1]) * dtype.itemsize, "The result", "Pass fewer rows at a time.")
    out = np.empty((len(X), len(intercepts[-1])), dtype)
    for rows in block_slices(len(X), 16 * width):
        values = project(X[rows], coefs[0], mean, intercepts[0])
        for weights, biases in zip(coefs[1:], intercepts[1:], strict=True):
            if activation == "tanh":
                np.tanh(values, out=values)
            elif activation == "relu":
                np.maximum(values, 0, out=values)
            values = project(values, weights, None, biases)
        out[rows] = values
    return out


class _Network:
    """Weights, gradients and Adam's moments are rows of one array, so that one pass updates every layer."""

    def __init__(
        self, widths: list[int], activation: str, dtype: np.dtype, batch_size: int, rng: np.random.Generator
    ) -> None:
        shapes = [(fan_in + 1, fan_out) for fan_in, fan_out in pairwise(widths)]
        starts = np.cumsum([0] + [round_up(math.prod(shape), _PADDING) for shape in shapes]).tolist()
        n_values = 7 * starts[-1] + 2 * batch_size * sum(widths)
        require_memory(n_values * dtype.itemsize, "The network", "Lower hidden_layer_sizes or batch_size.")
        self._state = _zeros((4, starts[-1]), dtype)
        self.layers, self._gradients = (
            [
                row[start : start + math.prod(shape)].reshape(shape)
                for start, shape in zip(starts, shapes, strict=False)
            ]
            for row in self._state[:2]
        )
        for layer in self.layers:
            bound = math.sqrt(6 / sum(layer[:-1].shape))  # Glorot and Bengio's.
            layer[:-1] = rng.uniform(-bound, bound, layer[:-1].shape)
        self._values, self._errors = (
            [_zeros((batch_size, round_up(width + 1, _PADDING)), dtype) for width in widths] for _ in range(2)
        )
        for values, width in zip(self._values, widths, strict=True):
            values[:, width] = 1
        linear = (0, len(widths) // 2, len(widths) - 1)
        self._is_active = [activation in ("relu", "tanh") and i not in linear for i in range(len(widths))]
        self._widths, self._is_tanh, self._n_steps = widths, activation == "tanh", 0
        self._loops = loops("network", dtype)

    def step(self, X: np.ndarray, rows: np.ndarray, rate: float) -> float:
        """Learn from these rows, and return their sum of squared errors."""
        n, widths, native = len(rows), self._widths, self._loops
        values, errors = [v[:n] for v in self._values], [e[:n] for e in self._errors[:-1]]
        native.gather(X, rows, values[0])
        for i, layer in enumerate(self.layers):
            np.matmul(values[i][:, : widths[i] + 1], layer, out=values[i + 1][:, : widths[i + 1]])
            if self._is_active[i + 1]:
                native.activate(self._is_tanh, values[i + 1], widths[i + 1])
        loss = native.subtract(values[-1], values[0], widths[0])
        errors.append(values[-1])
        for i in reversed(range(len(self.layers))):
            above = errors[i + 1][:, : widths[i + 1]]
            np.matmul(values[i][:, : widths[i] + 1].T, above, out=self._gradients[i])
            if i:
                np.matmul(above, self.layers[i][:-1].T, out=errors[i][:, : widths[i]])
            if self._is_active[i]:
                native.apply_slope(self._is_tanh, values[i], errors[i], widths[i])
        self._n_steps += 1
        rate *= math.sqrt(1 - _BETA_2**self._n_steps) / (1 - _BETA_1**self._n_steps)
        native.adam(self._state, 1 / n, rate, _BETA_1, _BETA_2, _EPSILON)
        return loss


def _zeros(shape: tuple[int, int], dtype: np.dtype) -> np.ndarray:
    array = aligned_empty(shape, dtype)
    array[:] = 0
    return array
