"""How well topics hang together, and how well they predict unseen text."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from lowdim._base.data import check_matrix, require_non_negative
from lowdim._base.parameters import BOOLEAN, RANDOM_STATE, generator, integer, number
from lowdim._routines.arrays import Matrix
from lowdim._routines.kullback_leibler import padded_rows
from lowdim._routines.topics.bound import log_likelihood
from lowdim._routines.topics.collapsed import Inference, document_topics
from lowdim._text.topic_model import (
    LARGEST_COUNT,
    as_counts,
    proportions,
    refuse_text,
    top_columns,
    topic_weights,
)


def topic_coherence(
    model: BaseEstimator | ArrayLike, X: Matrix, n: int = 10, *, average: bool = True
) -> float | np.ndarray:
    """The mean normalised pointwise mutual information (NPMI) of each topic's top words. Higher is better.

    A pair of words scores `log(P(a, b) / (P(a) P(b))) / -log P(a, b)`, where P is the share of the documents
    that hold them: 1 if they only occur together, 0 if they are independent, and -1 if they never meet.

    Parameters
    ----------
    model : fitted estimator or array-like of shape (n_topics, n_words)
        An estimator with `components_`, or any library's topic-word weights.
    X : sparse matrix or array-like of shape (n_documents, n_words)
        Word counts of the documents in which to look for the pairs.
    n : int, default=10
        The number of top words of each topic.
    average : bool, default=True
        Return the mean over the topics, or else a value for each.

    Returns
    -------
    float or ndarray of shape (n_topics,)

    References
    ----------
    Lau, Newman and Baldwin (2014), "Machine reading tea leaves: automatically evaluating topic coherence and
    topic model quality".

    Examples
    --------
    >>> from lowdim.quality import topic_coherence
    >>> counts = [[2, 1, 0], [1, 1, 0], [0, 0, 3]]
    >>> topic_coherence([[5, 4, 0], [5, 0, 4]], counts, n=2, average=False)
    array([ 1., -1.])
    """
    integer(2).check("n", n)
    BOOLEAN.check("average", average)
    topics, X = _topics_and_counts(model, X, "topic_coherence")
    if X.shape[1] < 2:
        raise ValueError("Coherence needs a vocabulary of at least 2 words.")
    tops = top_columns(topics, n)
    used, positions = np.unique(tops.ravel(), return_inverse=True)
    present = X[:, used].tocsc().sign().astype(np.float64)
    columns = (present[:, top] for top in positions.reshape(tops.shape))
    scores = np.array([_mean_npmi((words.T @ words).toarray() / X.shape[0]) for words in columns])
    return float(scores.mean()) if average else scores


def completion_perplexity(
    model: BaseEstimator | ArrayLike, X: Matrix, *, doc_topic_prior: float = 0.1, random_state: Any = 0
) -> float:
    """The perplexity of half of each held-out document, given topic shares inferred from the other half.

    Lower is better. Only the topics come from the model, so any library's are scored alike. Unlike a
    variational bound it rises again when there are too many topics, and so can choose their number.

    Parameters
    ----------
    model : fitted estimator or array-like of shape (n_topics, n_words)
        An estimator with `components_`, or non-negative topic-word weights. Each row is scaled to sum to 1.
    X : sparse matrix or array-like of shape (n_documents, n_words)
        Whole-number word counts of documents that the model has not seen.
    doc_topic_prior : float, default=0.1
        The pseudo-count of each topic in a document.
    random_state : int, RandomState, Generator or None, default=0
        Seeds the coin that sends each token to one half. Compare models under one seed.

    Returns
    -------
    float
        Infinite if a scored word has no weight in any topic.

    References
    ----------
    Wallach et al. (2009), "Evaluation methods for topic models".

    Examples
    --------
    >>> from lowdim.quality import completion_perplexity
    >>> topics = [[1, 1, 0, 0], [0, 0, 1, 1]]
    >>> round(completion_perplexity(topics, [[50, 50, 0, 0], [0, 0, 50, 50]]), 1)
    2.0
    """
    number(1e-8, LARGEST_COUNT, "[]").check("doc_topic_prior", doc_topic_prior)
    RANDOM_STATE.check("random_state", random_state)
    topics, X = _topics_and_counts(model, X, "completion_perplexity")
    require_non_negative(topics, "completion_perplexity as topics")
    if not topics.any(axis=1).all():
        raise ValueError(f"Topic {topics.any(axis=1).argmin()} gives no weight to any word.")
    tokens = X.data.astype(np.int64)
    if (tokens != X.data).any():
        raise ValueError("completion_perplexity splits tokens, so X must hold whole-number counts.")
    first_half = generator(random_state).binomial(tokens, 0.5)
    seen, scored = _with_counts(X, first_half), _with_counts(X, tokens - first_half)
    if not scored.nnz:
        raise ValueError("X has too few tokens: none fell in the half that is scored.")
    if not topics.max(axis=0)[scored.indices].all():
        return math.inf
    topics = proportions(topics.astype(np.float64, copy=False))
    shares = proportions(document_topics(seen, topics, np.ones(len(topics)), Inference(doc_topic_prior)))
    total = log_likelihood(scored, padded_rows(shares, np.float64), padded_rows(topics.T, np.float64))
    return math.exp(-total / scored.data.sum())


def _topics_and_counts(model: BaseEstimator | ArrayLike, X: Matrix, user: str) -> tuple[np.ndarray, Matrix]:
    refuse_text(X)
    topics, X = topic_weights(model), as_counts(check_matrix(X, sparse=True), user)
    if X.shape[1] != topics.shape[1]:
        raise ValueError(f"X has {X.shape[1]} columns, but the topics have {topics.shape[1]} words.")
    return topics, X


def _with_counts(X: Matrix, counts: np.ndarray) -> Matrix:
    part = type(X)((counts.astype(np.float64), X.indices, X.indptr), X.shape, copy=True)
    part.eliminate_zeros()
    return part


def _mean_npmi(together: np.ndarray) -> float:
    first, second = np.triu_indices(len(together), 1)
    joint, alone = together[first, second], together.diagonal()
    with np.errstate(divide="ignore", invalid="ignore"):
        npmi = np.log(alone[first] * alone[second]) / np.log(joint) - 1
    return float(np.select([joint == 0, joint == 1], [-1, 1], npmi).mean())
