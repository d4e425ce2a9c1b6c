import tracemalloc
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import cross_decomposition
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

import lowdim
from lowdim import CCA, PLSSVD, PLSCanonical, PLSRegression
from tests.datasets import normal
from tests.two_views import SHAPES, related_views, standardised

every_class = pytest.mark.parametrize("cls", [CCA, PLSCanonical, PLSRegression, PLSSVD])
every_shape = pytest.mark.parametrize("shape", SHAPES, ids=str)


def model(cls, k=3):
    return cls(k, ridge=0.5) if cls is CCA else cls(k)


@pytest.mark.parametrize("cls", [PLSCanonical, PLSRegression, PLSSVD])
@pytest.mark.parametrize("scale", [True, False])
@every_shape
def test_pls_matches_converged_scikit_learn(cls, shape, scale):
    X, Y = related_views(*shape)
    converged = {} if cls is PLSSVD else {"tol": 1e-26, "max_iter": 20000}
    ours = cls(3, scale=scale).fit(X, Y)
    theirs = getattr(cross_decomposition, cls.__name__)(3, scale=scale, **converged).fit(X, Y)
    for name in vars(theirs):
        if name.endswith("_") and name != "n_iter_":
            assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-7, err_msg=name)
    scores = ours.transform(X, Y)
    assert_allclose(scores, theirs.transform(X, Y), atol=1e-7)
    if cls is not PLSSVD:
        assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-7)
        assert_allclose(
            np.hstack(ours.inverse_transform(*scores)), np.hstack(theirs.inverse_transform(*scores))
        )


@pytest.mark.parametrize("k", [1, 3])
def test_axes_of_large_cross_covariances(k):
    for p, q in [(70, 60), (530, 540)]:
        X, Y = related_views(560, p, q)
        left, values, _ = np.linalg.svd(np.cov(X.T, Y.T)[:p, p:])
        ours = PLSSVD(k, scale=False).fit(X, Y)
        assert_allclose(ours.singular_values_, values[:k])
        assert_allclose(abs(ours.x_weights_), abs(left[:, :k]), atol=1e-7)


@every_class
@pytest.mark.parametrize("size", [1, 33])
def test_partial_fit_is_exact(cls, size):
    X, Y = related_views()
    X += 1e4
    streamed = model(cls).fit(X[:10], Y[:10]) if size > 1 else model(cls)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # The first rows are too few.
        for start in range(10 if size > 1 else 0, len(X), size):
            streamed.partial_fit(X[start : start + size], Y[start : start + size])
    assert_allclose(streamed.transform(X, Y), model(cls).fit_transform(X, Y), atol=1e-8)
    assert not hasattr(streamed, "x_scores_")


def test_partial_fit_refuses_what_it_cannot_continue():
    X, Y = related_views(30, 400, 6)
    with pytest.raises(ValueError, match="first batch too"):
        PLSRegression().fit(X, Y).partial_fit(X, Y)
    with pytest.raises(ValueError, match="y has 5 columns"):
        PLSRegression().partial_fit(X, Y).partial_fit(X, Y[:, 1:])


@every_class
@every_shape
def test_constant_columns_are_ignored(cls, shape):
    X, Y = related_views(*shape)
    last_bit = np.resize([0.3, 0.1 + 0.2], len(X))
    fitted = model(cls).fit(np.c_[X, last_bit, 0 * last_bit], np.c_[np.full(len(X), 0.1), Y])
    changed = fitted.transform(np.c_[X, X[:, :2]], np.c_[X[:, 0], Y])
    assert_allclose(changed, model(cls).fit_transform(X, Y), atol=1e-8)


@every_class
@every_shape
def test_float32_under_an_offset_and_in_fortran_order(cls, shape):
    X, Y = (np.float32(view + 1e4) for view in related_views(*shape))
    expected = model(cls).fit_transform(X.astype(float) - 1e4, Y.astype(float) - 1e4)
    for order in "CF":
        actual = model(cls).fit_transform(np.asarray(X, order=order), Y)
        assert actual[0].dtype == actual[1].dtype == np.float32
        assert_allclose(actual, expected, atol=1e-4 * np.abs(expected).max())


@every_class
@every_shape
def test_whole_numbers(cls, shape):
    X, Y = (np.abs(5 * view).clip(max=255).astype(np.uint8) for view in related_views(*shape))
    assert_allclose(model(cls).fit_transform(X, Y), model(cls).fit_transform(1.0 * X, 1.0 * Y), atol=1e-8)


@pytest.mark.parametrize("cls", [CCA, PLSCanonical, PLSRegression])
@every_shape
def test_components_past_the_rank_are_zero(cls, shape):
    X, Y = related_views(*shape)
    with pytest.warns(UserWarning, match="only 2 of the 4"):
        fitted = model(cls, 4).fit(X[:, :2] @ normal(2, X.shape[1]), Y)
    assert fitted.x_rotations_[:, :2].any(axis=0).all()
    assert not fitted.x_rotations_[:, 2:].any()
    with pytest.warns(UserWarning, match="only 0 of the 4"):
        assert_allclose(fitted.fit(X, 0 * Y + 0.1).predict(X), 0.1)


@every_class
def test_wide_views_need_no_square_matrix(cls):
    X, Y = related_views(20, 6000, 5000)
    tracemalloc.start()
    model(cls).fit_transform(X, Y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * (X.nbytes + Y.nbytes)


@pytest.mark.usefixtures("small_tasks")
def test_passes_give_the_same_bits_on_any_threads():
    X, Y = related_views(400, 300, 4)
    with lowdim.config_context(n_threads=3):
        assert_array_equal(
            PLSRegression(4).fit(X, Y).x_rotations_, PLSRegression(4, n_jobs=1).fit(X, Y).x_rotations_
        )


@every_class
def test_sits_inside_a_pipeline(cls):
    X, Y = related_views()
    scores = cls().fit(X, Y).transform(X)
    pipeline = make_pipeline(cls(return_y_scores=False), LinearRegression()).fit(X, Y)
    assert_allclose(pipeline.predict(X), LinearRegression().fit(scores, Y).predict(scores))


@every_class
@pytest.mark.parametrize("shape", SHAPES[::2], ids=str)
def test_bad_input(cls, shape):
    X, Y = related_views(*shape)
    for views, k, message in [
        ((X, Y[1:]), 2, "inconsistent numbers"),
        ((X[:2], Y[:2]), 3, "n_samples = 2"),
        ((X[:, :2], Y), 3, "n_features = 2"),
        ((np.where(X.max() == X, np.nan, X), Y), 2, "NaN"),
        ((X, Y * np.inf), 2, "y contains infinity"),
        ((X * 1e200, Y), 2, "too large"),
        ((X, None), 2, "requires y"),
    ]:
        with pytest.raises(ValueError, match=message):
            cls(k).fit(*views)


@pytest.mark.parametrize("k", [10, 30])
@pytest.mark.parametrize("least", [1e-2, 1e-6, 1e-13])
def test_singular_vectors_of_a_steep_cross_covariance(k, least):
    X, values = standardised(normal(300, 120)), np.geomspace(1, least, 30)
    Y = X @ np.linalg.qr(normal(120, 30, seed=1))[0] * values @ np.linalg.qr(normal(30, 30, seed=2))[0]
    ours, cross = PLSSVD(k, scale=False).fit(X, Y), X.T @ Y / 299
    assert_allclose(ours.singular_values_, np.linalg.svd(cross)[1][:k], rtol=1e-9, atol=1e-14)
    assert_allclose(ours.x_weights_.T @ ours.x_weights_, np.eye(k), atol=1e-11)
    assert_allclose(cross @ ours.y_weights_, ours.x_weights_ * ours.singular_values_, atol=1e-13)
