"""Read and write the text and binary files of the word2vec tool."""

import gzip
import os
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from itertools import chain, islice
from typing import Any

import numpy as np

from lowdim._routines.atomic import replacing
from lowdim._routines.words.text import is_gzip, reading

_FLOAT = np.dtype("<f4")
_BLOCK_BYTES = 2**20
# Only these part a word from its values. Published files hold words with other white space, such as U+00A0.
_BLANKS = " \t\r\n"
_BLANK = re.compile(f"[{_BLANKS}]")
_NUMERALS = re.compile(rb"[-+.eE0-9\s]+")
_HEADER = re.compile(r"\s*([0-9]{1,18})\s+([0-9]{1,18})\s*")

Table = tuple[list[str], np.ndarray]


def read_binary(path: Any, limit: int | None) -> Table:
    """Memory grows with what the file holds, never with what its header claims."""
    words: list[str] = []
    values, pending, start = bytearray(), bytearray(), 0
    with reading(path, binary=True, advice="If it is a text file, pass binary=False.") as file:
        claimed, size = _header(path, file.readline(100).decode("utf-8-sig"))
        wanted, n_bytes = min(claimed, limit or claimed), size * _FLOAT.itemsize
        while len(words) < wanted and (block := file.read(max(_BLOCK_BYTES, len(pending) - start))):
            pending, start = pending[start:] + block, 0
            last_space = max(len(pending) - n_bytes, 0)
            while len(words) < wanted and (space := pending.find(b" ", start, last_space)) >= 0:
                words.append(pending[start:space].lstrip(b"\n").decode("utf-8"))
                start = space + 1 + n_bytes
                values += pending[space + 1 : start]
        more = len(words) == claimed and bool((pending[start:] + file.read(_BLOCK_BYTES)).strip())
    is_text = _NUMERALS.fullmatch(values[:4096])  # Rows of text can happen to be of the binary length.
    if len(words) < wanted or more or is_text or not all(words) or _BLANK.search("".join(words)):
        advice = " If it is a text file, pass binary=False."
        _require_count(path, len(words), claimed, wanted, more, advice)
        raise ValueError(f"{os.fspath(path)} is damaged: its vectors are not {size} values long.{advice}")
    return _without_repeats(path, words, np.frombuffer(values, _FLOAT).reshape(len(words), size))


def read_text(path: Any, limit: int | None, header: bool) -> Table:
    """Without a header, the first line gives the number of values in a vector."""
    words: list[str] = []
    lines: Iterator[tuple[int, str]]
    values, last_line = bytearray(), "\n"
    with reading(path, advice="Save it as UTF-8, or pass binary=True for a binary file.") as file:
        lines = ((number, line) for number, line in enumerate(file, 1) if line.strip(_BLANKS))
        first = next(lines, (1, ""))
        if header or not first[1]:
            claimed, size = _header(path, first[1])
            limit = min(claimed, limit or claimed)
        elif size := len(_parts(first[1])[1].split()):
            lines = chain([first], lines)
        else:
            raise ValueError(f"{os.fspath(path)} does not begin with a word and its values.")
        wanted = islice(lines, limit)
        while block := list(islice(wanted, 1 + _BLOCK_BYTES // (10 * size))):
            names, numbers = zip(*(_parts(line) for _, line in block), strict=True)
            words += names
            values += _parse(path, block, numbers, size).data
            last_line = block[-1][1]
        if header:
            more = len(words) == claimed and next(lines, None) is not None
            _require_count(path, len(words), claimed, limit or 0, more)
    if last_line[-1] not in _BLANKS:
        message = f"{os.fspath(path)} does not end with a newline, so its last value may have been cut short."
        warnings.warn(message, stacklevel=3)
    return _without_repeats(path, words, np.frombuffer(values, _FLOAT).reshape(len(words), size))


def write(path: Any, words: Sequence[str], vectors: np.ndarray, binary: bool) -> None:
    """Nine significant digits give back every float32 exactly."""
    if not all(words) or _BLANK.search("".join(words)):
        word = next(word for word in words if not word or _BLANK.search(word))
        raise ValueError(
            f"The word2vec format cannot hold the word {word!r}: a word must not be empty or contain a "
            "space, tab or line break. Join the parts of a phrase with '_'."
        )
    n, size = vectors.shape
    template, step = b" %.9g" * size, 1 + _BLOCK_BYTES // (10 * size)
    with (
        replacing(path) as draft,
        gzip.GzipFile(os.fspath(path), "wb", 6, draft) if is_gzip(path) else nullcontext(draft) as file,
    ):
        file.write(b"%d %d\n" % (n, size))
        for start in range(0, n, step):
            block = vectors[start : start + step].astype(_FLOAT, copy=False)
            if binary:
                rows = (b" " + row.tobytes() for row in block)
            else:
                rows = (template % tuple(row) for row in block.tolist())
            pairs = zip(words[start : start + step], rows, strict=True)
            file.write(b"".join([word.encode("utf-8") + row + b"\n" for word, row in pairs]))


def _header(path: Any, line: str) -> tuple[int, int]:
    if not line:
        raise ValueError(f"{os.fspath(path)} is empty.")
    if not (match := _HEADER.fullmatch(line)) or not int(match[2]):
        raise ValueError(
            f"{os.fspath(path)} must begin with the number of words and the size of a vector, but begins "
            f"{line[:40]!r}. For a text file with no such line, as GloVe writes, pass no_header=True."
        )
    return int(match[1]), int(match[2])


def _require_count(path: Any, found: int, claimed: int, wanted: int, more: bool, advice: str = "") -> None:
    if found < wanted:
        raise ValueError(
            f"{os.fspath(path)} is truncated or its header is wrong: the header claims {claimed:,} vectors, "
            f"but the file holds {found:,}.{advice}"
        )
    if more:
        raise ValueError(f"{os.fspath(path)} holds more than the {claimed:,} vectors of its header.{advice}")


def _parts(line: str) -> tuple[str, str]:
    """The word, and the text of its values."""
    word, *rest = _BLANK.split(line.strip(_BLANKS), maxsplit=1)
    return word, "".join(rest)


def _parse(path: Any, lines: list[tuple[int, str]], numbers: Sequence[str], size: int) -> np.ndarray:
    """The values of some lines. A block that fails is read again line by line, to name the culprit."""
    try:
        if all(text and not text.isspace() for text in numbers):
            block = np.loadtxt(numbers, _FLOAT, comments=None, ndmin=2)
            if block.shape == (len(numbers), size):
                return block
    except ValueError:
        pass
    if len(lines) > 1:
        return np.vstack(
            [_parse(path, [line], [text], size) for line, text in zip(lines, numbers, strict=True)]
        )
    (number, line), found = lines[0], len(numbers[0].split())
    cause = "not all are numbers" if found == size else f"it has {found}"
    if found <= size and not line.endswith("\n"):
        cause += ", and the file ends there: it is truncated"
    raise ValueError(
        f"{os.fspath(path)}, line {number} ({line.strip()[:40]!r}), needs a word and {size} values, "
        f"but {cause}."
    )


def _without_repeats(path: Any, words: list[str], vectors: np.ndarray) -> Table:
    """Of a repeated word the first vector stays, since published files have a few."""
    if len(set(words)) == len(words):
        return words, vectors
    rows: dict[str, int] = {}
    repeats = [word for row, word in enumerate(words) if rows.setdefault(word, row) != row]
    warnings.warn(
        f"{os.fspath(path)} repeats {len(repeats)} word(s), such as {repeats[0]!r}. The first is kept.",
        stacklevel=4,
    )
    return list(rows), vectors[list(rows.values())]
