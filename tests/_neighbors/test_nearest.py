import itertools
import signal
import threading
import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import neighbors as peer

from lowdim import KNeighborsTransformer, NearestNeighbors, config_context, kneighbors_graph, reference
from lowdim._routines.neighbors import few, groups, screens, selection, tiles
from tests.datasets import fashion, normal

METRICS = [
    (name, {}) for name in ("euclidean", "sqeuclidean", "manhattan", "chebyshev", "cosine", "correlation")
]
METRICS += [("minkowski", {"p": p}) for p in (3, 0.5)]
every_metric = pytest.mark.parametrize(("metric", "params"), METRICS, ids=str)


@pytest.fixture(params=["kd_tree", "brute", "long", "sparse"])
def fit(request, monkeypatch):
    """Fit on each route. "long" takes small data the way of large: symmetric, with the choice of screens."""
    if request.param in ("brute", "long"):
        monkeypatch.setattr(few, "_VALUES_FOR_LEAF", 0)
    if request.param == "long":
        monkeypatch.setattr(tiles, "_LONG_SEARCH_SECONDS", 0)
    form = sp.csr_array if request.param == "sparse" else np.asarray
    algorithm = "kd_tree" if request.param == "kd_tree" else "brute"
    return lambda X, **params: NearestNeighbors(algorithm=algorithm, **params).fit(form(X))


def assert_right(fit, X, k, queries=None, metric="euclidean", **params):
    distances, indices = fit(X, metric=metric, **params).kneighbors(queries, k)
    expected_distances, expected = reference.kneighbors(X, k, queries, metric, **params)
    assert_array_equal(indices, expected)
    assert distances.dtype == X.dtype
    angular = metric in ("cosine", "correlation")
    assert_allclose(distances, expected_distances, rtol=100 * np.finfo(X.dtype).eps, atol=1e-14 * angular)


@every_metric
@pytest.mark.usefixtures("tier", "small_tasks")
def test_awkward_shapes(fit, metric, params, dtype):
    for n, d, k in [(2, 3, 1), (49, 9, 48), (301, 5, 16), (30, 261, 7)]:
        X = normal(n, d, dtype)
        assert_right(fit, X, k, None, metric, **params)
        assert_right(fit, X, k, normal(11, d, dtype, seed=1), metric, **params)


@every_metric
@pytest.mark.usefixtures("small_tasks")
def test_radius(fit, metric, params, dtype):
    X = normal(300, 4, dtype)
    search = fit(X, metric=metric, **params)
    for queries, share in ((None, 0.3), (normal(20, 4, dtype, seed=1), 0.02)):
        all_distances = reference.pairwise_distances(X if queries is None else queries, X, metric, **params)
        radius = np.quantile(all_distances, share) * (1 + 1e-9)
        expected = reference.radius_neighbors(X, radius, queries, metric, **params)
        distances, indices = search.radius_neighbors(queries, radius)
        assert [row.tolist() for row in indices] == [row.tolist() for row in expected]
        assert_allclose(distances[1], all_distances[1, expected[1]], rtol=1e-6)


def test_radius_includes_its_boundary_and_sorts(fit):
    search = fit(np.array([[3.0, 4], [0, 1], [0, -1], [0, 0], [9, 9]]), radius=5)
    distances, indices = search.radius_neighbors([[0, 0], [50, 50]], sort_results=True)
    assert [row.tolist() for row in indices] == [[3, 1, 2, 0], []]
    assert_array_equal(distances[0], [0, 1, 1, 5])
    assert search.radius_neighbors_graph([[0, 0]], mode="distance").nnz == 4


def test_many_neighbours(fit):
    assert_right(fit, normal(400, 3), 150)
    assert_right(fit, normal(400, 3), 300)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.usefixtures("tier", "small_tasks")
def test_grouped_keys_have_the_same_bits(metric, dtype, monkeypatch):
    monkeypatch.setattr(tiles, "_LONG_SEARCH_SECONDS", 0)
    for m, d, k in [(101, 9, 9), (130, 203, 129), (300, 290, 270)]:
        X = (np.random.default_rng(0).integers(0, 4, (m, d)) / 10).astype(dtype)
        search = NearestNeighbors(n_neighbors=k, metric=metric, algorithm="brute").fit(X)
        for queries in (None, normal(259, d)):
            monkeypatch.setattr(groups, "_FEWEST_COLUMNS", 10**9)
            expected = search.kneighbors(queries)
            monkeypatch.setattr(groups, "_FEWEST_COLUMNS", 8)
            monkeypatch.setattr(few, "_VALUES_FOR_LEAF", 0)
            assert_array_equal(search.kneighbors(queries), expected)


@pytest.mark.parametrize(
    ("metric", "params"),
    [
        ("mahalanobis", {"vinv": np.eye(3)}),
        ("euclidean", {"weights": np.ones(3)}),
        ("canberra", {"V": np.ones(3)}),
        ("nan_euclidean", {"w": np.ones(3)}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unknown_parameters_of_a_metric_are_named(metric, params):
    with pytest.raises(TypeError, match=f"The {metric} metric does not take {next(iter(params))}"):
        NearestNeighbors(metric=metric, metric_params=params).fit(normal(20, 3))


@pytest.mark.usefixtures("small_tasks")
def test_ctrl_c_stops_a_radius_search(fit, monkeypatch):
    X = normal(2000, 4)
    search, ask, asked = fit(X, n_jobs=2), selection.Question.ask, []
    interrupted = threading.Event()

    def count(*args):
        asked.append(ask(*args))

    def interrupt(*args):
        if threading.current_thread() is threading.main_thread():
            interrupted.set()
            signal.raise_signal(signal.SIGINT)
        interrupted.wait(10)
        count(*args)

    monkeypatch.setattr(selection.Question, "ask", count)
    expected, n_tasks = search.radius_neighbors_graph(X, 0.5), len(asked)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    monkeypatch.setattr(selection.Question, "ask", interrupt)
    try:
        with pytest.raises(KeyboardInterrupt):
            search.radius_neighbors_graph(X, 0.5)
    finally:
        signal.signal(signal.SIGINT, previous)
    monkeypatch.setattr(selection.Question, "ask", ask)
    assert len(asked) < 2 * n_tasks
    assert (search.radius_neighbors_graph(X, 0.5) != expected).nnz == 0


def test_shift_changes_nothing(fit):
    X = normal(2000, 20) + 1e8
    assert_array_equal(fit(X).kneighbors(X[:300])[1], reference.kneighbors(X - 1e8, 5, X[:300] - 1e8)[1])


@pytest.mark.parametrize("gap", [1e2, 1e4, 1e7])
def test_tight_clusters_and_an_outlier(fit, gap, dtype):
    X = normal(400, 12, dtype)
    X[200:] += gap
    assert_right(fit, X, 6)
    X[0] = 1e30
    assert_right(fit, X, 6)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
@pytest.mark.usefixtures("tier", "small_tasks")
def test_ties_go_to_the_lower_index(fit, metric, dtype):
    grid = np.array(list(itertools.product(range(7), repeat=3)), dtype)
    X = np.random.default_rng(0).permutation(np.r_[grid, np.repeat(grid[100:101], 70, axis=0)])
    assert_right(fit, X, 9, None, metric)
    assert_right(fit, X, 9, X, metric)


def test_every_route_gives_the_same_bits(fit, tier, use_tier):
    """Tenths tie in exact arithmetic but not in float64, so the order of the sum decides."""
    X = np.random.default_rng(0).integers(0, 3, (300, 19)) / 10
    actual = fit(X, n_jobs=3).kneighbors(n_neighbors=20)
    use_tier("base")
    assert_array_equal(
        actual, NearestNeighbors(algorithm="brute", n_jobs=1).fit(X).kneighbors(n_neighbors=20)
    )


def test_zero_rows_under_cosine(fit):
    X = normal(300, 6)
    X[::40] = 0
    assert_right(fit, X, 5, None, "cosine")
    assert_right(fit, X, 200, None, "cosine")


@pytest.mark.parametrize(("dtype", "exponent"), [("f4", 100), ("f4", -100), ("f8", 900), ("f8", -900)])
def test_extreme_scales(fit, dtype, exponent):
    X = normal(300, 4, dtype)
    distances, indices = fit(np.ldexp(X, exponent)).kneighbors()
    assert_array_equal((np.ldexp(distances, -exponent), indices), fit(X).kneighbors())


def test_queries_of_another_type_or_size(fit):
    X = normal(100, 4, np.float32)
    for queries in (normal(9, 4), normal(9, 4, np.float32) * 1e13):
        assert_array_equal(fit(X).kneighbors(queries)[1], reference.kneighbors(X, 5, queries)[1])


@pytest.mark.parametrize(("d", "form"), [(2, np.asarray), (30, np.asarray), (2, sp.csr_array)])
def test_300_000_rows_of_two_values(d, form):
    X = np.repeat(np.arange(300_000)[:, None] % 2, d, axis=1)
    distances, indices = NearestNeighbors(n_neighbors=3).fit(form(X)).kneighbors()
    assert not distances.any()
    assert indices[:4].tolist() == [[2, 4, 6], [3, 5, 7], [0, 4, 6], [1, 5, 7]]
    assert_array_equal(indices[6:], X[6:, :1] + [0, 2, 4])


def test_many_copies_among_other_rows(dtype):
    X = normal(2100, 25, dtype)
    X[::3] = X[0]
    for queries in (None, X, X + dtype(0.1)):
        assert_right(lambda X, **params: NearestNeighbors(**params).fit(X), X, 4, queries)


@pytest.mark.parametrize("x", [np.arange(300_000.0), 1.001 ** np.arange(100_000.0)], ids=["even", "growing"])
def test_sorted_rows(x):
    indices = NearestNeighbors(n_neighbors=1).fit(x[:, None]).kneighbors(return_distance=False)
    assert_array_equal(indices[1:, 0], np.arange(len(x) - 1))


def test_screen_follows_the_data():
    def chosen(X):
        general = screens.general_screen(X, "squares", 2, np.abs(X).max(), X.dtype)
        return screens.best_screen(X, X, general, 10, np.inf).measure

    X = normal(2000, 30)
    assert chosen(X) == "quantised"
    assert chosen(np.r_[X, X[:1] + 1e5]) == "expanded"
    assert chosen(np.r_[X, X + 1e5]) == "squares"


def test_fashion():
    X = fashion(3000)
    indices = NearestNeighbors(n_neighbors=15).fit(X).kneighbors(X, return_distance=False)
    assert_array_equal(indices[::30], reference.kneighbors(X, 15, X[::30])[1])


def test_memory_is_linear():
    X = normal(12_000, 32, np.float32)
    tracemalloc.start()
    kneighbors_graph(X, 10)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * X.nbytes


@pytest.mark.parametrize("metric", ["canberra", "haversine", "nan_euclidean", lambda x, y: abs(x - y).max()])
def test_other_metrics_match_scikit_learn(metric):
    X = normal(60, 2) / 2
    ours, theirs = (
        cls(metric=metric, radius=0.5).fit(X) for cls in (NearestNeighbors, peer.NearestNeighbors)
    )
    assert_allclose(ours.kneighbors(), theirs.kneighbors())
    assert_allclose(*(search.radius_neighbors_graph(mode="distance").toarray() for search in (ours, theirs)))


@pytest.mark.parametrize("given", ["dense", "graph", "graph without self"])
def test_precomputed(given):
    X, queries = normal(80, 3), normal(7, 3, seed=1)
    if given == "dense":
        fitted, asked = reference.pairwise_distances(X), reference.pairwise_distances(queries, X)
    else:
        step = KNeighborsTransformer(n_neighbors=30).fit(X)
        fitted = step.transform(X) if given == "graph" else kneighbors_graph(X, 30, mode="distance")
        asked = step.transform(queries)
    search, plain = NearestNeighbors(metric="precomputed").fit(fitted), NearestNeighbors().fit(X)
    assert_allclose(search.kneighbors(), plain.kneighbors())
    assert_allclose(search.kneighbors(asked), plain.kneighbors(queries))
    assert (search.radius_neighbors_graph(radius=0.7) != plain.radius_neighbors_graph(radius=0.7)).nnz == 0
    if given != "dense":
        with pytest.raises(ValueError, match=r"31 neighbors per sample are required.*only 30"):
            search.kneighbors(n_neighbors=31)


@pytest.mark.parametrize("mode", ["connectivity", "distance"])
def test_graphs_match_scikit_learn(mode):
    X = normal(50, 3)
    pairs = [[cls(mode=mode).fit_transform(X) for cls in (KNeighborsTransformer, peer.KNeighborsTransformer)]]
    for include_self in (False, True, "auto"):
        makers = kneighbors_graph, peer.kneighbors_graph
        pairs.append([make(X, 4, mode=mode, include_self=include_self) for make in makers])
    for ours, theirs in pairs:
        assert type(ours) is type(theirs)
        assert_array_equal(ours.indices, theirs.indices)
        assert_allclose(ours.data, theirs.data)


@pytest.mark.parametrize("params", [{}, {"p": 1}, {"p": 3}, {"p": np.inf}, {"metric": "cosine"}])
def test_effective_metric_matches_scikit_learn(params):
    ours, theirs = (cls(**params).fit(normal(9, 2)) for cls in (NearestNeighbors, peer.NearestNeighbors))
    assert ours.effective_metric_ == theirs.effective_metric_
    assert ours.effective_metric_params_ == theirs.effective_metric_params_


def test_bad_questions():
    search = NearestNeighbors().fit(normal(5, 2))
    with pytest.raises(ValueError, match="n_neighbors < n_samples_fit"):
        search.kneighbors()
    with pytest.raises(ValueError, match="n_neighbors <= n_samples_fit"):
        search.kneighbors([[0, 0]], 6)
    with pytest.raises(ValueError, match="n_neighbors must be"):
        search.kneighbors([[0, 0]], 1.5)
    with pytest.raises(ValueError, match="radius must be"):
        search.radius_neighbors(radius=np.nan)


def test_answer_too_large_is_refused():
    search = NearestNeighbors().fit(normal(3000, 2))
    with config_context(memory_limit=1e7):
        with pytest.raises(MemoryError, match="Lower n_neighbors"):
            search.kneighbors(n_neighbors=2000)
        with pytest.raises(MemoryError, match="Lower radius"):
            search.radius_neighbors(radius=100)


@pytest.mark.parametrize(("p", "size"), [(10, 3e4), (40, 1e10), (300, 1), (2000, 1)])
def test_powers_that_overflow(fit, p, size, dtype):
    X = np.random.default_rng(0).uniform(-1, 1, (100, 3)).astype(dtype)
    queries = X[:20] * dtype(-size)
    gaps = np.abs(queries[:, None].astype(float) - X)
    distances = gaps.max(axis=2) * np.linalg.norm(gaps / gaps.max(axis=2, keepdims=True), p, axis=2)
    search = fit(X, p=p)
    assert_array_equal(search.kneighbors(queries, 90)[1], distances.argsort(axis=1)[:, :90])
    assert search.radius_neighbors_graph(queries, 1.01 * distances.max()).nnz == distances.size


def test_metrics_of_scikit_learns_trees():
    X = normal(60, 6)
    for rows, params in (
        (X, {"metric": "mahalanobis", "metric_params": {"V": np.cov(X[:20].T)}}),
        (X > 0, {"metric": "sokalmichener"}),
    ):
        ours, theirs = (cls(**params).fit(rows) for cls in (NearestNeighbors, peer.NearestNeighbors))
        assert_allclose(ours.kneighbors()[0], theirs.kneighbors()[0])


def test_one_huge_value_is_refused():
    X = normal(30, 3)
    X[0, 0] = 1e200
    with pytest.raises(ValueError, match="too wide a range"):
        NearestNeighbors().fit(X)


def test_pyfunc():
    X = normal(20, 3)
    search = NearestNeighbors(metric="pyfunc", metric_params={"func": lambda x, y: abs(x - y).sum()})
    assert_allclose(search.fit(X).kneighbors(), NearestNeighbors(p=1).fit(X).kneighbors())


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.usefixtures("small_tasks")
def test_queries_packed_task_by_task(fit, metric, dtype, monkeypatch):
    monkeypatch.setattr(tiles, "_CACHED_BYTES", 0)
    assert_right(fit, normal(90, 30, dtype), 6, normal(151, 30, dtype, seed=1), metric)


@pytest.mark.parametrize("algorithm", ["kd_tree", "brute"])
def test_a_radius_that_finds_too_much_is_refused_before_the_search(algorithm):
    X = np.random.default_rng(0).random((20_000, 3))
    with config_context(memory_limit=1e8), pytest.raises(MemoryError, match="estimated"):
        NearestNeighbors(algorithm=algorithm).fit(X).radius_neighbors(X, 9)


def test_a_few_crowded_queries_do_not_cause_a_refusal():
    X = np.random.default_rng(0).random((20_000, 3))
    X[::50] = 0
    with config_context(memory_limit=2e7):
        assert NearestNeighbors().fit(X).radius_neighbors_graph(radius=1e-9).nnz == 400 * 399


@pytest.mark.usefixtures("tier")
def test_sparse_cosine_where_most_rows_share_no_column():
    X = sp.random_array((300, 2000), density=2e-3, rng=np.random.default_rng(0)).toarray()
    X[::3] *= -1
    X[1, :4], X[2, :4] = [1, 1, 1e-17, 0], [1, -1, 1, 0]  # Shared columns, yet at right angles.
    for k in (1, 14):
        sparse, dense = (
            NearestNeighbors(metric="cosine").fit(Z).kneighbors(None, k) for Z in (sp.csr_array(X), X)
        )
        assert_array_equal(sparse, dense)
