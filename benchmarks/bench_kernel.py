"""Kernel methods"""

import numpy as np
import pytest
from cca_zoo.nonparametric import KCCA
from sklearn import decomposition
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline

from lowdim import KernelCCA, KernelFDA, KernelPCA
from lowdim.reference.geometry import pairwise_kernels
from lowdim.reference.kernel import kernel_cca, kernel_fda, kernel_pca
from tests.datasets import fashion, normal
from tests.kernels import usps

CAPTURED = ("variance captured", lambda scores: np.square(scores, dtype=float).sum())


def arpack(k):
    return decomposition.KernelPCA(k, kernel="rbf", eigen_solver="arpack", random_state=0)


def test_kernel_pca(compare, dtype):
    X = fashion(10_000, dtype)
    compare(
        f"KernelPCA(20), RBF, Fashion-MNIST 10,000, {dtype}",
        lambda: KernelPCA(20, kernel="rbf").fit_transform(X),
        {"scikit-learn, ARPACK": lambda: arpack(20).fit_transform(X)},
        quality=CAPTURED,
        target=3,
        headline=dtype == np.float32,
    )


def test_landmark_kernel_pca(compare, dtype):
    X = fashion(60_000, dtype)
    peer = make_pipeline(Nystroem(n_components=1000, random_state=0), decomposition.PCA(20))
    compare(
        f"KernelPCA(20), 1,000 landmarks, Fashion-MNIST 60,000, {dtype}",
        lambda: KernelPCA(20, kernel="rbf", n_landmarks=1000, random_state=0).fit_transform(X),
        {"scikit-learn, Nystroem and PCA": lambda: peer.fit_transform(X)},
        quality=CAPTURED,
        target=2,
    )


def test_kernel_pca_transform(compare, dtype):
    X, new = np.split(fashion(12_000, dtype), [2000])
    ours, theirs = KernelPCA(20, kernel="rbf").fit(X), arpack(20).fit(X)
    compare(
        f"KernelPCA(20) transform, 10,000 Fashion-MNIST images against 2,000, {dtype}",
        lambda: ours.transform(new),
        {"scikit-learn": lambda: theirs.transform(new)},
        quality=CAPTURED,
    )


def test_small_kernel_pca(compare, dtype):
    X = normal(500, 20, dtype)
    compare(
        f"KernelPCA(2), RBF, 500 × 20, {dtype}",
        lambda: KernelPCA(2, kernel="rbf").fit_transform(X),
        {"scikit-learn, ARPACK": lambda: arpack(2).fit_transform(X)},
        reference=lambda: kernel_pca(pairwise_kernels(X, metric="rbf"), 2),
        quality=CAPTURED,
    )


def test_default_kernel_pca(compare):
    X = normal(2000, 20)
    compare(
        "KernelPCA(), linear, 2,000 × 20, float64",
        lambda: KernelPCA().fit_transform(X),
        {"scikit-learn, ARPACK": lambda: decomposition.KernelPCA(20, eigen_solver="arpack").fit_transform(X)},
        quality=CAPTURED,
    )


def kfda(k, gamma):
    """kfda 0.1.1 hands scikit-learn an np.matrix, which is now refused. Only that last step is mended."""
    from kfda import kfda as module

    class Centroids(module.NearestCentroid):
        def fit(self, X, y):
            return super().fit(np.asarray(X), y)

    def fit(X, y):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(module, "NearestCentroid", Centroids)
            return module.Kfda(k, kernel="rbf", gamma=gamma, robustness_offset=1e-3).fit(X, y)

    return fit


@pytest.mark.filterwarnings("ignore")
def test_kernel_fda(compare):
    (X, y), test = usps("train"), usps("test")
    compare(
        "KernelFDA, RBF, USPS, float64",
        lambda: KernelFDA(gamma=0.02).fit(X, y),
        {"kfda": lambda: kfda(9, 0.02)(X, y)},
        quality=("test accuracy", lambda model: model.score(*test)),
        target=5,
    )


@pytest.mark.filterwarnings("ignore")
def test_small_kernel_fda(compare, dtype):
    X = normal(500, 20, dtype)
    y = np.digitize(X[:, 0] * X[:, 1], [-0.3, 0.3])
    compare(
        f"KernelFDA, RBF, 500 × 20, {dtype}",
        lambda: KernelFDA(gamma=0.05).fit(X, y),
        {"kfda": lambda: kfda(2, 0.05)(X, y)},
        reference=lambda: kernel_fda(pairwise_kernels(X, metric="rbf"), y, 0.1),
    )


@pytest.mark.parametrize("n", [500, 1000])
def test_kernel_cca(compare, n, dtype):
    digits, new = np.hsplit(usps("train", dtype)[0][:n], 2), np.hsplit(usps("test", dtype)[0], 2)
    variances = [1 - pairwise_kernels(view, None, "rbf", 0.04).mean() for view in digits]
    shrinkages = [float(variance / (n - 1 + variance)) for variance in variances]  # The same ridge.

    def held_out_correlation(model):
        scores = model.transform(*new) if isinstance(model, KernelCCA) else model.transform(new)
        return np.corrcoef(*scores, rowvar=False).diagonal(5).mean()

    compare(
        f"KernelCCA(5), RBF, halves of {n:,} USPS digits, {dtype}",
        lambda: KernelCCA(5, gamma=0.04).fit(*digits),
        {"cca-zoo": lambda: KCCA(5, kernel="rbf", gamma=0.04, shrinkage=shrinkages).fit(digits)},
        reference=lambda: kernel_cca(*(pairwise_kernels(view, None, "rbf", 0.04) for view in digits), 5, 1),
        quality=("held-out correlation", held_out_correlation),
    )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["KernelPCA", "KernelFDA", "KernelCCA"])
def test_one_row(compare, name):
    X = normal(500, 20)
    y, row = X[:, 0] > 0, X[:1]
    if name == "KernelPCA":
        ours, theirs = KernelPCA(2, kernel="rbf").fit(X), arpack(2).fit(X)
        peers = {"scikit-learn": lambda: theirs.transform(row)}
    elif name == "KernelFDA":
        ours, theirs = KernelFDA().fit(X, y), kfda(1, 0.05)(X, y)
        peers = {"kfda": lambda: theirs.transform(row)}
    else:  # cca-zoo transforms only both views at once.
        ours, peers = KernelCCA().fit(X, X**2), {}
    compare(f"{name} transform, one row of 20 against 500", lambda: ours.transform(row), peers)
