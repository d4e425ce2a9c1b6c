"""Polynomial features"""

import math

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn import preprocessing
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from benchmarks.harness.measure import filled
from lowdim import PolynomialDegreeSearch, PolynomialFeatures
from lowdim.reference.kernel import polynomial_features
from tests.datasets import normal


def compare_expansions(compare, work, X, degree, order="C", **row):
    compare(
        f"PolynomialFeatures({degree}), {work}, {X.dtype}",
        lambda: PolynomialFeatures(degree, order=order).fit_transform(X),
        {"scikit-learn": lambda: preprocessing.PolynomialFeatures(degree, order=order).fit_transform(X)},
        **row,
    )


@pytest.mark.parametrize(("order", "target"), [("C", 20), ("F", 1.2)])
def test_dense(compare, order, target, dtype):
    X = normal(100_000, 20, dtype)
    row = {"reference": lambda: polynomial_features(X[:2000], 3), "reference_share": 0.02, "target": target}
    if order == "C":
        row["floor"] = "Filling a new array of that size", lambda: filled((len(X), math.comb(23, 3)), dtype)
    headline = order == "C" and dtype == np.float64
    compare_expansions(compare, f"100,000 × 20, {order} order", X, 3, order, headline=headline, **row)


@pytest.mark.parametrize("degree", [2, 3])
def test_sparse(compare, degree):
    X = sp.random_array((20_000, 1000), density=0.015, format="csr", random_state=0)
    compare_expansions(compare, "sparse 20,000 × 1,000 with 15 values a row", X, degree)


def test_small(compare, dtype):
    X = normal(500, 20, dtype)
    compare_expansions(compare, "500 × 20", X, 2, reference=lambda: polynomial_features(X, 2))


def test_one_row(compare):
    X = normal(1, 20)
    ours, theirs = PolynomialFeatures().fit(X), preprocessing.PolynomialFeatures().fit(X)
    compare(
        "PolynomialFeatures(2) transform, one row of 20",
        lambda: ours.transform(X),
        {"scikit-learn": lambda: theirs.transform(X)},
    )


@pytest.mark.parametrize("n", [500, 10_000])
def test_degree_search(compare, n):
    X = normal(n, 8)
    y = X[:, 0] * X[:, 1] + X[:, 2] + 0.1 * normal(n, 1, seed=1)[:, 0]
    pipeline = Pipeline([("map", preprocessing.PolynomialFeatures(include_bias=False)), ("model", Ridge())])
    grid = GridSearchCV(pipeline, {"map__degree": [1, 2, 3, 4]}, return_train_score=True)
    compare(
        f"PolynomialDegreeSearch(Ridge(), 4), {n:,} × 8, quadratic target",
        lambda: PolynomialDegreeSearch(Ridge(), 4).fit(X, y).best_degree_,
        {"scikit-learn, GridSearchCV": lambda: grid.fit(X, y).best_params_["map__degree"]},
        quality=("degree chosen", int),
    )
