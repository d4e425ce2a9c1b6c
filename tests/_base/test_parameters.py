from fractions import Fraction

import numpy as np
import pytest

from lowdim._base.parameters import integer, number


@pytest.mark.parametrize(
    ("value", "is_integer", "is_number"),
    [
        (2, True, True),
        (np.int8(2), True, True),
        (2.0, False, True),
        (np.float32(2), False, True),
        (Fraction(5, 2), False, True),
        (10**400, True, False),  # No float holds it.
        (0, False, False),
        (True, False, False),
        (np.inf, False, False),
        (np.nan, False, False),
        ("2", False, False),
    ],
    ids=lambda value: repr(value)[:16],
)
def test_which_values_count_as_integers_and_numbers(value, is_integer, is_number):
    assert integer(1).allows(value) == is_integer
    assert number(1).allows(value) == is_number
