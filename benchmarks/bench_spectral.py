"""Locally linear embedding, Laplacian eigenmaps and locality preserving projections.

In the small LPP rows tapkee raises k to 80 by itself, so those ratios flatter lowdim.
"""

from functools import partial

import numpy as np
import pytest
from scipy.sparse.csgraph import laplacian
from scipy.stats import spearmanr
from sklearn import manifold
from sklearn.datasets import make_swiss_roll

from lowdim import (
    KNeighborsClassifier,
    LocalityPreservingProjection,
    LocallyLinearEmbedding,
    SpectralEmbedding,
    reference,
)
from tests.datasets import arrays, fashion, normal

COST = ("reconstruction error", lambda model: model.reconstruction_error_)


def roll(n):
    return make_swiss_roll(n, random_state=0)


def data(name):
    return roll(50_000)[0] if name.startswith("swiss") else fashion(10_000)


def residual(model):
    """The largest residual of the embedding's columns as unit eigenvectors of the normalised Laplacian."""
    L, roots = laplacian(model.affinity_matrix_.astype(float), normed=True, return_diag=True)
    vectors = model.embedding_ * roots[:, None]
    vectors /= np.linalg.norm(vectors, axis=0)
    images = L @ vectors
    return np.linalg.norm(images - vectors * (images * vectors).sum(axis=0), axis=0).max()


def peer_lle(**params):
    return manifold.LocallyLinearEmbedding(random_state=0, n_jobs=-1, **params)


def peer_eigenmaps(X, *solvers):
    make = partial(manifold.SpectralEmbedding, n_neighbors=10, random_state=0, n_jobs=-1)
    return {f"scikit-learn ({solver})": partial(make(eigen_solver=solver).fit, X) for solver in solvers}


@pytest.mark.parametrize(
    ("name", "k", "target"),
    [("swiss roll 50,000", 12, 8), ("Fashion-MNIST 10,000", 10, 5)],
    ids=["roll", "fashion"],
)
def test_lle(compare, name, k, target):
    X = data(name)
    compare(
        f"LLE, {name}, k = {k}",
        lambda: LocallyLinearEmbedding(n_neighbors=k).fit(X),
        {"scikit-learn": lambda: peer_lle(n_neighbors=k).fit(X)},
        quality=COST,
        target=target,
        headline=name.startswith("swiss"),
    )


@pytest.mark.parametrize("method", ["modified", "ltsa"])
def test_lle_variant(compare, method):
    X = roll(5000)[0]
    compare(
        f"LLE ({method}), swiss roll 5,000, k = 12",
        lambda: LocallyLinearEmbedding(n_neighbors=12, method=method).fit(X),
        {"scikit-learn": lambda: peer_lle(n_neighbors=12, method=method).fit(X)},
        reference=lambda: reference.locally_linear_embedding(X, 12, method=method),
        quality=COST,
    )


@pytest.mark.parametrize(
    ("name", "solvers", "target"),
    [("swiss roll 50,000", ("amg", "arpack"), 2), ("Fashion-MNIST 10,000", ("amg", "lobpcg"), 4)],
    ids=["roll", "fashion"],
)
def test_eigenmaps(compare, name, solvers, target):
    X = data(name)
    compare(
        f"Laplacian eigenmaps, {name}, k = 10",
        lambda: SpectralEmbedding(n_neighbors=10).fit(X),
        peer_eigenmaps(X, *solvers),
        quality=("residual", residual),
        target=target,
        headline=name.startswith("Fashion"),
    )


def test_lpp(compare):
    tapkee, X = pytest.importorskip("tapkee"), roll(5000)[0]
    compare(
        "LPP, swiss roll 5,000, k = 10",
        lambda: LocalityPreservingProjection(n_neighbors=10).fit_transform(X),
        {"tapkee": lambda: tapkee.embed(X.T, method="lpp", num_neighbors=10)},
        reference=lambda: reference.locality_preserving_projection(X, 10),
        target=10,
    )


def test_small_lle(compare, dtype):
    X = normal(500, 20, dtype)
    compare(
        f"LLE, 500 × 20 {dtype}, k = 10",
        lambda: LocallyLinearEmbedding(n_neighbors=10).fit(X),
        {"scikit-learn": lambda: peer_lle(n_neighbors=10, n_components=2).set_params(n_jobs=None).fit(X)},
        reference=lambda: reference.locally_linear_embedding(X, 10),
        quality=COST,
    )


def test_small_eigenmaps(compare, dtype):
    X = normal(500, 20, dtype)
    compare(
        f"Laplacian eigenmaps, 500 × 20 {dtype}, k = 10",
        lambda: SpectralEmbedding(n_neighbors=10).fit(X),
        {"scikit-learn": lambda: manifold.SpectralEmbedding(n_neighbors=10, random_state=0).fit(X)},
        reference=lambda: reference.laplacian_eigenmap(X, 10),
        quality=("residual", residual),
    )


def test_small_lpp(compare, dtype):
    tapkee, X = pytest.importorskip("tapkee"), normal(500, 20, dtype)
    compare(
        f"LPP, 500 × 20 {dtype}, k = 10",
        lambda: LocalityPreservingProjection(n_neighbors=10).fit_transform(X),
        {"tapkee": lambda: tapkee.embed(X.T, method="lpp", num_neighbors=10)},
        reference=lambda: reference.locality_preserving_projection(X, 10),
    )


@pytest.mark.parametrize("method", [LocallyLinearEmbedding, SpectralEmbedding, LocalityPreservingProjection])
def test_one_row(compare, method):
    X, row = normal(500, 20), normal(1, 20, seed=1)
    peers = {}
    if method is LocallyLinearEmbedding:
        peers["scikit-learn"] = partial(manifold.LocallyLinearEmbedding(n_neighbors=10).fit(X).transform, row)
    model = method(n_neighbors=10).fit(X)
    compare(f"{method.__name__}.transform, one row of 20", partial(model.transform, row), peers)


LARGE = pytest.mark.parametrize(
    ("name", "method"),
    [("LLE", LocallyLinearEmbedding), ("Laplacian eigenmaps", SpectralEmbedding)],
    ids=["lle", "eigenmaps"],
)


@LARGE
def test_million_points(compare, name, method):
    X, along = roll(1_000_000)
    compare(
        f"{name}, swiss roll 1,000,000, k = 12",
        lambda: method(n_neighbors=12).fit_transform(X),
        {},
        quality=("Spearman with the roll", lambda Y: abs(spearmanr(Y[:, 0], along)[0])),
    )


@LARGE
def test_all_images(compare, name, method):
    X, y = fashion(60_000), arrays("fashion_mnist")["y_train"]

    def accuracy(Y):
        return KNeighborsClassifier(10).fit(Y[:50_000], y[:50_000]).score(Y[50_000:], y[50_000:])

    compare(
        f"{name}, Fashion-MNIST 60,000, k = 10",
        lambda: method(n_neighbors=10).fit_transform(X),
        {},
        quality=("10-NN accuracy in 2-D", accuracy),
    )
