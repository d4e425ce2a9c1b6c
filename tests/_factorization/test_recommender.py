"""What ALS and ImplicitALS do alike."""

import pickle
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.utils import estimator_checks

import lowdim
from lowdim import ALS, ImplicitALS
from lowdim._factorization.recommender import Recommender
from lowdim.quality import ndcg_at_k
from tests.interactions import CHECKS_THAT_PREDICT, as_frame, stars


@pytest.fixture(
    params=[partial(ALS, regularization=0.04, count_offset=5), ImplicitALS], ids=["ALS", "ImplicitALS"]
)
def make(request):
    return partial(request.param, n_components=5, max_iter=8, tol=0, random_state=0)


def all_predictions(model):
    shape = len(model.user_ids_), len(model.item_ids_)
    return model.predict(np.argwhere(np.ones(shape))).reshape(shape)


@pytest.mark.parametrize("exclude_seen", [True, False])
@pytest.mark.parametrize("candidates", [None, [40, 3, 3, 999, *range(10, 30)]])
@pytest.mark.parametrize("excluded", [None, {3, 12, 44, -7}])
def test_recommend_ranks_the_predictions(make, exclude_seen, candidates, excluded):
    X, users = stars(), [59, 0, 31, 59]
    model = make().fit(X)
    expected = all_predictions(model)[users]
    expected[exclude_seen & (X[users].toarray() > 0)] = -np.inf
    expected[
        :, np.isin(range(45), list(excluded or [])) | ~np.isin(range(45), candidates or range(45))
    ] = -np.inf
    items, scores = model.recommend(users, 15, exclude_seen, items=candidates, exclude_items=excluded)
    assert_allclose(scores, -np.sort(-expected)[:, :15])
    assert_array_equal(items, np.where(scores > -np.inf, np.argsort(-expected)[:, :15], -1))


def test_assigned_factors_are_used(make):
    X = stars()
    model = make().fit(X)

    def answers(model):
        return *model.recommend([3]), *model.similar_items([3]), model.transform(X), all_predictions(model)

    answers(model)
    model.item_factors_ = model.item_factors_[::-1]
    for found, expected in zip(answers(model), answers(pickle.loads(pickle.dumps(model))), strict=True):
        assert_allclose(found, expected)
    model.user_factors_ = model.user_factors_[:5]
    with pytest.raises(ValueError, match=r"user_factors_ must have shape \(60, 5\)"):
        model.recommend()


@pytest.mark.parametrize(("side", "n"), [("user", 61), ("item", 5)])
def test_the_numbers_of_users_and_items_are_those_of_the_fit(make, side, n):
    model = make().fit(stars())
    setattr(model, f"{side}_ids_", np.arange(n))
    for name in {f"{side}_factors_", f"{side}_biases_"} & vars(model).keys():
        setattr(model, name, np.ones((n, *getattr(model, name).shape[1:])))
    for use in (model.recommend, partial(model.transform, stars())):
        with pytest.raises(ValueError, match=f"{side}_ids_ must have shape"):
            use()


@pytest.mark.parametrize("names", [["user_factors_"], ["item_factors_"], ["user_factors_", "item_factors_"]])
def test_assigned_factors_may_be_either_float_type(make, names):
    model = make().fit(stars())
    expected = model.recommend(3)[1], all_predictions(model)
    for name in names:
        setattr(model, name, getattr(model, name).astype(np.float32))
    assert_allclose(model.recommend(3)[1], expected[0], atol=1e-5)
    assert_allclose(all_predictions(model), expected[1], atol=1e-5)
    model.item_factors_ = model.item_factors_.astype(np.dtype(float).newbyteorder())
    with pytest.raises(ValueError, match="item_factors_ must be float32 or float64"):
        model.recommend(3)


@pytest.mark.parametrize("n", [10, 300])
def test_a_user_alone_gets_the_same_list(make, n):
    model = make().fit(stars(30, 900))
    for alone, together in zip(model.recommend(7, n), model.recommend(n=n), strict=True):
        assert_array_equal(alone, together[7])


@pytest.mark.parametrize("kind", ["int8", "Int64", "category", "str", "datetime64[ns]", "float64"])
def test_one_pair_in_a_frame_of_any_id_type(make, kind):
    frame = as_frame(stars())
    expected = make().fit(frame).predict(frame[5:6])
    frame = frame.assign(user=(frame.user + 10).astype(kind))
    assert_allclose(make().fit(frame).predict(frame[5:6]), expected)


def test_short_lists_are_padded(make):
    model = make().fit(stars())
    items, scores = model.recommend(59, n=100)
    n_unseen = 45 - stars()[[59]].nnz
    assert sorted(items[:n_unseen]) == np.flatnonzero(stars().toarray()[59] == 0).tolist()
    assert items[n_unseen:].tolist() == [-1] * (100 - n_unseen)
    assert np.isneginf(scores[n_unseen:]).all()
    assert (model.recommend([1, 999], items=[])[0] == -1).all()
    assert model.recommend([])[0].shape == model.similar_items([])[0].shape == (0, 10)
    assert model.predict([]).shape == (0,)


def test_unknown_and_empty_users_get_the_popular_items(make):
    X = sp.vstack([stars(), sp.csr_array((1, 45))])
    shares = (X.toarray() > 0).mean(axis=0)
    model, popular = make().fit(X), np.argsort(-shares, kind="stable")
    items, scores = model.recommend([60, "nobody"], n=5, exclude_items=popular[0])
    assert_array_equal(items, [popular[1:6]] * 2)
    assert_allclose(scores, [shares[popular[1:6]]] * 2)
    assert_array_equal(model.recommend(999, n=3, items=popular[[9, 4]])[0], [popular[4], popular[9], -1])


def test_fresh_interactions_stand_in_for_fitted_ones(make):
    X = stars()
    model = make(solver="exact", max_iter=400).fit(X)
    items, scores = model.recommend([10, 20, 30, 999])
    fresh = as_frame(X).query("user in (10, 20)").replace({"user": {10: 110, 20: 120}})
    fresh.loc[-1] = [110, 777, 5]
    mixed = model.recommend([110, 120, 30, 999], interactions=fresh)
    assert_array_equal(mixed[0], items)
    assert_allclose(mixed[1], scores, atol=1e-3)
    for users, interactions in (None, fresh), (None, X[[10, 20]]), (["a", "b"], X[[10, 20]]):
        assert_array_equal(model.recommend(users, interactions=interactions)[0], items[:2])
    assert_allclose(model.transform(fresh), model.user_factors_[[10, 20]], atol=1e-3)
    with pytest.raises(ValueError, match="2 rows for 1 users"):
        model.recommend([1], interactions=X[:2])


def test_a_known_user_with_fresh_interactions_gets_neither_old_nor_new_items(make):
    X = stars()
    items, _ = make().fit(X).recommend([20], n=45, interactions=X[[21]])
    assert set(items[0]) == {-1, *np.flatnonzero(X[[20, 21]].sum(axis=0) == 0)}


def test_similar_items_rank_cosines(make):
    model = make().fit(stars())
    unit = model.item_factors_ / np.linalg.norm(model.item_factors_, axis=1, keepdims=True)
    cosines = unit @ unit.T - 3 * np.eye(45)
    items, scores = model.similar_items(range(45), n=45)
    assert_array_equal(items[:, :44], np.argsort(-cosines)[:, :44])
    assert_allclose(scores[:, :44], -np.sort(-cosines)[:, :44], atol=1e-12)
    assert (items[:, 44] == -1).all()
    assert_array_equal(model.similar_items(7)[0], items[7, :10])
    with pytest.raises(ValueError, match=r"not seen in fit: \[45\]"):
        model.similar_items([1, 45])


ID_KINDS = {
    "spread": lambda ids: pd.Series(ids * 10**15),
    "negative": lambda ids: pd.Series(ids - 20),
    "uint64": lambda ids: pd.Series(ids.astype(np.uint64) + 2**63),
    "int8": lambda ids: pd.Series(ids.astype(np.int8) + 68),
    "float": lambda ids: pd.Series(ids / 2),
    "string": lambda ids: pd.Series([f"id{i:03}" for i in ids]),
    "category": lambda ids: pd.Series([f"id{i:03}" for i in ids], dtype="category"),
    "nullable": lambda ids: pd.Series(ids, dtype="Int64"),
    "tuple": lambda ids: pd.Series([("id", int(i)) for i in ids]),
    "time": lambda ids: pd.Series(ids.astype("datetime64[D]").astype("datetime64[ns]")),
}


@pytest.mark.parametrize("kind", ID_KINDS)
def test_the_users_own_ids_come_back(make, kind):
    rename, plain = ID_KINDS[kind], as_frame(stars()).sample(frac=1, random_state=0).reset_index(drop=True)
    frame = plain.assign(user=rename(plain.user.to_numpy(int)), item=rename(plain.item.to_numpy(int)))
    model, expected = make().fit(frame), make().fit(stars())
    assert_array_equal(model.user_factors_, expected.user_factors_)
    assert_array_equal(model.predict(frame), expected.predict(plain))
    assert_array_equal(model.predict(list(zip(frame.user, frame.item, strict=True))), expected.predict(plain))
    items, _ = model.recommend(rename(np.array([5])).tolist(), n=50)
    assert items[0, :9].tolist() == rename(expected.recommend(5, n=9)[0]).tolist()
    assert items[0, -1] == (-1 if kind in ("spread", "int8", "nullable") else None)


def test_ids_that_cannot_be_compared_keep_their_order(make):
    model = make().fit(pd.DataFrame({"user": ["1", 1, "1"], "item": [7, "a", 2.5], "value": [1, 2, 3]}))
    assert model.user_ids_.tolist() == ["1", 1]
    assert model.recommend("1", n=2)[0].tolist() == ["a", None]
    assert set(model.recommend(1, n=2)[0]) == {7, 2.5}


def test_every_form_gives_the_same_model(make, dtype):
    X = stars(dtype=dtype)
    frame, expected = as_frame(X), make().fit(X).item_factors_
    with_gap = pd.concat([frame, frame[:1].assign(user=999, value=dtype("nan"))])
    polars = pl.DataFrame({name: frame[name].to_numpy() for name in frame}).cast({"user": pl.String})
    polars = polars.with_columns(pl.col("user").str.zfill(3))
    for data in (frame,), (with_gap,), (polars,), (frame[["user", "item"]], frame.value):
        assert_array_equal(make().fit(*data).item_factors_, expected, strict=True)
    assert_array_equal(make().fit(np.where(X.toarray() > 0, X.toarray(), np.nan)).item_factors_, expected)


def test_repeated_pairs_are_averaged_or_summed():
    repeated = pd.DataFrame({"user": [0, 1, 0, 1, 0], "item": [0, 0, 0, 1, 0], "value": [1, 4, 2, 5, 6]})
    for model, data, matrix in (
        (ALS, repeated, [[3, np.nan], [4, 5]]),
        (ImplicitALS, repeated, [[9, 0], [4, 5]]),
        (ImplicitALS, repeated[["user", "item"]], [[3, 0], [1, 1]]),
    ):
        fitted, expected = (model(2, max_iter=3, tol=0, random_state=0).fit(X) for X in (data, matrix))
        assert_array_equal(fitted.user_factors_, expected.user_factors_)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"user": ["a", None]}, "user ids contain a missing value"),
        ({"item": [1, np.nan]}, "item ids contain a missing value"),
        ({"item": pd.array(["a", None], "string")}, "item ids contain a missing value"),
        ({"user": pd.to_datetime(["2020", None])}, "user ids contain a missing value"),
        ({"value": [1, np.inf]}, "infinity"),
        ({"value": ["good", "bad"]}, "must hold numbers"),
        ({"value": pd.to_datetime(["2020", "2021"])}, "must hold numbers"),
        ({"value": [np.nan, np.nan]}, "holds no"),
        ({"time": [1, 2]}, "got 4 columns"),
    ],
)
def test_bad_frames_are_refused(make, columns, message):
    with pytest.raises(ValueError, match=message):
        make().fit(pd.DataFrame({"user": [1, 2], "item": [1, 2], "value": [1, 2]} | columns))


def test_bad_requests_are_refused(make):
    model = make().fit(stars())
    with pytest.raises(ValueError, match="n must be an integer"):
        model.recommend([0], n=0)
    with pytest.raises(ValueError, match="user ids contain a missing value"):
        model.recommend([0, None])
    with pytest.raises(ValueError, match=r"shape \(n, 2\)"):
        model.predict([0, 1])
    with pytest.raises(ValueError, match="45 features"):
        model.transform(stars()[:, :40])
    with pytest.raises(MemoryError, match="Lower n"):
        model.recommend(n=10**12)
    with lowdim.config_context(memory_limit=1e6), pytest.raises(MemoryError, match="Lower n_components"):
        make(n_components=10**4).fit(stars())
    with pytest.raises(ValueError, match=r"under 2\*\*31"):
        make().fit(sp.csr_array(([1.0], [2**32], [0, 1])))


@pytest.mark.parametrize("solver", ["cg", "exact"])
@pytest.mark.parametrize("settings", [{}, {"regularization": 0}])
def test_identity_at_a_rank_above_its_size(make, dtype, solver, settings):
    X = sp.eye_array(10, dtype=dtype)
    model = make(n_components=15, solver=solver, max_iter=30, **settings).fit(X)
    assert np.isfinite([model.user_factors_, model.item_factors_, model.transform(X)]).all()
    assert_allclose(all_predictions(model).diagonal(), 1, atol=0.01 if settings else 0.5)


def test_lists_for_many_users_need_little_more_than_their_own_memory(make):
    n, rng = 130_000, np.random.default_rng(0)
    X = sp.csr_array((rng.random(n, np.float32) + 1, rng.integers(0, 2000, n), np.arange(n + 1)))
    model = make(max_iter=2).fit(X)
    tracemalloc.start()
    items, scores = model.recommend()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * (items.nbytes + scores.nbytes)
    assert_array_equal(items[-3:], model.recommend(range(n - 3, n))[0])
    assert not (items == X.indices[:, None]).any()


def test_grid_search_on_triples(make):
    tastes = as_frame(stars(300)).query("value != 3" if make.func is not ImplicitALS else "value > 3")
    search = GridSearchCV(make(), {"n_components": [1, 3]}, cv=KFold(3, shuffle=True, random_state=0))
    assert search.fit(tastes).best_params_ == {"n_components": 3}


def test_frames_of_triples_work_with_frame_output(make):
    frame = as_frame(stars())
    with config_context(transform_output="pandas"):
        factors = make().fit_transform(frame)
    assert_array_equal(factors, make().fit(frame).transform(stars()))
    assert factors.columns[0].endswith("als0")


def test_model_keeps_no_view_of_its_input_and_pickles_no_cache(make):
    X = stars()
    model = make().fit(X)
    saved, expected = pickle.dumps(model), model.recommend()[0]
    X.indices[:] = 0
    assert_array_equal(model.recommend()[0], expected)
    assert len(pickle.dumps(model)) == len(saved)
    assert_array_equal(pickle.loads(saved).recommend()[0], expected)
    assert_array_equal(model.fit(stars(seed=1)).recommend()[0], make().fit(stars(seed=1)).recommend()[0])


@pytest.mark.parametrize("name", CHECKS_THAT_PREDICT)
def test_scikit_learn_checks_fail_only_for_predict(make, name, monkeypatch):
    monkeypatch.delattr(Recommender, "predict")
    getattr(estimator_checks, name)(make.func.__name__, make())


def test_ranking_measures_refuse_dask():
    frame = as_frame(stars())
    lazy = pytest.importorskip("dask.dataframe").from_pandas(frame, 2)
    with pytest.raises(TypeError, match="cannot take a Dask"):
        ndcg_at_k(ImplicitALS(2).fit(frame), lazy)
