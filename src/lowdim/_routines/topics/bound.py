"""The variational lower bound on the log-likelihood under latent Dirichlet allocation."""

import numpy as np
from scipy.special import digamma, gammaln, xlogy

from lowdim._routines.arrays import Matrix
from lowdim._routines.kullback_leibler import balanced_rows, padded_rows, ratio_product
from lowdim._routines.topics.collapsed import row_sums
from lowdim._routines.transposition import transposed
from lowdim._runtime.pool import map_ranges, map_tasks

# Any Dirichlet parameters give a bound. Collapsed counts are near the best, and these steps close most of
# the gap.
_TIGHTENING_STEPS = 3
_SPECIAL_FUNCTION_SECONDS = 2e-8


def log_likelihood(X: Matrix, own: np.ndarray, other: np.ndarray) -> float:
    """The sum of x log(y) over float64 CSR X, for Y = own @ other.T. The factors come from `padded_rows`."""

    def work(rows: slice) -> float:
        x = X.data[X.indptr[rows.start] : X.indptr[rows.stop]]
        return float(xlogy(x, x).sum()) - ratio_product(X, rows, own, other, True)[1]

    return sum(map_tasks(work, balanced_rows(X, X.nnz * (1e-8 + own[0].nbytes / 1e11))))


def variational_bound(
    X: Matrix, documents: np.ndarray, topics: np.ndarray, priors: tuple[float, float]
) -> tuple[float, float]:
    """The bound's terms for the documents and the topics, from their smoothed counts (n, k) and (k, d)."""
    X, (k, d) = X.astype(np.float64, copy=False), topics.shape
    sizes = topics.sum(axis=1, dtype=np.float64)
    by_word, by_document = padded_rows(topics.T, np.float64), padded_rows(documents, np.float64)
    frequencies, lengths = np.bincount(X.indices, X.data, d), row_sums(X, X.data)

    def word_terms(start: int, stop: int) -> np.ndarray:
        block = by_word[start:stop, :k]
        logs = digamma(block) - digamma(sizes)
        of_topics = _prior_terms(block, logs, priors[1])
        return np.array([frequencies[start:stop] @ _exponentiate(logs, block), of_topics])

    def document_terms(rows: slice) -> float:
        block = by_document[rows, :k]
        counts = block.copy()
        for _ in range(_TIGHTENING_STEPS):
            _exponentiate(digamma(counts), block)
            counts = priors[0] + block * ratio_product(X, rows, by_document, by_word)[0][:, :k]
        totals = counts.sum(axis=1)
        logs = digamma(counts) - digamma(totals)[:, None]
        terms = _prior_terms(counts, logs, priors[0]) + (gammaln(k * priors[0]) - gammaln(totals)).sum()
        return float(terms + lengths[rows] @ _exponentiate(logs, block))

    of_words, of_topics = np.add.reduce(map_ranges(word_terms, d, 3 * d * k * _SPECIAL_FUNCTION_SECONDS))
    seconds = (_TIGHTENING_STEPS + 2) * k * (X.shape[0] * _SPECIAL_FUNCTION_SECONDS + X.nnz * 1e-10)
    of_documents = sum(map_tasks(document_terms, balanced_rows(X, seconds)))
    of_documents += of_words + log_likelihood(X, by_document, by_word)
    return float(of_documents), float(of_topics + (gammaln(d * priors[1]) - gammaln(sizes)).sum())


def raise_bound(
    X: Matrix, documents: np.ndarray, words: np.ndarray, priors: tuple[float, float], n_steps: int
) -> tuple[np.ndarray, np.ndarray]:
    """Steps of variational Bayes on the topic counts of the documents (n, k) and of the words (d, k)."""
    X, k = X.astype(np.float64, copy=False), words.shape[1]
    by_document, by_word = padded_rows(documents, np.float64), padded_rows(words, np.float64)
    columns = transposed(X)

    def recount(counts: Matrix, own: np.ndarray, other: np.ndarray) -> np.ndarray:
        return own[:, :k] * ratio_product(counts, slice(0, len(own)), own, other)[0][:, :k]

    for _ in range(n_steps):
        smoothed = words + priors[1]
        _exponentiate(digamma(documents + priors[0]), by_document[:, :k])
        _exponentiate(digamma(smoothed) - digamma(smoothed.sum(axis=0)), by_word[:, :k])
        documents, words = recount(X, by_document, by_word), recount(columns, by_word, by_document)
    return documents, words


def _prior_terms(counts: np.ndarray, expected_logs: np.ndarray, prior: float) -> float:
    return float(((prior - counts) * expected_logs + (gammaln(counts) - gammaln(prior))).sum())


def _exponentiate(logs: np.ndarray, out: np.ndarray) -> np.ndarray:
    """out = exp(logs - peaks). Returns the peak of each row, without which small priors would underflow."""
    peaks = logs.max(axis=1)
    np.exp(np.maximum(logs - peaks[:, None], -100), out=out)
    return peaks
