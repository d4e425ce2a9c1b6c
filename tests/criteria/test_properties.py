"""The table of the manual, cell by cell. A yes holds on every draw; a no has a counter-example."""

import re
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from scipy.special import entr
from scipy.stats import norm

from lowdim import criteria
from tests.labelled import classes, with_moments

PAGE = (Path(__file__).parents[2] / "docs/methods/criteria.md").read_text(encoding="utf-8")
TABLE = {
    name: re.findall("yes|no", cells)
    for name, cells in re.findall(r"^\| `(\w+)` ((?:\| (?:yes|no) ){5})\|", PAGE, re.M)
}
OPTIONS = {"chernoff": {"s": 0.3}, "generalized_entropy": {"alpha": 3}}
SEEDS = range(20)
approx = partial(pytest.approx, rel=1e-5, abs=1e-9)


def function(name):
    return partial(getattr(criteria, name), **OPTIONS.get(name, {}))


def two_normals(seed):
    rng = np.random.default_rng(seed)
    return rng.normal(size=2), rng.uniform(0.3, 3, size=2)


def monotone(name, seed):
    (X, y), J, sign = classes(24, 3, 2, seed), function(name), -1 if "entropy" in name else 1
    return all(sign * J(np.delete(X, j, axis=1), y) <= sign * J(X, y) + 1e-9 for j in range(3))


def additive(name, seed):
    """Over columns that are independent within each class."""
    (a, u), (b, v), J = two_normals(seed), two_normals(seed + 100), function(name)
    X, y = with_moments(np.c_[a, b], [np.diag(variances) for variances in np.c_[u, v]])
    return J(X, y) == approx(J(X[:, :1], y) + J(X[:, 1:], y))


def invariant(name, seed):
    (X, y), J = classes(d=3, seed=seed), function(name)
    rotation = np.linalg.qr(np.random.default_rng(seed).normal(size=(3, 3)))[0]
    return J(X @ (rotation * [0.5, 1, 3]) + 7, y) == approx(J(X, y))


def metric(name, seed):
    """Symmetric, zero for equal classes, and positive for any others."""
    (means, variances), J = two_normals(seed), function(name)
    X, y = with_moments(means, variances)
    equal, concentric = J(*with_moments([1, 1], [2, 2])), J(*with_moments([0, 0], variances))
    return J(X, y) == approx(J(X, 1 - y)) and equal == approx(0) and min(J(X, y), concentric) > 1e-9


def tied_to_the_error(name, seed):
    """The value puts a floor under the Bayes error, so only classes that overlap can score badly."""
    means, variances = two_normals(seed)
    if seed == 0:  # One class is a spike inside the other: the error is nearly 0.
        means, variances = np.zeros(2), np.array([1e-6, 1e-2])
    X, y = with_moments(means, variances, (2000, 2000))
    value, spreads = function(name)(X, y), np.sqrt(variances)
    grid = np.linspace(-8, 8, 8001) * spreads.max()
    error = norm.pdf(grid[:, None], means, spreads).min(axis=1).sum() * (grid[1] - grid[0]) / 2
    if "entropy" in name:  # Fano's inequality. For two classes, orders 2 and 3 agree.
        return value <= (
            (entr(error) + entr(1 - error)) / np.log(2) if "shannon" in name else 4 * error * (1 - error)
        )
    if rate := {"bhattacharyya": 2, "chernoff": 1 / 0.3, "divergence": 0.5}.get(name):
        return error >= np.exp(-rate * value) / 4
    # No floor exists if classes with a small error score no better than two copies of one class.
    return error > 0.02 or value > function(name)(np.r_[X, X], np.repeat([0, 1], len(X))) + 1e-9


PROPERTIES = [monotone, additive, invariant, metric, tied_to_the_error]


def test_the_table_has_every_criterion():
    others = ("_scatter", "_bound", "fisher_score", "mutual_information", "relieff")
    assert set(TABLE) == {name for name in criteria.__all__ if not name.endswith(others)}


@pytest.mark.parametrize("holds", PROPERTIES)
@pytest.mark.parametrize("name", TABLE)
def test_cell(name, holds):
    assert all(holds(name, seed) for seed in SEEDS) == (TABLE[name][PROPERTIES.index(holds)] == "yes")


@pytest.mark.parametrize("name", ["bhattacharyya", "divergence"])
def test_the_triangle_inequality_fails(name):
    near, far = (function(name)(*with_moments([0, gap], [1, 1])) for gap in (1, 2))
    assert far == approx(4 * near)


@pytest.mark.parametrize("name", [name for name in TABLE if TABLE[name][0] == "yes"])
def test_monotone_on_singular_data(name):
    X, y = classes(12, 16)
    X[:, 2], X[:, 5], X[:, 7] = 3, X[:, 0], y
    values = np.array([function(name)(X[:, :k], y) for k in range(1, 17)])
    assert (values[1:] >= values[:-1] * (1 - 1e-5)).all()
