import numpy as np
import pytest
from numpy.testing import assert_array_equal

from lowdim._routines.arrays import peak_magnitude
from lowdim._runtime.cpu import loops

pytestmark = pytest.mark.usefixtures("tier")


def evaluate(function, x):
    out = np.empty_like(x)
    loops("elementwise", x.dtype).evaluate(function, x, out)
    return out


@pytest.mark.parametrize("function", ["exp", "log", "tanh"])
def test_within_three_ulp(function, dtype):
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    exponents = rng.uniform(np.log(info.tiny) + 1e-3, np.log(info.max) - 1e-3, 100_003)
    near_zero = rng.standard_normal(100_000) * np.logspace(-12, 1, 100_000)
    x = np.r_[exponents, near_zero]
    x = (np.exp(x) if function == "log" else x).astype(dtype)
    exact = getattr(np, function)(x.astype(np.longdouble))
    assert (np.abs(evaluate(function, x) - exact) <= 3 * np.spacing(np.abs(exact).astype(dtype))).all()


def test_limits(dtype):
    x = np.array([-np.inf, -1e30, 0, 1e30, np.inf, np.nan], dtype)
    assert_array_equal(evaluate("exp", x), [0, 0, 1, np.inf, np.inf, np.nan])
    assert_array_equal(evaluate("tanh", x), [-1, -1, 0, 1, 1, np.nan])
    assert_array_equal(evaluate("log", np.array([0, 1, np.inf, np.nan], dtype)), [-np.inf, 0, np.inf, np.nan])


def test_peak_sees_every_position(dtype):
    for n in (1, 3, 16, 63, 64, 65, 131):
        for position in range(n):
            x = np.ones(n + 1, dtype)[1:]
            for value, expected in ((-7, 7), (np.inf, np.nan), (np.nan, np.nan)):
                x[position] = value
                assert_array_equal(peak_magnitude(x), expected)
