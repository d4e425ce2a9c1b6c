import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal

from lowdim import plot

ROWS = np.c_[np.arange(90.0), -np.arange(90.0), np.arange(90.0) ** 2]


def drawn_rows(ax):
    return ax.collections[0].get_offsets()[:, 0].astype(int)


@pytest.mark.parametrize("n_classes", [2, 15, 45])
def test_each_point_has_the_colour_of_its_legend_entry(n_classes):
    labels = np.arange(90) % n_classes
    ax = plot.embedding(ROWS, labels)
    palette = np.array([to_rgba(handle.get_color()) for handle in ax.get_legend().legend_handles])
    assert len(np.unique(palette, axis=0)) == n_classes
    assert_array_equal(ax.collections[0].get_facecolors(), palette[labels[drawn_rows(ax)]])


def test_values_get_a_colour_bar_and_a_missing_one_is_grey():
    values = np.r_[np.nan, np.linspace(0, 1, 89)]
    ax = plot.embedding(ROWS, values)
    dots = ax.collections[0]
    dots.update_scalarmappable()
    assert dots.colorbar.norm.vmax == 1
    assert_array_equal(dots.get_array().filled(np.nan), values[drawn_rows(ax)])
    assert_array_equal(dots.get_facecolors()[drawn_rows(ax) == 0], [to_rgba("0.75")])


def test_by_overrides_the_guess():
    assert plot.embedding(ROWS, np.arange(90) % 3, by="value").get_legend() is None
    assert len(plot.embedding(ROWS, np.arange(90) % 3 / 2, by="class").get_legend().get_texts()) == 3


def test_columns_and_sizes_follow_their_rows():
    ax = Figure().subplots()
    assert plot.embedding(ROWS, columns=(0, 2), s=list(range(90)), ax=ax) is ax
    assert_array_equal(ax.collections[0].get_offsets(), ROWS[drawn_rows(ax)][:, [0, 2]])
    assert_array_equal(ax.collections[0].get_sizes(), drawn_rows(ax))


def test_one_column_is_drawn_against_the_row_number():
    x, y = plot.embedding(ROWS[:, 2:]).collections[0].get_offsets().T
    assert_array_equal(x, y**2)


def test_names_stay_text():
    frame = pd.DataFrame(ROWS[:, :2], columns=[r"$\bad$", "b"])
    ax = plot.embedding(frame, pd.Series([r"$\bad$", "_hidden", None] * 30, dtype=object))
    ax.figure.canvas.draw()
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [r"$\bad$", "None", "_hidden"]
    assert ax.get_xlabel() == r"$\bad$"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"color": [1, 2]}, "each of the 90 rows"),
        ({"columns": (0, 3)}, "from 0 to 2"),
        ({"by": "size"}, "by must be"),
        ({"color": ["a"] * 90, "by": "value"}, "needs numbers"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        plot.embedding(ROWS, **options)


def test_the_rest_of_the_package_does_not_import_matplotlib():
    subprocess.run(
        [sys.executable, "-c", "import sys, lowdim; sys.exit('matplotlib' in sys.modules)"], check=True
    )
