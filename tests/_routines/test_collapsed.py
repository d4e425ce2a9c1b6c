import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

from lowdim._routines.topics.collapsed import Inference, document_topics, plan, side_of, sweep
from lowdim._routines.topics.learning import has_settled
from lowdim.reference import topics as reference
from tests.corpora import known_topics


def ragged_counts(dtype):
    """Rows of every length from 0 to 69, with whole and fractional counts."""
    return sp.csr_array(np.tril(np.random.default_rng(0).choice([0.3, 1, 1, 4], (70, 70)), -1).astype(dtype))


@pytest.mark.usefixtures("tier", "small_tasks")
@pytest.mark.parametrize("k", [1, 3, 8, 11, 16, 20, 40, 67])
def test_sweep_matches_the_reference(dtype, k):
    X, rng, priors = ragged_counts(dtype), np.random.default_rng(1), (0.1, 0.02)
    counts, other_counts = rng.exponential(size=(2, 70, k)) + 1 / k
    sizes, tolerance = rng.uniform(50, 100, k), 1000 * np.finfo(dtype).eps
    for holds in [(True, True), (True, False), (False, True)]:
        own = side_of(counts, priors[0], dtype, holds[0])
        other = side_of(other_counts, priors[1], dtype, holds[1])
        done = sweep(X, plan(X, own), own, other, sizes, momentum=0.5, measure=True)
        new, log_likelihood = reference.collapsed_update(
            X, counts + priors[0], other_counts + priors[1], sizes, priors, holds
        )
        ahead = np.maximum(new + 0.5 * (new - counts), new / 2) + priors[0]
        assert_allclose(own.plain[:, :k], new, rtol=tolerance)
        assert_allclose(own.smoothed[:, :k], ahead, rtol=tolerance)
        assert_allclose(done.sizes, ahead.sum(axis=0), rtol=tolerance)
        assert_allclose(done.log_likelihood, log_likelihood, rtol=tolerance)
        assert not own.smoothed[:, k:].any()


@pytest.mark.parametrize("rows", [slice(None), slice(0, 1), slice(5, 6), slice(0, 4)])
def test_document_topics_match_the_reference(rows):
    X, topics = ragged_counts(np.float64)[rows], np.random.default_rng(0).exponential(size=(5, 70))
    found = document_topics(X, topics, topics.sum(axis=1), Inference(0.2, 7, 0))
    assert_allclose(found, reference.document_topics(X, topics, 0.2, 7), rtol=1e-10)


@pytest.mark.parametrize("prior", [0.01, 0.5])
def test_short_documents_end_at_a_fixed_point(prior):
    X, topics, _ = known_topics(100, length=3)
    found = document_topics(X, topics, np.ones(4), Inference(prior, 500, 1e-9))
    again, _ = reference.collapsed_update(X, found, topics.T, np.ones(4), (prior, 0), (True, False))
    assert_allclose(again + prior, found, atol=1e-4)


def test_a_slow_start_has_not_settled():
    assert not has_settled([9, 8.1, *(8 - 1e-5 * 1.3 ** np.arange(10))], 1e-3)
    assert has_settled(list(7 + 0.5 ** np.arange(20)), 1e-3)
