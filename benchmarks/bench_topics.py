"""Topic models.

Latent Dirichlet allocation stops by its default rule, and must reach the held-out perplexity of tomotopy's
200 Gibbs sweeps from the same priors. Loading the documents into tomotopy is not timed. The references are
the bare updates of a tenth of the documents, scaled to as many passes as lowdim runs.
"""

import gzip

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn import decomposition
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.pipeline import make_pipeline

import lowdim
from lowdim._runtime.settings import thread_count
from lowdim.quality import completion_perplexity
from lowdim.reference import topics as reference
from tests.corpora import known_topics
from tests.datasets import data_path

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
every_model = pytest.mark.parametrize("name", ["LSA", "PLSA", "LatentDirichletAllocation"])


@pytest.fixture(scope="module")
def news():
    """The counts of the training posts, shuffled, and of the test posts."""

    def posts(part):
        with gzip.open(data_path(f"20news_{part}.tsv.gz"), "rt", encoding="utf-8", newline="\n") as lines:
            return [line.partition("\t")[2] for line in lines]

    vectorizer = CountVectorizer(min_df=5, max_df=0.5, stop_words="english")
    train = sp.csr_array(vectorizer.fit_transform(posts("train")))
    return train[np.random.default_rng(0).permutation(train.shape[0])], vectorizer.transform(posts("test"))


def held_out(X):
    return "completion perplexity", lambda model: completion_perplexity(model, X)


def gibbs_sampler(X, k):
    tomotopy = pytest.importorskip("tomotopy")
    loaded = tomotopy.LDAModel(k=k, alpha=1 / k, eta=1 / k, seed=0)
    for start, stop in zip(X.indptr, X.indptr[1:], strict=False):
        loaded.add_doc(list(map(str, np.repeat(X.indices[start:stop], X.data[start:stop].astype(int)))))

    loaded.train(0, workers=1)  # Only a prepared model can be copied.

    def fit():
        model, topics = loaded.copy(), np.zeros((k, X.shape[1]))
        model.train(200, workers=thread_count())
        topics[:, list(map(int, model.used_vocabs))] = [model.get_topic_word_dist(t) for t in range(k)]
        return topics

    return fit


def lda(k, **params):
    return lowdim.LatentDirichletAllocation(k, random_state=0, **params)


def peer_lda(k, **params):
    return decomposition.LatentDirichletAllocation(k, random_state=0, **params)


def peer_plsa(k):
    return decomposition.NMF(k, beta_loss="kullback-leibler", solver="mu", random_state=0)


def peer_lsa(k):
    return make_pipeline(TfidfTransformer(), decomposition.TruncatedSVD(k, random_state=0))


def compare_lda(compare, work, X, test, k, **row_options):
    part, rng = X[::10], np.random.default_rng(0)
    documents, words = (rng.random((n, k), X.dtype) + 1 / k for n in part.shape)
    sides, sizes = [(part, documents, words), (part.T.tocsr(), words, documents)], words.sum(axis=0)
    return compare(
        f"LatentDirichletAllocation({k}), {work}, {X.dtype}",
        lambda: lda(k).fit(X),
        {"tomotopy": gibbs_sampler(X, k)},
        reference=lambda: [reference.collapsed_update(*side, sizes, (1 / k, 1 / k)) for side in sides],
        reference_share=part.nnz / X.nnz / lda(k).fit(X).n_iter_,
        quality=held_out(test),
        **row_options,
    )


def compare_plsa(compare, work, X, k, **row_options):
    def factors(model):
        return model.fit_transform(X), model.components_

    def log_likelihood(result):
        W, H = (factor.astype(np.float64) for factor in result)
        entries = X.tocoo()
        model = np.einsum("ik,ik->i", W[entries.row], H.T[entries.col]) / (W @ H.sum(axis=1))[entries.row]
        return entries.data @ np.log(np.maximum(model, 1e-12)) / entries.data.sum(dtype=np.float64)

    part, rng = X[::10], np.random.default_rng(0)
    shares, topics = rng.random((part.shape[0], k), X.dtype), rng.random((k, X.shape[1]), X.dtype)
    return compare(
        f"PLSA({k}).fit_transform, {work}, {X.dtype}",
        lambda: factors(lowdim.PLSA(k)),
        {"scikit-learn": lambda: factors(peer_plsa(k))},
        reference=lambda: reference.plsa_update(part, shares, topics),
        reference_share=part.nnz / X.nnz / lowdim.PLSA(k).fit(X).n_iter_,
        quality=("log-likelihood per token", log_likelihood),
        **row_options,
    )


def compare_lsa(compare, work, X, k):
    compare(
        f"LSA({k}).fit_transform, {work}, {X.dtype}",
        lambda: lowdim.LSA(k, random_state=0).fit_transform(X),
        {"scikit-learn": lambda: peer_lsa(k).fit_transform(X)},
        quality=("share of squares kept", lambda Z: np.square(Z, dtype=np.float64).sum() / len(Z)),
    )


@pytest.mark.parametrize(("k", "dtype"), [(20, "float32"), (20, "float64"), (100, "float64")])
def test_topics_dirichlet(compare, news, k, dtype):
    X, headline = news[0].astype(dtype), k == 100
    row = compare_lda(compare, "20 Newsgroups", X, news[1], k, target=4, headline=headline)
    assert row["ours"]["quality"] <= row["peer"]["quality"]


def test_topics_plsa(compare, news, dtype):
    row = compare_plsa(compare, "20 Newsgroups", news[0].astype(dtype), 20, target=15)
    assert row["ours"]["quality"] >= row["peer"]["quality"]


def test_topics_lsa(compare, news, dtype):
    compare_lsa(compare, "20 Newsgroups", news[0].astype(dtype), 100)


def test_topics_partial_fit(compare, news):
    X = news[0].astype(np.float64)
    compare(
        "LatentDirichletAllocation(20).partial_fit, one pass over 20 Newsgroups, float64",
        lambda: lda(20, total_samples=X.shape[0]).partial_fit(X),
        {"scikit-learn": lambda: peer_lda(20, total_samples=X.shape[0]).partial_fit(X)},
        quality=held_out(news[1]),
    )


@every_model
def test_topics_small(compare, dtype, name):
    counts = known_topics(1000, 100, 5)[0].astype(dtype)
    counts = counts[:, counts[:500].sum(axis=0) > 0]
    X, work = counts[:500], f"500 × {counts.shape[1]}"
    if name == "LatentDirichletAllocation":
        compare_lda(compare, work, X, counts[500:], 5)
    else:
        (compare_plsa if name == "PLSA" else compare_lsa)(compare, work, X, 5)


@every_model
def test_topics_one_row(compare, news, dtype, name):
    X, row = news[0][:500].astype(dtype), news[1][:1].astype(dtype)
    ours = getattr(lowdim, name)(20, random_state=0).fit(X)
    theirs = {"LSA": peer_lsa, "PLSA": peer_plsa, "LatentDirichletAllocation": peer_lda}[name](20).fit(X[:40])
    if name != "LSA":
        theirs.components_ = ours.components_
        theirs.exp_dirichlet_component_ = getattr(ours, "exp_dirichlet_component_", None)
    compare(
        f"{name}(20).transform, one post of 20 Newsgroups, {dtype}",
        lambda: ours.transform(row),
        {"scikit-learn": lambda: theirs.transform(row)},
    )
