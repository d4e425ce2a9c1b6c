from functools import cache

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist
from sklearn.datasets import load_digits, make_swiss_roll

import lowdim
from lowdim import UMAP, KNeighborsClassifier, NearestNeighbors, reference
from lowdim.quality import neighbor_recall, trustworthiness
from tests.datasets import normal

digits = cache(lambda: load_digits(return_X_y=True))


def embed(X, y=None, graph=None, **params):
    Y = UMAP(**{"random_state": 0} | params).fit_transform(X, y, graph=graph)
    assert np.isfinite(Y).all()
    return Y


def purity(Y, labels):
    """The share of the five nearest in the map that have the row's label."""
    return (labels[NearestNeighbors(n_neighbors=5).fit(Y).kneighbors()[1]] == labels[:, None]).mean()


def blobs(count, size, d=5):
    labels = np.repeat(np.arange(count), size)
    return normal(count * size, d) + 100 * normal(count, d, seed=1)[labels], labels


@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_graph(share):
    X = normal(200, 6)
    graph = UMAP(10, set_op_mix_ratio=share, n_epochs=1).fit(X).graph_.toarray()
    assert_allclose(graph, reference.umap_graph(X, 10, share).toarray(), atol=1e-6)
    assert_array_equal(graph, graph.T)


@cache
def reference_recall():
    X = digits()[0][:600]
    start = UMAP(n_epochs=0, random_state=0).fit(X)
    Y = reference.umap_layout(reference.umap_graph(X), start.embedding_, start.a_, start.b_, 100)
    return neighbor_recall(X, Y, n_neighbors=15)


def test_layout_is_as_good_as_the_reference(tier):
    X = digits()[0][:600]
    assert neighbor_recall(X, embed(X, n_epochs=100), n_neighbors=15) > reference_recall() - 0.015


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"init": "pca"},
        {"init": "random"},
        {"n_components": 3},
        {"n_components": 20},
        {"metric": "cosine"},
    ],
    ids=str,
)
def test_digits(params):
    X, y = digits()
    model = UMAP(random_state=0, n_epochs=200, **params).fit(X[:1200])
    Y = model.embedding_.copy()
    assert trustworthiness(X[:1200], Y, n_neighbors=15) > 0.98
    assert KNeighborsClassifier(10).fit(Y, y[:1200]).score(model.transform(X[1200:]), y[1200:]) > 0.92
    assert_array_equal(model.transform(X[:1200]), Y)
    assert_array_equal(model.embedding_, Y)


def test_approximate_neighbours_give_one_map_on_any_threads():
    X, labels = blobs(6, 2000, d=30)
    model = UMAP(n_epochs=30, random_state=0, n_jobs=1).fit(X)
    with lowdim.config_context(n_threads=3):
        assert_array_equal(embed(X, n_epochs=30), model.embedding_)
    assert purity(model.embedding_, labels) > 0.99
    assert_array_equal(model.transform(X[::7]), model.embedding_[::7])


def test_seeds_differ():
    assert not np.allclose(embed(normal(50, 3)), embed(normal(50, 3), random_state=1))


def test_min_dist_spaces_the_points():
    X = digits()[0][:400]
    tight, loose = (
        NearestNeighbors(n_neighbors=1).fit(embed(X, min_dist=r)).kneighbors()[0] for r in (0, 0.8)
    )
    assert np.median(loose) > 3 * np.median(tight)


def test_every_way_to_give_the_distances_gives_one_graph():
    X, new = normal(150, 4), normal(20, 4, seed=1)
    search = NearestNeighbors(n_neighbors=20).fit(X)
    graph, start = search.kneighbors_graph(mode="distance"), normal(150, 2)
    plain = UMAP(init=start, n_epochs=0, random_state=0).fit(X)
    for metric, rows, given, queries in [
        ("euclidean", sp.csr_array(X), None, sp.csr_array(new)),
        ("euclidean", X, graph, new),
        ("precomputed", cdist(X, X), None, cdist(new, X)),
        ("precomputed", graph, None, search.kneighbors_graph(new, mode="distance")),
    ]:
        model = UMAP(metric=metric, init=start, n_epochs=0, random_state=0).fit(rows, graph=given)
        assert_allclose(model.graph_.toarray(), plain.graph_.toarray(), atol=1e-6)
        assert_allclose(model.transform(queries), plain.transform(new), atol=1e-6)
        assert_array_equal(model.transform(rows), model.embedding_)


def test_metric_kwds():
    X = normal(60, 4)
    given, named = UMAP(metric="minkowski", metric_kwds={"p": 1}).fit(X), UMAP(metric="manhattan").fit(X)
    assert_allclose(given.graph_.toarray(), named.graph_.toarray(), atol=1e-6)


def test_column_sum_is_a_metric():
    X = normal(60, 12)
    D = lowdim.pairwise_distances(X, metric="column_sum", n_columns=3)
    actual = UMAP(metric="column_sum", metric_kwds={"n_columns": 3}, n_epochs=1).fit(X)
    expected = UMAP(metric="precomputed", n_epochs=1).fit(D)
    assert_allclose(actual.graph_.toarray(), expected.graph_.toarray(), atol=1e-6)


@pytest.mark.parametrize("params", [{}, *({"n_columns": count} for count in (0, -3, 5, 1.5))], ids=str)
def test_column_sum_needs_whole_rows(params):
    with pytest.raises(ValueError, match="n_columns"):
        UMAP(metric="column_sum", metric_kwds=params).fit(normal(60, 12))


def test_labels_draw_classes_apart():
    X, y = normal(400, 5), np.arange(400) % 3
    assert purity(embed(X), y) < 0.4
    assert purity(embed(X, y), y) > 0.95
    assert purity(embed(X, y, target_weight=1), y) > 0.95
    assert_array_equal(embed(X, np.array(["a", "b", "c"])[y]), embed(X, y))


def test_unknown_labels_form_no_class():
    X, y = normal(400, 5), np.arange(400) % 2
    assert purity(embed(X, y - 1), y) < purity(embed(X, y), y) - 0.1


@pytest.mark.parametrize(
    "labels",
    [
        [-1, "a", "b"],
        [None, "a", "b"],
        [np.nan, "a", "b"],
        [np.nan, 0, 1],
        [-1.0, 7.0, 1.0],
        np.array([-1, 0, 1], object),
        pd.Series([None, "a", "b"], dtype="string"),
        pd.Series([None, "a", "b"], dtype="category"),
        pd.Series([None, 0, 1], dtype="Int64"),
    ],
)
def test_ways_to_mark_an_unknown_label(labels):
    X, y = normal(60, 5), np.arange(60) % 3
    given = labels * 20 if isinstance(labels, list) else labels[y]
    assert_array_equal(embed(X, given, n_epochs=5), embed(X, y - 1, n_epochs=5))


def test_a_call_written_for_umap_learn():
    X = normal(60, 5)
    model = UMAP(15, 2, "cosine", random_state=0, low_memory=False, angular_rp_forest=True, transform_seed=1)
    assert_array_equal(model.fit_transform(X), embed(X, metric="cosine"))


def test_sorted_rows_with_tied_distances_map_as_well_as_shuffled_ones():
    grid = np.mgrid[:32, :32].reshape(2, -1).T
    recalls = [neighbor_recall(grid, embed(grid, random_state=seed), n_neighbors=15) for seed in range(3)]
    assert np.mean(recalls) > 0.72  # 0.76 for shuffled rows, and 0.67 if ties go by index.


def test_a_regression_target_can_be_ignored():
    X = normal(100, 2)
    assert_array_equal(embed(X, X[:, 0], target_metric=None), embed(X))


def test_a_surface_is_not_torn_apart():
    X = make_swiss_roll(2000, random_state=0)[0]
    assert trustworthiness(X, embed(X), n_neighbors=15) > 0.995


@pytest.mark.parametrize(("count", "size"), [(2, 200), (60, 16)])
@pytest.mark.parametrize("precomputed", [False, True])
def test_disconnected_graph(count, size, precomputed):
    X, labels = blobs(count, size)
    graph = NearestNeighbors(n_neighbors=14).fit(X).kneighbors_graph(mode="distance")
    assert purity(embed(graph, metric="precomputed") if precomputed else embed(X), labels) > 0.99


def test_duplicates_share_a_place():
    X, labels = blobs(3, 100)
    copies = np.r_[np.arange(300), np.zeros(500, int), np.arange(100, 200)]
    Y = embed(X[copies])
    assert_array_equal(Y, Y[copies])
    assert purity(Y[:300], labels) > 0.99


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_zero_rows_keep_their_place_under_cosine(form):
    X = normal(100, 6)
    X[[50, 60]] = 0
    model = UMAP(metric="cosine", random_state=0).fit(form(X))
    assert_array_equal(model.transform(form(X)), model.embedding_)


def test_rows_that_take_one_or_two_values():
    assert not np.ptp(embed(np.ones((50, 3))), axis=0).any()
    Y = embed(np.arange(20_000)[:, None] % 2 * np.ones(3), n_epochs=20)
    assert len(np.unique(Y, axis=0)) == 2


@pytest.mark.parametrize("init", ["spectral", "pca"])
def test_far_outliers_do_not_squeeze_the_rest(init):
    X = np.r_[digits()[0][:500], 1e12 * normal(3, 64)]
    Y = embed(X, init=init)
    assert trustworthiness(X[:500], Y[:500], n_neighbors=15) > 0.98
    assert np.ptp(Y, axis=0).max() < 2 * np.ptp(Y[:500], axis=0).max()


@pytest.mark.parametrize(("scale", "shift"), [(2.0**-500, 0), (2.0**500, 0), (1, 2.0**30)])
def test_units_change_nothing(scale, shift):
    X = digits()[0][:200]
    assert_allclose(embed(X * scale + shift), embed(X))


def test_ten_rows():
    X, labels = blobs(2, 5)
    gaps, same = pdist(embed(X)), pdist(labels[:, None]) == 0
    assert gaps[same].mean() < 0.6 * gaps[~same].mean()
    assert gaps.min() > 0.01


@pytest.mark.parametrize(("n", "d"), [(2, 1), (2, 2), (3, 5)])
def test_fewest_rows(n, d):
    model = UMAP(n_components=d, random_state=0).fit(normal(n, 3))
    assert model.n_neighbors_ == n
    assert pdist(model.embedding_).min() > 0
    assert np.isfinite(model.transform(normal(4, 3, seed=1))).all()


@pytest.mark.parametrize(
    "params",
    [
        {"a": 1e12, "b": 10, "learning_rate": 1e3, "repulsion_strength": 1e6},
        {"a": 1e-12, "b": 10},
        {"spread": 1e-3, "min_dist": 1e-3},
        {"spread": 1e3, "min_dist": 0},
        {"local_connectivity": 0, "n_neighbors": 2, "set_op_mix_ratio": 0},
        {"init": np.full((80, 2), 1e300)},
    ],
)
def test_extreme_parameters_stay_finite(params):
    model = UMAP(random_state=0, **params).fit(normal(80, 3))
    assert np.ptp(model.embedding_, axis=0).all()
    assert np.isfinite(np.r_[model.embedding_, model.transform(normal(9, 3, seed=1))]).all()


@pytest.mark.parametrize(
    ("params", "arguments", "message"),
    [
        ({"n_neighbors": 1}, {}, "n_neighbors must be"),
        ({"min_dist": 2}, {}, "at most spread"),
        ({"a": 1}, {}, "both a and b"),
        ({"init": "other"}, {}, "init must be"),
        ({"init": np.zeros((20, 3))}, {}, r"init must have shape \(20, 2\)"),
        ({"init": np.full((20, 2), np.nan)}, {}, "init contains NaN"),
        ({"init": "pca", "metric": "precomputed"}, {}, "needs features"),
        ({"metric": "precomputed"}, {}, "must be square"),
        ({}, {"y": np.linspace(0, 1, 20)}, "target_metric=None"),
        ({}, {"y": [0, 1]}, "inconsistent numbers"),
        ({}, {"graph": sp.eye_array(20, k=1)}, "14 neighbors per sample are required"),
    ],
)
def test_bad_input(params, arguments, message):
    with pytest.raises(ValueError, match=message):
        UMAP(**params).fit(abs(normal(20, 3)), **arguments)


def test_work_too_large_is_refused():
    with lowdim.config_context(memory_limit=10**6), pytest.raises(MemoryError, match="n_neighbors"):
        UMAP(500).fit(normal(500, 2))
