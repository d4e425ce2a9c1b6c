"""What the tests and benchmarks of the kernel methods share."""

import numpy as np
from numpy.testing import assert_allclose

from tests.datasets import arrays


def usps(part, dtype=np.float64):
    digits = arrays("usps")
    return digits[f"X_{part}"].reshape(-1, 256).astype(dtype) / 255, digits[f"y_{part}"]


def assert_same_columns(actual, expected, tolerance=1e-7):
    """Up to the sign of each, and relative to its largest value."""
    signs, sizes = np.sign((actual * expected).sum(axis=0)), np.abs(expected).max(axis=0)
    assert_allclose(actual * signs / sizes, expected / sizes, rtol=0, atol=tolerance)
