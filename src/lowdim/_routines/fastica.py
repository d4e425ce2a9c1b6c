"""FastICA's work on the data: whitening, and the sums of each iteration."""

import math
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np

from lowdim._routines.blocks import float_type, round_up, row_slices
from lowdim._routines.fixed_point import Rotation, Update, rotate_in_turn, rotate_together
from lowdim._routines.projection import project
from lowdim._routines.svd import Spectrum, spectrum_of_moments
from lowdim._runtime.blas import blas_threads
from lowdim._runtime.cpu import loops
from lowdim._runtime.memory import aligned_empty, require_memory
from lowdim._runtime.pool import map_ranges, map_tasks, per_thread, split

CONTRASTS = ("logcosh", "exp", "cube")
# Long enough to repay the sum across lanes, and short enough for a group's sources to stay in the L1 cache.
_TILE_ROW_BYTES = 3840


def principal_whitening(found: Spectrum) -> tuple[np.ndarray, np.ndarray]:
    """The rows (rank, d) that whiten the centred data, and the columns (d, rank) that undo it.

    Each axis starts with a positive entry. That is scikit-learn's rule, so a start means the same here.
    """
    if found.moments is not None and not found.squares.all():
        # A column in far smaller units than the rest may have passed for rounding.
        spreads = found.moments.spread()
        if ((spreads > 0) & (spreads < 1e-6 * spreads.max())).any():
            standard = spectrum_of_moments(found.moments, len(found.squares), standardize=True)
            found = max(found, standard, key=lambda each: np.count_nonzero(each.squares))
    rank, scale = np.count_nonzero(found.squares), 1 if found.scale is None else found.scale
    axes, spreads = found.axes[:rank], np.sqrt(found.squares[:rank, None] / found.weight)
    axes = axes * np.sign(axes[np.arange(rank), np.argmax(np.abs(axes) > 1e-8, axis=1)])[:, None]
    return axes / spreads / scale, (axes * spreads * scale).T


def find_rotation(
    X: Any,
    mean: np.ndarray,
    whitening: np.ndarray,
    start: np.ndarray,
    contrast: str | Callable[[np.ndarray], tuple],
    alpha: float,
    *,
    together: bool,
    tol: float,
    max_iter: int,
) -> Rotation:
    """The rotation (k, k) of (X - mean) @ whitening.T at which the contrast is stationary.

    X is an array, or blocks that can be `prepared`. An update is a mean over the rows, so it merges.
    """
    rotate = rotate_together if together else rotate_in_turn
    whiten = partial(_whitened_block, mean, whitening, contrast)
    if not isinstance(X, np.ndarray):
        n, reduce = X.n_rows, X.prepared(whiten, 8 * X.n_rows * len(whitening))
        total = partial(_update_sum, contrast, alpha, together)
        return rotate(lambda rows: reduce(partial(total, rows), np.add) / n, start, tol, max_iter)
    require_memory(
        len(X) * len(whitening) * float_type(X).itemsize, "The whitened data", "Lower n_components."
    )
    with nullcontext() if callable(contrast) else blas_threads(1):
        update = _update_of(whiten(X), len(X), len(start) if together else 1, contrast, alpha, together)
        return rotate(update, start, tol, max_iter)


def _whitened_block(
    mean: np.ndarray, whitening: np.ndarray, contrast: Any, X: np.ndarray, weights: None = None
) -> np.ndarray:
    if callable(contrast):
        return np.ascontiguousarray(project(X, whitening.T, mean).T)
    return whitened_tiles(X, mean, whitening)


def _update_sum(
    contrast: Any, alpha: float, together: bool, unmixing: np.ndarray, white: np.ndarray, n: int
) -> np.ndarray:
    # The tiles may come from a machine with shorter vectors.
    if not callable(contrast) and (missing := -white.shape[2] % loops("fastica", white.dtype).TILE_STEP):
        white = np.pad(white, ((0, 0), (0, 0), (0, missing)))
    return n * _update_of(white, n, len(unmixing), contrast, alpha, together)(unmixing)


def _update_of(white: np.ndarray, n: int, m: int, contrast: Any, alpha: float, together: bool) -> Update:
    if callable(contrast):
        return callable_update(white, contrast, flat=not together)
    return fused_update(white, n, m, contrast, alpha)


def whitened_tiles(X: np.ndarray, mean: np.ndarray, whitening: np.ndarray) -> np.ndarray:
    """whitening @ (X - mean).T, cut along the samples into (n_tiles, k, length) and padded with zeros."""
    (n, d), k, dtype = X.shape, len(whitening), float_type(X)
    n_tiles = math.ceil(n * dtype.itemsize / _TILE_ROW_BYTES)
    length = round_up(math.ceil(n / n_tiles), loops("fastica", dtype).TILE_STEP)
    tiles = aligned_empty((math.ceil(n / length), k, length), dtype)

    def fill(first: int, last: int) -> None:
        for group in row_slices(first, last, 4 * k * length):
            white = project(
                X[group.start * length : group.stop * length], whitening.T, mean, dtype=np.float64
            )
            whole, rest = divmod(len(white), length)
            tiles[group][:whole] = white[: whole * length].reshape(whole, length, k).mT
            if rest:
                tiles[-1, :, :rest], tiles[-1, :, rest:] = white[-rest:].T, 0

    map_ranges(fill, len(tiles), n * (d * (3e-10 + k * 2e-11) + k * 1e-9))
    return tiles


def fused_update(tiles: np.ndarray, n: int, m: int, contrast: str, alpha: float) -> Update:
    """The update of m rows, for one of CONTRASTS, on the n samples in `tiles`."""
    n_tiles, k, length = tiles.shape
    kernel, kind = loops("fastica", tiles.dtype), CONTRASTS.index(contrast)
    slope_at_zero = (alpha, 1.0, 0.0)[kind]
    scratch = per_thread(lambda: aligned_empty((kernel.GROUP_ROWS, length), tiles.dtype))

    seconds = n * tiles.itemsize * (k * 2.5e-11 + m * 7e-11 + m * k * 4e-12)
    # A task has at least 8 m samples, so that all the tasks' sums stay small beside the data.
    parts = np.array_split(tiles, len(split(n_tiles, seconds, math.ceil(8 * m / length))))
    sums = aligned_empty((len(parts), round_up(m * k + m, 8)), np.float64)

    def update(unmixing: np.ndarray) -> np.ndarray:
        rounded = np.ascontiguousarray(unmixing, tiles.dtype)
        map_tasks(
            lambda task: kernel.contrast_sums(parts[task], rounded, kind, alpha, scratch(), sums[task]),
            range(len(parts)),
        )
        means = sums.sum(axis=0)[: m * k + m] / n
        return means[: m * k].reshape(m, k) - (means[m * k :, None] + slope_at_zero) * unmixing

    return update


def callable_update(white: np.ndarray, contrast: Callable[[np.ndarray], tuple], flat: bool) -> Update:
    """The update for a user's function of all the sources, on `white` (k, n). `flat` passes one as 1-D."""

    def update(unmixing: np.ndarray) -> np.ndarray:
        sources = unmixing.astype(white.dtype) @ white
        given = sources[0] if flat else sources
        result = contrast(given)
        if not isinstance(result, tuple | list) or len(result) != 2 or np.shape(result[0]) != given.shape:
            raise ValueError(
                "fun must return g(x), shaped like x, and the mean of g'(x) along the last axis."
            )
        slopes = np.reshape(result[1], (len(unmixing), -1)).mean(axis=1, keepdims=True)
        return np.reshape(result[0], sources.shape) @ white.T / white.shape[1] - slopes * unmixing

    return update
