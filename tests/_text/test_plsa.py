import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning

from lowdim import PLSA
from lowdim.reference.topics import plsa_update
from tests.corpora import known_topics, worst_topic_error

X, TOPICS, _ = known_topics()


@pytest.mark.parametrize("init", ["nndsvda", "random"])
def test_recovers_known_topics(init, dtype):
    model = PLSA(4, init=init, random_state=0).fit(X.astype(dtype))
    assert worst_topic_error(model.components_, TOPICS) < 0.08
    assert_allclose(model.components_.sum(axis=1), 1, rtol=1e-5)


def test_fit_is_a_fixed_point_of_em_and_reports_its_likelihood():
    model = PLSA(4, tol=1e-7).fit(X)
    shares = model.transform(X)
    next_shares, next_topics = plsa_update(X, shares, model.components_)
    assert_allclose(next_shares, shares, atol=1e-6)
    assert_allclose(next_topics, model.components_, atol=1e-4)
    loss = -X.data @ np.log((shares @ model.components_)[X.nonzero()]) / X.sum()
    assert model.loss_curve_[-1] == pytest.approx(loss, rel=1e-4)


@pytest.mark.parametrize("scale", [2.0**-80, 2.0**40])
def test_scale_of_the_counts_does_not_matter(scale, dtype):
    counts = X.astype(dtype)
    assert_allclose(PLSA(4).fit_transform(counts * dtype(scale)), PLSA(4).fit_transform(counts), atol=1e-2)


def test_unseen_words_are_ignored():
    model = PLSA(2).fit([[6, 2, 0, 0], [0, 1, 4, 0]])
    assert_allclose(
        model.transform([[3, 1, 2, 9], [0, 0, 0, 9]]), [model.transform([[3, 1, 2, 0]])[0], [0.5] * 2]
    )


def test_warns_when_stopped_short():
    with pytest.warns(ConvergenceWarning, match="max_iter=2") as caught:
        PLSA(4, max_iter=2).fit(X)
    assert caught[0].filename == __file__
