import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import block_diag
from sklearn import manifold
from sklearn.datasets import make_swiss_roll

from lowdim import SpectralEmbedding, kneighbors_graph, pairwise_kernels, reference
from tests.datasets import normal

ROLL = make_swiss_roll(400, random_state=0)[0]


def kernel(X, Y=None):
    return pairwise_kernels(X, Y, metric="rbf", gamma=0.1)


@pytest.mark.parametrize("params", [{"n_neighbors": 10}, {"affinity": "rbf"}, {"affinity": kernel}])
def test_matches_scikit_learn(params):
    model, peer = SpectralEmbedding(3, **params).fit(ROLL), manifold.SpectralEmbedding(3, **params).fit(ROLL)
    assert_allclose(model.embedding_, peer.embedding_, atol=1e-7)
    assert abs(model.affinity_matrix_ - peer.affinity_matrix_).max() < 1e-12
    assert_array_equal(model.transform(ROLL[:50]), model.embedding_[:50])


def test_heat_matches_reference():
    model = SpectralEmbedding(affinity="heat", n_neighbors=10).fit(ROLL)
    assert_allclose(
        abs(model.embedding_), abs(reference.laplacian_eigenmap(ROLL, 10, gamma=model.gamma_)), atol=1e-7
    )


def test_default_neighbors():
    assert [SpectralEmbedding().fit(normal(n, 3)).n_neighbors_ for n in (100, 400)] == [10, 30]
    model = SpectralEmbedding(affinity="precomputed_nearest_neighbors")
    Y = model.fit_transform(kneighbors_graph(ROLL, 9, mode="distance"))
    assert_allclose(Y, SpectralEmbedding(n_neighbors=10).fit_transform(ROLL), atol=1e-9)


def test_transform_is_nystroms_formula():
    new, model = ROLL[:20] + 0.3, SpectralEmbedding(affinity="rbf", gamma=0.1).fit(ROLL)
    W = kernel(new, ROLL)
    expected = W @ model.embedding_ / W.sum(axis=1, keepdims=True) / (1 - model.eigenvalues_)
    assert_allclose(model.transform(new), expected, atol=1e-9)
    assert_allclose(SpectralEmbedding(affinity=kernel).fit(ROLL).transform(new), expected, atol=1e-8)
    for form in (np.asarray, sp.csr_array):
        given = SpectralEmbedding(affinity="precomputed").fit(form(kernel(ROLL)))
        assert_allclose(given.transform(form(W)), expected, atol=1e-8)
        assert_array_equal(given.transform(kernel(ROLL)[:5]), given.embedding_[:5])


def test_new_rows_land_among_their_neighbors():
    model = SpectralEmbedding(n_neighbors=10).fit(ROLL)
    assert np.corrcoef(model.transform(ROLL + 0.01)[:, 0], model.embedding_[:, 0])[0, 1] > 0.99


def test_outlier_stays_in_range():
    X = np.r_[normal(300, 2), [[20, 0]]]
    Y = SpectralEmbedding(affinity="rbf").fit_transform(X)
    assert np.abs(Y[-1]).max() < 3 * np.abs(Y[:-1]).max()


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_affinity_in_pieces(form):
    W = block_diag(kernel(ROLL[:200]), kernel(ROLL[200:]), 1.0)
    with pytest.warns(UserWarning, match="3 connected components"):
        model = SpectralEmbedding(affinity="precomputed").fit(form(W))
    assert_array_equal(model.component_labels_, np.arange(401) // 200)
    assert model.eigenvalues_[0] == 0 < model.eigenvalues_[1]
    assert model.embedding_[:200, 0].std() < 1e-12
    assert model.embedding_[0, 0] * model.embedding_[200, 0] < 0


def test_bad_affinities():
    model = SpectralEmbedding(affinity="precomputed")
    with pytest.raises(ValueError, match="No two rows"):
        model.fit(np.eye(5))
    with pytest.raises(ValueError, match="Negative"):
        model.fit(-np.ones((5, 5)))
    with pytest.warns(UserWarning, match="not symmetric"):
        model.fit(np.triu(np.ones((5, 5))))


def test_rows_that_take_two_values():
    X = np.arange(20_000)[:, None] % 2
    with pytest.warns(UserWarning, match="2 connected components"):
        Y = SpectralEmbedding(n_neighbors=6).fit_transform(X)
    assert abs(np.corrcoef(Y[:, 0], X[:, 0])[0, 1]) > 0.99


def test_precomputed_graph_in_pieces():
    graph = kneighbors_graph(np.r_[ROLL[:200], ROLL[200:] + 100], 10, mode="distance")
    with pytest.warns(UserWarning, match="fall into 2 connected components"):
        model = SpectralEmbedding(affinity="precomputed_nearest_neighbors").fit(graph)
    assert_array_equal(model.component_labels_, np.arange(400) // 200)
    assert model.eigenvalues_[0] == 0 < model.eigenvalues_[1]
    assert abs(np.corrcoef(model.embedding_[:, 0], model.component_labels_)[0, 1]) > 0.999


def test_faint_affinities_of_a_far_row():
    model, W = SpectralEmbedding(affinity="precomputed").fit(kernel(ROLL)), kernel(ROLL[:5] + 0.3, ROLL)
    assert_allclose(model.transform(W * 1e-312), model.transform(W), atol=1e-7)
