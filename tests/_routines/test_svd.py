import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp
from numpy.testing import assert_allclose

from lowdim._routines import svd
from lowdim._routines.lanczos import narrow_lanczos
from lowdim._routines.projection import project_transposed
from tests.datasets import normal


@pytest.fixture(params=["direct", "lanczos"])
def route(request, monkeypatch):
    monkeypatch.setattr(svd, "_lanczos_budget", lambda *_: 0 if request.param == "direct" else 10000)


def with_singular_values(n, d, values):
    left = normal(n, len(values))
    left, right = np.linalg.qr(left - left.mean(axis=0))[0], np.linalg.qr(normal(d, len(values), seed=1))[0]
    return left * values @ right.T


both_shapes = pytest.mark.parametrize("shape", [(700, 150), (150, 1100)])


@pytest.mark.usefixtures("route", "small_tasks")
@both_shapes
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sp.csr_array])
@pytest.mark.parametrize("prepared", [False, True])
def test_every_route_matches_lapack(shape, form, prepared, dtype):
    X = normal(*shape, dtype) * (normal(*shape, seed=1) > 0.5)
    X[:, 0] += 1e4 * prepared
    A, weights = X.astype(float), np.arange(len(X)) % 4.0 if prepared else None
    if prepared:
        A -= np.average(A, 0, weights)
        A *= np.sqrt(weights[:, None] * (weights.sum() - 1) / (weights @ A**2))
    found = svd.spectrum(form(X), 10, centre=prepared, standardize=prepared, weights=weights)
    eps = 1e-5 if dtype == np.float32 else 1e-11
    assert_allclose(found.squares, scipy.linalg.svdvals(A)[:10] ** 2, rtol=eps)
    assert_allclose(found.axes @ found.axes.T, np.eye(10), atol=eps)
    assert_allclose(found.axes @ A.T @ A / found.squares[:, None], found.axes, atol=eps)
    assert_allclose(found.total, np.sum((A - A.mean(axis=0) * (not prepared)) ** 2))


@pytest.mark.usefixtures("route")
@both_shapes
def test_steep_spectrum_is_resolved_and_then_zero(shape):
    values = np.geomspace(1, 3e-9, 12)
    singular, axes = svd.truncated_svd(with_singular_values(*shape, values), 15)
    assert_allclose(singular, np.r_[values, 0, 0, 0], rtol=1e-6)
    assert_allclose(axes @ axes.T, np.eye(15), atol=1e-10)


@pytest.mark.usefixtures("route")
@both_shapes
@pytest.mark.parametrize("rank", [0, 3])
def test_low_rank(shape, rank, dtype):
    X = with_singular_values(*shape, np.array([300.0, 200, 100])) * (rank > 0) + 7.1
    found = svd.spectrum(X.astype(dtype), 6)
    assert_allclose(found.squares, np.array([9e4, 4e4, 1e4, 0, 0, 0]) * (rank > 0), rtol=1e-5)
    assert_allclose(found.axes @ found.axes.T, np.eye(6), atol=1e-5)


@pytest.mark.usefixtures("route")
@both_shapes
@pytest.mark.parametrize("scale", [1e-30, 1e-15, 1e17, 1e30])
def test_extreme_scales(shape, scale):
    values = np.linspace(9, 1, 9)
    X = (with_singular_values(*shape, values) * scale).astype(np.float32)
    assert_allclose(svd.truncated_svd(X, 4)[0], values[:4] * scale, rtol=1e-5)


@pytest.mark.parametrize("power", [None, (5, 10)])
def test_lanczos_finds_more_copies_than_its_block_is_wide(power):
    diagonal = np.r_[np.full(20, 2.0), np.geomspace(1.5, 0.01, 480)]
    values, _ = narrow_lanczos(lambda rows: rows * diagonal, 500, 24, 2e-16, max_products=1e4, power=power)
    assert_allclose(values, diagonal[:24], rtol=0.05 if power else 1e-12)


@pytest.mark.usefixtures("small_tasks")
@pytest.mark.parametrize("n", [2304, 2500])
def test_lanczos_on_long_vectors(n, dtype):
    diagonal, eps = np.geomspace(1, 1e-60, n), float(np.finfo(dtype).eps)
    values, vectors = narrow_lanczos(lambda rows: rows * diagonal, n, 12, eps, max_products=n, dtype=dtype)
    assert vectors.dtype == dtype
    assert_allclose(values, diagonal[:12], rtol=100 * eps)
    assert_allclose(vectors.T @ vectors, np.eye(12), atol=1000 * eps)


@pytest.mark.usefixtures("route")
@both_shapes
@pytest.mark.parametrize("scale", [1e-10, 1, 1e12])
def test_float32_approximation_of_low_rank(shape, scale):
    values = np.linspace(9, 1, 9) * scale
    singular, axes = svd.truncated_svd(with_singular_values(*shape, values).astype(np.float32), 6, n_iter=5)
    assert_allclose(singular, values[:6], rtol=1e-5)
    assert_allclose(axes @ axes.T, np.eye(6), atol=1e-5)


def test_long_axes_follow_the_sign_rule():
    X = normal(8, 3000)
    for data in (X, np.c_[X, -X]):
        axes = svd.truncated_svd(data, 6)[1][:, :3000]
        assert (axes.max(axis=1) > -axes.min(axis=1)).all()


def test_lanczos_gives_up_at_its_budget():
    assert narrow_lanczos(lambda rows: rows * np.arange(500), 500, 5, 2e-16, max_products=40) is None


@pytest.mark.usefixtures("tier", "small_tasks")
@pytest.mark.parametrize(("n", "d", "k"), [(1, 1, 1), (70, 1101, 9), (200, 37, 67), (1100, 9, 5), (9, 99, 0)])
def test_transposed_projection(n, d, k, dtype):
    X, weights, mean = normal(n, d, dtype) + 1000, normal(n, k, seed=1), normal(1, d)[0] + 1000
    actual = project_transposed(X, weights, mean, np.dtype(dtype))
    assert_allclose(actual, (X - mean).T @ weights, atol=1000 * np.finfo(dtype).eps)
