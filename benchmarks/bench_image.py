"""Images as matrices

The stacks are ORL (400 × 112 × 92) and the first 10,000 of Fashion-MNIST (28 × 28).
Each row is `fit` and `transform`, and uint8 gives float64 features.
We found no library with the subspace methods, so they meet the NumPy reference alone.
scikit-image and OpenCV take one image at a time, so those that release the GIL also run on a pool of threads.
OpenCV's HOG has the same cells, blocks and bins, but interpolates its votes and is always float32.
"""

from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from skimage import feature

import lowdim
from lowdim._runtime.settings import thread_count
from lowdim.reference import image as reference
from tests.datasets import arrays

EVERY_STACK = [("ORL", "uint8"), ("ORL", "float32"), ("Fashion-MNIST", "uint8"), ("Fashion-MNIST", "float32")]
SUBSPACES = {
    "TwoDPCA": lambda X, y, *sides: reference.two_d_pca(X, *sides),
    "TwoDLDA": reference.two_d_lda,
    "TwoDLMMDA": reference.two_d_lmmda,
}


def load(name, dtype, n=None):
    data, suffix = (arrays("orl_faces"), "") if name == "ORL" else (arrays("fashion_mnist"), "_train")
    return data["X" + suffix][: n or 10_000].astype(dtype), data["y" + suffix][: n or 10_000]


def as_float(X):
    return X.astype(float) if X.dtype == np.uint8 else X


def threaded(describe, X):
    def run():
        with ThreadPoolExecutor(thread_count()) as threads:
            parts = threads.map(lambda part: [describe(x) for x in part], np.array_split(X, thread_count()))
            return np.array([features for part in parts for features in part])

    return run


def products(X, k, pairs):
    flat, rows = X.reshape(len(X), -1), X.reshape(-1, X.shape[2])
    axes = np.ones((X.shape[2], k), X.dtype)
    name = f"BLAS's products for one scatter and the projection{', and two for all pairs' * pairs}"
    return name, lambda: (rows.T @ rows, rows @ axes, pairs and (flat @ flat.T) @ flat)


def compare_subspace(compare, method, work, X, y, p, k, **row):
    model = getattr(lowdim, method)((p, k) if p else k)
    options = {"n_sweeps": model.fit(X, y).n_iter_} if p and method == "TwoDLMMDA" else {}
    if work == "ORL" and method != "TwoDPCA" and (p or X.dtype == np.float32):
        row["floor"] = products(as_float(X), k, pairs=method == "TwoDLMMDA")
    compare(
        f"{method}({model.n_components}), {work}, {X.dtype}",
        lambda: model.fit(X, y).transform(X),
        {},
        reference=lambda: reference.project_images(X, *SUBSPACES[method](X, y, p, k, **options)),
        **row,
    )


@pytest.mark.parametrize(("name", "dtype"), EVERY_STACK)
@pytest.mark.parametrize("method", SUBSPACES)
def test_subspace(compare, method, name, dtype):
    compare_subspace(compare, method, name, *load(name, dtype), None, 8, target=2)


@pytest.mark.parametrize("method", SUBSPACES)
def test_subspace_both_sides(compare, method):
    compare_subspace(compare, method, "ORL", *load("ORL", "uint8"), 10, 8, target=2)


@pytest.mark.parametrize("method", SUBSPACES)
def test_subspace_small(compare, method):
    X, y = load("Fashion-MNIST", float, 500)
    compare_subspace(compare, method, "500 × 5 × 5", X[:, 4:24:4, 4:24:4].copy(), y, None, 2)


def test_subspace_one_image(compare, dtype):
    X, _ = load("ORL", dtype)
    model = lowdim.TwoDPCA(8).fit(X)
    compare(
        f"TwoDPCA transform, one face, {dtype}",
        lambda: model.transform(X[:1]),
        {},
        reference=lambda: reference.project_images(X[:1], model.mean_, None, model.components_.T),
    )


def test_column_sum(compare):
    X, y = load("Fashion-MNIST", "float32")
    features = lowdim.TwoDPCA(5, flatten=False).fit_transform(X)
    train, test, nearest = (
        features[:8000],
        features[8000:],
        lowdim.KNeighborsClassifier(1, metric="column_sum"),
    )
    compare(
        "Nearest by column_sum, 2,000 among 8,000 matrices 28 × 5",
        lambda: nearest.fit(train, y[:8000]).predict(test),
        {},
        reference=lambda: y[reference.column_sum_distances(test[:20], train).argmin(axis=1)],
        reference_share=0.01,
    )


def compare_descriptor(compare, work, X, model, peers, twin, **row):
    part = as_float(X[: max(1, len(X) // 40)])
    model.fit(X)
    compare(
        f"{work}, {X.dtype}",
        (lambda: model.fit_transform(X)) if len(X) > 1 else (lambda: model.transform(X)),
        peers,
        reference=lambda: twin(part),
        reference_share=len(part) / len(X),
        **row,
    )


@pytest.mark.parametrize(("name", "dtype"), EVERY_STACK)
def test_hog(compare, name, dtype):
    X, _ = load(name, dtype)
    height, width = (side // 8 * 8 for side in X.shape[1:])
    opencv = cv2.HOGDescriptor((width, height), (24, 24), (8, 8), (8, 8), 9)
    cropped = X[:, :height, :width].astype(np.uint8)
    peers = {"OpenCV": threaded(opencv.compute, cropped)}
    headline = (name, dtype) == EVERY_STACK[0]
    compare_descriptor(
        compare, f"HOG, {name}", X, lowdim.HOG(), peers, reference.hog, target=2, headline=headline
    )


@pytest.mark.parametrize("name", ["ORL", "Fashion-MNIST"])
def test_hog_against_scikit_image(compare, name):
    X, _ = load(name, "uint8")
    peers = {"scikit-image": lambda: np.array([feature.hog(x) for x in X])}
    compare_descriptor(
        compare, f"HOG with equal values, {name}", X, lowdim.HOG(), peers, reference.hog, target=20
    )


def test_hog_one_image(compare, dtype):
    X, _ = load("ORL", dtype, 1)
    opencv, cropped = cv2.HOGDescriptor((88, 112), (24, 24), (8, 8), (8, 8), 9), X[0, :, :88].astype(np.uint8)
    peers = {"OpenCV": lambda: opencv.compute(cropped)}
    compare_descriptor(compare, "HOG transform, one face", X, lowdim.HOG(), peers, reference.hog)


@pytest.mark.parametrize(("name", "grid"), [("ORL", 4), ("Fashion-MNIST", 2)])
def test_lbp(compare, name, grid):
    X, _ = load(name, "uint8")
    rows, columns = (np.arange(side) * grid // side for side in X.shape[1:])
    first_bins = 256 * (grid * rows[:, None] + columns)

    def histograms(x):
        codes = feature.local_binary_pattern(x, 8, 1).astype(int)
        return np.bincount((first_bins + codes).ravel(), minlength=256 * grid**2)

    peers, cells = {"scikit-image": threaded(histograms, X)}, (grid, grid)
    model, twin = lowdim.LBP(grid=cells), lambda X: reference.lbp(X, grid=cells)
    compare_descriptor(compare, f"LBP, {name}", X, model, peers, twin, target=15)


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_gabor(compare, dtype):
    X, _ = load("ORL", dtype)
    kernels = [reference.gabor_kernel(0.25 / 2 ** (s / 2), np.pi * t / 8) for s in range(5) for t in range(8)]
    parts = [(kernel.real.astype("f4"), kernel.imag.astype("f4")) for kernel in kernels]

    def magnitudes(x):
        maps = ([cv2.filter2D(x, -1, part, borderType=cv2.BORDER_REFLECT) for part in pair] for pair in parts)
        return [cv2.resize(cv2.magnitude(*pair), (4, 4), interpolation=cv2.INTER_AREA) for pair in maps]

    peers = {"OpenCV": threaded(magnitudes, X.astype("f4"))}
    work, twin = "Gabor, 5 scales × 8 directions, ORL", lambda X: reference.gabor(X, kernels)
    compare_descriptor(compare, work, X, lowdim.Gabor(), peers, twin, target=2)


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_harris(compare, dtype):
    X, _ = load("ORL", dtype)
    peers = {
        "OpenCV": threaded(lambda x: cv2.cornerHarris(x, 5, 3, 0.05).reshape(4, 28, 4, 23).max((1, 3)), X)
    }
    compare_descriptor(compare, "Harris corners, ORL", X, lowdim.HarrisCorners(), peers, reference.harris)


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_hu(compare, dtype):
    X, _ = load("ORL", dtype)

    def invariants(x):
        return cv2.HuMoments(cv2.moments(x))

    peers = {
        "OpenCV": lambda: np.array([invariants(x) for x in X]),
        "OpenCV on threads": threaded(invariants, X),
    }
    compare_descriptor(
        compare, "Hu's moments, ORL", X, lowdim.MomentInvariants(), peers, reference.hu_moments
    )
