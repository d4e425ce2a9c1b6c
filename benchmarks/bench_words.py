"""Word vectors.

The corpus is lm1b_heldout in lower case, as a plain file; gensim reads it through `corpus_file`, its fastest
route. Both libraries run with their defaults, which differ only in the learning rate: 0.05 here, 0.025 in
gensim. The rate does not change the work done. Word vectors are float32 in both. The peer of PPMIEmbedding
counts with SciPy and factors with scikit-learn's randomised SVD.
"""

import gzip
from functools import cache
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest
from gensim import models
from sklearn.utils.extmath import randomized_svd

import lowdim
from benchmarks.word_quality import analogies, wordsim
from lowdim._runtime.settings import thread_count
from lowdim.reference import words as reference
from tests.datasets import data_path, normal


def scored(wv):
    """A row holds one figure. The other is kept, and printed."""
    SCORES.append(SimpleNamespace(wordsim=wordsim(wv), analogies=analogies(wv)))
    print(f"\n  WordSim-353 {SCORES[-1].wordsim:.3f}, analogies {SCORES[-1].analogies:.1%}", end="")
    return SCORES[-1].wordsim


SCORES = []
QUALITY = ("WordSim-353 Spearman", scored)


def lines():
    with gzip.open(data_path("lm1b_heldout.txt.gz"), "rt", encoding="utf-8") as file:
        yield from map(str.lower, file)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    path = tmp_path_factory.mktemp("words") / "lm1b.txt"
    path.write_text("".join(lines()), encoding="utf-8")
    return str(path)


@cache
def sentences(n):
    return [line.split() for line in islice(lines(), n)]


def peer(**options):
    return models.Word2Vec(workers=thread_count(), **options).wv


def keyed_vectors(wv):
    theirs = models.KeyedVectors(wv.vector_size)
    theirs.add_vectors(wv.index_to_key, wv.vectors)
    return theirs


def reference_pass(sg, n_windows=2000):
    """The reference on `n_windows` windows, and their share of five epochs over the subsampled corpus."""
    words, tokens = reference.number_words(sentences(200), 1)
    rng = np.random.default_rng(0)
    windows = reference.context_windows(tokens, rng.integers(1, 6, np.sum(tokens >= 0)))[:n_windows]
    vectors = normal(2 * len(words), 100, np.float32).reshape(2, -1, 100) / 100
    negatives = rng.integers(len(words), size=(n_windows, 5))
    return {
        "reference": lambda: reference.word2vec_pass(*vectors, tokens, windows, negatives, sg, 1, (0.05, 0)),
        "reference_share": n_windows / (5 * 5.6e6),
    }


@pytest.mark.parametrize(("name", "sg", "target"), [("skip-gram", 1, 6), ("CBOW", 0, 3)])
def test_word2vec(compare, corpus, name, sg, target):
    compare(
        f"Word2Vec, {name}, lm1b_heldout, 100 dimensions, 5 epochs",
        lambda: lowdim.Word2Vec(sg=sg, random_state=0).fit(corpus).wv_,
        {"gensim": lambda: peer(corpus_file=corpus, sg=sg)},
        quality=QUALITY,
        target=target,
        headline=bool(sg),
        **reference_pass(sg),
    )
    ours, theirs = SCORES[-2:]
    assert ours.wordsim >= theirs.wordsim
    assert ours.analogies >= theirs.analogies


@pytest.mark.parametrize("sg", [1, 0])
def test_word2vec_small(compare, sg):
    text = sentences(500)
    compare(
        f"Word2Vec, {'skip-gram' if sg else 'CBOW'}, 500 sentences as lists",
        lambda: lowdim.Word2Vec(sg=sg).fit(text),
        {"gensim": lambda: peer(sentences=text, sg=sg)},
    )


def ppmi_peer(text):
    words, tokens = reference.number_words(text, 5)
    pmi = reference.positive_pmi(reference.cooccurrences(tokens, len(words), 5))
    left, values, _ = randomized_svd(pmi.astype(np.float32), 100, random_state=0)
    return lowdim.WordVectors(words, left * values**0.5)


def test_ppmi(compare, corpus):
    def from_file():
        with open(corpus, encoding="utf-8") as file:
            return ppmi_peer([line.split() for line in file])

    compare(
        "PPMIEmbedding(100), lm1b_heldout",
        lambda: lowdim.PPMIEmbedding().fit(corpus).wv_,
        {"SciPy and scikit-learn": from_file},
        quality=QUALITY,
    )


def test_ppmi_small(compare):
    text = sentences(500)
    compare(
        "PPMIEmbedding(100), 500 sentences as lists",
        lambda: lowdim.PPMIEmbedding().fit(text),
        {"SciPy and scikit-learn": lambda: ppmi_peer(text)},
    )


@pytest.mark.parametrize("n", [1, 10_000])
def test_word_model_transform(compare, n):
    ours, text = lowdim.Word2Vec(epochs=1).fit(sentences(10_000)), sentences(n)
    theirs = keyed_vectors(ours.wv_)
    compare(
        f"Word2Vec.transform, {'one sentence' if n == 1 else f'{n:,} sentences'}",
        lambda: ours.transform(text),
        {"gensim": lambda: [theirs.get_mean_vector(tokens, pre_normalize=False) for tokens in text]},
    )


def random_vectors(n):
    return lowdim.WordVectors([f"word{i}" for i in range(n)], normal(n, 100))


def test_word_vectors_most_similar(compare):
    ours = random_vectors(40_000)
    theirs = keyed_vectors(ours)
    compare(
        "WordVectors.most_similar, 40,000 × 100",
        lambda: ours.most_similar("word7"),
        {"gensim": lambda: theirs.most_similar("word7")},
    )


@pytest.mark.parametrize("form", ["text", "binary"])
@pytest.mark.parametrize("action", ["save", "load"])
def test_word_vectors_files(compare, action, form, tmp_path):
    ours, path, binary = random_vectors(10_000), str(tmp_path / "vectors"), form == "binary"
    ours.save_word2vec_format(path, binary=binary)
    method, their_method = (getattr(wv, f"{action}_word2vec_format") for wv in (ours, keyed_vectors(ours)))
    compare(
        f"WordVectors, {action} 10,000 × 100 as {form}",
        lambda: method(path, binary=binary),
        {"gensim": lambda: their_method(path, binary=binary)},
    )
