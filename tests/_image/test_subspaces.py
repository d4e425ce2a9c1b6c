import tracemalloc
from functools import reduce

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from lowdim import KNeighborsClassifier, TwoDLDA, TwoDLMMDA, TwoDPCA
from lowdim._routines.image import margin
from lowdim._routines.image.subspaces import (
    discriminant_image_axes,
    image_classes,
    mean_image,
    principal_image_axes,
)
from lowdim._routines.moments import merge_classes
from lowdim._runtime.blas import blas_threads
from lowdim.reference import image as reference
from tests.datasets import arrays
from tests.images import labelled, noise

METHODS = [TwoDPCA, TwoDLDA, TwoDLMMDA]


@pytest.fixture(autouse=True)
def one_blas_thread():
    """The reference alternates between NumPy's and SciPy's pools, which spin against each other."""
    with blas_threads(1):
        yield


def assert_same_axes(rows, columns, tolerance):
    signs = np.sign(np.sum(rows * columns.T, axis=1, keepdims=True))
    assert_allclose(rows, signs * columns.T, rtol=0, atol=tolerance * np.abs(columns).max())


def assert_fitted_like(model, X, mean, left, right):
    tolerance = 1e-3 if X.dtype == np.float32 else 1e-9
    assert_same_axes(model.components_, right, tolerance)
    if left is not None:
        assert_same_axes(model.row_components_, left, tolerance)
        left = model.row_components_.T
    expected, actual = reference.project_images(X, mean, left, model.components_.T), model.transform(X)
    assert actual.dtype == X.dtype
    assert_allclose(actual, expected.reshape(len(X), -1), atol=tolerance * np.abs(expected).max() / 100)


@pytest.mark.parametrize("shape", [(13, 7), (19, 53), (261, 5)])
@pytest.mark.parametrize("p", [None, 3])
def test_against_the_reference(tier, dtype, shape, p):
    X, y = labelled(50 + shape[0], *shape, dtype)
    wide, sides = X.astype(float), (p, 2) if p else 2
    assert_fitted_like(TwoDPCA(sides).fit(X), X, *reference.two_d_pca(wide, p, 2))
    assert_fitted_like(TwoDLDA(sides, n_sweeps=2).fit(X, y), X, *reference.two_d_lda(wide, y, p, 2, 2))
    model = TwoDLMMDA(sides, alpha=0.5).fit(X, y)
    assert_fitted_like(model, X, *reference.two_d_lmmda(wide, y, p, 2, 0.5, n_sweeps=model.n_iter_))


@pytest.mark.parametrize(("shots", "percent"), [(1, 75.6), (2, 86.9), (3, 88.6), (4, 91.7), (5, 93.0)])
def test_face_recognition(shots, percent):
    faces = arrays("orl_faces")
    X, y, train = faces["X"], faces["y"], faces["shot"] <= shots
    features = TwoDPCA(10, flatten=False).fit(X[train]).transform(X)
    nearest = KNeighborsClassifier(1, metric="column_sum")
    scores = [
        nearest.fit(features[train, :, :k], y[train]).score(features[~train, :, :k], y[~train])
        for k in range(1, 11)
    ]
    assert round(100 * max(scores), 1) == percent


@pytest.mark.parametrize("sides", [None, (21, 35)])
def test_all_components_give_the_images_back(tier, dtype, sides):
    X = noise(9, 21, 35, dtype)
    for flatten in (True, False):
        model = TwoDPCA(sides, flatten=flatten).fit(X)
        assert_allclose(model.inverse_transform(model.transform(X)), X, atol=3000 * np.finfo(dtype).eps)


def test_explained_variance_is_what_reconstruction_keeps():
    flat = labelled(30, 9, 8)[0].reshape(30, -1)
    model = TwoDPCA(3, image_shape=(9, 8)).fit(flat)
    features = model.transform(flat)
    assert_allclose(features.var(axis=0, ddof=1).reshape(9, 3).sum(axis=0), model.explained_variance_)
    lost = ((model.inverse_transform(features) - flat) ** 2).mean(axis=0).sum() / flat.var(axis=0).sum()
    assert_allclose(1 - lost, model.explained_variance_ratio_.sum())
    with pytest.raises(ValueError, match="Expected features of shape"):
        model.inverse_transform(features[:, 1:])


def test_moments_of_parts_merge():
    X, y = labelled(40, 9, 8)
    parts = [slice(0, 1), slice(1, 3), slice(3, 40)]
    merged = reduce(merge_classes, (image_classes(X[part]).summarise() for part in parts))
    assert_allclose(principal_image_axes(merged, 3)[0].vectors.T, TwoDPCA(3).fit(X).components_, atol=1e-12)
    merged = reduce(merge_classes, (image_classes(X[part], y[part], 4).summarise() for part in parts))
    axes = discriminant_image_axes(merged, mean_image(merged, 4), 3, 1e-4)
    assert_allclose(axes.vectors.T, TwoDLDA(3).fit(X, y).components_, atol=1e-12)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("offset", "scale"), [(1e4, 1), (0, 1e-25), (0, 1e25)])
def test_float32_far_from_one(method, offset, scale):
    X, y = labelled(60, 9, 8)
    moved = (X * scale + offset).astype(np.float32)
    expected = method(2).fit(moved.astype(float), y).components_
    assert_allclose(method(2).fit(moved, y).components_, expected, atol=1e-3 * np.abs(expected).max())


@pytest.mark.parametrize("method", METHODS)
def test_constant_images(method, dtype):
    X = np.full((7, 6, 5), 0.1, dtype)
    assert_array_equal(method((2, 2)).fit_transform(X, np.arange(7) % 3), 0)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("sides", [9, (10, 1), (1, 9)])
def test_too_many_components(method, sides):
    with pytest.raises(ValueError, match=r"at most 8, or a pair of at most \(9, 8\)"):
        method(sides).fit(*labelled(10, 9, 8))


def test_lda_ranks_a_perfect_separator_first_and_drops_a_constant_column(dtype):
    X, y = labelled(30, 4, 6, dtype)
    X[:, :, 1], X[:, :, 4] = 0.1, y[:, None]
    model = TwoDLDA(flatten=False).fit(X, y)
    assert np.abs(model.components_[0]).argmax() == 4
    assert_array_equal(model.components_[:, 1], 0)
    assert_array_equal(model.components_[-1], 0)
    residuals = model.transform(X - np.array([X[y == c].mean(axis=0) for c in range(4)])[y] + model.mean_)
    assert_allclose((residuals**2).mean(axis=(0, 1)), [0, 1, 1, 1, 1, 0], atol=1e-3)


@pytest.mark.parametrize("method", [TwoDLDA, TwoDLMMDA])
def test_one_image_of_each_class(method):
    X, y = noise(5, 2, 30), np.arange(5)
    features = method((2, 3)).fit_transform(X, y)
    assert_array_equal(KNeighborsClassifier(1).fit(features, y).predict(features), y)
    with pytest.raises(ValueError, match="at least 2 classes"):
        method().fit(X, 0 * y)


@pytest.mark.parametrize("options", [{"tol": 1.7e308}, {"t": np.float32(1e38)}, {"t": 1e-300}])
def test_lmmda_takes_extreme_parameters(options, dtype):
    X, y = labelled(20, 6, 5)
    assert np.isfinite(TwoDLMMDA((2, 2), **options).fit_transform(X.astype(dtype), y)).all()


@pytest.mark.parametrize("name", ["mean_", "components_", "row_components_"])
def test_an_assigned_attribute_of_the_wrong_shape_is_refused(name):
    X, _ = labelled(20, 6, 5)
    model = TwoDPCA((2, 2)).fit(X)
    setattr(model, name, getattr(model, name)[:, :2])
    with pytest.raises(ValueError, match="do not suit 6 × 5"):
        model.transform(X)


def test_lmmda_with_equal_similarities_is_sb_minus_sw():
    X, y = labelled(50, 9, 8)
    means = np.array([X[y == c].mean(axis=0) for c in range(4)])[y]
    between, within = (np.einsum("nij,nik->jk", part, part) for part in (means - X.mean(axis=0), X - means))
    values, vectors = np.linalg.eigh(between - within)
    model = TwoDLMMDA(t=np.inf).fit(X, y)
    assert_allclose(model.eigenvalues_, values[::-1])
    assert_same_axes(model.components_, vectors[:, ::-1], 1e-9)


@pytest.mark.parametrize("block", [3, 7, 768])
@pytest.mark.parametrize("n_classes", [2, 40])
def test_lmmda_objective_is_the_sum_over_pairs(monkeypatch, block, n_classes):
    monkeypatch.setattr(margin, "_BLOCK", block)
    X, y = labelled(110, 6, 5, n_classes=n_classes)
    model = TwoDLMMDA((3, 2), alpha=2).fit(X, y)
    squares = ((X[:, None] - X) ** 2).sum(axis=(2, 3))
    assert_allclose(model.t_, squares[np.triu_indices(110, 1)].mean())
    similarity = np.exp(-squares / model.t_)
    within = similarity * (y[:, None] == y) / np.bincount(y)[y]
    Lb, Lw = (np.diag(W.sum(axis=1)) - W for W in (similarity / 110 - within, within))
    features = model.transform(X)
    assert_allclose(-model.loss_curve_[-1], ((Lb - 2 * Lw) * (features @ features.T)).sum())


def test_alternation_never_lowers_the_objective():
    X, y = noise(40, 12, 11), np.arange(40) % 5
    model = TwoDLMMDA((3, 3)).fit(X, y)
    assert len(model.loss_curve_) == model.n_iter_ > 5
    assert (np.diff(model.loss_curve_) < 0).all()
    with pytest.warns(ConvergenceWarning):
        TwoDLMMDA((3, 3), max_iter=1).fit(X, y)


def test_lmmda_holds_no_array_of_all_pairs():
    X, y = labelled(6000, 2, 2, np.float32)
    tracemalloc.start()
    TwoDLMMDA(n_jobs=1).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6000**2 / 2


def test_class_means_too_far_apart_are_refused():
    y = np.arange(6) % 2
    with pytest.raises(ValueError, match="too large"):
        TwoDLDA(1).fit(np.where(y, 1e308, -1e308)[:, None, None] * np.ones((2, 2)), y)
