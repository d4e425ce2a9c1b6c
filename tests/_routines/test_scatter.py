import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from lowdim import config_context
from lowdim._routines.moments import summarise, summarise_classes
from lowdim._routines.scatter import column_moments, gram_about
from tests._routines.test_projection import layouts
from tests.datasets import normal


@pytest.mark.usefixtures("tier", "small_tasks")
@pytest.mark.parametrize("stored", ["u1", "f4", "f8"])
@pytest.mark.parametrize("shape", [(4201, 1), (4201, 3), (531, 107)])
def test_every_layout_and_type_has_the_moments_of_float64(shape, stored):
    rng, labels = np.random.default_rng(0), np.arange(shape[0]) % 3
    # The largest products that bytes can have, and a constant column.
    X = 255.0 * (rng.random(shape) < np.linspace(0.01, 1, shape[1]))
    centred = X - X.mean(axis=0)
    within = X - np.array([X[labels == c].mean(axis=0) for c in range(3)])[labels]
    for rows in layouts(X.astype(stored)):
        moments = summarise(rows, arithmetic="double")
        assert_allclose(moments.mean, X.mean(axis=0), rtol=1e-13)
        assert_allclose(moments.scatter, centred.T @ centred, rtol=1e-12, atol=1e-7)
        assert_allclose(column_moments(rows)[2], (centred**2).sum(axis=0), rtol=1e-12)
        found = summarise_classes(rows, labels, 3, arithmetic="double").within
        assert_allclose(found.scatter, within.T @ within, rtol=1e-12, atol=1e-7)


@pytest.mark.usefixtures("tier", "small_tasks")
def test_threads_that_share_the_tiles_change_no_bit(dtype):
    X, results = normal(600, 333, dtype), []
    for n_threads in (1, 7):
        with config_context(n_threads=n_threads):
            gram = gram_about(X, np.zeros(600), np.ones(600), X.dtype)
            results.append([gram, summarise(X[:, :300], X[:, 300:], arithmetic="fast").scatter])
    assert_array_equal(*results)
    assert_allclose(results[1][0], X.T.astype(float) @ X, atol=1e4 * np.finfo(dtype).eps)
