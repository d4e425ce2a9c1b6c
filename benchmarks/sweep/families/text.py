import numpy as np
import scipy.sparse as sp
from gensim import models

import lowdim
from benchmarks.bench_topics import peer_lda, peer_lsa, peer_plsa
from benchmarks.bench_words import ppmi_peer
from benchmarks.sweep.families.factorization import to_peer_loss
from benchmarks.sweep.method import Method, estimator, function
from lowdim import quality
from lowdim._runtime.settings import thread_count


def counts(data):
    return data.sparse or (data.dtype == "uint8" and data.rows < 2000)


def cross_entropy(model, data):
    """Of the counts, under each document's distribution over words."""
    X, weights = sp.coo_array(data.X), model.transform(data.X) @ model.components_
    chances = weights[X.row, X.col] / weights.sum(axis=1)[X.row]
    return -X.data @ np.log(np.maximum(chances, 1e-30))


def topics(name, peer, label="", loss=None, **params):
    def ours(data):
        return getattr(lowdim, name)(data.k, random_state=0, **params)

    def theirs(data):
        return peer(data.k, **params)

    contender = to_peer_loss(ours, theirs, loss, "transform") if loss else estimator(ours, "transform")
    peers = {"scikit-learn": estimator(theirs, "transform")}
    return Method(f"{name} {label}".strip(), contender, peers, suits=counts)


def topic_measures(data):
    model = lowdim.PLSA(data.k, max_iter=5).fit(data.X)
    for name in ("completion_perplexity", "topic_coherence"):
        yield name, lambda name=name: getattr(quality, name)(model, data.new)


def sentences(data):
    """A row's columns as its words, in a random order."""
    rng, X = np.random.default_rng(0), data.X
    words = np.array([f"word{j}" for j in range(data.columns)], object)
    return [list(words[rng.permutation(row)]) for row in np.split(X.indices, X.indptr[1:-1])]


def word_calls(fit, mean_vectors):
    def contender(data):
        text, fitted = sentences(data), []
        yield "fit", lambda: fitted.append(fit(text, 10 * data.size))
        model = fitted[-1]
        vectors = getattr(model, "wv_", model)
        yield "transform", lambda: mean_vectors(model, text)
        yield "one row", lambda: mean_vectors(model, text[:1])
        yield "most_similar", lambda: vectors.most_similar(vectors.index_to_key[3])

    return contender


def word2vec(name, sg):
    """Both get gensim's `sample`. Below 1,000 words lowdim's default trains on more of the tokens."""
    ours = word_calls(
        lambda text, size: lowdim.Word2Vec(size, sg=sg, sample=1e-3).fit(text),
        lambda model, text: model.transform(text),
    )
    theirs = word_calls(
        lambda text, size: models.Word2Vec(text, vector_size=size, sg=sg, workers=thread_count()).wv,
        lambda vectors, text: [vectors.get_mean_vector(words, pre_normalize=False) for words in text],
    )
    return Method(f"Word2Vec {name}", ours, {"gensim": theirs}, suits=lambda data: data.sparse)


def on_sentences(fit):
    return lambda data: function(lambda text: fit(text), "fit")(sentences(data))


METHODS = [
    topics("LSA", peer_lsa),
    topics("PLSA", peer_plsa, loss=cross_entropy),
    topics("LatentDirichletAllocation", peer_lda),
    topics("LatentDirichletAllocation", peer_lda, "online", learning_method="online", max_iter=3),
    Method("topic measures", topic_measures, suits=lambda data: data.sparse),
    word2vec("CBOW", 0),
    word2vec("skip-gram", 1),
    Method(
        "PPMIEmbedding",
        on_sentences(lambda text: lowdim.PPMIEmbedding().fit(text)),
        {"SciPy and scikit-learn": on_sentences(ppmi_peer)},
        suits=lambda data: data.sparse and data.columns > 100,
    ),
]
