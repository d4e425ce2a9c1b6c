"""Rules for parameter values, with messages that say what is allowed."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_random_state


class Rule(NamedTuple):
    """A test and its description. `a | b` allows what either does."""

    allows: Callable[[Any], bool]
    description: str

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(
            lambda value: self.allows(value) or other.allows(value),
            f"{self.description} or {other.description}",
        )

    def check(self, name: str, value: Any) -> None:
        if not self.allows(value):
            raise ValueError(f"{name} must be {self.description}; got {value!r}.")


def integer(low: int) -> Rule:
    return Rule(
        lambda value: _is_number(value, Integral) and value >= low,
        f"an integer of at least {low}",
    )


def number(low: float = -math.inf, high: float = math.inf, ends: str = "[)") -> Rule:
    """A real number between `low` and `high`; `ends` says which of the two are included."""

    def allows(value: Any) -> bool:
        return _is_number(value, Real) and (
            low < value < high or (value == low and ends[0] == "[") or (value == high and ends[1] == "]")
        )

    return Rule(allows, f"a number in {ends[0]}{low:g}, {high:g}{ends[1]}")


def one_of(*options: str) -> Rule:
    return Rule(
        lambda value: isinstance(value, str) and value in options,
        repr(options[0]) if len(options) == 1 else f"one of {', '.join(map(repr, options))}",
    )


def _is_number(value: Any, kind: type) -> bool:
    if type(value) is int or type(value) is float:  # Asking an abstract class is slow.
        return kind is Real or type(value) is int
    return isinstance(value, kind) and not isinstance(value, bool)


NONE = Rule(lambda value: value is None, "None")
BOOLEAN = Rule(lambda value: isinstance(value, (bool, np.bool_)), "True or False")
CALLABLE = Rule(callable, "a callable")
DICT = Rule(lambda value: isinstance(value, dict), "a dict")
FINITE = number(ends="()")
RANDOM_STATE = (
    integer(0)
    | Rule(lambda value: isinstance(value, (np.random.RandomState, np.random.Generator)), "a NumPy generator")
    | NONE
)


def generator(random_state: Any) -> np.random.Generator:
    if random_state is None or isinstance(random_state, np.random.RandomState):
        random_state = check_random_state(random_state).randint(2**31 - 1)
    return np.random.default_rng(random_state)


def legacy_generator(random_state: Any) -> np.random.RandomState:
    """For a method that draws the same numbers from a seed as scikit-learn does."""
    if isinstance(random_state, np.random.Generator):
        return np.random.RandomState(random_state.bit_generator)
    return check_random_state(random_state)


def require_at_most(n_components: int, limit: int, what: str) -> None:
    if n_components > limit:
        raise ValueError(f"n_components={n_components} must be at most {what} = {limit}.")
