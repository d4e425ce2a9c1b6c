import pickle
from functools import reduce

import numpy as np
import pytest
from numpy.testing import assert_allclose

from lowdim import KernelPCA
from lowdim._routines.kernels.function import Kernel
from lowdim._routines.kernels.landmarks import choose_landmarks
from lowdim._routines.kernels.principal import finish_components, for_components
from lowdim._routines.moments import merge, summarise
from tests.datasets import normal


def test_pivots_are_drawn_in_proportion_to_the_residual():
    X, rng, counts = np.array([[2.0, 0], [1, 1], [1, 0.4]]), np.random.default_rng(0), np.zeros((3, 3))
    K = X @ X.T
    for _ in range(800):
        counts[tuple(choose_landmarks(Kernel("precomputed"), K, 2, rng).indices)] += 1 / 800
    residuals = K.diagonal() - K**2 / K.diagonal()[:, None]
    expected = (K.diagonal() / K.trace() / residuals.sum(axis=1))[:, None] * residuals
    assert_allclose(counts, expected, atol=0.04)


def test_small_far_clusters_get_a_landmark():
    X = normal(1000, 2) * 0.01
    X[:5] += 10 * np.arange(1, 6)[:, None]
    assert set(range(5)) <= set(choose_landmarks(Kernel("rbf"), X, 12, np.random.default_rng(0)).indices)


@pytest.mark.parametrize("gamma", [0.3, 1e-4])
def test_blocks_merge_to_the_whole(gamma):
    X = normal(600, 5) * [3, 2, 1, 1, 1]
    whole = KernelPCA(3, kernel="rbf", gamma=gamma, n_landmarks=80, random_state=0).fit(X)
    landmarks = choose_landmarks(Kernel("rbf", gamma), X, 80, np.random.default_rng(0))
    landmarks = pickle.loads(pickle.dumps(for_components(landmarks, 3, X.dtype)))
    moments = reduce(merge, (summarise(landmarks.block(part)) for part in np.split(X, [1, 250])))
    values, expansion = finish_components(landmarks, moments, 3)
    assert_allclose(values, whole.eigenvalues_)
    assert_allclose(abs(expansion.at(X)), abs(whole.transform(X)), atol=1e-8)
