"""Word counts, word2vec's updates, and PPMI vectors. A token of -1 ends a sentence."""

from collections import Counter
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import svds
from scipy.special import expit, log_expit


def number_words(sentences: Sequence[Sequence[str]], min_count: int) -> tuple[list[str], np.ndarray]:
    """The words seen `min_count` times, commonest first, and the sentences as positions among them."""
    counts = Counter(word for sentence in sentences for word in sentence)
    words = [word for word, count in counts.most_common() if count >= min_count]
    numbers = {word: number for number, word in enumerate(words)}
    known = ([numbers[word] for word in sentence if word in numbers] for sentence in sentences)
    return words, np.array([token for sentence in known if sentence for token in [*sentence, -1]], np.int32)


def context_windows(tokens: np.ndarray, radii: Any) -> np.ndarray:
    """(start, centre, stop) for each word that is not alone in its sentence."""
    ends, centres = np.append(-1, np.flatnonzero(tokens < 0)), np.flatnonzero(tokens >= 0)
    sentence = np.searchsorted(ends, centres)
    starts = np.maximum(centres - radii, ends[sentence - 1] + 1)
    stops = np.minimum(centres + radii + 1, ends[sentence])
    return np.c_[starts, centres, stops][stops - starts > 1]


def negative_sampling_step(
    rows: np.ndarray, outputs: np.ndarray, targets: np.ndarray, signs: np.ndarray, rate: float
) -> tuple[np.ndarray, float]:
    """A gradient step on -sum(log sigmoid(sign * row . output)). Returns the rows' change and the loss."""
    margins = signs * (rows @ outputs[targets].T)
    gradients = rate * signs * expit(-margins)
    change = gradients @ outputs[targets]
    np.add.at(outputs, targets, gradients.T @ rows)
    return change, -log_expit(margins).sum()


def word2vec_pass(
    inputs: np.ndarray,
    outputs: np.ndarray,
    tokens: np.ndarray,
    windows: np.ndarray,
    negatives: np.ndarray,
    sg: int,
    cbow_mean: int,
    rates: tuple[float, float],
) -> float:
    """Train in place on each window in turn, and return the summed loss.

    Up to ten context words share a row of `negatives`, and a step takes up to six targets. Context words
    that mostly repeat, judged by their numbers modulo 64, step two at a time.
    """
    draws, total = iter(negatives), 0.0
    signs = np.append(1, -np.ones(negatives.shape[1]))
    for (start, centre, stop), rate in zip(windows, np.linspace(*rates, len(windows), False), strict=True):
        context = np.append(tokens[start:centre], tokens[centre + 1 : stop])
        for words in np.split(context, range(10, len(context), 10)) if sg else [context]:
            targets = np.append(tokens[centre], next(draws))
            pooled = inputs[words].sum(axis=0, keepdims=True) / (len(words) if cbow_mean else 1)
            repetitive = sg and 2 * len(set(words % 64)) <= len(words)
            batches = np.split(words, range(2, len(words), 2)) if repetitive else [words]
            for first, batch in product(range(0, len(targets), 6), batches):
                rows, part = inputs[batch] if sg else pooled, slice(first, first + 6)
                change, loss = negative_sampling_step(rows, outputs, targets[part], signs[part], rate)
                np.add.at(inputs, batch, change / (1 if sg or cbow_mean else len(words)))
                pooled, total = pooled + change[:1], total + loss
    return total


def cooccurrences(tokens: np.ndarray, n_words: int, window: int, shrink: bool = True) -> Any:
    """How often two words share a window. With `shrink`, a pair at distance d counts window + 1 - d times."""
    sentence, counts = np.cumsum(tokens < 0), sp.csr_array((n_words, n_words))
    for d in range(1, window + 1):
        together = (sentence[:-d] == sentence[d:]) & (tokens[:-d] >= 0)
        weights = np.full(together.sum(), window + 1.0 - d if shrink else 1.0)
        counts += sp.csr_array((weights, (tokens[:-d][together], tokens[d:][together])), counts.shape)
    return counts + counts.T


def positive_pmi(counts: Any, context_exponent: float = 0.75) -> Any:
    """max(0, log(P(context | word) / P(context))), with P(context) from smoothed counts."""
    totals, pairs = counts.sum(axis=1), counts.tocoo()
    chances = totals**context_exponent / np.sum(totals[totals > 0] ** context_exponent)
    pmi = np.log(pairs.data / totals[pairs.row] / chances[pairs.col])
    return sp.csr_array((pmi[pmi > 0], (pairs.row[pmi > 0], pairs.col[pmi > 0])), counts.shape)


def ppmi_vectors(pmi: Any, k: int, singular_exponent: float = 0.5) -> np.ndarray:
    """U S^exponent for the k leading singular values, up to the sign of each column."""
    left, values, _ = svds(pmi, k, return_singular_vectors="u", random_state=0)
    return (left * values**singular_exponent)[:, np.argsort(-values)]
