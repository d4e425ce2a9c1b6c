"""Co-occurrence counts, their positive pointwise mutual information, and its factors."""

import numpy as np
import scipy.sparse as sp

from lowdim._routines.arrays import Matrix, index_type
from lowdim._routines.kullback_leibler import balanced_rows
from lowdim._routines.sparse_product import sparse_product
from lowdim._routines.svd import truncated_svd
from lowdim._routines.words.corpus import Corpus
from lowdim._routines.words.text import END
from lowdim._runtime.cpu import loops
from lowdim._runtime.memory import require_memory
from lowdim._runtime.pool import map_tasks
from lowdim._runtime.progress import progress

Rows = tuple[np.ndarray, np.ndarray, np.ndarray]  # Values, their columns, and the length of each row.

_BLOCK_TOKENS = 2**23
_REMEDY = "Lower window or max_final_vocab, or raise min_count."


def cooccurrences(corpus: Corpus, window: int, shrink: bool) -> Matrix:
    """The symmetric CSR matrix of how often two words share a window.

    With `shrink`, a pair at distance d counts window + 1 - d times. Whole numbers add exactly in any order.
    """
    reach = min(window, corpus.reach)
    weights = float(window) - np.arange(reach) if shrink else np.ones(reach)
    starts = range(0, corpus.size, _BLOCK_TOKENS)
    partial: list[Matrix] = []
    with progress("co-occurrences", len(starts)) as advance:
        for start in starts:
            block = corpus.block(start, min(start + _BLOCK_TOKENS, corpus.size), reach)
            partial.append(_count_block(*block, len(corpus.words), weights))
            # Adding parts of like size keeps the cost near linear in the number of blocks.
            while len(partial) > 1 and (start == starts[-1] or partial[-2].nnz < 2 * partial[-1].nnz):
                require_memory(16 * (partial[-2].nnz + partial[-1].nnz), "The co-occurrence matrix", _REMEDY)
                partial.append(partial.pop() + partial.pop())
            advance()
    return partial[0]


def positive_pmi(counts: Matrix, smoothing: float) -> Matrix:
    """max(0, log(P(context | word) / P(context))) in float32, with P(context) ~ its count ** smoothing."""
    totals = np.maximum(counts @ np.ones(counts.shape[1]), 1e-300)
    smoothed = totals**smoothing * (np.diff(counts.indptr) > 0)
    context_logs = np.log(smoothed.sum()) - smoothing * np.log(totals)
    word_logs = np.log(totals)

    def work(rows: slice) -> Rows:
        indptr = counts.indptr[rows.start : rows.stop + 1]
        entries = slice(indptr[0], indptr[-1])
        columns = counts.indices[entries]
        pmi = np.log(counts.data[entries])
        pmi += context_logs.take(columns)
        pmi -= np.repeat(word_logs[rows], np.diff(indptr))
        positive = np.flatnonzero(pmi > 1e-12)  # Independent words give 0 only up to rounding.
        lengths = np.diff(np.searchsorted(positive, indptr - indptr[0]))
        return pmi.take(positive).astype(np.float32), columns.take(positive), lengths

    return _stack(map_tasks(work, balanced_rows(counts, counts.nnz * 1e-8)), counts.shape[1])


def scaled_left_vectors(X: Matrix, k: int, power: float) -> tuple[np.ndarray, np.ndarray]:
    """U S^power (n, k) for square float32 CSR X, and the singular values. Both are zero beyond the rank."""
    n = X.shape[0]
    require_memory(8 * n * k, "The word vectors", "Lower vector_size.")
    vectors, values = np.zeros((n, k), np.float32), np.zeros(k)
    if X.nnz:
        found, axes = truncated_svd(X, min(k, n))
        rank = np.count_nonzero(found)
        values[:rank] = found[:rank]
        # U = X V / S gives exact zeros to a word with no context.
        sparse_product(X, axes[:rank].T * found[:rank] ** (power - 1), vectors[:, :rank])
    return vectors, values


def _count_block(tokens: np.ndarray, first: int, last: int, n_words: int, weights: np.ndarray) -> Matrix:
    """The neighbours of tokens[first:last]."""
    counted = np.zeros(len(tokens) + 1, bool)
    counted[first + 1 : last + 1] = tokens[first:last] != END
    words, indptr = tokens[counted[1:]], np.cumsum(counted, dtype=np.int32)
    places = sp.csc_array((np.ones(len(words), bool), words, indptr), shape=(n_words, len(tokens))).tocsr()
    most_entries = np.minimum(2 * len(weights) * np.diff(places.indptr).astype(np.int64), n_words)
    require_memory(12 * most_entries.sum(), "The co-occurrence matrix", _REMEDY)

    def work(rows: slice) -> Rows:
        room, lengths = most_entries[rows].sum(), np.empty(rows.stop - rows.start, np.int64)
        data, indices = np.empty(room), np.empty(room, np.int32)
        scratch = np.zeros(n_words), *(np.zeros(n_words // bits + 1, np.uint64) for bits in (64, 4096))
        n = loops("cooccurrence").count_rows(
            tokens, places.indices, places.indptr[rows.start :], weights, *scratch, data, indices, lengths
        )
        return data[:n], indices[:n], lengths

    return _stack(map_tasks(work, balanced_rows(places, places.nnz * len(weights) * 6e-9)), n_words)


def _stack(parts: list[Rows], n: int) -> Matrix:
    """A square CSR matrix from its consecutive rows."""
    data, indices, lengths = map(np.concatenate, zip(*parts, strict=True))
    indptr = np.append(0, np.cumsum(lengths)).astype(index_type(len(data)))
    return sp.csr_array((data, indices, indptr), shape=(n, n))
