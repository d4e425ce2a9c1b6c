import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError

from lowdim import CCA, FastICA, plot
from tests.datasets import normal


def test_spectrum_names_what_it_draws():
    cca = CCA(3).fit(normal(40, 4), normal(40, 3, seed=1))
    ax = plot.spectrum(cca)
    assert_array_equal(ax.lines[0].get_xydata(), np.c_[[1, 2, 3], cca.canonical_correlations_])
    assert ax.get_ylabel() == "Canonical correlation"
    assert ax.get_ylim()[0] <= 0
    assert plot.spectrum([3, 1, 0], log=True).get_yscale() == "log"


def test_convergence_adds_to_given_axes():
    ica = FastICA(random_state=0).fit(normal(300, 3) ** 3)
    ax = plot.convergence([1, 0.5], color="red")
    assert plot.convergence(ica, ax=ax) is ax
    assert_array_equal(ax.lines[1].get_ydata(), ica.loss_curve_)


@pytest.mark.parametrize(
    ("losses", "scale"),
    [([5, 4], "linear"), ([1, 1e-3, 0], "log"), ([1e3, 1, -1], "linear"), ([0], "linear")],
)
def test_convergence_chooses_its_scale(losses, scale):
    assert plot.convergence(losses).get_yscale() == scale


def test_bad_arguments():
    with pytest.raises(NotFittedError):
        plot.convergence(FastICA())
    with pytest.raises(TypeError, match="CCA has none of loss_curve_"):
        plot.convergence(CCA(1).fit(normal(9, 2), normal(9, 2, seed=1)))
    with pytest.raises(ValueError, match="1-D"):
        plot.spectrum(np.eye(2))
