import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from lowdim import PLSSVD, plot
from tests.datasets import normal


def test_each_image_is_under_its_name_at_its_own_scale():
    rows = normal(5, 12) * np.array([[1], [10], [0], [1e-9], [1]])
    ax = plot.components(rows, (3, 4))
    sheet = ax.images[0].get_array()
    assert sheet.count() == rows.size
    for index, caption in enumerate(ax.texts):
        left, top = (np.array(caption.get_position()) + np.array([-1.5, 0.5])).astype(int)
        assert caption.get_text() == str(index)
        assert_allclose(sheet[top : top + 3, left : left + 4].ravel() * abs(rows[index]).max(), rows[index])


def test_zero_is_the_middle_colour_only_for_signed_images():
    assert plot.components(normal(2, 4), (2, 2)).images[0].get_clim() == (-1, 1)
    assert plot.components(abs(normal(2, 4)), (2, 2)).images[0].get_clim() == (0, 1)


def test_signals_run_downwards_without_overlap():
    rows = normal(4, 50) * 1e3 + 1e5
    ax = plot.components(rows, n=3, names=[r"$\bad$", "b", "c", "d"])
    ax.figure.canvas.draw()
    traces = np.array([line.get_ydata() for line in ax.lines])
    assert (traces[1:].max(axis=1) < traces[:-1].min(axis=1)).all()
    assert_allclose(np.corrcoef(traces, rows[:3]).diagonal(3), 1)
    assert_array_equal([label.get_text() for label in ax.get_yticklabels()], [r"$\bad$", "b", "c"])


def test_weights_in_columns_are_drawn_one_a_component():
    lines = plot.components(PLSSVD(2).fit(normal(30, 7), normal(30, 3, seed=1))).lines
    assert [len(line.get_ydata()) for line in lines] == [7, 7]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"shape": (5, 2)}, "product is 12"), ({"names": ["a"]}, "1 entries"), ({"n": 0}, "n must be")],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        plot.components(normal(3, 12), **options)
