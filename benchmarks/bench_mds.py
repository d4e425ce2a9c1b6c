"""Multidimensional scaling, landmarks and embedding measures.

Two components. MDS starts from classical scaling and stops at the default `eps`. "Spread" is the standard
deviation of the embedding. The measures score the first two principal components with five neighbours. A row
with no peer has no counterpart in scikit-learn.
"""

import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn import manifold
from sklearn.datasets import make_swiss_roll

import lowdim
from lowdim import quality, reference
from tests.datasets import fashion, normal


def data(n, dtype):
    return ("500 × 20", normal(n, 20, dtype)) if n == 500 else (f"Fashion-MNIST {n:,}", fashion(n, dtype))


@pytest.mark.parametrize(
    ("n", "metric_mds", "target"),
    [(2000, True, 15), (500, True, 2), (1000, False, 2)],
    ids=["large", "small", "order"],
)
def test_mds(compare, n, metric_mds, target, dtype):
    name, X = data(n, dtype)
    params = {"metric_mds": metric_mds, "init": "classical_mds", "normalized_stress": True}

    def twin():
        D = reference.pairwise_distances(X)
        return reference.smacof(D, reference.classical_scaling(D, 2), metric=metric_mds)

    compare(
        f"{'MDS' if metric_mds else 'Non-metric MDS'}, {name}, {dtype}",
        lambda: lowdim.MDS(**params).fit(X),
        {"scikit-learn": lambda: manifold.MDS(**params).fit(X)},
        reference=twin,
        quality=("Stress-1", lambda model: model.stress_),
        target=target,
        headline=n == 2000 and dtype == np.float32,
    )


@pytest.mark.parametrize(
    ("n", "metric", "target"), [(3000, "euclidean", 20), (3000, "precomputed", 2), (500, "euclidean", 2)]
)
def test_classical_mds(compare, n, metric, target, dtype):
    name, X = data(n, dtype)
    given = metric == "precomputed"
    X = lowdim.pairwise_distances(X) if given else X
    compare(
        f"ClassicalMDS, {name}{' as distances' * given}, {dtype}",
        lambda: lowdim.ClassicalMDS(metric=metric).fit_transform(X),
        {"scikit-learn": lambda: manifold.ClassicalMDS(metric=metric).fit_transform(X)},
        reference=lambda: reference.classical_scaling(X if given else reference.pairwise_distances(X), 2),
        quality=("spread", np.std),
        target=target,
    )


@pytest.mark.parametrize("name", ["MDS", "ClassicalMDS"])
def test_scaling_transform(compare, name, dtype):
    model, row = getattr(lowdim, name)().fit(normal(500, 20, dtype)), normal(1, 20, dtype, seed=1)
    compare(f"{name} `transform`, 1 new among 500 × 20, {dtype}", lambda: model.transform(row), {})


def test_landmarks_roll(compare):
    X, angle = make_swiss_roll(1_000_000, random_state=0)

    def weaker_coordinate(points):
        pairs = zip(points.T, (angle, X[:, 1]), strict=True)
        return min(abs(spearmanr(found, true).statistic) for found, true in pairs)

    compare(
        f"Isomap, 10 neighbours, 100 landmarks, swiss roll 1,000,000, {X.dtype}",
        lambda: lowdim.Isomap(n_neighbors=10, n_landmarks=100).fit_transform(X),
        {},
        quality=("Spearman of the weaker coordinate", weaker_coordinate),
    )


def test_landmarks_fashion(compare):
    X = fashion(60_000)
    compare(
        f"Isomap, 10 neighbours, 500 landmarks, Fashion-MNIST 60,000, {X.dtype}",
        lambda: lowdim.Isomap(n_neighbors=10, n_landmarks=500).fit_transform(X),
        {},
        quality=(
            "trustworthiness of the first 10,000",
            lambda Y: quality.trustworthiness(X[:10_000], Y[:10_000]),
        ),
    )


@pytest.mark.parametrize(("n", "target"), [(10_000, 10), (500, 2)])
def test_trustworthiness(compare, n, target, dtype):
    name, X = data(n, dtype)
    Y = lowdim.ClassicalMDS().fit_transform(X)
    part = min(n, 2000)
    compare(
        f"Trustworthiness, {name}, {dtype}",
        lambda: quality.trustworthiness(X, Y),
        {"scikit-learn": lambda: manifold.trustworthiness(X, Y)},
        reference=lambda: reference.trustworthiness(
            *(reference.pairwise_distances(Z[:part]) for Z in (X, Y)), 5
        ),
        reference_share=(part / n) ** 2,
        quality=("score", float),
        target=target,
    )


@pytest.mark.parametrize("name", ["continuity", "neighbor_recall", "stress", "residual_variance"])
def test_embedding_measures(compare, name):
    X, measure = fashion(10_000), getattr(quality, name)
    Y = lowdim.ClassicalMDS().fit_transform(X)
    peers = {"scikit-learn": lambda: manifold.trustworthiness(Y, X)} if name == "continuity" else {}
    compare(
        f"`{name}`, Fashion-MNIST 10,000, {X.dtype}", lambda: measure(X, Y), peers, quality=("score", float)
    )
