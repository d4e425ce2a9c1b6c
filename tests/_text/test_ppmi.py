import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from lowdim import PPMIEmbedding, config_context
from lowdim._routines.words import ppmi
from lowdim._routines.words.corpus import read_corpus
from lowdim.reference import words as reference
from tests.sentences import topic_purity, topical, zipf


@pytest.mark.usefixtures("small_tasks")
@pytest.mark.parametrize("block", [2**23, 1000])
@pytest.mark.parametrize(("window", "shrink"), [(1, True), (5, True), (40, True), (4, False)])
def test_counts_match_the_reference(block, window, shrink, monkeypatch):
    monkeypatch.setattr(ppmi, "_BLOCK_TOKENS", block)
    sentences = [*zipf(), [f"v{i}" for i in range(4500)]]
    words, tokens = reference.number_words(sentences, 1)
    with read_corpus(sentences, 1, None) as corpus:
        counts = ppmi.cooccurrences(corpus, window, shrink)
    assert counts.has_canonical_format
    assert (counts != reference.cooccurrences(tokens, len(words), window, shrink)).nnz == 0


@pytest.mark.usefixtures("tier", "small_tasks")
@pytest.mark.parametrize(("context", "singular"), [(0.75, 0.5), (1, 0), (0, 1)])
def test_vectors_match_the_reference(context, singular):
    sentences = [*zipf(400), ["alone"], ["alone"]]
    fitted = PPMIEmbedding(6, min_count=2, context_exponent=context, singular_exponent=singular).fit(
        sentences
    )
    words, tokens = reference.number_words(sentences, 2)
    pmi = reference.positive_pmi(reference.cooccurrences(tokens, len(words), 5), context)
    expected = reference.ppmi_vectors(pmi, 6, singular)
    expected *= np.sign(np.sum(expected * fitted.wv_.vectors, axis=0))
    assert_allclose(fitted.wv_.vectors, expected, atol=1e-3 * np.abs(expected).max())
    assert_allclose(fitted.singular_values_, np.linalg.svd(pmi.toarray(), compute_uv=False)[:6], rtol=1e-5)
    assert_array_equal(fitted.wv_["alone"], 0)


def test_finds_the_topics():
    assert topic_purity(PPMIEmbedding(4).fit(topical()[0]).wv_) == 1


def test_columns_beyond_the_rank_are_zero():
    fitted = PPMIEmbedding(5, min_count=1).fit([["a", "b"]])
    assert_allclose(fitted.singular_values_, [np.log(2), np.log(2), 0, 0, 0], rtol=1e-6)
    assert_allclose(fitted.wv_.vectors @ fitted.wv_.vectors.T, np.log(2) * np.eye(2), atol=1e-6)


def test_words_with_no_association_get_zeros():
    assert_array_equal(PPMIEmbedding(3).fit([["a"] * 9]).wv_.vectors, [[0, 0, 0]])


def test_too_many_pairs_are_refused():
    with config_context(memory_limit=1e6), pytest.raises(MemoryError, match="Lower window"):
        PPMIEmbedding(2, window=500, min_count=1).fit([[f"w{i}" for i in range(1000)]])
