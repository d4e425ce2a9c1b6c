import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import gammaln
from sklearn import decomposition
from sklearn.exceptions import ConvergenceWarning

from lowdim import LatentDirichletAllocation
from lowdim._routines.topics.collapsed import Inference
from lowdim._routines.topics.learning import OnlineLearner, Schedule
from lowdim.reference import topics as reference
from tests.corpora import known_topics, worst_topic_error

X, TOPICS, SHARES = known_topics()


def model(k=4, **params):
    return LatentDirichletAllocation(k, **{"random_state": 0} | params)


@pytest.mark.parametrize("method", ["batch", "online"])
def test_defaults_recover_known_topics(method, dtype):
    fitted = model(learning_method=method).fit(X.astype(dtype))
    assert worst_topic_error(fitted.components_, TOPICS) < 0.08
    order = (TOPICS @ fitted.components_.T).argmax(axis=1)
    assert np.abs(fitted.transform(X)[:, order] - SHARES).mean() < 0.05
    assert fitted.components_.dtype == dtype
    assert len(fitted.loss_curve_) == fitted.n_iter_
    assert fitted.loss_curve_[-1] < fitted.loss_curve_[0]


def test_components_and_documents_are_pseudo_counts():
    fitted = model(doc_topic_prior=0.3, topic_word_prior=0.05).fit(X)
    assert_allclose(fitted.components_.sum(axis=0), X.sum(axis=0) + 4 * 0.05, rtol=1e-12)
    assert_allclose(fitted.transform(X, normalize=False).sum(axis=1), X.sum(axis=1) + 4 * 0.3)
    assert_array_equal(
        model().fit_transform(X, normalize=False), model().fit(X).transform(X, normalize=False)
    )


def test_partial_fit_learns_a_stream():
    stream, topics, _ = known_topics(6000)
    fitted = model(total_samples=6000)
    for start in range(0, 6000, 500):
        fitted.partial_fit(stream[start : start + 500])
    assert worst_topic_error(fitted.components_, topics) < 0.04
    assert fitted.n_batch_iter_ == 1 + 12 * 4
    assert fitted.components_.sum() == pytest.approx(stream.sum(), rel=0.01)


def test_partial_fit_continues_a_fit_and_leaves_its_arrays_alone():
    fitted = model(total_samples=300).fit(X)
    before, copy = fitted.components_, fitted.components_.copy()
    fitted.partial_fit(X.astype(np.float32)).partial_fit(sp.csr_array((3, 120)))
    assert_array_equal(before, copy)
    assert 0 < worst_topic_error(fitted.components_, copy / copy.sum(axis=1, keepdims=True)) < 0.02


@pytest.mark.parametrize("decay", [0, 0.1, 0.7])
def test_online_pass_matches_the_plain_recurrence(decay):
    counts = np.random.default_rng(0).exponential(size=(120, 4))
    learner = OnlineLearner(X, counts.copy(), 0.1, Inference(0.2, 5, 0), Schedule(32, 2, decay, 1000), 1)
    learner.run_pass()
    for number, start in enumerate(range(0, 300, 32), 1):
        batch, words, rate = X[start : start + 32], counts + 0.1, (2 + number) ** -decay
        documents = reference.document_topics(batch, words.T, 0.2, 5)
        found, _ = reference.collapsed_update(
            batch.T.tocsr(), words, documents, words.sum(axis=0), (0.1, 0.2), (False, True)
        )
        counts = (1 - rate) * counts + rate * 1000 / batch.shape[0] * found
    assert_allclose(learner.counts, counts, rtol=1e-8, atol=1e-10)


@pytest.mark.parametrize("prior", [None, 1e-3])
def test_score_and_perplexity_are_those_of_scikit_learn(prior):
    ours = model(topic_word_prior=prior, total_samples=900).fit(X)
    theirs = decomposition.LatentDirichletAllocation(4, topic_word_prior=prior, max_iter=0, total_samples=900)
    theirs.fit(X[:2]).components_ = ours.components_
    theirs.exp_dirichlet_component_ = ours.exp_dirichlet_component_
    assert ours.score(X) == pytest.approx(theirs.score(X), rel=1e-3)
    assert ours.perplexity(X) == pytest.approx(theirs.perplexity(X), rel=3e-3)
    assert ours.perplexity(X, True) == pytest.approx(theirs.perplexity(X, True), rel=3e-3)
    assert ours.bound_ == pytest.approx(ours.perplexity(X), rel=1e-3)


def test_bound_is_exact_for_one_topic():
    counts = X.sum(axis=0) + 1
    evidence = gammaln(counts).sum() - gammaln(counts.sum()) + gammaln(120)
    assert model(1).fit(X).score(X) == pytest.approx(evidence, rel=1e-10)


def test_takes_the_parameters_of_scikit_learn():
    theirs, ours = (
        decomposition.LatentDirichletAllocation().get_params(),
        LatentDirichletAllocation().get_params(),
    )
    assert {name for name in theirs if ours[name] != theirs[name]} == {"max_iter"}


def test_tiny_corpora_converge():
    rng = np.random.default_rng(0)
    corpora = [[[6, 2, 0, 0], [0, 0, 1, 4]], *(rng.poisson(1, (n, 3 * n)) for n in range(2, 10))]
    assert max(model(10).fit(counts).n_iter_ for counts in corpora) < 300


def test_stopping():
    with pytest.warns(ConvergenceWarning, match="max_iter=3") as caught:
        assert model(max_iter=3).fit(X).n_iter_ == 3
    assert caught[0].filename == __file__
    assert model(max_iter=70, tol=0).fit(X).n_iter_ == 70
    assert model(evaluate_every=2, perp_tol=1e3).fit(X).n_iter_ == 4


@pytest.mark.parametrize("method", ["batch", "online"])
@pytest.mark.parametrize("scale", [1e-30, 1, 1e13])
def test_zero_priors_and_extreme_counts_stay_finite(method, scale, dtype):
    counts = (np.pad(X[:40].toarray(), (0, 1)) * scale).astype(dtype)
    fitted = model(doc_topic_prior=0, topic_word_prior=0, learning_method=method, max_iter=20, tol=0)
    shares = fitted.fit(counts).transform(np.vstack([counts, np.eye(121, dtype=dtype)[-1]]))
    assert_allclose(shares.sum(axis=1), 1, rtol=1e-5)
    assert np.isfinite([*fitted.loss_curve_, fitted.score(counts)]).all()


@pytest.mark.parametrize("method", ["batch", "online"])
@pytest.mark.parametrize("seed", range(3))
def test_a_tiny_corpus_gets_distinct_topics(method, seed, dtype):
    X = np.kron(np.eye(2), 1 - np.eye(3)).astype(dtype)
    model = LatentDirichletAllocation(2, learning_method=method, random_state=seed).fit(X)
    shares = model.transform(X)
    assert shares.max(axis=1).min() > 0.7
    assert shares.argmax(axis=1).tolist() in ([0, 0, 0, 1, 1, 1], [1, 1, 1, 0, 0, 0])
    assert model.components_.dtype == dtype
    assert model.components_.sum() == pytest.approx(X.sum() + 6, rel=1e-5)


def test_normalising_the_components_leaves_the_model_alone():
    X = np.random.default_rng(0).poisson(1, (40, 12))
    model = LatentDirichletAllocation(3, random_state=0).fit(X)
    before = model.transform(X)
    model.components_ /= model.components_.sum(axis=1, keepdims=True)
    np.testing.assert_array_equal(model.transform(X), before)
