import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import neighbors as peer

from lowdim import KNeighborsClassifier
from tests.datasets import arrays, normal


@pytest.mark.parametrize("weights", ["uniform", "distance", lambda distances: np.exp(-distances)])
@pytest.mark.parametrize("shape", [(90,), (90, 2)])
def test_matches_scikit_learn(weights, shape):
    X, y = normal(90, 4), np.random.default_rng(0).choice(["a", "b", "c"], shape)
    ours, theirs = (
        c(4, weights=weights).fit(X, y) for c in (KNeighborsClassifier, peer.KNeighborsClassifier)
    )
    for queries in (np.r_[X[:5], normal(40, 4, seed=1)], None):
        assert_array_equal(ours.predict(queries), theirs.predict(queries))
        assert_allclose(ours.predict_proba(queries), theirs.predict_proba(queries))


def test_usps():
    usps = {name: array.reshape(len(array), -1).squeeze() for name, array in arrays("usps").items()}
    model = KNeighborsClassifier(1).fit(usps["X_train"], usps["y_train"])
    assert model.score(usps["X_test"], usps["y_test"]) == pytest.approx(0.944, abs=5e-4)


def test_weights_that_are_all_zero():
    with pytest.raises(ValueError, match="not all of them zero"):
        KNeighborsClassifier(1, weights=np.zeros_like).fit([[0], [1]], [0, 1]).predict([[0]])
