import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist
from sklearn import decomposition
from sklearn.exceptions import NotFittedError

from lowdim import (
    PCA,
    KernelCCA,
    KernelFDA,
    KernelPCA,
    LinearDiscriminantAnalysis,
    config_context,
    pairwise_kernels,
)
from lowdim._routines.kernels import function, landmarks
from lowdim.reference.kernel import centre_kernel, kernel_pca, nystroem
from tests.datasets import normal
from tests.kernels import assert_same_columns, usps

either_route = pytest.mark.parametrize("n_landmarks", [None, 100])


def cloud(n, dtype=np.float64, seed=0):
    return (normal(n, 5, seed=seed) * [2, 1.5, 1, 0.7, 0.4]).astype(dtype)


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "sigmoid", "cosine"])
@pytest.mark.parametrize("n", [60, 400])
def test_equals_scikit_learn(kernel, n, dtype):
    X, new, tolerance = cloud(n, dtype), cloud(9, dtype, 1), 2e-4 if dtype == np.float32 else 1e-8
    ours = KernelPCA(4, kernel=kernel).fit(X)
    theirs = decomposition.KernelPCA(4, kernel=kernel, random_state=0).fit(X.astype(float))
    assert_allclose(ours.eigenvalues_, theirs.eigenvalues_, rtol=tolerance)
    assert_allclose(ours.eigenvectors_, theirs.eigenvectors_, atol=tolerance)
    assert_same_columns(ours.transform(new), theirs.transform(new.astype(float)), tolerance)
    assert_same_columns(ours.transform(X), ours.fit_transform(X), tolerance)


def test_takes_scikit_learns_parameters():
    assert decomposition.KernelPCA().get_params().items() <= KernelPCA().get_params().items()


@pytest.mark.parametrize("kernel", ["rbf", "poly", "laplacian", "chi2"])
@pytest.mark.parametrize("n_candidates", [700, 1200])
def test_landmarks_give_the_components_of_their_approximation(kernel, n_candidates, dtype, monkeypatch):
    monkeypatch.setattr(landmarks, "_LEAST_CANDIDATES", n_candidates)
    monkeypatch.setattr(function, "_BLOCK_VALUES", 1)
    X = abs(cloud(1200, dtype))
    model = KernelPCA(3, kernel=kernel, gamma=0.2, n_landmarks=30, random_state=0)
    scores, tolerance = model.fit_transform(X), 1e-3 if dtype == np.float32 else 1e-7
    L = X[model.landmark_indices_].astype(float)
    root = np.linalg.cholesky(pairwise_kernels(L, metric=kernel, gamma=0.2))
    features = np.linalg.solve(root, pairwise_kernels(L, X, kernel, gamma=0.2)).T
    assert len(L) == 30
    assert_same_columns(scores, PCA(3).fit_transform(features), tolerance)
    assert_allclose(model.transform(X), scores, atol=tolerance)


@pytest.mark.parametrize("gamma", [1e-7, 1e-3, 0.03, 0.5])
@pytest.mark.parametrize("n_landmarks", [None, 400])
def test_nearly_singular_kernels(gamma, n_landmarks, dtype):
    X = cloud(400, dtype)[:, :3]
    scores = (
        KernelPCA(3, kernel="rbf", gamma=gamma, n_landmarks=n_landmarks, random_state=0).fit(X).transform(X)
    )
    assert_same_columns(
        scores, kernel_pca(pairwise_kernels(X.astype(float), metric="rbf", gamma=gamma), 3), 3e-4
    )


def test_landmarks_need_no_room_for_the_kernel():
    X = cloud(8000)
    model = KernelPCA(2, kernel="rbf", n_landmarks=40, random_state=0)
    expected = model.fit_transform(X)
    with config_context(memory_limit=4e6):
        assert_allclose(model.fit_transform(X), expected, atol=1e-10)
        with pytest.raises(MemoryError, match=r"512\.0 MB.*n_landmarks"):
            KernelPCA(2, kernel="rbf").fit(X)


@pytest.mark.parametrize("n_landmarks", [None, 12])
@pytest.mark.parametrize("form", [np.array, sp.csr_array])
def test_precomputed_and_callable(n_landmarks, form):
    X, common = cloud(40), {"n_landmarks": n_landmarks, "random_state": 0}
    K = pairwise_kernels(X, metric="rbf", gamma=0.1)
    given = form(K[:30, :30])
    named = KernelPCA(3, kernel="rbf", gamma=0.1, **common).fit(X[:30])
    precomputed = KernelPCA(3, kernel="precomputed", copy_X=False, **common).fit(given)
    called = KernelPCA(
        3, kernel=lambda a, b, g: np.exp(-g * (a - b) @ (a - b)), kernel_params={"g": 0.1}, **common
    )
    assert_allclose(precomputed.transform(form(K[30:, :30])), named.transform(X[30:]), atol=1e-9)
    assert_allclose(called.fit(X[:30]).transform(X[30:]), named.transform(X[30:]), atol=1e-9)
    assert_array_equal(sp.csr_array(given).toarray(), K[:30, :30])
    if n_landmarks:
        assert_same_columns(
            named.transform(X[:30]), kernel_pca(nystroem(K[:30, :30], named.landmark_indices_), 3)
        )


@pytest.mark.parametrize(("kernel", "metric"), [("rbf", "sqeuclidean"), ("laplacian", "cityblock")])
def test_median_gamma(kernel, metric):
    X = cloud(600)
    model = KernelPCA(2, kernel=kernel, gamma="median")
    assert model.fit(X[:100]).gamma_ == pytest.approx(1 / np.median(pdist(X[:100], metric)))
    assert model.fit(X).gamma_ == pytest.approx(1 / np.median(pdist(X, metric)), rel=0.15)
    assert_allclose(model.fit_transform(X * 1e6), model.fit_transform(X), atol=1e-9)


@either_route
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_constant_changes_nothing(kernel, n_landmarks, dtype):
    far = cloud(400, dtype) + dtype(1e4 if dtype == np.float32 else 1e9)
    model = KernelPCA(3, kernel=kernel, n_landmarks=n_landmarks, random_state=0)
    assert_same_columns(model.fit(far).transform(far), model.fit_transform(far - far[0]), 1e-3)


def test_indefinite_kernel_gives_its_positive_part():
    X = cloud(30)
    values = np.linalg.eigvalsh(centre_kernel(np.tanh(4 * X @ X.T + 1)))[::-1]
    positive = np.count_nonzero(values > 1e-10)
    model = KernelPCA(30, kernel="sigmoid", gamma=4)
    with (
        pytest.warns(UserWarning, match="indefinite"),
        pytest.warns(UserWarning, match=f"only {positive} of"),
    ):
        scores = model.fit_transform(X)
    assert_allclose(model.eigenvalues_, values.clip(0), atol=1e-10)
    assert_allclose(model.transform(X), scores, atol=1e-9)
    assert not scores[:, positive:].any()
    with pytest.warns(UserWarning, match="indefinite"):
        assert KernelPCA(kernel="sigmoid", gamma=4).fit_transform(X).shape == (30, positive)
    with pytest.raises(ValueError, match="positive semi-definite"):
        KernelPCA(kernel="sigmoid", gamma=4, n_landmarks=20, random_state=0).fit(X)


@either_route
@pytest.mark.parametrize("n", [20, 400])
def test_more_components_than_the_rank(n, n_landmarks, dtype):
    X = cloud(n, dtype)
    with pytest.warns(UserWarning, match="only 5 of the 8"):
        scores = KernelPCA(8, n_landmarks=n_landmarks, random_state=0).fit(X).transform(X)
    assert_same_columns(scores[:, :5], PCA().fit_transform(X), 1e-4)
    assert not scores[:, 5:].any()
    for model in (
        KernelPCA(n_landmarks=n_landmarks),
        KernelPCA(8, remove_zero_eig=True, n_landmarks=n_landmarks),
    ):
        assert model.fit(X).transform(X).shape == (n, 5)


@either_route
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly", "cosine"])
@pytest.mark.parametrize("n", [1, 400])
def test_constant_data(kernel, n, n_landmarks, dtype):
    X = np.full((n, 3), 0.7, dtype)
    model = KernelPCA(1, kernel=kernel, gamma="median", n_landmarks=n_landmarks, fit_inverse_transform=True)
    with pytest.warns(UserWarning, match="only 0 of"):
        assert not model.fit(X).transform(X + 1).any()
    model.set_params(n_components=None)
    assert_allclose(model.fit(X).inverse_transform(model.transform(X)), X)


@pytest.mark.parametrize("form", [np.array, np.asfortranarray, sp.csr_array])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("method", [KernelPCA, KernelFDA, KernelCCA])
def test_models_keep_their_own_rows(method, kernel, form):
    X, new = form(cloud(9)), cloud(4, seed=1)
    model = method(1, kernel=kernel).fit(X, np.arange(9) % 2)
    expected = model.transform(new)
    X *= 0
    assert_array_equal(model.transform(new), expected)


@pytest.mark.parametrize("n_landmarks", [None, 10])
@pytest.mark.parametrize("method", [KernelFDA, KernelCCA])
def test_the_largest_ridge_leaves_zeros(method, n_landmarks):
    X, model = cloud(40), method(1, kernel="poly", ridge=1.7e308, n_landmarks=n_landmarks)
    with pytest.warns(UserWarning, match="only 0 of"):
        assert not model.fit(X, np.arange(40) % 2).transform(X).any()


@pytest.mark.parametrize(("n", "n_landmarks"), [(5, None), (800, 50)])
def test_weak_linear_components_of_float32_rows(n, n_landmarks):
    X = (normal(n, 3) * [1, 1e-2, 1e-4] @ np.linalg.qr(normal(3, 3))[0] + 0.3).astype(np.float32)
    model, expected = (
        KernelPCA(3, n_landmarks=n_landmarks, random_state=0),
        PCA().fit_transform(X.astype(float)),
    )
    for found in (model.fit_transform(X), model.transform(X)):
        assert_allclose(abs(found / expected.std(axis=0)), abs(expected / expected.std(axis=0)), atol=1e-4)


def test_coordinates_past_float32_are_refused():
    with pytest.raises(ValueError, match="overflows float32"):
        KernelPCA(2, kernel="poly", gamma=1e39).fit_transform(cloud(40, np.float32))


def test_values_past_float32():
    X = cloud(400, np.float32) * 1e7
    model = KernelPCA(2, kernel="poly")
    assert_same_columns(model.fit_transform(X), model.fit_transform(X.astype(float)), 1e-5)
    with pytest.raises(ValueError, match="not all finite"):
        KernelPCA(2, kernel="poly", degree=40).fit(X)


@either_route
def test_pre_images(n_landmarks):
    X, new = cloud(300)[:, :2], cloud(50, seed=1)[:, :2]
    settings = {"kernel": "rbf", "gamma": 0.1, "alpha": 1e-3, "fit_inverse_transform": True}
    ours = KernelPCA(8, n_landmarks=n_landmarks, random_state=0, **settings).fit(X + 100)
    theirs = decomposition.KernelPCA(8, **settings).fit(X)
    error = np.mean((ours.inverse_transform(ours.transform(new + 100)) - 100 - new) ** 2)
    allowed = np.mean((theirs.inverse_transform(theirs.transform(new)) - new) ** 2)
    assert error < (3 if n_landmarks else 1.05) * allowed < 0.1 * new.var()


def test_polynomial_features_of_usps_beat_linear_ones():
    (X, y), (new, truth) = usps("train", np.float32), usps("test", np.float32)

    def accuracy(model):
        return LinearDiscriminantAnalysis().fit(model.fit_transform(X), y).score(model.transform(new), truth)

    polynomial = KernelPCA(256, kernel="poly", gamma=0.05, n_landmarks=600, random_state=0)
    assert accuracy(polynomial) > max(accuracy(PCA(k)) for k in (64, 256)) + 0.03


@pytest.mark.parametrize(
    ("settings", "X", "message"),
    [
        ({"kernel": "precomputed"}, np.ones((3, 2)), "square"),
        ({"kernel": "precomputed"}, np.tri(3), "symmetric"),
        ({"kernel": "precomputed"}, sp.csr_array(np.tri(3)), "symmetric"),
        ({"kernel": "precomputed", "fit_inverse_transform": True}, np.eye(3), "dense rows"),
        ({"kernel": "chi2"}, -np.eye(3), "Negative values"),
        ({"kernel": "additive_chi2", "n_landmarks": 2}, np.eye(3), "semi-definite"),
        ({"kernel": "precomputed", "n_landmarks": 2}, np.eye(3) - 1, "semi-definite"),
        ({"kernel": lambda a, b: -abs(a - b).sum(), "n_landmarks": 2}, np.eye(3), "semi-definite"),
        ({"gamma": "scale"}, np.eye(3), "gamma must be"),
    ],
)
def test_refusals(settings, X, message):
    with pytest.raises(ValueError, match=message):
        KernelPCA(**settings).fit(X)


def test_pre_images_must_be_asked_for():
    with pytest.raises(NotFittedError, match="fit_inverse_transform"):
        KernelPCA(1).fit(np.eye(3)).inverse_transform([[1.0]])


@pytest.mark.parametrize("form", [np.array, sp.csr_array])
def test_many_narrow_rows_match_a_few_at_a_time(form):
    model, new = KernelPCA(3, kernel="rbf").fit(normal(600, 4)), form(normal(5000, 4))
    expected = np.concatenate([model.transform(new[start : start + 1000]) for start in range(0, 5000, 1000)])
    assert_allclose(model.transform(new), expected, atol=1e-12)


def test_blocks_far_from_a_landmark_keep_their_accuracy(monkeypatch):
    monkeypatch.setattr(function, "_BLOCK_VALUES", 1)
    monkeypatch.setattr(landmarks, "_LEAST_CANDIDATES", 500)
    X = cloud(2400, np.float32)
    X[1152:, 0] += 22
    model = KernelPCA(3, kernel="rbf", gamma=0.2, n_landmarks=30, random_state=0)
    assert_same_columns(model.fit_transform(X), model.fit_transform(X.astype(float)), 1e-3)
