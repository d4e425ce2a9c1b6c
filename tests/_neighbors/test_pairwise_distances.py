import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics

from lowdim import NearestNeighbors, config_context, pairwise_distances, reference
from tests.datasets import fashion, normal

pytestmark = pytest.mark.usefixtures("either_route")

MINKOWSKI = [("euclidean", {}), ("sqeuclidean", {}), ("manhattan", {}), ("chebyshev", {})]
MINKOWSKI += [("minkowski", {"p": p}) for p in (3, 1.5, 0.5)]
METRICS = [*MINKOWSKI, ("cosine", {}), ("correlation", {})]
every_metric = pytest.mark.parametrize(("metric", "params"), METRICS, ids=str)


def assert_right(X, Y, metric="euclidean", form=lambda X: X, **params):
    actual = pairwise_distances(form(X), None if Y is None else form(Y), metric, **params)
    expected = reference.pairwise_distances(X, Y, metric, **params)
    assert actual.dtype == X.dtype
    narrow = X.dtype == np.float32
    if Y is None:
        np.fill_diagonal(expected, 0)
        assert_array_equal(actual, actual.T)
    if metric in ("cosine", "correlation"):
        assert_allclose(actual, expected, rtol=0, atol=1e-5 if narrow else 1e-13)
    else:
        assert_allclose(actual, expected, rtol=1e-4 if narrow else 1e-10, atol=0)


@every_metric
@pytest.mark.usefixtures("tier", "small_tasks")
def test_awkward_shapes(metric, params, dtype):
    for n, m, d in [
        (1, 1, 2),
        (2, 50, 9),
        (7, 5, 3),
        (49, 17, 25),
        (197, 201, 5),
        (13, 47, 257),
        (5, 9, 700),
    ]:
        X, Y = normal(n, d, dtype), normal(m, d, dtype, seed=1)
        assert_right(X, Y, metric, **params)
        assert_right(X, None, metric, **params)


@every_metric
@pytest.mark.parametrize("density", [0.1, 0.6])
def test_sparse(metric, params, density, dtype):
    X, Y = (normal(n, 37, dtype, n) * (np.random.default_rng(n).random((n, 37)) < density) for n in (60, 45))
    X[3], X[5] = 0, X[4]
    assert_right(X, Y, metric, sp.csr_array, **params)
    assert_right(X, None, metric, sp.csc_matrix, **params)
    mixed = pairwise_distances(sp.csr_array(X), Y, metric, **params)
    assert_array_equal(mixed, pairwise_distances(X, sp.csr_array(Y), metric, **params))


@pytest.mark.usefixtures("tier")
def test_output_large_enough_to_bypass_the_cache():
    assert_right(normal(2101, 3, np.float32), None)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(("far", "dtype"), [(1e9, np.float64), (1e4, np.float32)])
@pytest.mark.parametrize("d", [1, 40])
def test_unit_step_far_from_the_origin(form, far, dtype, d):
    X = np.full((9, d), far, dtype)
    X[1, 0] += 1
    X[2:] = 0
    assert pairwise_distances(form(X))[0, 1] == 1


@pytest.mark.parametrize(("metric", "params"), MINKOWSKI, ids=str)
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_two_tight_clusters(metric, params, form, dtype):
    X = normal(120, 40, dtype) * dtype(0.01)
    X[60:] += 1e4
    assert_right(X, None, metric, form, **params)


@every_metric
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_copy_is_at_exactly_zero(metric, params, form, dtype):
    X = normal(70, 33, dtype) + 5
    assert not pairwise_distances(form(X), form(X.copy()), metric, **params).diagonal().any()


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "minkowski", "cosine", "correlation"])
@pytest.mark.parametrize(("dtype", "exponent"), [("f4", 100), ("f4", -100), ("f8", 900), ("f8", -900)])
def test_extreme_scales(metric, dtype, exponent):
    X, params = normal(30, 30, dtype), {"p": 3} if metric == "minkowski" else {}
    actual = pairwise_distances(np.ldexp(X, exponent), metric=metric, **params)
    unscaled = actual if metric in ("cosine", "correlation") else np.ldexp(actual, -exponent)
    assert_allclose(unscaled, pairwise_distances(X, metric=metric, **params), rtol=1e-5)


def test_tiny_differences_beside_ordinary_ones():
    X = np.array([[0], [1e-30], [1], [2], [3]], np.float32)
    assert pairwise_distances(X)[0, 1] == X[1, 0]


def test_large_power_does_not_overflow(dtype):
    X = normal(20, 5, dtype) * 100
    peak = reference.pairwise_distances(X, metric="chebyshev")
    ratios = np.abs(X[:, None].astype(float) - X) / np.maximum(peak, 1e-9)[..., None]
    expected = peak * (ratios**400).sum(axis=2) ** (1 / 400)
    assert_allclose(pairwise_distances(X, metric="minkowski", p=400), expected, rtol=1e-5)


def test_long_rows_of_few_values():
    X = np.random.default_rng(0).choice(np.float32([0.1, 0.7]), (8, 200_000))
    for metric in ("sqeuclidean", "manhattan", "cosine"):
        assert_right(X, None, metric)


def test_fashion():
    assert_right(fashion(400), None, "sqeuclidean")


def test_integers_and_rows_with_no_direction():
    X = np.array([[0, 0, 0], [200, 0, 0], [0, 200, 0], [7, 7, 7]], np.uint8)
    assert pairwise_distances(X, metric="manhattan")[1, 2] == 400
    assert_array_equal(pairwise_distances(X, metric="cosine")[0], [0, 1, 1, 1])
    assert_array_equal(pairwise_distances(X / 10, metric="correlation")[3], [1, 1, 1, 0])


def test_mixed_types_give_float64():
    X, Y = normal(9, 30, np.float32), normal(8, 30)
    assert_allclose(pairwise_distances(X, Y), reference.pairwise_distances(X, Y), rtol=1e-12)


@pytest.mark.parametrize(
    ("metric", "params"),
    [
        *(
            (name, {})
            for name in ("l1", "l2", "canberra", "braycurtis", "hamming", "seuclidean", "mahalanobis")
        ),
        ("haversine", {}),
        ("nan_euclidean", {}),
        ("euclidean", {"squared": True}),
        ("minkowski", {"p": 3, "w": [0.5, 2]}),
        (lambda x, y, shift: abs(x - y).sum() + shift, {"shift": 1}),
    ],
)
@pytest.mark.usefixtures("small_tasks")
def test_matches_scikit_learn(metric, params):
    X = normal(40, 2)
    if metric == "nan_euclidean":
        X[::3, 0] = X[::4, 1] = np.nan
    expected = metrics.pairwise_distances(X, metric=metric, **params)
    assert_allclose(pairwise_distances(X, metric=metric, **params), expected, atol=1e-7)


@pytest.mark.usefixtures("small_tasks")
def test_thread_count_changes_no_bit(dtype):
    X = normal(450, 30, dtype)
    assert_array_equal(pairwise_distances(X, n_jobs=1), pairwise_distances(X, n_jobs=5))


def malformed(indices, indptr):
    X = sp.csr_array(np.eye(2))
    X.indices, X.indptr = np.array(indices, np.int32), np.array(indptr, np.int32)
    return X


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"X": [[np.nan]]}, "X contains NaN"),
        ({"X": np.ma.masked_equal([[1, 2]], 2)}, "X contains NaN"),
        ({"X": np.ones((1, 1)), "Y": np.array([[np.inf]])}, "Y contains infinity"),
        ({"X": np.empty((0, 3))}, "0 sample"),
        ({"X": np.empty((3, 0))}, "0 feature"),
        ({"X": [1, 2]}, "Expected 2D"),
        ({"X": [[1]], "Y": [[1, 2]]}, "1 columns and Y has 2"),
        ({"X": [[1]], "metric": "nearby"}, "Unknown metric 'nearby'"),
        ({"X": [[1]], "metric": "minkowski", "p": 0}, "p must be"),
        ({"X": [[1]], "n_jobs": 0}, "n_jobs must be"),
        ({"X": malformed([0, 2], [0, 1, 2])}, "malformed sparse"),
        ({"X": malformed([0, -1], [0, 1, 2])}, "malformed sparse"),
        ({"X": malformed([0, 1], [0, 1, 3])}, "malformed sparse"),
        ({"X": malformed([0, 1], [0, 9, 0])}, "malformed sparse"),
    ],
)
def test_bad_input(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        pairwise_distances(**arguments)


def test_matrix_too_large_is_refused():
    with config_context(memory_limit=1e9), pytest.raises(MemoryError, match=r"2\.0 TB.*kneighbors_graph"):
        pairwise_distances(np.zeros((500_000, 1)))


@pytest.mark.parametrize(
    ("X", "Y", "function"),
    [
        (["a", "abc", "ab"], None, lambda x, y: abs(len(x) - len(y))),
        ([[0], [2], [1]], None, lambda x, y: "abd".find("abc"[x[0]]) + y[0]),
        (np.eye(3, dtype=bool), None, lambda x, y: (x ^ y).sum()),
        (normal(3, 2), normal(4, 5), lambda x, y: abs(x.sum() - y.sum())),
        (sp.csr_matrix(normal(3, 2)), None, lambda x, y: (x * y.T)[0, 0]),
    ],
)
@pytest.mark.current_scikit_learn
def test_a_function_gets_the_rows_as_given(X, Y, function):
    assert_array_equal(pairwise_distances(X, Y, function), metrics.pairwise_distances(X, Y, function))


def test_precomputed_may_be_infinite_if_asked():
    D = [[0, np.inf], [np.inf, 0]]
    assert_array_equal(pairwise_distances(D, metric="precomputed", ensure_all_finite=False), D)


def test_mahalanobis_names_a_nan():
    with pytest.raises(ValueError, match="contains NaN"):
        pairwise_distances(np.r_[normal(5, 3), [[0, 0, np.nan]]], metric="mahalanobis")


@pytest.mark.parametrize("huge", [1e200, np.finfo(float).max])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_one_huge_value_spoils_no_other_distance(huge, form):
    X = normal(9, 3)
    X[0, 0] = huge
    distances = pairwise_distances(form(X))
    assert_allclose(distances[1:, 1:], reference.pairwise_distances(X[1:]), rtol=1e-14)
    assert_allclose(distances[0, 1:], huge)


def test_weights_keep_close_points_far_from_the_origin():
    distance = pairwise_distances([[1e9, 0], [1e9 + 1, 0]], metric="minkowski", p=2, w=[0.3, 1])[0, 1]
    assert distance == pytest.approx(0.3**0.5, rel=1e-14)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.usefixtures("tier", "small_tasks")
def test_few_long_rows_and_a_much_longer_side(metric, dtype):
    X = normal(203, 530, dtype) + 100
    X[5] = X[199]
    assert_right(X, None, metric)
    assert_right(X[:9], X, metric)
    Y = normal(4500, 60, dtype)
    assert_right(Y[-7:], Y, metric)


@pytest.mark.parametrize(
    ("metric", "params"),
    [
        ("mahalanobis", {"VI": np.eye(2)}),
        ("mahalanobis", {"VI": np.ones(9)}),
        ("mahalanobis", {"V": np.eye(2)}),
        ("mahalanobis", {"V": np.ones((3, 2))}),
        ("seuclidean", {"V": np.ones(2)}),
        ("minkowski", {"w": np.ones(4)}),
        ("hamming", {"w": np.ones(2)}),
    ],
)
def test_arrays_of_a_metric_must_match_the_columns(metric, params):
    with pytest.raises(ValueError, match="shape"):
        pairwise_distances(normal(5, 3), metric=metric, **params)
    with pytest.raises(ValueError, match="shape"):
        NearestNeighbors(metric=metric, metric_params=params).fit(normal(5, 3))


def test_parameters_that_scipy_takes_only_together():
    X, weights = normal(9, 4), np.arange(1.0, 5)
    actual = pairwise_distances(X, metric="correlation", w=weights, centered=False)
    assert_allclose(actual, reference.pairwise_distances(X * weights**0.5, metric="cosine"), atol=1e-12)
