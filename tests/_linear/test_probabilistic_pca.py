import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal
from sklearn.exceptions import ConvergenceWarning

from lowdim import ProbabilisticPCA, config_context
from lowdim.reference.linear import latent_posteriors, probabilistic_pca
from tests.datasets import arrays, normal


def noisy(n=203, noise=0.5):
    return normal(n, 3) @ normal(3, 9, seed=1) + noise * normal(n, 9, seed=2) + 5


def with_gaps(X, share=0.2):
    return np.where(np.random.default_rng(3).random(X.shape) < share, np.nan, X)


def test_closed_form():
    X = noisy()
    model, values = ProbabilisticPCA(3).fit(X), np.linalg.eigvalsh(np.cov(X.T, ddof=0))[::-1]
    assert_allclose(model.explained_variance_, values[:3])
    assert_allclose(model.noise_variance_, values[3:].mean())
    assert_allclose(model.score_samples(X), multivariate_normal(X.mean(0), model.get_covariance()).logpdf(X))
    assert_allclose(model.loss_curve_, [-model.score(X)])


@pytest.mark.usefixtures("tier")
def test_inference_with_missing_values():
    X = with_gaps(noisy())
    X[0] = np.nan
    model = ProbabilisticPCA(3).fit(X)
    latent = latent_posteriors(X, model.mean_, model.loadings_.T, model.noise_variance_)[0]
    assert_allclose(model.transform(X), latent, atol=1e-12)
    assert_allclose(model.impute(X), np.where(np.isnan(X), model.inverse_transform(latent), X))
    complete = ~np.isnan(X).any(axis=1)
    assert_allclose(model.transform(X[complete]), latent[complete], atol=1e-12)
    scores, covariance = model.score_samples(X), model.get_covariance()
    assert_allclose(scores[0], 0, atol=1e-12)
    for row, score in zip(X[1:12], scores[1:], strict=False):
        seen = ~np.isnan(row)
        assert_allclose(
            score, multivariate_normal(model.mean_[seen], covariance[seen][:, seen]).logpdf(row[seen])
        )


def test_em_reaches_the_optimum_of_plain_em():
    X = with_gaps(noisy())
    model, (mean, loadings, noise) = ProbabilisticPCA(3, tol=1e-13).fit(X), probabilistic_pca(X, 3, 500)
    assert_allclose(model.get_covariance(), loadings @ loadings.T + noise * np.eye(9), atol=1e-4)
    assert_allclose(model.mean_, mean, atol=1e-4)
    assert np.diff(model.loss_curve_).max() < 1e-12
    assert model.n_iter_ < 40


def test_shift_scale_and_threads_change_nothing():
    X = with_gaps(noisy(2500))
    expected = ProbabilisticPCA(3).fit_transform(X)
    assert_allclose(ProbabilisticPCA(3).fit_transform(X * 1e-6 + 1), expected, atol=1e-7)
    with config_context(n_threads=1):
        assert_array_equal(ProbabilisticPCA(3).fit_transform(X), expected)


@pytest.mark.parametrize("k", [3, 5, 9])
def test_noiseless_data_is_recovered(k, dtype):
    X = noisy(noise=0).astype(dtype)
    gappy = with_gaps(X, 0.1)
    filled = ProbabilisticPCA(k).fit(gappy).impute(gappy)
    assert filled.dtype == dtype
    assert_allclose(filled, X, atol=1e-3)


def test_constant_data():
    X = with_gaps(np.full((20, 4), 3.0))
    assert_allclose(ProbabilisticPCA().fit(X).impute(X), 3)


def test_samples_follow_the_model():
    model = ProbabilisticPCA(3).fit(noisy())
    drawn = model.sample(50000, random_state=0)
    assert_allclose(drawn.mean(axis=0), model.mean_, atol=0.05)
    assert_allclose(np.cov(drawn.T), model.get_covariance(), atol=0.1)


def test_imputes_digits():
    X = arrays("usps")["X_train"].reshape(-1, 256) / 255
    gappy = with_gaps(X)
    error = np.linalg.norm(ProbabilisticPCA(30).fit(gappy).impute(gappy) - X)
    assert error < 0.55 * np.linalg.norm((np.nanmean(gappy, axis=0) - X)[np.isnan(gappy)])


def test_warnings_and_refusals():
    X = with_gaps(noisy())
    with pytest.warns(ConvergenceWarning):
        ProbabilisticPCA(max_iter=2).fit(X)
    X[:, 4] = np.nan
    with pytest.raises(ValueError, match="Column 4"):
        ProbabilisticPCA().fit(X)


@pytest.mark.parametrize("unit", [1e-25, 1, 1e25])
def test_one_row_of_a_large_model_agrees_with_its_batch(unit, dtype):
    X = normal(40, 1100, dtype) * unit
    X[1, 5] = np.nan
    model = ProbabilisticPCA(20).fit(X[2:])
    for row, expected in zip(X[:2], model.transform(X), strict=False):
        assert_allclose(model.transform(row[None]), expected[None], atol=1e-5, strict=True)
