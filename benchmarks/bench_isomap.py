"""Isomap and geodesics.

Ten neighbours and two components. "Spread" is the standard deviation of the embedding. SciPy's Dijkstra has
one thread, and is the reference as well as the peer of the geodesic rows.
"""

import numpy as np
import pytest
from sklearn import manifold
from sklearn.datasets import make_swiss_roll

import lowdim
from lowdim import reference
from tests.datasets import fashion, normal

K = 10
DATA = {
    "swiss roll": lambda: make_swiss_roll(10_000, random_state=0)[0],
    "Fashion-MNIST": lambda: fashion(10_000),
}


def compare_fit(compare, name, X, target, n_jobs):
    compare(
        f"Isomap, {name}, {X.dtype}",
        lambda: lowdim.Isomap(n_neighbors=K).fit_transform(X),
        {"scikit-learn": lambda: manifold.Isomap(n_neighbors=K, n_jobs=n_jobs).fit_transform(X)},
        reference=lambda: reference.isomap(X, K, 2),
        quality=("spread", np.std),
        target=target,
        headline=len(X) > 1000,
    )


@pytest.mark.parametrize(
    ("name", "target"), [("swiss roll", 20), ("Fashion-MNIST", 12)], ids=["roll", "fashion"]
)
def test_isomap_large(compare, name, target):
    compare_fit(compare, f"{name} 10,000", DATA[name](), target=target, n_jobs=-1)


def test_isomap_small(compare, dtype):
    compare_fit(compare, "500 × 20", normal(500, 20, dtype), target=2, n_jobs=None)


@pytest.mark.parametrize(("n", "n_new"), [(500, 1), (3000, 3000)])
def test_isomap_transform(compare, n, n_new, dtype):
    X, new = normal(n, 20, dtype), normal(n_new, 20, dtype, seed=1)
    ours, peer = (module.Isomap(n_neighbors=K).fit(X) for module in (lowdim, manifold))

    def twin():
        lengths, nearest = reference.kneighbors(X, K, new)
        paths = np.array(
            [(d[:, None] + ours.dist_matrix_[j]).min(0) for d, j in zip(lengths, nearest, strict=True)]
        )
        return reference.place(ours.dist_matrix_, ours.embedding_, paths)

    compare(
        f"Isomap `transform`, {n_new:,} new among {n:,} × 20, {dtype}",
        lambda: ours.transform(new),
        {"scikit-learn": lambda: peer.transform(new)},
        reference=twin,
        target=2 if n_new == 1 else None,
    )


@pytest.mark.parametrize("name", DATA, ids=["roll", "fashion"])
def test_geodesics(compare, name):
    graph = lowdim.kneighbors_graph(DATA[name]()[:4000], K, mode="distance")
    compare(
        f"All geodesics, {name} 4,000, {graph.dtype}",
        lambda: lowdim.geodesic_distances(graph),
        {"SciPy": lambda: reference.geodesic_distances(graph)},
        quality=("mean", lambda D: D.mean(dtype=float)),
    )
