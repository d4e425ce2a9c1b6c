import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import manifold as peer
from sklearn.datasets import make_swiss_roll
from sklearn.pipeline import make_pipeline

from lowdim import Isomap, KNeighborsTransformer, kneighbors_graph, pairwise_distances, reference
from tests.datasets import normal

ROLL, NEW = np.split(make_swiss_roll(531, noise=0.05, random_state=0)[0], [501])


def assert_same_up_to_sign(actual, expected, tolerance=1e-7):
    signs = np.sign((actual * expected).sum(axis=0))
    assert_allclose(actual, expected * signs, rtol=0, atol=tolerance * np.abs(expected).max())


@pytest.mark.parametrize(
    "params",
    [{"n_neighbors": 8}, {"n_neighbors": None, "radius": 5.0}, {"n_components": 12, "metric": "manhattan"}],
)
def test_matches_scikit_learn(params):
    ours, theirs = Isomap(**params).fit(ROLL), peer.Isomap(**params).fit(ROLL)
    assert_allclose(ours.dist_matrix_, theirs.dist_matrix_)
    assert_same_up_to_sign(*(np.r_[model.embedding_, model.transform(NEW)] for model in (ours, theirs)))
    assert ours.reconstruction_error() == pytest.approx(theirs.reconstruction_error())
    assert_allclose(ours.eigenvalues_, theirs.kernel_pca_.eigenvalues_)


@pytest.mark.usefixtures("tier", "small_tasks")
def test_matches_the_reference(dtype):
    X, tolerance = ROLL.astype(dtype), 1e-5 if dtype == np.float32 else 1e-8
    model = Isomap(n_neighbors=8, n_components=3).fit(X)
    assert_same_up_to_sign(model.embedding_, reference.isomap(X, 8, 3), tolerance)
    D, embedding = model.dist_matrix_.astype(float), model.embedding_.astype(float)
    assert_allclose(model.residual_variance_, reference.residual_variances(D, embedding), rtol=1e-4)
    lengths, nearest = reference.kneighbors(X, 8, NEW)
    placed = reference.place(D, embedding, (lengths[..., None] + D[nearest]).min(axis=1))
    assert_allclose(model.transform(NEW), placed, atol=100 * tolerance)
    assert_allclose(model.transform(X), model.embedding_, atol=100 * tolerance)


def test_signs_follow_the_rule():
    embedding = Isomap(n_neighbors=8, n_components=5).fit_transform(ROLL)
    assert (embedding[np.abs(embedding).argmax(axis=0), range(5)] > 0).all()


def test_precomputed_distances_and_graphs():
    plain = Isomap(n_neighbors=8).fit(ROLL)
    model = Isomap(n_neighbors=8, metric="precomputed")
    assert_allclose(model.fit_transform(pairwise_distances(ROLL)), plain.embedding_, atol=1e-7)
    assert_allclose(model.transform(pairwise_distances(NEW, ROLL)), plain.transform(NEW), atol=1e-7)
    assert_allclose(
        model.fit_transform(kneighbors_graph(ROLL, 12, mode="distance")), plain.embedding_, atol=1e-7
    )
    pipeline = make_pipeline(KNeighborsTransformer(n_neighbors=8), model).fit(ROLL)
    assert_allclose(pipeline.transform(NEW), plain.transform(NEW), atol=1e-7)


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_far_blobs_are_joined(metric):
    X = normal(90, 2) + np.repeat([[0, 0], [50, 0], [0, 70]], 30, axis=0)
    given = pairwise_distances(X) if metric == "precomputed" else X
    with pytest.warns(UserWarning, match="3 connected components") as caught:
        model = Isomap(n_neighbors=6, metric=metric).fit(given)
    assert caught[0].filename == __file__
    assert_array_equal(model.component_labels_, np.arange(90) // 30)
    assert model.dist_matrix_[:30, 30:60].min() == pytest.approx(pairwise_distances(X[:30], X[30:60]).min())
    with pytest.warns(Warning):  # noqa: PT030
        assert_same_up_to_sign(model.embedding_, peer.Isomap(n_neighbors=6).fit_transform(X))


def test_many_components_are_joined_by_a_tree():
    x = np.repeat(np.arange(150.0), 2) + np.tile([0, 0.1], 150)
    with pytest.warns(UserWarning, match="150 connected components"):
        model = Isomap(n_neighbors=1, n_components=1).fit(x[:, None])
    assert_same_up_to_sign(model.embedding_, x[:, None] - x.mean())


def test_graph_in_pieces_is_joined_by_its_spare_edges_or_refused():
    X = np.array([[0], [1], [2], [10], [11], [12]])
    model = Isomap(n_neighbors=2, metric="precomputed")
    with pytest.warns(UserWarning, match="2 connected components"):
        assert model.fit(kneighbors_graph(X, 3, mode="distance")).dist_matrix_[0, 5] == 12
    with pytest.raises(ValueError, match="falls into 2 connected components"):
        model.fit(kneighbors_graph(X, 2, mode="distance"))


def test_zero_length_edges_are_kept():
    x = np.array([[0], [1], [2], [3], [3], [3]])
    model = Isomap(n_neighbors=2).fit(x)
    assert_array_equal(model.dist_matrix_, np.abs(x - x.T))
    assert_allclose(model.embedding_, np.c_[2 - x, np.zeros(6)], atol=1e-12)
    assert_allclose(model.residual_variance_, 0, atol=1e-12)


@pytest.mark.parametrize("n", [40, 400])
def test_ring_takes_eigenvalues_by_value_not_magnitude(n):
    angles = np.arange(n) * 2 * np.pi / n
    model = Isomap(n_neighbors=2, n_components=4).fit(np.c_[np.cos(angles), np.sin(angles)])
    centring = np.eye(n) - 1 / n
    spectrum = np.linalg.eigvalsh(-0.5 * centring @ model.dist_matrix_**2 @ centring)
    assert -spectrum[0] > spectrum[-3]
    assert_allclose(model.eigenvalues_, spectrum[::-1][:4])
    assert_allclose(model.embedding_.T @ model.embedding_, np.diag(model.eigenvalues_), atol=1e-7)


def test_equal_rows():
    model = Isomap().fit(np.ones((200, 3)))
    assert not model.embedding_.any()
    assert not model.transform([[1, 2, 3]]).any()
    assert model.reconstruction_error() == 0
    assert_array_equal(model.residual_variance_, [0, 0])


@pytest.mark.parametrize(("dtype", "scale"), [("f4", 2.0**100), ("f4", 2.0**-100), ("f8", 2.0**600)])
def test_extreme_scales(dtype, scale):
    X = ROLL.astype(dtype)
    embedding = Isomap(n_neighbors=8).fit_transform(X * scale)
    assert_allclose(embedding / scale, Isomap(n_neighbors=8).fit_transform(X), atol=1e-4)


def test_new_row_beyond_the_radius_goes_through_its_nearest():
    model = Isomap(n_neighbors=None, radius=1.5, n_components=1).fit(np.arange(5.0)[:, None])
    assert_allclose(model.transform([[9.0]]), [[-7]])


def test_holds_one_matrix():
    X = make_swiss_roll(2000, random_state=0)[0]
    tracemalloc.start()
    model = Isomap(n_neighbors=10, n_jobs=2).fit(X)
    model.transform(X)
    model.reconstruction_error()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.3 * model.dist_matrix_.nbytes


def test_too_many_rows_are_refused():
    with pytest.raises(MemoryError, match=r"8\.0 TB.*n_landmarks"):
        Isomap().fit(np.zeros((1_000_000, 2)))


def test_bad_parameters():
    with pytest.raises(ValueError, match="one of n_neighbors and radius"):
        Isomap(radius=1).fit(ROLL)
    with pytest.raises(ValueError, match="n_neighbors < n_samples_fit"):
        Isomap().fit(ROLL[:5])
    with pytest.raises(ValueError, match="n_components must be an integer"):
        Isomap(n_components=0).fit(ROLL)


def test_verbose_shows_progress(capsys):
    Isomap(n_neighbors=8).fit(ROLL)
    assert not capsys.readouterr().err
    Isomap(n_neighbors=8, verbose=True).fit(ROLL)
    assert "geodesics: 100%" in capsys.readouterr().err


@pytest.mark.usefixtures("tier", "small_tasks")
def test_landmarks_match_the_reference(dtype):
    X, tolerance = ROLL.astype(dtype), 1e-5 if dtype == np.float32 else 1e-8
    model = Isomap(n_neighbors=8, n_components=3, n_landmarks=41).fit(X)
    landmarks = model.landmarks_
    D = reference.geodesic_distances(reference.kneighbors_graph(X, 8), landmarks)
    assert_allclose(model.dist_matrix_, D, rtol=tolerance)
    lengths, nearest = reference.kneighbors(X, 8, NEW)
    new = (lengths + D[:, nearest]).min(axis=2)
    expected = reference.landmark_scaling(D, landmarks, 3)
    assert_same_up_to_sign(model.embedding_, expected, tolerance)
    # Placement is affine in the squared paths, so the fitted rows determine it.
    squares = np.c_[np.c_[D, new].T ** 2, np.ones(531)]
    placed = squares[501:] @ np.linalg.lstsq(squares[:501], expected)[0]
    assert_same_up_to_sign(model.transform(NEW), placed, 10 * tolerance)
    assert_allclose(model.transform(X), model.embedding_, atol=100 * tolerance)
    pairs = landmarks[:, None] != np.arange(501)
    r = np.corrcoef(D[pairs], pairwise_distances(expected[landmarks], expected)[pairs])[0, 1]
    assert model.residual_variance_[2] == pytest.approx(1 - r**2, 1e-3)


def test_landmarks_unroll_a_large_roll_in_little_memory():
    X, angle = make_swiss_roll(20_000, random_state=0)
    tracemalloc.start()
    model = Isomap(n_neighbors=10, n_landmarks=50, n_jobs=2).fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60e6
    length = angle * np.hypot(1, angle) + np.arcsinh(angle)
    assert abs(np.corrcoef(model.embedding_[:, 0], length)[0, 1]) > 0.999
    assert abs(np.corrcoef(model.embedding_[:, 1], X[:, 1])[0, 1]) > 0.99


def test_nearly_all_landmarks_give_nearly_the_full_result():
    full, most = (Isomap(n_neighbors=8, n_landmarks=m).fit(ROLL) for m in (501, 500))
    assert full.landmarks_ is None
    assert_same_up_to_sign(most.embedding_, full.embedding_, 1e-3)
    assert most.reconstruction_error() == pytest.approx(full.reconstruction_error(), 1e-2)


def test_landmarks_on_hard_graphs():
    x = np.r_[np.arange(30.0), 29, 29, np.arange(100.0, 130)][:, None]
    with pytest.warns(UserWarning, match="2 connected components"):
        model = Isomap(n_neighbors=4, n_landmarks=5).fit(x)
    assert_allclose(model.embedding_, np.c_[x - x.mean(), 0 * x], atol=1e-8)
    assert not model.fit_transform(np.ones((50, 3))).any()


def test_bad_precomputed_distances():
    D = pairwise_distances(ROLL)
    for given, message in [(np.triu(D), "must be symmetric"), (-D, "Negative values")]:
        with pytest.raises(ValueError, match=message):
            Isomap(metric="precomputed").fit(given)


@pytest.mark.parametrize("n_landmarks", [None, 10])
def test_paths_that_overflow_are_refused(n_landmarks):
    X, model = ROLL.astype(np.float32), Isomap(n_neighbors=8, n_landmarks=n_landmarks)
    with pytest.raises(ValueError, match="overflow"):
        model.fit(X * 1e37)
    with pytest.raises(ValueError, match="overflow"):
        model.fit(X).transform(NEW * 1e40)


@pytest.mark.parametrize("length", [-1, np.nan])
def test_radius_graph_refuses_what_is_no_length(length):
    with pytest.raises(ValueError, match="negative, infinite or undefined"):
        Isomap(n_neighbors=None, radius=np.inf, metric=lambda x, y: length).fit(ROLL[:9])
