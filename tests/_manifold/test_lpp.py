import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy.linalg import subspace_angles
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from lowdim import KNeighborsClassifier, LocalityPreservingProjection, reference
from tests.datasets import arrays, normal


@pytest.mark.parametrize(
    ("params", "gamma"), [({}, None), ({"gamma": 0.2}, 0.2), ({"affinity": "nearest_neighbors"}, 0)]
)
def test_matches_reference(params, gamma):
    X = normal(300, 6) + 5
    Y = LocalityPreservingProjection(3, n_neighbors=7, **params).fit_transform(X)
    assert_allclose(abs(Y), abs(reference.locality_preserving_projection(X, 7, 3, gamma)), atol=1e-10)


def test_full_class_graph_gives_the_discriminants():
    y = np.arange(90) % 3
    X = normal(90, 5) + 2 * normal(3, 5, seed=1)[y]
    model = LocalityPreservingProjection(n_neighbors=50, affinity="nearest_neighbors", supervised=True).fit(
        X, y
    )
    assert subspace_angles(model.components_.T, LinearDiscriminantAnalysis().fit(X, y).scalings_).max() < 1e-8


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_wide_data_of_low_rank(form):
    X, rotation = normal(60, 5), np.linalg.qr(normal(200, 5))[0].T
    Y = LocalityPreservingProjection().fit_transform(form(X @ rotation))
    assert_allclose(abs(Y), abs(reference.locality_preserving_projection(X, 5)), atol=1e-8)


def test_faces():
    faces = arrays("orl_faces")
    X, y, train = faces["X"].reshape(400, -1), faces["y"], faces["shot"] <= 5
    Y = LocalityPreservingProjection(20, supervised=True).fit(X[train], y[train]).transform(X)
    assert KNeighborsClassifier(1).fit(Y[train], y[train]).score(Y[~train], y[~train]) > 0.85


def test_components_beyond_the_rank_are_zero():
    with pytest.warns(UserWarning, match="rank 2"):
        model = LocalityPreservingProjection(3, n_neighbors=10).fit(normal(100, 2) @ normal(2, 4))
    assert model.components_.any(axis=1).tolist() == [True, True, False]


def test_missing_inputs_are_named():
    X = normal(20, 3)
    with pytest.raises(ValueError, match="graph=distances"):
        LocalityPreservingProjection(metric="precomputed").fit(X)
    with pytest.raises(ValueError, match="class with at least 2"):
        LocalityPreservingProjection(supervised=True).fit(X, np.arange(20))


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(("scale", "shift"), [(1, 1e8), (1e200, 0), (1e-200, 0)])
def test_extreme_units_and_origin(form, scale, shift):
    X, model = normal(200, 4), LocalityPreservingProjection(n_neighbors=8)
    assert_allclose(model.fit_transform(form(X * scale + shift)), model.fit_transform(X), atol=1e-6)


@pytest.mark.parametrize(("scale", "dtype"), [(1e-316, np.float64), (1e-42, np.float32)])
def test_subnormal_data_is_refused(scale, dtype):
    with pytest.raises(ValueError, match="overflows"):
        LocalityPreservingProjection().fit((normal(100, 3) * scale).astype(dtype))
