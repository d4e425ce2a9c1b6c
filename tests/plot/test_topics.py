from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose

from lowdim import PLSA, plot
from tests.corpora import known_topics


def texts(ax):
    return [text.get_text() for text in ax.texts]


def test_bars_follow_the_positive_weights():
    ax = plt.subplots()[1]
    assert plot.topics([[1, 4, -2], [0, 0, 0]], list("abc"), names=["x", "y"], ax=ax, color="red") is ax
    assert texts(ax) == ["x", "b", "a", "y"]
    assert_allclose([bar.get_width() for bar in ax.patches], [0.92, 0.23])


def test_draws_the_top_words_of_a_model_without_overlap():
    model, words = PLSA(7).fit(known_topics()[0]), [f"word{i}" for i in range(120)]
    ax = plot.topics(model, words, n_words=3, n=6)
    assert [text for text in texts(ax) if "word" in text] == np.ravel(model.top_words(words, 3)[:6]).tolist()
    ax.figure.canvas.draw()
    boxes = [text.get_window_extent() for text in ax.texts]
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_words_stay_text():
    ax = plot.topics([[2, 1]], [r"$\bad{$", "x" * 99], names=[r"$\worse{$"])
    ax.figure.canvas.draw()
    assert texts(ax) == [r"$\worse{$", r"$\bad{$", "x" * 19 + "…"]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"feature_names": ["a"]}, "2 names"), ({"names": []}, "0 entries"), ({"n_words": 0}, "n_words")],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        plot.topics([[2, 1]], **options)


def test_control_characters_leave_a_valid_svg(tmp_path):
    ax = plot.topics([[2, 1]], ["\x1b[0m", "a\x00"], names=["\x0c"])
    assert [text.get_text() for text in ax.texts] == [r"\x0c", r"\x1b[0m", r"a\x00"]
    ax.figure.savefig(tmp_path / "topics.svg")
    assert ElementTree.parse(tmp_path / "topics.svg").getroot().tag.endswith("svg")
