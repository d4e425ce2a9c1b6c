"""PCA, probabilistic PCA and truncated SVD"""

from functools import partial

import numpy as np
import pytest
from sklearn import decomposition

import lowdim
from lowdim import PCA, ProbabilisticPCA, TruncatedSVD
from lowdim.reference.linear import latent_posteriors, principal_components, probabilistic_pca
from tests.datasets import arrays, fashion, newsgroups_tfidf, normal

every_name = pytest.mark.parametrize("name", ["PCA", "TruncatedSVD", "ProbabilisticPCA"])
KEPT = ("variance kept", lambda scores: scores.var(axis=0, dtype=np.float64).sum())


def compare_pca(compare, what, X, k, solvers, **row):
    def peer(solver):
        return decomposition.PCA(k, svd_solver=solver, random_state=0).fit_transform(X)

    compare(
        f"PCA({k}) fit_transform, {what}, {X.dtype}",
        lambda: PCA(k).fit_transform(X),
        {f"scikit-learn ({solver})": partial(peer, solver) for solver in solvers},
        reference=(lambda: principal_components(X, k)) if isinstance(X, np.ndarray) else None,
        quality=KEPT,
        **row,
    )


def products(tall, k):
    axes = np.ones((tall.shape[1], k), tall.dtype)
    return "BLAS's Gram matrix, and one product with the axes", lambda: (tall.T @ tall, tall @ axes)


def test_tall(compare, dtype):
    X, row = fashion(60_000, dtype), {"target": 1.2, "headline": dtype == np.float32}
    compare_pca(
        compare, "60,000 Fashion-MNIST images", X, 50, ["covariance_eigh"], floor=products(X, 50), **row
    )


def test_wide(compare, dtype):
    X = arrays("orl_faces")["X"].reshape(400, -1).astype(dtype) / 255
    compare_pca(
        compare, "ORL faces 400 × 10,304", X, 50, ["randomized", "arpack"], floor=products(X.T, 50), target=3
    )


def test_narrow(compare, dtype):
    compare_pca(compare, "1,000,000 × 10", normal(1_000_000, 10, dtype), 2, ["covariance_eigh"])


def test_sparse_pca(compare):
    compare_pca(compare, "20 Newsgroups tf-idf", newsgroups_tfidf(), 20, ["arpack"])


def test_truncated_svd(compare, dtype):
    X = newsgroups_tfidf(dtype)
    compare(
        f"TruncatedSVD(100) fit_transform, 20 Newsgroups tf-idf, {dtype}",
        lambda: TruncatedSVD(100, random_state=0).fit_transform(X),
        {"scikit-learn": lambda: decomposition.TruncatedSVD(100, random_state=0).fit_transform(X)},
        quality=KEPT,
        target=4,
        headline=dtype == np.float64,
    )


def test_imputation(compare, dtype):
    X = arrays("usps")["X_train"].reshape(-1, 256).astype(dtype) / 255
    missing = np.random.default_rng(0).random(X.shape) < 0.2
    gappy = np.where(missing, np.nan, X)
    n_iter = ProbabilisticPCA(30).fit(gappy).n_iter_

    def reference():
        mean, loadings, noise = probabilistic_pca(gappy, 30, n_iter)
        return latent_posteriors(gappy, mean, loadings, noise)[0] @ loadings.T + mean

    compare(
        f"ProbabilisticPCA(30) fit and impute, USPS with 20% missing, {dtype}",
        lambda: ProbabilisticPCA(30).fit(gappy).impute(gappy),
        {},
        reference=reference,
        quality=("RMSE", lambda filled: np.sqrt(np.mean((filled - X)[missing] ** 2))),
    )


def small_pair(name):
    """scikit-learn's PCA is also its probabilistic PCA."""
    peer = getattr(decomposition, name.removeprefix("Probabilistic"))
    return getattr(lowdim, name)(5), peer(5)


@every_name
def test_small(compare, name, dtype):
    X, (ours, peer) = normal(500, 20, dtype), small_pair(name)
    compare(
        f"{name}(5) fit, 500 × 20, {dtype}",
        lambda: ours.fit(X),
        {"scikit-learn": lambda: peer.fit(X)},
        target=2,
    )


@every_name
def test_one_row(compare, name, dtype):
    X = normal(500, 20, dtype)
    ours, peer = (model.fit(X) for model in small_pair(name))
    compare(
        f"{name}(5) transform, one row of 20, {dtype}",
        lambda: ours.transform(X[:1]),
        {"scikit-learn": lambda: peer.transform(X[:1])},
        target=2,
    )
