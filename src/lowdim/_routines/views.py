"""Two views of the same rows, centred and scaled, in the form that CCA and PLS work on.

There are three ways there: from moments, which merge; from row spaces, for wide views; and straight from the
rows, where a few products with a scatter matrix cost less than the matrix.
"""

import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from lowdim._routines.blocks import DOUBLE, contiguous, float_type, row_slices
from lowdim._routines.moments import (
    Moments,
    data_precision,
    require_finite_squares,
    summarise,
    unit_spread,
    varying_columns,
)
from lowdim._routines.projection import project_transposed
from lowdim._routines.row_space import RowSpace
from lowdim._routines.scatter import column_moments
from lowdim._routines.streams import is_mapped
from lowdim._runtime.cpu import loops
from lowdim._runtime.memory import require_memory
from lowdim._runtime.pool import map_tasks, split

LinearMap = Callable[[np.ndarray], np.ndarray]


class Scaling(NamedTuple):
    """The scaled view is (X - mean) * factors. A constant column has factor 0 and spread 1."""

    mean: np.ndarray
    spread: np.ndarray
    factors: np.ndarray


class View(NamedTuple):
    """One scaled view, in working coordinates that `lift` takes back to the features."""

    scaling: Scaling
    squares: np.ndarray  # The diagonal of the scatter.
    scatter_times: LinearMap
    moments: Moments | None = None
    lift: LinearMap = np.asarray
    scores: Sequence[np.ndarray] = ()  # Of each vector given to `scatter_times`, if that read the rows.


class Pair(NamedTuple):
    n: float
    x: View
    y: View
    cross: np.ndarray  # The scatter between the views.


def pair_from_moments(moments: Moments, dx: int, scale: bool) -> Pair:
    """From the joint moments of X's `dx` columns and Y's."""
    scaling = _scaling(moments.weight, moments.mean, moments.scatter.diagonal(), moments.data_eps, scale)
    scaled, views = moments.scaled(scaling.factors), []
    for columns in (slice(dx), slice(dx, None)):
        own = scaled.columns(columns)
        own_scaling = Scaling(*[values[columns] for values in scaling])
        views.append(View(own_scaling, own.scatter.diagonal(), own.scatter.__matmul__, own))
    return Pair(moments.weight, views[0], views[1], scaled.scatter[:dx, dx:])


def pair_from_row_spaces(X: np.ndarray, Y: np.ndarray, scale: bool) -> Pair:
    """From the moments of both views, after each wide one is replaced by its row space."""
    scalings, spaces, reduced = [], [], []
    for data in (X, Y):
        scaling = _view_of_rows(data, scale).scaling
        space = RowSpace(data, scaling.mean, scaling.factors) if data.shape[1] >= len(data) else None
        if space is None or not len(space.squares):
            space, data = None, (data - scaling.mean) * scaling.factors
        scalings.append(scaling)
        spaces.append(space)
        reduced.append(data if space is None else space.coordinates)
    moments = summarise(*reduced)._replace(data_eps=max(map(data_precision, (X, Y))))
    pair = pair_from_moments(moments, reduced[0].shape[1], scale=False)
    x, y = (
        view._replace(scaling=scaling, lift=view.lift if space is None else space.lift)
        for view, scaling, space in zip((pair.x, pair.y), scalings, spaces, strict=True)
    )
    return pair._replace(x=x, y=y)


def pair_from_rows(X: np.ndarray, Y: np.ndarray, scale: bool) -> Pair:
    """With no scatter matrix of either view: each product with one is a pass over its rows."""
    (n, d), q = X.shape, Y.shape[1]
    require_memory(32 * d * q, f"A {d} x {q} cross-covariance matrix", "Use fewer features or targets.")
    x, y = _view_of_rows(X, scale), _view_of_rows(Y, scale)
    products = (
        project_transposed(X[rows], (Y[rows] - y.scaling.mean) * y.scaling.factors, x.scaling.mean, DOUBLE)
        for rows in row_slices(0, n, q, least=4096)
    )
    cross = reduce(operator.iadd, products)
    cross *= x.scaling.factors[:, None]
    return Pair(n, x, y, cross)


def _scaling(n: float, mean: np.ndarray, squares: np.ndarray, data_eps: float, scale: bool) -> Scaling:
    spread = unit_spread(n, mean, squares, data_eps) if scale else np.ones(len(mean))
    return Scaling(mean, spread, varying_columns(n, mean, squares, data_eps) / spread)


def _ready(X: np.ndarray) -> np.ndarray:
    return contiguous(X, float_type(X))


def _view_of_rows(X: np.ndarray, scale: bool) -> View:
    n, mean, squares = column_moments(X)
    require_finite_squares(squares)
    scaling = _scaling(n, mean, squares, data_precision(X), scale)
    passes = _Passes(X, scaling)
    return View(scaling, squares * scaling.factors**2, passes, scores=passes.scores)


class _Passes:
    """Multiplies by the scaled view's scatter, and keeps each direction's scores, which come for free."""

    def __init__(self, X: np.ndarray, scaling: Scaling) -> None:
        self._X, self._scaling = X, scaling
        self._ranges = split(len(X), X.size * float_type(X).itemsize / 4e10, multiple=16)
        self._products = np.empty((len(self._ranges), X.shape[1]))
        self.scores: list[np.ndarray] = []

    def __call__(self, direction: np.ndarray) -> np.ndarray:
        mean, _, factors = self._scaling
        if not (self.scores or is_mapped(self._X)):  # One converted copy serves every pass.
            self._X = _ready(self._X)
        X = self._X
        is_ready = X.dtype == float_type(X) and X.flags.c_contiguous and X.flags.aligned
        direction, scores, kernel = direction * factors, np.empty(len(X)), loops("centred_rows")

        def work(task: int) -> None:
            bounds, total = self._ranges[task], self._products[task]
            if is_ready:
                kernel.scatter_product(X[slice(*bounds)], mean, direction, scores[slice(*bounds)], total)
                return
            total[:], product = 0, np.empty(len(total))
            for rows in row_slices(*bounds, X.shape[1]):
                kernel.scatter_product(_ready(X[rows]), mean, direction, scores[rows], product)
                total += product

        map_tasks(work, range(len(self._ranges)))
        self.scores.append(scores)
        return self._products.sum(axis=0) * factors
