"""Discriminant analysis"""

from functools import partial

import numpy as np
import pytest
from sklearn import discriminant_analysis

from lowdim import DirectLDA, LinearDiscriminantAnalysis
from lowdim.reference.linear import direct_discriminants, fisher_discriminants
from tests.datasets import arrays, fashion, normal

Peer = discriminant_analysis.LinearDiscriminantAnalysis
every_class = pytest.mark.parametrize(
    "cls", [LinearDiscriminantAnalysis, DirectLDA], ids=["LDA", "DirectLDA"]
)


def faces(dtype):
    data = arrays("orl_faces")
    return data["X"].reshape(400, -1).astype(dtype) / 255, data["y"].astype(int) - 1, data["shot"] <= 5


def test_tall(compare, dtype):
    X, y = fashion(60_000, dtype), arrays("fashion_mnist")["y_train"].astype(int)
    compare(
        f"LinearDiscriminantAnalysis fit, 60,000 Fashion-MNIST images, {dtype}",
        lambda: LinearDiscriminantAnalysis().fit(X, y),
        {"scikit-learn (eigen)": lambda: Peer("eigen").fit(X, y)},
        reference=lambda: fisher_discriminants(X, y),
        quality=("training accuracy", lambda model: model.score(X, y)),
        target=5,
    )


def test_wide(compare, dtype):
    X, y, train = faces(dtype)
    seen = X[train], y[train]
    compare(
        f"LinearDiscriminantAnalysis fit, ORL faces 200 × 10,304, {dtype}",
        lambda: LinearDiscriminantAnalysis().fit(*seen),
        {"scikit-learn (svd)": lambda: Peer().fit(*seen)},
        quality=("test accuracy", lambda model: model.score(X[~train], y[~train])),
    )


def test_direct(compare, dtype):
    X, y, _ = faces(dtype)
    compare(
        f"DirectLDA fit, ORL faces 400 × 10,304, {dtype}",
        lambda: DirectLDA().fit(X, y),
        {},
        reference=lambda: direct_discriminants(X, y),
    )


@every_class
def test_small(compare, cls, dtype):
    X, y = normal(500, 20, dtype), np.arange(500) % 3
    peers = {f"scikit-learn LDA ({solver})": partial(Peer(solver).fit, X, y) for solver in ("svd", "eigen")}
    compare(f"{cls.__name__} fit, 500 × 20, {dtype}", lambda: cls().fit(X, y), peers, target=2)


@every_class
def test_one_row(compare, cls, dtype):
    X, y = normal(500, 20, dtype), np.arange(500) % 3
    ours, peer = cls().fit(X, y), Peer("eigen").fit(X, y)
    compare(
        f"{cls.__name__} transform, one row of 20, {dtype}",
        lambda: ours.transform(X[:1]),
        {"scikit-learn LDA": lambda: peer.transform(X[:1])},
        target=2,
    )
