import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy.sparse.csgraph import laplacian
from sklearn.exceptions import ConvergenceWarning

from lowdim import kneighbors_graph
from lowdim._routines import factor, smallest
from lowdim._routines.factor import Factor, Structure
from lowdim._routines.smallest import smallest_eigenpairs
from tests.datasets import normal


def walk(n, d, k=8):
    """I - W for a random walk on a neighbour graph."""
    return sp.csr_array(sp.eye_array(n) - kneighbors_graph(normal(n, d), k) / k)


def constant(n):
    return np.full((1, n), n**-0.5)


def ring(n):
    step = sp.eye_array(n, k=1) + sp.eye_array(n, k=1 - n)
    return sp.csr_array(2 * sp.eye_array(n) - step - step.T)


@pytest.fixture(params=["direct", "products"])
def route(request, monkeypatch):
    monkeypatch.setattr(smallest, "_DIRECT_SECONDS_PER_ENTRY", 0)
    monkeypatch.setattr(smallest, "_direct_seconds", lambda *_: 0 if request.param == "direct" else np.inf)
    if request.param == "direct":
        monkeypatch.delattr(smallest, "FilteredBlock")


@pytest.mark.parametrize(("n", "d"), [(9, 2), (300, 2), (500, 12)])
@pytest.mark.usefixtures("tier", "small_tasks")
def test_factor_solves(n, d, monkeypatch):
    monkeypatch.setattr(factor, "_SHARED_PRODUCTS", 1e4)
    A, b = walk(n, d) + sp.eye_array(n) / 10, normal(3, n)
    lu = Factor(Structure(A), A, A.T.tocsr())
    assert_allclose(A @ lu.solve(b).T, b.T, atol=1e-11)
    assert_allclose(A.T @ lu.solve(b, transposed=True).T, b.T, atol=1e-11)
    square = sp.csr_array(A.T @ A)
    assert_allclose(square @ Factor(Structure(square), square).solve(b).T, b.T, atol=1e-10)


@pytest.mark.parametrize("seed", range(20))
def test_factor_takes_any_pattern(seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(1, 400)
    dense = rng.normal(size=(n, n)) * (rng.random((n, n)) < rng.choice([0, 0.002, 0.01, 0.1]))
    dense[: seed % 3] = 1  # Hubs.
    np.fill_diagonal(dense, (1 + np.abs(dense).sum(axis=1)) * rng.choice([-2, 2], n))
    A, b = sp.csr_array(dense), normal(1, n)
    assert_allclose(A @ Factor(Structure(A), A, A.T.tocsr()).solve(b).T, b.T, atol=1e-10)


@pytest.mark.parametrize("squared", [False, True])
@pytest.mark.parametrize("k", [1, 5])
@pytest.mark.usefixtures("route", "tier")
def test_each_route_matches_lapack(squared, k):
    A = walk(250, 4)
    A = A if squared else sp.csr_array(laplacian(-A - A.T))
    expected, axes = np.linalg.eigh((A.T @ A if squared else A).toarray())
    values, vectors = smallest_eigenpairs(A, k, constant(250), squared=squared)
    assert_allclose(values, expected[1 : k + 1], rtol=1e-8)
    assert_allclose(np.abs(vectors.T @ axes[:, 1 : k + 1]), np.eye(k), atol=1e-6)


@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.usefixtures("route")
def test_repeated_eigenvalues_of_a_ring(dense):
    values, _ = smallest_eigenpairs(ring(300).toarray() if dense else ring(300), 4, constant(300))
    assert_allclose(values, 2 - 2 * np.cos(2 * np.pi * np.array([1, 1, 2, 2]) / 300), rtol=1e-7)


def test_an_unknown_null_vector_does_not_drown_the_rest():
    A = sp.block_diag([ring(400), ring(100)], format="csr")
    for squared in (False, True):
        values, _ = smallest_eigenpairs(A, 3, constant(500), squared=squared)
        first = (2 - 2 * np.cos(2 * np.pi / 400)) ** (1 + squared)
        assert_allclose(values, [0, first, first], atol=1e-6 * first)


def test_poor_pivots_are_noticed():
    A = sp.csr_array(ring(300) @ sp.eye_array(300, format="csr")[np.roll(np.arange(300), 5)])
    A += 1e-30 * sp.eye_array(300)
    values, _ = smallest_eigenpairs(A, 2, constant(300), squared=True)
    assert_allclose(values, (2 - 2 * np.cos(2 * np.pi / 300)) ** 2, rtol=1e-6)


def test_stopping_short_warns(monkeypatch):
    monkeypatch.setattr(smallest, "_direct_seconds", lambda *_: np.inf)
    monkeypatch.setattr(smallest, "_MOST_PRODUCTS", 10)
    with pytest.warns(ConvergenceWarning):
        smallest_eigenpairs(ring(1000), 2, constant(1000))
