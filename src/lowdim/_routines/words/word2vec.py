"""Skip-gram and CBOW with negative sampling."""

import math
import warnings
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lowdim._routines.arrays import peak_magnitude
from lowdim._routines.blocks import round_up
from lowdim._routines.words.corpus import Corpus
from lowdim._runtime.cpu import loops
from lowdim._runtime.memory import aligned_empty, require_memory
from lowdim._runtime.pool import map_tasks, split
from lowdim._runtime.progress import progress


class Training(NamedTuple):
    """The parameters of `Word2Vec` that training reads."""

    vector_size: int
    sg: int
    window: int
    shrink_windows: bool
    negative: int
    ns_exponent: float
    sample: float
    cbow_mean: int
    alpha: float
    min_alpha: float
    epochs: int


def word2vec(corpus: Corpus, how: Training, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The float32 input vector of each word, and each epoch's mean loss.

    Threads update the same two matrices without locks, so only one thread repeats exactly.
    """
    kernel, draws = loops("negative_sampling", np.float32), loops("windows")
    inputs, outputs = _start(len(corpus.words), how.vector_size, kernel.line, rng)
    thresholds, table = (
        keep_thresholds(corpus.counts, how.sample),
        alias_table(corpus.counts, how.ns_exponent),
    )
    reach, group = min(how.window, corpus.reach), kernel.group if how.sg else 2 * how.window

    def work(task: tuple[tuple[int, int], tuple[float, float], tuple[int, int]]) -> tuple[float, int]:
        bounds, rates, seeds = task
        # Subsampling closes gaps, so that a window reaches further into the text than its width.
        tokens, first, last = corpus.block(*bounds, min(4 * reach, corpus.reach))
        kept, windows = np.empty(len(tokens), np.int32), np.empty((last - first, 3), np.int32)
        n_windows, n_steps = draws.draw_windows(
            tokens, first, last, thresholds, how.window, how.shrink_windows, group, seeds[0], kept, windows
        )
        negatives = np.empty((n_steps + 1, how.negative), np.int32)
        draws.draw_words(table, seeds[1], negatives.ravel())
        return descend(inputs, outputs, kept, windows[:n_windows], negatives, how.sg, how.cbow_mean, rates)

    n_products = (how.negative + 1) * (2 + reach * how.sg) + reach
    blocks = np.array(split(corpus.size, corpus.size * n_products * (inputs.shape[1] + 32) * 4e-11))
    most_steps = np.diff(blocks).max() * (1 + 2 * reach // group) + 1
    scratch_bytes = 4.0 * most_steps * how.negative
    require_memory(scratch_bytes, "The negative samples", "Lower negative.")
    losses = np.zeros(how.epochs)
    with progress("epochs", how.epochs) as advance:
        for epoch in range(how.epochs):
            # Text that is sorted by topic would otherwise leave the last topic's mark on the vectors.
            shuffled = rng.permutation(blocks)
            done = (epoch + np.append(0, np.cumsum(np.diff(shuffled))) / corpus.size) / how.epochs
            rates = (how.alpha + (min(how.min_alpha, how.alpha) - how.alpha) * done).tolist()
            seeds = rng.integers(2**63, size=(len(blocks), 2)).tolist()
            tasks = list(zip(shuffled.tolist(), pairwise(rates), seeds, strict=True))
            loss, n_predictions = np.sum(map_tasks(work, tasks, scratch_bytes=scratch_bytes), axis=0)
            if not peak_magnitude(inputs) < 1e6:
                raise ValueError(f"Training diverged in epoch {epoch + 1}. Lower alpha from {how.alpha}.")
            losses[epoch] = loss / max(n_predictions, 1)
            advance()
    if not losses.any():
        warnings.warn("Subsampling left no pair of words to train on. Set sample=0.", stacklevel=5)
    return inputs[:, : how.vector_size].copy(), losses


def descend(
    inputs: np.ndarray,
    outputs: np.ndarray,
    kept: np.ndarray,
    windows: np.ndarray,
    negatives: np.ndarray,
    sg: int,
    cbow_mean: int,
    rates: tuple[float, float],
) -> tuple[float, int]:
    """Update both matrices in place. Returns the summed loss and the number of predictions that it covers."""
    kernel, n_negatives = loops("negative_sampling", np.float32), negatives.shape[1]
    signs = np.zeros(round_up(n_negatives + 1, kernel.targets), np.float32)
    signs[0], signs[1 : n_negatives + 1] = 1, -1
    twice = np.tile(signs.reshape(-1, kernel.targets), 2)
    scratch = aligned_empty((3, inputs.shape[1]), np.float32)
    scratch[:] = 0
    return kernel.train(inputs, outputs, kept, windows, negatives, twice, sg, cbow_mean, *rates, scratch)


def keep_thresholds(counts: np.ndarray, sample: float) -> np.ndarray:
    """The chance that subsampling keeps END and then each word, in units of 2^-32."""
    rarity = sample * counts.sum() / counts if sample else np.ones(len(counts))
    chances = np.append(1, np.minimum(np.sqrt(rarity) + rarity, 1))
    return (chances * (2**32 - 1)).astype(np.uint32)


def alias_table(counts: np.ndarray, exponent: float) -> np.ndarray:
    """A table from which `draw_words` draws in proportion to counts ** exponent."""
    logs = exponent * np.log(counts)
    shares, table = np.exp(logs - logs.max()), np.empty((len(counts), 2), np.uint32)
    loops("windows").alias_table(shares / shares.mean(), np.empty(len(counts), np.int32), table)
    return table


def _start(n_words: int, size: int, line: int, rng: np.random.Generator) -> np.ndarray:
    """Input and output vectors, padded with zeros to whole cache lines.

    The inputs start tiny, so that a rare word keeps little noise. The outputs start near unit length: from
    zero, the gradients of the inputs would be zero too, and much of the first epoch would be lost.
    """
    shape = 2, n_words, round_up(size, line)
    require_memory(6 * math.prod(shape), "Word2Vec", "Lower vector_size or max_final_vocab.")
    both = aligned_empty(shape, np.float32)
    rng.random(dtype=np.float32, out=both)
    both -= 0.5
    both[0] *= 2 / size
    both[1] *= math.sqrt(12 / size)
    both[:, :, size:] = 0
    return both
