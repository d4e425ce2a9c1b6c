import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from lowdim import LatentDirichletAllocation
from lowdim.quality import completion_perplexity, topic_coherence
from lowdim.reference.topics import document_topics
from tests.corpora import known_topics

X, TOPICS, _ = known_topics()


def test_coherence_follows_its_definition():
    present = X.toarray() > 0

    def npmi(a, b):
        joint = (present[:, a] & present[:, b]).mean()
        return math.log(joint / present[:, a].mean() / present[:, b].mean()) / -math.log(joint)

    expected = [
        np.mean([npmi(*pair) for pair in itertools.combinations(np.argsort(-t)[:5], 2)]) for t in TOPICS
    ]
    assert_allclose(topic_coherence(TOPICS, X, 5, average=False), expected)
    assert topic_coherence(TOPICS, X.toarray(), 5) == pytest.approx(np.mean(expected))


def test_coherence_of_words_that_are_everywhere_or_nowhere():
    scores = topic_coherence([[1, 1, 0, 0], [0, 0, 1, 1], [1, 0, 1, 0]], [[1, 2, 0, 0]] * 3, 2, average=False)
    assert_allclose(scores, [1, -1, -1])


def test_completion_perplexity_follows_its_definition():
    seen = X.copy()
    seen.data = np.random.default_rng(3).binomial(X.data.astype(int), 0.5).astype(float)
    scored = X - seen
    seen.eliminate_zeros()
    shares = document_topics(seen, TOPICS, 0.3)
    model = shares / shares.sum(axis=1, keepdims=True) @ TOPICS
    expected = np.exp(-scored.data @ np.log(model[scored.nonzero()]) / scored.sum())
    found = completion_perplexity(TOPICS * [[1], [2], [3], [4]], X, doc_topic_prior=0.3, random_state=3)
    assert found == pytest.approx(expected, rel=1e-4)


def test_completion_perplexity_at_its_extremes():
    assert completion_perplexity(np.ones((3, 120)), X) == pytest.approx(120)
    assert completion_perplexity([[1, 0]], [[50, 50]]) == math.inf


def test_completion_perplexity_finds_the_number_of_topics():
    counts, _, _ = known_topics(1500, 200, 6)
    sizes = [2, 4, 6, 9, 12, 24, 48]
    fits = [[LatentDirichletAllocation(k, random_state=s).fit(counts[:500]) for s in range(5)] for k in sizes]
    for n_held_out in (20, 100, 1000):
        held_out = counts[500 : 500 + n_held_out]
        best = [min(completion_perplexity(model, held_out) for model in starts) for starts in fits]
        assert 6 <= sizes[np.argmin(best)] <= 12


@pytest.mark.parametrize(
    ("measure", "topics", "counts", "message"),
    [
        (completion_perplexity, [[1, -1]], [[5, 5]], "Negative values"),
        (completion_perplexity, [[1, 1], [0, 0]], [[5, 5]], "Topic 1 gives no weight"),
        (completion_perplexity, [[1, 1]], [[0.5, 5]], "whole-number"),
        (completion_perplexity, [[1, 1]], [[0, 0]], "too few tokens"),
        (completion_perplexity, [[1, np.nan]], [[5, 5]], "NaN"),
        (topic_coherence, [[1, 1]], [[5, -5]], "Negative values"),
        (topic_coherence, [[1, 1]], [[5, 5, 5]], "3 columns"),
        (topic_coherence, [[1]], [[5]], "at least 2 words"),
        (topic_coherence, LatentDirichletAllocation(), [[5]], "not fitted"),
    ],
)
def test_bad_input(measure, topics, counts, message):
    with pytest.raises(ValueError, match=message):
        measure(topics, counts)
