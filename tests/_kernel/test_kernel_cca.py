import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

from lowdim import CCA, KernelCCA, pairwise_kernels
from lowdim.reference.kernel import centre_kernel, kernel_cca, nystroem
from tests.datasets import normal
from tests.kernels import assert_same_columns

either_route = pytest.mark.parametrize("n_landmarks", [None, 25])


def views(n, seed=0):
    X = normal(n, 3, seed=seed)
    return X, np.c_[X[:, 0] ** 2, np.cos(2 * X[:, 1])] + 0.1 * normal(n, 2, seed=seed + 1)


@either_route
@pytest.mark.parametrize("n", [80, 400])
@pytest.mark.parametrize("kernels", [("rbf", "rbf"), ("poly", "laplacian")])
def test_equals_the_reference(kernels, n, n_landmarks):
    X, Y = views(n)
    model = KernelCCA(3, kernel=kernels, gamma=(0.3, 0.5), n_landmarks=n_landmarks, random_state=0)
    u, v = model.fit_transform(X, Y)
    grams = pairwise_kernels(X, None, kernels[0], gamma=0.3), pairwise_kernels(Y, None, kernels[1], gamma=0.5)
    correlations, *scores = kernel_cca(
        *(map(nystroem, grams, model.landmark_indices_) if n_landmarks else grams), 3, 1
    )
    assert_allclose(model.canonical_correlations_, correlations)
    assert_same_columns(np.r_[u, v], np.vstack(scores))


@either_route
def test_linear_kernels_are_cca(n_landmarks):
    X, Y = views(100)
    model, linear = KernelCCA(kernel="linear", ridge=1e-6, n_landmarks=n_landmarks), CCA().fit(X, Y)
    assert_same_columns(np.vstack(model.fit_transform(X, Y)), np.vstack(linear.transform(X, Y)), 1e-5)
    assert_allclose(model.canonical_correlations_, linear.canonical_correlations_, atol=1e-6)


@pytest.mark.parametrize("n_landmarks", [None, 100])
def test_finds_what_linear_cca_cannot(n_landmarks, dtype):
    model = KernelCCA(n_landmarks=n_landmarks, random_state=0).fit(
        *(view.astype(dtype) for view in views(400))
    )
    assert model.score(*views(400, 5)) > 0.8
    assert abs(np.corrcoef(*CCA(1).fit(*views(400)).transform(*views(400, 5)), rowvar=False)[0, 1]) < 0.3


@either_route
def test_precomputed_and_sparse(n_landmarks):
    X, Y = views(60)
    Kx, Ky = (pairwise_kernels(view, view[:50], "rbf", gamma=0.3) for view in (X, Y))
    model = KernelCCA(gamma=0.3, n_landmarks=n_landmarks, random_state=0)
    expected = model.fit(X[:50], sp.csr_array(Y[:50])).transform(X[50:], Y[50:])
    actual = model.set_params(kernel="precomputed").fit(Kx[:50], Ky[:50]).transform(Kx[50:], Ky[50:])
    assert_allclose(actual, expected, atol=1e-8)


@either_route
@pytest.mark.parametrize("ridge", [0, 1])
def test_one_view_twice_and_a_constant_column(ridge, n_landmarks):
    X = views(20)[0]
    model = KernelCCA(ridge=ridge, n_landmarks=n_landmarks)
    u, v = model.fit_transform(X, np.c_[X, np.ones(20)])
    assert_allclose(u, v, atol=1e-3)
    assert_allclose(u.std(axis=0, ddof=1), 1, atol=1e-3)


@either_route
@pytest.mark.parametrize("swap", [False, True])
@pytest.mark.parametrize("rank", [0, 1])
def test_components_past_the_rank_are_zero(rank, swap, n_landmarks):
    X = views(50)[0]
    pair = X, 0.3 + rank * (X[:, :1] > 0)
    with pytest.warns(UserWarning, match=f"only {rank} of the 3"):
        u, v = KernelCCA(3, n_landmarks=n_landmarks).fit_transform(*pair[:: -1 if swap else 1])
    assert_allclose([u.std(axis=0, ddof=1), v.std(axis=0, ddof=1)], [[rank, 0, 0]] * 2, atol=1e-8)


def test_indefinite_kernel_gives_its_positive_part():
    X, Y = views(60)
    values, vectors = np.linalg.eigh(centre_kernel(np.tanh(4 * X @ X.T + 1)))
    with pytest.warns(UserWarning, match="indefinite"):
        scores = KernelCCA(kernel=("sigmoid", "linear"), gamma=4).fit_transform(X, Y)
    expected = kernel_cca(vectors * values.clip(0) @ vectors.T, Y @ Y.T, 2, 1)[1:]
    assert_same_columns(np.vstack(scores), np.vstack(expected))


def test_refusals():
    X, Y = views(20)
    with pytest.raises(ValueError, match="inconsistent"):
        KernelCCA().fit(X, Y[1:])
    with pytest.raises(ValueError, match="y has 3 columns"):
        KernelCCA().fit(X, Y).transform(X, X)
    with pytest.raises(ValueError, match="a pair of them"):
        KernelCCA(ridge=(1, 2, 3)).fit(X, Y)
