"""Learn the topics of latent Dirichlet allocation, from a whole corpus or from batches of it."""

import math
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from lowdim._routines.arrays import Matrix, with_values
from lowdim._routines.blocks import SINGLE
from lowdim._routines.kullback_leibler import padded_rows
from lowdim._routines.topics.bound import raise_bound
from lowdim._routines.topics.collapsed import (
    Inference,
    Side,
    even_documents,
    fit_documents,
    plan,
    row_sums,
    side_of,
    sweep,
)
from lowdim._routines.transposition import transposed
from lowdim._runtime.cpu import loops

# Small corpora can swing for ever under the full momentum, so each rise of the loss takes some away.
_MOMENTUM, _MOMENTUM_CUT = 0.85, 0.1
# Topics part from a nearly symmetric start. Hurrying that stage settles on worse ones.
_PLAIN_ITERATIONS = 10
_WINDOW = 5
# The topics move little between two passes, so a document goes on from its last counts for a few steps.
_REVISIT_STEPS = 5
_START_DOCUMENTS, _START_PASSES, _START_NOISE = 2000, 20, 0.3
_LEAST_CONTRAST, _PARTING_STEPS, _PARTING_NOISE = 0.1, 100, 0.03


class Schedule(NamedTuple):
    """Batch t replaces the share (offset + t)^-decay of the counts, and stands for `n_documents`."""

    batch_size: int
    offset: float
    decay: float
    n_documents: float


class BatchLearner:
    """Alternates between recounting every document and every word."""

    def __init__(self, X: Matrix, k: int, priors: tuple[float, float], rng: np.random.Generator) -> None:
        self._X, self._k, self._n_passes = X, k, 0
        self._momentum, self._loss = _MOMENTUM, math.inf
        self._n_tokens = _n_tokens(X)
        # Rounding is far below any useful tolerance, so the search runs in float32.
        self._by_document = with_values(X, X.data.astype(SINGLE, copy=False))
        self._by_word = by_word = transposed(self._by_document)
        shares = rng.standard_exponential((X.shape[1], k), SINGLE) + np.float32(1e-6)
        shares *= (row_sums(by_word, by_word.data) / shares.sum(axis=1))[:, None]
        self._documents = even_documents(self._by_document, k, priors[0])
        self._words = side_of(shares, priors[1], SINGLE)
        self._sizes = self._words.smoothed[:, :k].sum(axis=0, dtype=np.float64)
        self._tasks = plan(X, self._documents), plan(by_word, self._words)

    def run_pass(self) -> float:
        """Returns the loss per token before the pass."""
        self._n_passes += 1
        documents, words, sizes = self._documents, self._words, self._sizes
        push = self._momentum if self._n_passes > _PLAIN_ITERATIONS else 0.0
        done = sweep(self._by_document, self._tasks[0], documents, words, sizes, momentum=push, measure=True)
        self._sizes = sweep(self._by_word, self._tasks[1], words, documents, sizes, momentum=push).sizes
        before, self._loss = self._loss, -done.log_likelihood / self._n_tokens
        if push and self._loss > before:
            self._momentum = max(push - _MOMENTUM_CUT, 0.0)
        return self._loss

    def counts(self) -> tuple[np.ndarray, np.ndarray]:
        """The topic counts of the documents (n, k) and of the words (d, k), in the type of X."""
        X, k = self._X, self._k
        words = self._words.plain[:, :k].astype(np.float64)
        # Each word's counts add up to its frequency, to the precision of X.
        found = words.sum(axis=1)
        words *= (np.bincount(X.indices, X.data, X.shape[1]) / np.where(found > 0, found, 1))[:, None]
        return self._documents.plain[:, :k].astype(X.dtype), words.astype(X.dtype, copy=False)


def starting_counts(
    X: Matrix, k: int, priors: tuple[float, float], n_documents: float, rng: np.random.Generator
) -> np.ndarray:
    """A start (d, k) for `OnlineLearner`, with as many tokens as `n_documents` like those of X.

    Online steps are too small to part the topics quickly, so a sample is fitted in batch. Noise keeps the
    words that it lacks or misplaces free to move.
    """
    sample = X[:: -(-X.shape[0] // _START_DOCUMENTS)]
    learner = BatchLearner(sample, k, priors, rng)
    for _ in range(_START_PASSES):
        learner.run_pass()
    counts = learner.counts()[1]
    noise = rng.standard_exponential(counts.shape) * (_START_NOISE * _n_tokens(sample) / counts.size)
    return (((1 - _START_NOISE) * counts + noise) * (n_documents / sample.shape[0])).astype(X.dtype)


class OnlineLearner:
    """Blends each batch of X into the words' `counts` (d, k), which it may overwrite."""

    def __init__(
        self,
        X: Matrix,
        counts: np.ndarray,
        word_prior: float,
        inference: Inference,
        schedule: Schedule,
        next_batch: int,
    ) -> None:
        self.counts, self.next_batch = np.ascontiguousarray(counts, X.dtype), next_batch
        self._X, self._word_prior, self._inference, self._schedule = X, word_prior, inference, schedule
        self._totals = counts.sum(axis=0, dtype=np.float64)
        # A batch costs only its own words: the decay of all the counts waits in this factor.
        self._decay = 1.0
        self._documents, self._revisiting = np.zeros((X.shape[0], counts.shape[1]), X.dtype), False
        self._numbers, self._room = np.full(len(counts), -1, np.int32), [counts[:0]]

    def run_pass(self) -> float:
        """Returns the loss per token, of each batch before it was learned."""
        X, size = self._X, self._schedule.batch_size
        total = sum(self._learn(slice(start, start + size)) for start in range(0, X.shape[0], size))
        self._revisiting = True
        self._apply_decay()
        return -total / _n_tokens(X)

    def _learn(self, rows: slice) -> float:
        batch, used = self._batch(rows)
        if not len(used):
            return 0.0
        (d, k), kernel = self.counts.shape, loops("batches", batch.dtype)
        sizes, words = self._totals + d * self._word_prior, self._room_for(len(used))
        kernel.read_words(self.counts, used, self._decay, self._word_prior, words.smoothed)
        inference, start = self._inference, None
        if self._revisiting:
            inference = inference._replace(max_steps=min(inference.max_steps, _REVISIT_STEPS))
            start = self._documents[rows]
        documents, log_likelihood = fit_documents(batch, words, sizes, inference, True, start)
        self._documents[rows] = documents.plain[:, :k]
        by_word = transposed(batch)
        sweep(by_word, plan(by_word, words), words, documents, sizes)
        _, offset, exponent, n_documents = map(float, self._schedule)
        rate = (offset + self.next_batch) ** -exponent
        self._decay *= 1 - rate
        if self._decay < 1e-4:
            self._apply_decay()
        weight, found = rate * n_documents / batch.shape[0], np.zeros(k)
        kernel.add_words(words.plain, used, weight / self._decay, self.counts, found)
        self._totals = (1 - rate) * self._totals + weight * found
        self.next_batch += 1
        return log_likelihood

    def _batch(self, rows: slice) -> tuple[Matrix, np.ndarray]:
        """These documents with a column for each word that they use, and those words."""
        X, pointers = self._X, self._X.indptr[rows.start : rows.stop + 1]
        words = X.indices[pointers[0] : pointers[-1]]
        used, columns = np.empty(len(words), np.intp), np.empty(len(words), np.int32)
        n_used = loops("batches", X.dtype).renumber(words, self._numbers, used, columns)
        parts = X.data[pointers[0] : pointers[-1]], columns, pointers - pointers[0]
        return sp.csr_array(parts, shape=(len(pointers) - 1, n_used)), used[:n_used]

    def _room_for(self, n_words: int) -> Side:
        """The batches share one pair of arrays, whose padding stays zero."""
        if len(self._room[0]) < n_words:
            zeros = np.zeros((n_words + n_words // 4, self.counts.shape[1]), self.counts.dtype)
            self._room = [padded_rows(zeros, zeros.dtype) for _ in range(2)]
        return Side(self._room[0][:n_words], self._room[1][:n_words], self._word_prior, holds=False)

    def _apply_decay(self) -> None:
        self.counts *= self._decay
        self._decay = 1.0


def are_alike(words: np.ndarray) -> bool:
    """Whether moving a small share of the tokens in these counts (d, k) would make all the topics equal."""
    sizes = words.sum(axis=0, dtype=np.float64)
    if len(sizes) == 1 or not sizes.any():
        return False
    gaps = np.outer(words.sum(axis=1), (sizes / sizes.sum()).astype(words.dtype))
    gaps -= words
    return bool(np.abs(gaps, out=gaps).sum(dtype=np.float64) < 2 * _LEAST_CONTRAST * sizes.sum())


def part_topics(
    X: Matrix, words: np.ndarray, priors: tuple[float, float], max_steps: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """New counts of the documents (n, k) and the words (d, k), from topics that are alike.

    Where few words repeat, a token left out says little about itself, and collapsed updates settle on equal
    topics: the mean over all the ways to label them. Variational Bayes commits to one way.
    """
    k = words.shape[1]
    start = words * rng.uniform(1 - _PARTING_NOISE, 1 + _PARTING_NOISE, words.shape)
    even = even_documents(X, k, priors[0]).plain[:, :k].astype(np.float64)
    documents, words = raise_bound(X, even, start, priors, min(max_steps, _PARTING_STEPS))
    return documents.astype(X.dtype), words.astype(X.dtype)


def has_settled(losses: list[float], tol: float) -> bool:
    """Whether the loss moves by less than `tol` of its whole fall in each pass.

    Measured against the loss itself, the slow first steps away from equal topics would pass for the end. The
    first two losses are those of the start.
    """
    if tol == 0 or len(losses) < _WINDOW + 3:
        return False
    return bool(np.ptp(losses[-_WINDOW - 1 :]) <= _WINDOW * (tol * np.ptp(losses[2:]) + 1e-6))


def _n_tokens(X: Matrix) -> float:
    return float(X.data.sum(dtype=np.float64)) or 1.0
