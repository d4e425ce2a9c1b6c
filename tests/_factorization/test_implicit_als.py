import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from lowdim import ImplicitALS
from lowdim.reference.recommender import implicit_als, implicit_factors, implicit_loss
from tests.interactions import as_frame, as_matrix, stars, train_test, triples


@pytest.mark.parametrize("rank", [1, 7, 16, 33, 100])
def test_exact_solves_match_the_reference(tier, dtype, rank):
    X = stars(dtype=dtype)
    model = ImplicitALS(
        rank, regularization=2, alpha=3, solver="exact", max_iter=2, tol=0, random_state=0
    ).fit(X)
    expected = implicit_factors(X, model.item_factors_.astype(float), 2, 3)
    assert_allclose(model.transform(X), expected, atol=1000 * np.finfo(dtype).eps)


@pytest.mark.usefixtures("small_tasks")
@pytest.mark.parametrize("solver", ["cg", "exact"])
def test_loss_curve_is_the_stated_loss_and_reaches_the_references(dtype, solver):
    X = stars(dtype=dtype)
    model = ImplicitALS(6, regularization=2, alpha=3, solver=solver, max_iter=60, tol=0, random_state=0).fit(
        X
    )
    loss = implicit_loss(X, model.user_factors_, model.item_factors_, 2, 3)
    assert model.loss_curve_[-1] == pytest.approx(loss, rel=100 * float(np.finfo(dtype).eps))
    assert (np.diff(model.loss_curve_[:20]) < 0).all()
    start = np.random.default_rng(0).standard_normal((45, 6))
    assert loss < 1.01 * implicit_loss(X, *implicit_als(X, start, 2, 3, 20), 2, 3)


def test_without_confidences_the_optimum_is_a_shrunk_svd():
    X = stars()
    model = ImplicitALS(45, regularization=3, alpha=0, max_iter=300, tol=0, random_state=0).fit(X)
    left, values, right = np.linalg.svd(X.toarray() > 0, full_matrices=False)
    assert_allclose(
        model.user_factors_ @ model.item_factors_.T, left * np.maximum(values - 3, 0) @ right, atol=2e-3
    )


def test_fold_in_is_exact_for_counts_over_six_decades():
    X = as_matrix(triples("Last.fm", np.float64))[:300]
    model = ImplicitALS(32, regularization=0.1, max_iter=3, tol=0, random_state=0).fit(X)
    assert_allclose(model.transform(X), implicit_factors(X, model.item_factors_, 0.1, 1), atol=1e-7)


@pytest.mark.parametrize("regularization", ["auto", 0, 1e12])
@pytest.mark.parametrize("count", [1e-30, 1e14])
def test_extreme_settings_stay_finite(dtype, regularization, count):
    X = stars(dtype=dtype) * count
    model = ImplicitALS(regularization=regularization, max_iter=12, tol=0, random_state=0).fit(X)
    for result in model.user_factors_, model.loss_curve_, model.transform(X), model.similar_items(0)[1]:
        assert np.isfinite(result).all()


def test_a_count_of_zero_was_never_seen():
    stored = sp.csr_array(([1.0, 0, 1, 1], ([0, 0, 1, 1], [0, 1, 0, 1])))
    models = [
        ImplicitALS(1, random_state=0).fit(X) for X in (stored, as_frame(stored), [[1, np.nan], [1, 1]])
    ]
    for model in models:
        assert_array_equal(model.item_factors_, models[-1].item_factors_)
        assert model.recommend(0, n=1)[0] == [1]


def test_bad_counts_are_refused():
    hidden_in_a_sum = as_frame(sp.coo_array(([3.0, -1], ([0, 0], [0, 0]))))
    for X in [[1, -1]], hidden_in_a_sum:
        with pytest.raises(ValueError, match="Negative values in data passed to ImplicitALS"):
            ImplicitALS().fit(X)
    with pytest.raises(ValueError, match="no positive counts"):
        ImplicitALS().fit(np.zeros((3, 3)))
    with pytest.raises(ValueError, match="Scale the counts down"):
        ImplicitALS().fit([[1e20]])


@pytest.mark.parametrize(("name", "ndcg"), [("MovieLens-100k", 0.42), ("Last.fm", 0.188)])
def test_default_ranking_quality(name, ndcg):
    train, test = train_test(triples(name))
    assert ImplicitALS(random_state=0).fit(train).score(test) > ndcg
