"""A corpus read once and kept as word numbers in a temporary file, so that memory never holds the text."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import SpooledTemporaryFile
from typing import Any

import numpy as np

from lowdim._routines.words.text import END, IN_MEMORY_BYTES, number_corpus
from lowdim._runtime.progress import progress

_BLOCK_TOKENS = 2**17


class Corpus:
    """`words` by falling `counts`, and `size` tokens: positions in `words`, with END after each sentence.

    Rare words and empty sentences are gone. No two words of one sentence are more than `reach` apart.
    """

    def __init__(self, file: Any, source: Any, min_count: int, max_words: int | None) -> None:
        self._file, self._lock, self.size = file, threading.Lock(), 0
        numbers: dict[str, int] = {}
        counts = np.zeros(1024, np.int64)  # END is counted first.
        with progress("reading", None) as advance:
            for tokens in number_corpus(source, numbers):
                if len(counts) <= len(numbers):
                    counts = np.pad(counts, (0, len(numbers)))
                np.add.at(counts, tokens + 1, 1)
                file.write(tokens)
                self.size += len(tokens)
                advance()
        counts = counts[1 : len(numbers) + 1]
        frequent = np.flatnonzero(counts >= min_count)
        if not len(frequent):
            raise ValueError(
                f"The vocabulary is empty: no word occurs min_count={min_count} times. "
                f"The commonest occurs {counts.max()} times; lower min_count."
                if numbers
                else "The vocabulary is empty: the corpus holds no words."
            )
        order = frequent[np.argsort(-counts[frequent], kind="stable")][:max_words]
        seen = list(numbers)
        self.words, self.counts = [seen[number] for number in order.tolist()], counts[order]
        self._renumber(order, len(seen))

    def block(self, start: int, stop: int, margin: int) -> tuple[np.ndarray, int, int]:
        """Tokens start to stop with `margin` more and then END on each side, and where the asked ones lie."""
        low, high = max(start - margin, 0), min(stop + margin, self.size)
        tokens = np.empty(high - low + 2, np.int32)
        tokens[0] = tokens[-1] = END
        with self._lock:
            self._file.seek(4 * low)
            self._file.readinto(tokens[1:-1])
        return tokens, start - low + 1, stop - low + 1

    def _renumber(self, order: np.ndarray, n_seen: int) -> None:
        """Rewrite the file in place, with the words of `order` alone."""
        dropped = END - 1
        renumbered = np.full(n_seen + 1, dropped, np.int32)
        renumbered[order], renumbered[END] = np.arange(len(order)), END
        size, last_end, self.reach = 0, -1, 0
        for start in range(0, self.size, _BLOCK_TOKENS):
            tokens = renumbered.take(self.block(start, min(start + _BLOCK_TOKENS, self.size), 0)[0][1:-1])
            tokens = tokens[tokens != dropped]
            is_end = tokens == END
            follows_end = np.concatenate([[last_end == size - 1], is_end])[:-1]
            tokens = tokens[~(is_end & follows_end)]
            ends = np.concatenate([[last_end], size + np.flatnonzero(tokens == END)])
            last_end, self.reach = int(ends[-1]), max(self.reach, int(np.diff(ends).max(initial=0)) - 2)
            self._file.seek(4 * size)
            self._file.write(tokens)
            size += len(tokens)
        self.size = size
        if not self.reach:
            raise ValueError(
                "No sentence holds two words of the vocabulary, so there is nothing to learn from. "
                "Check that the text is split into words, or lower min_count."
            )


@contextmanager
def read_corpus(source: Any, min_count: int, max_words: int | None) -> Iterator[Corpus]:
    """Read a path or lists of tokens. Of the words seen `min_count` times, the `max_words` commonest stay."""
    with SpooledTemporaryFile(IN_MEMORY_BYTES) as file:
        yield Corpus(file, source, min_count, max_words)
