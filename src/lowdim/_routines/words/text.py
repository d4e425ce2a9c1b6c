"""Read sentences, from a file or from lists of tokens, as arrays of word numbers."""

import gzip
import os
import pickle
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from tempfile import SpooledTemporaryFile
from typing import IO, Any

import numpy as np

from lowdim._runtime.cpu import loops

END = -1  # Follows each sentence.
_CHUNK_CHARACTERS = 2**18
_BATCH_TOKENS = 2**16
IN_MEMORY_BYTES = 2**22  # A temporary file goes to disk beyond this.


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def is_gzip(path: Any) -> bool:
    return os.fspath(path).lower().endswith(".gz")


@contextmanager
def reading(path: Any, *, binary: bool = False, advice: str = "Save it as UTF-8.") -> Iterator[IO[Any]]:
    """Open a plain or gzip file. Bad bytes met inside the block raise a ValueError that names the file."""
    opener: Any = gzip.open if is_gzip(path) else open
    try:
        with opener(path, "rb") if binary else opener(path, "rt", encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError as error:
        nearby = bytes(error.object[max(error.start - 20, 0) : error.end + 20])
        raise ValueError(f"{os.fspath(path)} is not UTF-8 text, near {nearby!r}. {advice}") from None
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{os.fspath(path)} is not a whole gzip file: {error}.") from None


def number_corpus(source: Any, numbers: dict[str, int]) -> Iterator[np.ndarray]:
    """The corpus in pieces, which may part inside a sentence. New words join `numbers`."""
    if not is_path(source):
        yield from number_sentences(source, numbers, add=True)
        return
    number_text, cache, rest = loops("tokens").number_text, np.zeros((2**16, 2), np.uint64), ""
    with reading(_existing(source)) as file:
        while True:
            # Reading at least as much as is left over keeps the time linear in the length of a word.
            fresh = file.read(max(_CHUNK_CHARACTERS, len(rest)))
            text = rest + (fresh or "\n")
            out = np.empty(len(text), np.int32)
            n, used = number_text(text, numbers, cache, out)
            yield out[:n]
            if not fresh:
                return
            rest = text[used:]


def number_sentences(source: Any, numbers: dict[str, int], *, add: bool) -> Iterator[np.ndarray]:
    """Whole sentences in batches. Words that `numbers` lacks join it if `add`, and are otherwise skipped."""
    for batch, size in _batches(_lines(source) if is_path(source) else source):
        out = np.empty(size, np.int32)
        yield out[: loops("tokens").number_tokens(batch, numbers, add, out)]


@contextmanager
def twice(source: Any) -> Iterator[tuple[Any, Any]]:
    """Two readings of a source, to be used in turn.

    An iterable does not say whether it can restart, so the first reading is recorded in a temporary file.
    """
    if is_path(source) or (type(source) is list and all(type(sentence) is list for sentence in source)):
        yield source, source
        return

    def record() -> Iterator[list[str]]:
        for batch, _ in _batches(source):
            yield from batch
            pickle.dump(batch, file)

    def replay() -> Iterator[list[str]]:
        end = file.tell()
        file.seek(0)
        while file.tell() < end:
            yield from pickle.load(file)

    with SpooledTemporaryFile(IN_MEMORY_BYTES) as file:
        yield record(), replay()


def _existing(path: Any) -> Any:
    if not os.path.exists(path):
        raise FileNotFoundError(
            f"There is no file {os.fspath(path)!r:.200}. A string is taken as a path; "
            "pass text as lists of tokens, such as [text.split()]."
        )
    return path


def _lines(path: Any) -> Iterator[list[str]]:
    with reading(_existing(path)) as file:
        yield from map(str.split, file)


def _batches(sentences: Any) -> Iterator[tuple[list[list[str]], int]]:
    if not isinstance(sentences, Iterable):
        raise TypeError(f"Expected lists of tokens or the path of a file; got {type(sentences).__name__}.")
    batch, size = [], 0
    for position, sentence in enumerate(sentences):
        if type(sentence) is not list and (
            isinstance(sentence, str | bytes) or not isinstance(sentence, Iterable)
        ):
            raise TypeError(
                f"Each sentence must be a list of tokens, but item {position} is {sentence!r:.60}. "
                "Split strings first, as in [text.split() for text in texts]."
            )
        batch.append(list(sentence))  # A copy, since a generator may refill one list.
        size += len(batch[-1]) + 1
        if size >= _BATCH_TOKENS:
            yield batch, size
            batch, size = [], 0
    yield batch, size
