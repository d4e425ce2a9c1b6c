import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from lowdim import WordVectors
from tests.datasets import normal

WV = WordVectors([f"w{i}" for i in range(500)], normal(500, 7))
UNIT = WV.vectors / np.linalg.norm(WV.vectors, axis=1, keepdims=True)


def test_look_up():
    assert_array_equal(WV["w3"], WV.vectors[3])
    assert_array_equal(WV[["w4", "w1"]], WV.vectors[[4, 1]])
    assert (len(WV), WV.vector_size, list(WV)[:2], "w1" in WV, "x" in WV) == (
        500,
        7,
        ["w0", "w1"],
        True,
        False,
    )
    assert WV.similarity("w1", "w2") == pytest.approx(UNIT[1] @ UNIT[2], abs=1e-6)


@pytest.mark.parametrize("topn", [1, 10, 1000])
@pytest.mark.parametrize(
    ("ask", "query", "left_out"),
    [
        (lambda topn: WV.most_similar("w400", topn=topn), UNIT[400], [400]),
        (lambda topn: WV.most_similar(negative="w1", topn=topn), -UNIT[1], [1]),
        (lambda topn: WV.most_similar(WV["w1"], topn=topn), UNIT[1], []),
        (lambda topn: WV.most_similar(["w1", WV["w2"]], topn=topn), UNIT[1] + WV["w2"], [1]),
        (lambda topn: WV.analogy("w1", "w2", "w3", topn), UNIT[2] - UNIT[1] + UNIT[3], [1, 2, 3]),
    ],
)
def test_search_matches_a_full_sort(ask, query, left_out, topn):
    cosines = UNIT @ query / np.linalg.norm(query)
    best = [row for row in np.argsort(-cosines) if row not in left_out][:topn]
    words, found = zip(*ask(topn), strict=True)
    assert list(words) == [f"w{row}" for row in best]
    assert_allclose(found, cosines[best], atol=1e-6)


def test_ties_zeros_and_extreme_lengths():
    wv = WordVectors(list("abcde"), [[1, 0], [0, 0], [2.0**100, 0], [2.0**-100, 0], [-1, 0]])
    assert wv.most_similar("a") == [("c", 1), ("d", 1), ("b", 0), ("e", -1)]
    assert (wv.similarity("a", "b"), wv.similarity("c", "d")) == (0, 1)


def test_vectors_stay_read_only_through_pickling():
    copy = pickle.loads(pickle.dumps(WV))
    assert copy.most_similar("w0") == WV.most_similar("w0")
    with pytest.raises(ValueError, match="read-only"):
        copy["w0"][0] = 1


@pytest.mark.parametrize(
    "ask",
    [
        lambda: WV["x"],
        lambda: WV[["w0", "x"]],
        lambda: WV.similarity("w0", "x"),
        lambda: WV.most_similar("x"),
        lambda: WV.analogy("x", "w0", "w1"),
    ],
)
def test_unknown_word(ask):
    with pytest.raises(KeyError, match="'x' is not in the vocabulary"):
        ask()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: WV.most_similar(), ValueError, "at least one word"),
        (lambda: WV.most_similar([1.0, 2.0]), ValueError, "vector of 7 finite values"),
        (lambda: WV.most_similar("w0", topn=-1), ValueError, "topn must be"),
        (lambda: WordVectors("ab", np.eye(2)), TypeError, "list of strings"),
        (lambda: WordVectors([1, 2], np.eye(2)), TypeError, "list of strings"),
        (lambda: WordVectors([], np.empty((0, 2))), ValueError, "vocabulary is empty"),
        (lambda: WordVectors(["a", "a"], np.eye(2)), ValueError, "'a' repeats"),
        (lambda: WordVectors(["a"], np.eye(2)), ValueError, "a row for each"),
        (lambda: WordVectors(["a"], [[1j]]), ValueError, "must be real"),
        (lambda: WordVectors(["a", "b"], [[0], [1e60]]), ValueError, "vector of 'b' holds"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_dask_input_is_refused():
    lazy = pytest.importorskip("dask.array").ones((2, 3))
    with pytest.raises(TypeError, match="cannot take a Dask"):
        WordVectors(["a", "b"], lazy)
    with pytest.raises(TypeError, match="cannot take a Dask"):
        WordVectors(["a", "b"], np.eye(2, 3)).most_similar(lazy[0])


@pytest.mark.parametrize("options", [{}, {"binary": True}, {"no_header": True}])
def test_an_empty_file_is_called_so(options, tmp_path):
    (path := tmp_path / "vectors").touch()
    with pytest.raises(ValueError, match="is empty"):
        WordVectors.load_word2vec_format(path, **options)
