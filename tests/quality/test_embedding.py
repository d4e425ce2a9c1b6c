import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from scipy.spatial.distance import pdist, squareform
from sklearn import manifold as peer

from lowdim import kneighbors_graph, reference
from lowdim._routines import ranks
from lowdim._routines.metrics import resolve_metric
from lowdim.quality import continuity, neighbor_recall, residual_variance, stress, trustworthiness
from tests.datasets import normal

X = normal(403, 7) * np.arange(7, 0, -1)
Y = X[:, :2] + normal(403, 2, seed=1)
D, EMBEDDED = reference.pairwise_distances(X), reference.pairwise_distances(Y)
MEASURES = [trustworthiness, continuity, neighbor_recall, stress, residual_variance]


def assert_ranks(rows, metric="euclidean", form=np.asarray, **params):
    n = len(rows)
    chosen = (np.arange(n)[:, None] + np.random.default_rng(0).integers(1, n, (n, 4))) % n
    expected = reference.neighbor_ranks(reference.pairwise_distances(rows, metric=metric, **params))
    found = ranks.neighbor_ranks(form(rows), resolve_metric(metric, params, rows), chosen)
    assert_array_equal(found, np.take_along_axis(expected, chosen, axis=1))


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan", "seuclidean"])
@pytest.mark.parametrize("k", [1, 12, 201])
def test_trustworthiness_matches_scikit_learn(metric, k):
    expected = peer.trustworthiness(X, Y, n_neighbors=k, metric=metric)
    assert trustworthiness(X, Y, n_neighbors=k, metric=metric) == pytest.approx(expected, abs=1e-12)


@pytest.mark.usefixtures("tier", "small_tasks")
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "correlation", "minkowski"])
def test_ranks_match_the_reference(metric, dtype):
    assert_ranks(X.astype(dtype), metric, **({"p": 3} if metric == "minkowski" else {}))


@pytest.mark.usefixtures("tier")
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_ties_go_by_index(form):
    assert_ranks((X / 4).round(), form=form)


@pytest.mark.usefixtures("tier")
@pytest.mark.parametrize("gap", [0, 1e4])
def test_ranks_are_exact_under_every_screen(gap, monkeypatch):
    monkeypatch.setattr(ranks, "tile_seconds", lambda *_: 0.02)
    rows = normal(250, 130) * 0.8 ** np.arange(130) + gap * (np.arange(250) % 2)[:, None]
    assert_ranks(rows.astype(np.float32))


@pytest.mark.usefixtures("small_tasks")
@pytest.mark.parametrize("form", ["dense", "sparse", "precomputed", "shifted", "huge"])
def test_measures_match_the_reference(form):
    rows = {
        "dense": X,
        "sparse": sp.csr_array(X),
        "precomputed": D,
        "shifted": X + 1e8,
        "huge": X * 2.0**600,
    }[form]
    points = Y * 2.0**600 if form == "huge" else Y
    found = [f(rows, points, metric="precomputed" if rows is D else "euclidean") for f in MEASURES]
    shared = (reference.neighbor_ranks(D) <= 5) & (reference.neighbor_ranks(EMBEDDED) <= 5)
    assert found == pytest.approx(
        [
            reference.trustworthiness(D, EMBEDDED, 5),
            reference.trustworthiness(EMBEDDED, D, 5),
            shared.sum() / (5 * 403),
            reference.stress(D, Y),
            reference.residual_variances(D, Y)[-1],
        ]
    )


@pytest.mark.usefixtures("tier")
def test_distance_measures_across_blocks(dtype):
    rows = normal(1101, 3, dtype)
    given, embedded = pdist(rows), pdist(rows[:, :2])
    assert stress(rows, rows[:, :2], normalized=False) == pytest.approx(((given - embedded) ** 2).sum())
    assert residual_variance(rows, rows[:, :2]) == pytest.approx(1 - np.corrcoef(given, embedded)[0, 1] ** 2)


def test_rescaled_stress_is_the_least_over_sizes():
    given, embedded = pdist(X), pdist(Y)
    raw = stress(X, Y * (given @ embedded) / (embedded @ embedded), normalized=False)
    assert stress(X, Y * 1e-200, normalized=False, rescale=True) == pytest.approx(raw)
    assert stress(X, Y * 9, rescale=True) == pytest.approx(
        stress(X, Y * (given @ given) / (given @ embedded))
    )


def test_missing_distances_are_left_out():
    given, embedded = pdist(X), pdist(Y)
    known = given < 12
    D = squareform(np.where(known, given, np.nan))
    assert stress(D, Y, metric="precomputed", normalized=False) == pytest.approx(
        ((given - embedded)[known] ** 2).sum()
    )
    r = np.corrcoef(given[known], embedded[known])[0, 1]
    assert residual_variance(D, Y, metric="precomputed") == pytest.approx(1 - r**2)


@pytest.mark.parametrize("rows", [X, X.round(-1), np.ones((50, 3))], ids=["plain", "ties", "equal"])
def test_perfect_embedding(rows):
    assert [f(rows, rows) for f in MEASURES] == pytest.approx([1, 1, 1, 0, 0], abs=1e-12)


def test_collapsed_embedding():
    assert (stress(X, 0 * Y), stress(X, 0 * Y, rescale=True), residual_variance(X, 0 * Y)) == (np.inf, 1, 1)


@pytest.mark.parametrize("measure", [continuity, neighbor_recall])
def test_graph_stands_for_the_data(measure):
    graph = kneighbors_graph(X, 8, mode="distance")
    assert measure(graph, Y, metric="precomputed") == measure(X, Y)


@pytest.mark.parametrize("measure", MEASURES)
def test_holds_no_square_matrix(measure):
    rows = normal(6000, 5)
    tracemalloc.start()
    measure(rows, rows[:, :2], n_jobs=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6000**2


@pytest.mark.parametrize("measure", MEASURES)
def test_bad_input(measure):
    with pytest.raises(ValueError, match="403 rows, but X_embedded has 5"):
        measure(X, Y[:5])
    with pytest.raises(ValueError, match="X_embedded contains NaN"):
        measure(X, Y * np.nan)
    for given, message in [(np.triu(D), "symmetric"), (-D, "Negative"), (X, "square")]:
        with pytest.raises(ValueError, match=message):
            measure(given, Y, metric="precomputed")


def test_bad_counts():
    with pytest.raises(ValueError, match="less than n_samples / 2"):
        trustworthiness(X, Y, n_neighbors=202)
    with pytest.raises(ValueError, match="n_neighbors must be an integer"):
        neighbor_recall(X, Y, n_neighbors=0)


def test_ranks_that_one_huge_value_would_flatten_are_refused():
    X = normal(30, 3)
    X[0, 0] = 1e200
    with pytest.raises(ValueError, match="too wide a range"):
        trustworthiness(X, normal(30, 2))
