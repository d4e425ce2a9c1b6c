"""Recommenders.

ImplicitALS against implicit with the same confidences, and ALS against Surprise, whose loading is not timed.
"""

from functools import cache

import numpy as np
import pytest
import scipy.sparse as sp
import surprise
from implicit.cpu.als import AlternatingLeastSquares
from implicit.evaluation import ndcg_at_k as implicit_ndcg

from lowdim import ALS, ImplicitALS
from lowdim._runtime.blas import blas_threads
from lowdim.quality import ndcg_at_k
from lowdim.reference import recommender as reference
from tests.datasets import normal
from tests.interactions import as_frame, as_matrix, stars, train_test, triples

# implicit's defaults.
PENALTY, ITERATIONS = 0.01, 15


def counts_of(name, dtype):
    return stars(500, 20, dtype) if name == "500 × 20" else as_matrix(triples(name, dtype))


def confidences(counts):
    """implicit takes 1 + alpha * count ready made."""
    return sp.csr_matrix((counts.data.astype(np.float32) + 1, counts.indices, counts.indptr), counts.shape)


def fit_ours(counts, rank, solver="cg", n_iter=ITERATIONS):
    model = ImplicitALS(rank, regularization=PENALTY, solver=solver, max_iter=n_iter, tol=0, random_state=0)
    return model.fit(counts)


def fit_implicit(weights, rank, dtype, solver="cg", n_iter=ITERATIONS):
    with blas_threads(1):  # As implicit asks.
        model = AlternatingLeastSquares(
            rank, PENALTY, dtype=dtype, use_cg=solver == "cg", iterations=n_iter, random_state=0
        )
        model.fit(weights, show_progress=False)
    return model


def loss_of(counts):
    def loss(model):
        suffix = "_" if isinstance(model, ImplicitALS) else ""
        users, items = (getattr(model, f"{side}_factors{suffix}") for side in ("user", "item"))
        return reference.implicit_loss(counts, users, items, PENALTY, 1) / counts.nnz

    return "loss per entry", loss


@pytest.mark.parametrize(
    ("name", "rank", "dtype", "target"),
    [
        ("MovieLens-1M", 64, "float32", 5),
        ("MovieLens-1M", 100, "float32", 3),
        ("MovieLens-1M", 128, "float32", 3),
        ("Last.fm", 64, "float32", 3),
        ("Last.fm", 128, "float32", 3),
        ("MovieLens-1M", 64, "float64", None),
        ("500 × 20", 8, "float32", None),
        ("500 × 20", 8, "float64", None),
    ],
)
def test_implicit_fit(compare, name, rank, dtype, target):
    counts = counts_of(name, dtype)
    weights, start = confidences(counts), normal(counts.shape[1], rank, dtype)
    compare(
        f"ImplicitALS({rank}), {name}, {ITERATIONS} iterations, {dtype}",
        lambda: fit_ours(counts, rank),
        {"implicit": lambda: fit_implicit(weights, rank, dtype)},
        reference=lambda: reference.implicit_als(counts, start, PENALTY, 1, 1),
        reference_share=1 / ITERATIONS,
        quality=loss_of(counts),
        target=target,
        headline=target == 5,
    )


def test_implicit_exact(compare):
    counts = counts_of("MovieLens-100k", "float32")
    weights, start = confidences(counts), normal(counts.shape[1], 64, "float32")
    compare(
        f"ImplicitALS(64), exact solves, MovieLens-100k, {ITERATIONS} iterations, float32",
        lambda: fit_ours(counts, 64, "exact"),
        {"implicit": lambda: fit_implicit(weights, 64, "float32", "exact")},
        reference=lambda: reference.implicit_als(counts, start, PENALTY, 1, 1),
        reference_share=1 / ITERATIONS,
        quality=loss_of(counts),
    )


@cache
def twins(dtype):
    """Counts, confidences, and both libraries' models with the same factors."""
    counts = counts_of("MovieLens-1M", dtype)
    ours, peer = fit_ours(counts, 64), AlternatingLeastSquares(64, PENALTY, dtype=dtype)
    peer.user_factors, peer.item_factors = ours.user_factors_, ours.item_factors_
    return counts, confidences(counts), ours, peer


def at_its_best(call):
    """implicit's lists go through BLAS, so it is timed with and without BLAS threads."""

    def on_one_thread():
        with blas_threads(1):
            return call()

    return {"implicit": call, "implicit, one BLAS thread": on_one_thread}


@pytest.mark.parametrize("n_users", [6040, 1])
def test_recommend(compare, dtype, n_users):
    counts, weights, ours, peer = twins(dtype)
    users, seen, seen_weights = np.arange(n_users), counts[:n_users], weights[:n_users]
    compare(
        f"Top 10 for {'all MovieLens-1M users' if n_users > 1 else 'one MovieLens-1M user'}, {dtype}",
        lambda: ours.recommend(users),
        at_its_best(lambda: peer.recommend(users if n_users > 1 else 0, seen_weights)),
        reference=lambda: reference.top_products(ours.user_factors_[users], ours.item_factors_, 10, seen),
        quality=("mean score", lambda lists: lists[1].mean()),
        target=4 if n_users > 1 and dtype == "float32" else None,
    )


def test_long_lists(compare):
    counts, weights, ours, peer = twins(np.dtype("float32"))
    users, seen, seen_weights = np.arange(1000), counts[:1000], weights[:1000]
    compare(
        "Top 1,000 for 1,000 MovieLens-1M users, float32",
        lambda: ours.recommend(users, 1000),
        at_its_best(lambda: peer.recommend(users, seen_weights, 1000)),
        reference=lambda: reference.top_products(ours.user_factors_[users], ours.item_factors_, 1000, seen),
        quality=("mean score", lambda lists: lists[1].mean()),
    )


@pytest.mark.parametrize("n_items", [3700, 1])
def test_similar_items(compare, n_items):
    _, _, ours, peer = twins(np.dtype("float32"))
    items = np.arange(n_items)
    compare(
        f"10 similar items for {n_items:,} of MovieLens-1M, float32",
        lambda: ours.similar_items(items),
        # implicit lists the item itself first.
        at_its_best(lambda: peer.similar_items(items if n_items > 1 else 0, 11)),
        quality=("mean cosine", lambda lists: lists[1][..., -10:].mean()),
    )


@pytest.mark.parametrize("n_users", [6040, 1])
def test_fold_in(compare, dtype, n_users):
    counts, weights, ours, peer = twins(dtype)
    users, rows, row_weights = np.arange(n_users), counts[:n_users], weights[:n_users]
    compare(
        f"ImplicitALS(64).transform, {n_users:,} of MovieLens-1M's users, {dtype}",
        lambda: ours.transform(rows),
        at_its_best(lambda: peer.recalculate_user(users, row_weights)),
        reference=lambda: reference.implicit_factors(rows, ours.item_factors_, PENALTY, 1),
        quality=("norm", np.linalg.norm),
    )


def test_ndcg(compare):
    whole = counts_of("MovieLens-1M", "float32")
    train, test = (
        sp.csr_matrix((f.value, (f.user, f.item)), whole.shape) for f in train_test(as_frame(whole))
    )
    ours, peer = fit_ours(train, 64), AlternatingLeastSquares(64, PENALTY)
    peer.user_factors, peer.item_factors = ours.user_factors_, ours.item_factors_
    compare(
        "NDCG at 10, MovieLens-1M 80/20",
        lambda: ndcg_at_k(ours, test),
        at_its_best(lambda: implicit_ndcg(peer, train, test, 10, show_progress=False)),
        quality=("NDCG", float),
    )


@cache
def rating_split(name, dtype):
    """Training and test frames, and Surprise's own training set, whose making is not timed."""
    train, test = train_test(as_frame(stars(500, 20, dtype)) if name == "500 × 20" else triples(name, dtype))
    return train, test, surprise.Dataset.load_from_df(train, surprise.Reader()).build_full_trainset()


def predictions(model, test):
    if isinstance(model, ALS):
        return model.predict(test)
    return np.array([model.predict(*pair).est for pair in zip(test.user, test.item, strict=True)])


@pytest.mark.parametrize(
    ("name", "dtype", "n_iter"),
    [
        ("MovieLens-1M", "float64", 3),
        ("MovieLens-1M", "float64", None),
        ("MovieLens-1M", "float32", None),
        ("500 × 20", "float64", 3),
        ("500 × 20", "float64", None),
    ],
)
def test_ratings_fit(compare, name, dtype, n_iter):
    train, test, trainset = rating_split(name, dtype)
    settings = {"max_iter": n_iter, "tol": 0} if n_iter else {}
    is_headline = bool(n_iter) and name == "MovieLens-1M"
    centred = as_matrix(train.assign(value=train.value - train.value.mean()))
    start = normal(centred.shape[1], 31, dtype) / 10
    compare(
        f"ALS, {name} 80/20 from a data frame, {'to the peer’s RMSE' if n_iter else 'defaults'}, {dtype}",
        lambda: ALS(random_state=0, **settings).fit(train),
        {"Surprise SVD": lambda: surprise.SVD(random_state=0).fit(trainset)},
        reference=lambda: reference.als(centred, start, 0.04, 180, 1),
        reference_share=1 / ALS(random_state=0, **settings).fit(train).n_iter_,
        quality=("RMSE", lambda model: np.sqrt(np.mean((predictions(model, test) - test.value) ** 2))),
        target=10 if is_headline else None,
        headline=is_headline,
    )


def test_ratings_predict(compare):
    train, test, trainset = rating_split("MovieLens-100k", "float64")
    ours, peer = ALS(random_state=0).fit(train), surprise.SVD(30, random_state=0).fit(trainset)
    compare(
        "ALS.predict, 20,000 pairs of MovieLens-100k",
        lambda: predictions(ours, test),
        {"Surprise SVD": lambda: predictions(peer, test)},
        quality=("RMSE", lambda predicted: np.sqrt(np.mean((predicted - test.value) ** 2))),
    )


@pytest.mark.parametrize("model", [ALS, ImplicitALS])
def test_fifty_million_entries(compare, model):
    """The peak, and the 0.4 GB of the matrix itself, stay under 3 GB."""
    n_users, per_user, band, rng = 1_000_000, 50, 2000, np.random.default_rng(0)
    items = rng.integers(0, band, (n_users, per_user), np.int32) + band * np.arange(per_user, dtype=np.int32)
    values = rng.integers(1, 6, items.size, np.int8).astype(np.float32)
    X = sp.csr_array((values, items.ravel(), per_user * np.arange(n_users + 1, dtype=np.int32)))
    row = compare(
        f"{model.__name__}(64), generated 1,000,000 × 100,000 with 50 million entries, 2 iterations, float32",
        lambda: model(64, max_iter=2, tol=0, random_state=0).fit(X).n_iter_,
        {},
    )
    assert (row["ours"]["peak_bytes"] or 0) + 8 * X.nnz < 3e9
