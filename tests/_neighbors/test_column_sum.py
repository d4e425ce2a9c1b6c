import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from lowdim import KNeighborsClassifier
from lowdim.reference.image import column_sum_distances
from tests.datasets import normal

X, y = normal(61, 35).reshape(61, 7, 5), np.arange(61) % 3


def classifier(**params):
    return KNeighborsClassifier(4, metric="column_sum", metric_params=params)


@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
def test_against_the_reference(tier, scale):
    expected = column_sum_distances(X[50:], X[:50])
    distances, indices = classifier().fit(X[:50] * scale, y[:50]).kneighbors(X[50:] * scale)
    assert_array_equal(indices, expected.argsort(axis=1)[:, :4])
    assert_allclose(distances, np.sort(expected, axis=1)[:, :4] * scale, rtol=1e-14)


@pytest.mark.usefixtures("small_tasks")
def test_flat_rows_pickling_and_tiers_change_no_bit(dtype, use_tier):
    matrices = X.astype(dtype)
    expected = classifier().fit(matrices, y).kneighbors()
    flat = pickle.dumps(classifier(n_columns=5).fit(np.asfortranarray(matrices.reshape(61, -1)), y))
    use_tier("base")
    assert_array_equal(pickle.loads(flat).kneighbors(), expected)


def test_ties_go_to_the_lower_index():
    assert_array_equal(classifier().fit(np.ones((61, 2, 2)), y).kneighbors([[[0, 1], [2, 3]]])[1], [range(4)])


def test_refusals():
    flat = X.reshape(61, -1)
    for params, message in [
        ({}, "flatten=False"),
        ({"n_columns": 4}, "divide"),
        ({"n_columns": 0}, "at least 1"),
    ]:
        with pytest.raises(ValueError, match=message):
            classifier(**params).fit(flat, y)
    with pytest.raises(ValueError, match="matrices of 5 columns"):
        classifier().fit(X, y).predict(X.transpose(0, 2, 1))
    with pytest.raises(TypeError, match="Sparse"):
        classifier(n_columns=5).fit(sp.csr_array(flat), y)
