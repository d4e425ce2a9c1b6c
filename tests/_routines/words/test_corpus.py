import gzip
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from lowdim._routines.words import corpus, text
from lowdim.reference import words as reference
from tests.sentences import zipf

SENTENCES = [
    *zipf(30),
    ["我", "喜欢", "自然语言", "café", "naïve", "Straße", "😀", "\0", "\0a", "a"],
    ["abcdefghi", "abcdefghij", "xbcdefghij", "abcdefghi", "long" * 50, "café", "我"],
]
CLEAN = "".join(" ".join(sentence) + "\n" for sentence in SENTENCES if sentence)


def read(source, min_count=1, max_words=None):
    with corpus.read_corpus(source, min_count, max_words) as found:
        return (
            found.words,
            found.block(0, found.size, 0)[0][1:-1].tolist(),
            found.counts.tolist(),
            found.reach,
        )


@pytest.fixture(params=["whole", "in pieces"])
def pieces(request, monkeypatch):
    if request.param == "in pieces":
        monkeypatch.setattr(text, "_CHUNK_CHARACTERS", 7)
        monkeypatch.setattr(text, "_BATCH_TOKENS", 5)
        monkeypatch.setattr(corpus, "_BLOCK_TOKENS", 3)
        monkeypatch.setattr(corpus, "IN_MEMORY_BYTES", 100)


@pytest.mark.usefixtures("pieces")
@pytest.mark.parametrize("min_count", [1, 2, 10])
def test_matches_the_reference(min_count):
    words, tokens = reference.number_words(SENTENCES, min_count)
    reach = np.diff(np.flatnonzero(tokens < 0), prepend=-1).max() - 2
    assert read(SENTENCES, min_count) == (words, tokens.tolist(), np.bincount(tokens + 1)[1:].tolist(), reach)


@pytest.mark.usefixtures("pieces")
@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN,
        "\n" + CLEAN.replace("\n", "\n \n\n"),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace(" ", "\u3000 \xa0").replace("\n", " \n "),
        CLEAN[:-1],
    ],
    ids=["clean", "crlf", "cr", "bom", "blank lines", "tabs", "wide spaces", "no last newline"],
)
@pytest.mark.parametrize("name", ["text.txt", "text.txt.gz"])
def test_forms_of_a_file(content, name, tmp_path):
    (tmp_path / name).write_bytes((gzip.compress if name.endswith("gz") else bytes)(content.encode()))
    assert read(tmp_path / name) == read(SENTENCES)


def test_more_words_than_the_cache_holds(tmp_path):
    sentences = [[f"{i:x}" for i in range(100_000)]] * 2
    (tmp_path / "text").write_text("\n".join(map(" ".join, sentences)))
    assert read(str(tmp_path / "text")) == read(sentences)


def test_a_generator_may_refill_one_list():
    def refill(tokens):
        for tokens[:] in SENTENCES:
            yield tokens

    assert read(refill([])) == read(SENTENCES)


def test_the_commonest_words_stay():
    assert read([["c", "b", "a", "b", "a", "a"]], max_words=2)[:3] == (
        ["a", "b"],
        [1, 0, 1, 0, 0, -1],
        [3, 2],
    )


def test_blocks_have_margins():
    with corpus.read_corpus([list("abcdef")], 1, None) as found:
        tokens, first, last = found.block(1, 3, 2)
    assert_array_equal(tokens, [-1, 0, 1, 2, 3, 4, -1])
    assert_array_equal(tokens[first:last], [1, 2])


def test_memory_does_not_hold_the_text(tmp_path):
    (tmp_path / "text").write_text("one two three four " * 1_500_000)
    tracemalloc.start()
    try:
        with corpus.read_corpus(tmp_path / "text", 1, None) as found:
            peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert found.size == 6_000_001
    assert peak < 2 * found.size


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("text", "un café noir\n".encode("latin-1"), r"text is not UTF-8 text, near b'un caf\\xe9"),
        ("text", "a b\n".encode("utf-16"), "not UTF-8"),
        ("text", "a 我".encode()[:-1], "not UTF-8"),
        ("text.gz", gzip.compress(b"a b\n" * 100)[:-12], "not a whole gzip file"),
        ("text.gz", b"a b\n", "not a whole gzip file"),
        ("text", b" \n\n", "holds no words"),
    ],
)
def test_bad_files(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=message):
        read(tmp_path / name)
