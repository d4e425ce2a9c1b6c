import os
import struct

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from lowdim import WordVectors
from lowdim._routines.words import files
from tests.datasets import normal

WORDS = ["the", "café", "自然", "#", '"', "1.5", "no\xa0break", "\u3000", "\x85"]
WV = WordVectors(WORDS, normal(9, 5) * [1, 1e-42, 1e30, 0, 1e-3])
TEXT = "2 3\ncafé 1 2 3\n自然 -0.5 1e-2 6\n"
ROWS = [struct.pack("<3f", 1, 2, 3), struct.pack("<3f", -0.5, 0.01, 6)]
BINARY = b"2 3\n" + "café ".encode() + ROWS[0] + "\n自然 ".encode() + ROWS[1] + b"\n"
SMALL = WordVectors(["café", "自然"], [[1, 2, 3], [-0.5, 0.01, 6]])

both_formats = pytest.mark.parametrize("binary", [False, True])


def assert_same(actual, expected):
    assert actual.index_to_key == expected.index_to_key
    assert_array_equal(actual.vectors, expected.vectors)


@pytest.fixture
def load(tmp_path):
    def load(content, **options):
        (tmp_path / "vectors").write_bytes(content if isinstance(content, bytes) else content.encode())
        return WordVectors.load_word2vec_format(tmp_path / "vectors", **options)

    return load


@both_formats
@pytest.mark.parametrize("name", ["vectors", "vectors.gz"])
@pytest.mark.parametrize("block", [7, 2**20])
def test_round_trip_keeps_every_bit(binary, name, block, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_BLOCK_BYTES", block)
    WV.save_word2vec_format(tmp_path / name, binary=binary)
    assert_same(WordVectors.load_word2vec_format(tmp_path / name, binary=binary), WV)
    assert list(WordVectors.load_word2vec_format(tmp_path / name, binary=binary, limit=2)) == WORDS[:2]
    assert_same(WordVectors.load_word2vec_format(tmp_path / name, binary=binary, limit=99), WV)


@both_formats
@pytest.mark.parametrize("name", ["vectors", "vectors.gz"])
def test_gensim_reads_ours_and_we_read_its(binary, name, tmp_path):
    models, path = pytest.importorskip("gensim.models"), str(tmp_path / name)
    WV.save_word2vec_format(path, binary=binary)
    theirs = models.KeyedVectors.load_word2vec_format(path, binary=binary)
    assert_same(theirs, WV)
    theirs.save_word2vec_format(path, binary=binary)
    assert_same(WordVectors.load_word2vec_format(path, binary=binary), WV)


def test_binary_layout(load, tmp_path):
    SMALL.save_word2vec_format(tmp_path / "out", binary=True)
    assert (tmp_path / "out").read_bytes() == BINARY
    assert_same(load(BINARY.replace(ROWS[0] + b"\n", ROWS[0])[:-1], binary=True), SMALL)


@pytest.mark.parametrize(
    "content",
    [
        TEXT,
        TEXT.replace("\n", "\r\n"),
        "\ufeff" + TEXT,
        "\n" + TEXT.replace("\n", "\n\n \n"),
        TEXT.replace(" ", "\t"),
        TEXT.replace(" ", "  ").replace("\n", " \n "),
    ],
)
def test_forms_of_a_text_file(load, content):
    assert_same(load(content), SMALL)


def test_no_header(load):
    assert_same(load("\ufeff" + TEXT[4:], no_header=True), SMALL)


def test_doubtful_files_warn(load):
    with pytest.warns(UserWarning, match="does not end with a newline"):
        assert_same(load(TEXT[:-1]), SMALL)
    with pytest.warns(UserWarning, match="repeats 1 word.*café"):
        assert_same(load("3" + TEXT[1:] + "café 0 0 0\n"), SMALL)


@both_formats
def test_every_truncation_is_an_error(load, binary):
    whole = BINARY if binary else TEXT.encode()
    for length in range(len(whole) - 1):
        with pytest.raises(ValueError, match=r"truncated|is empty|must begin with|not UTF-8"):
            load(whole[:length], binary=binary)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (f"{10**15}" + TEXT[1:], {}, "claims 1,000,000,000,000,000 vectors, but the file holds 2"),
        (b"%d" % 10**15 + BINARY[1:], {"binary": True}, "claims 1,000,000,000,000,000 vectors"),
        (b"2 %d" % 10**15 + BINARY[3:], {"binary": True}, "the file holds 0"),
        (f"2 {10**15}" + TEXT[3:], {}, "line 2 .* but it has 3"),
        ("1" + TEXT[1:], {}, "more than the 1 vectors"),
        (b"1" + BINARY[1:], {"binary": True}, "more than the 1 vectors"),
        ("-" + TEXT, {}, "must begin with the number of words"),
        (TEXT[4:], {}, "no_header=True"),
        (TEXT, {"no_header": True}, "line 2 .* 1 values, but it has 3"),
        ("\n", {"no_header": True}, "is empty"),
        ("0 3\n", {}, "vocabulary is empty"),
        (TEXT.replace("-0.5", "-0,5"), {}, "line 3 .* not all are numbers"),
        (TEXT.replace(" 1 2 3", ""), {}, "line 2 .* but it has 0"),
        (TEXT.replace("-0.5", "nan"), {}, "vector of '自然' holds NaN"),
        ("1 1\ncafé 1\n".encode("latin-1"), {}, "not UTF-8"),
        (BINARY.replace("é".encode(), b"\xe9"), {"binary": True}, "not UTF-8"),
        (BINARY, {}, "binary=True"),
        (TEXT, {"binary": True}, "binary=False"),
        (TEXT, {"limit": -1}, "limit must be"),
        (BINARY, {"binary": True, "no_header": True}, "no_header needs binary=False"),
    ],
)
def test_bad_files(load, content, options, message):
    with pytest.raises(ValueError, match=message):
        load(content, **options)


@both_formats
@pytest.mark.parametrize("word", ["new york", "a\tb", "a\n", "", "\ud800"])
def test_a_failed_export_keeps_the_old_file(word, binary, tmp_path):
    (tmp_path / "vectors").write_text("old")
    with pytest.raises(ValueError, match=r"cannot hold the word|surrogates"):
        WordVectors(["a", word], np.eye(2)).save_word2vec_format(tmp_path / "vectors", binary=binary)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
def test_export_keeps_a_link_and_the_mode(tmp_path):
    (tmp_path / "vectors").touch(0o600)
    (tmp_path / "link").symlink_to(tmp_path / "vectors")
    WV.save_word2vec_format(tmp_path / "link")
    assert_same(WordVectors.load_word2vec_format(tmp_path / "vectors"), WV)
    assert (tmp_path / "vectors").stat().st_mode & 0o777 == 0o600


def test_export_to_a_wrong_place(tmp_path):
    with pytest.raises(FileNotFoundError, match="no folder"):
        WV.save_word2vec_format(tmp_path / "missing" / "vectors")
    with pytest.raises(OSError, match="not an ordinary writable file"):
        WV.save_word2vec_format(tmp_path)


def test_text_rows_of_the_binary_length_are_not_read_as_binary(tmp_path):
    (tmp_path / "vectors").write_bytes(b"2 2\na 1.0 2.0\nb 3.0 4.0\n")
    with pytest.raises(ValueError, match="binary=False"):
        WordVectors.load_word2vec_format(tmp_path / "vectors", binary=True)
