"""Cheap arithmetic that rules out most pairs, each kind with a proven bound on its error.

Below, eps is twice the unit roundoff, which leaves room for the second-order terms.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from lowdim._routines.arrays import unit_scale
from lowdim._routines.keys import inverse_norms, key_matrix, row_squares
from lowdim._routines.metrics import ANGULAR
from lowdim._routines.neighbors.selection import Bound
from lowdim._routines.panels import Panels, central_point, pack, roundings

_EPS64 = float(np.finfo(np.float64).eps)
# An exact key costs as much as screening some 50 pairs, so a screen may let one in 200 through by mistake.
_TOLERATED_SHARE = 1 / 200
# Integer sums are exact, and the squared distances formed from them reach 2³² as float32.
QUANTISED_ERROR = 2 * float(np.finfo(np.float32).eps) * 2**32


class Screen(NamedTuple):
    """A tile `measure` on rows packed as (row − centre) × scale. With `angular`, rows are made unit first."""

    measure: str
    dtype: Any
    scale: float
    centre: np.ndarray | None = None
    angular: bool = False
    p: float = 2.0

    @property
    def unit(self) -> float:
        """Squared distance per key. Between unit rows it is twice the cosine distance."""
        return self.scale**2 * (2 if self.angular else 1)

    def pack(self, X: np.ndarray, rows: np.ndarray | None = None) -> Panels:
        return self.packer(X)(rows)

    def packer(self, X: np.ndarray) -> Callable[..., Panels]:
        """A function that packs chosen rows of X, or with None all."""
        scales = inverse_norms(row_squares(X)) if self.angular else None
        how: dict[str, Any] = {
            "centre": self.centre,
            "scale": self.scale,
            "quantise": self.measure == "quantised",
        }

        def packed(rows: np.ndarray | None, loose: bool = False) -> Panels:
            panels = pack(X, self.dtype, rows=rows, row_scales=scales, loose=loose, **how)
            if scales is not None:
                # A zero row is at right angles to all, so it gets a unit step along an axis of its own.
                panels.squares[: panels.n_rows][(scales if rows is None else scales[rows]) == 0] += (
                    self.scale**2
                )
            return panels

        return packed

    def bound(self, d: int, packed_queries: Callable[[], Panels]) -> Bound:
        info = np.finfo(self.dtype)
        eps, tiny = float(info.eps), float(info.tiny)
        # The exact key, the squared norms and the unit rows are themselves float64 sums of d terms.
        exact_error = (d + 8) * _EPS64
        relative = (roundings(d) + 12) * eps + exact_error
        if self.measure == "power":
            # A term is good to 3 + 3 |log| roundings, with |log| at most that of `tiny`; then the root.
            relative = (relative - 6 * math.log(tiny) * eps) * max(1, 1 / self.p)
            return Bound(
                relative, min(2 * d * tiny ** min(self.p, 1), 1) ** (1 / self.p) + tiny, unit=self.scale
            )
        if self.measure in ("absolute", "maximum"):
            return Bound(relative, 4 * d * tiny, unit=self.scale)
        unit = self.unit
        absolute = 4 * d * tiny + (4 * exact_error * unit if self.angular else 0)
        if self.measure == "squares":
            return Bound(relative, absolute, unit=unit)
        if self.measure == "quantised":
            # Rounding moves each row by at most √d / 2.
            return Bound(exact_error, absolute + QUANTISED_ERROR, residual=math.sqrt(d) * 1.001, unit=unit)
        # The error is at most relative × (|a|² + |b|²), and |b|² ≤ 2 |a|² + 2 |a − b|².
        return Bound(2 * relative, 3 * relative * packed_queries().squares + absolute, unit=unit)


def general_screen(X: np.ndarray, measure: str, p: float, peak: float, query_dtype: Any) -> Screen:
    """The screen that needs no look at the queries."""
    if measure in ANGULAR:
        return Screen(
            "expanded", np.float32, 1.0, central_point(X, inverse_norms(row_squares(X))), angular=True
        )
    if measure == "squares":
        return Screen("expanded", np.float32, unit_scale(peak), central_point(X))
    # Differences have a relative error only if packing rounds nothing.
    dtype = np.promote_types(X.dtype, query_dtype) if p >= 0.25 else np.float64
    # No power of a difference below 1 overflows.
    return Screen(measure, dtype, unit_scale(peak) / (2 if measure == "power" else 1), p=p)


def best_screen(
    X: np.ndarray, queries: np.ndarray, general: Screen, k: int, radius: float, n_cheap: int = 0
) -> Screen:
    """The cheapest screen that, on a sample, lets few pairs through by mistake, or `n_cheap` for a query."""
    if general.measure != "expanded":
        return general
    rng, tolerated = np.random.default_rng(0), max(_TOLERATED_SHARE, n_cheap / len(X))
    n_probes = min(max(len(queries) * len(X) // 2**17, 8), 32)
    probes, others = (
        Z[rng.choice(len(Z), min(len(Z), size), replace=False)]
        for Z, size in ((queries, n_probes), (X, 1024))
    )
    keys = key_matrix("cosine" if general.angular else "squares", 2, probes, others)
    needed = sample_limits(keys, len(X), k, radius)
    for screen in (quantised_screen(X, queries, general), general):
        bound = screen.bound(X.shape[1], partial(screen.pack, probes))
        stretch, slack, reach = bound.widening(screen.dtype)
        value = needed * bound.unit
        limit = value * stretch + np.reshape(slack, (-1, 1))[: len(keys)] + (reach and reach * np.sqrt(value))
        if np.mean((keys > needed) & (keys * bound.unit <= limit)) <= tolerated:
            return screen
    if general.angular:
        return general._replace(dtype=np.float64)
    return Screen("squares", np.promote_types(X.dtype, queries.dtype), general.scale)


def sample_limits(keys: np.ndarray, n_rows: int, k: int, radius: float) -> np.ndarray:
    """About each probe's k-th key among `n_rows`, from its keys to a sample; or with k = 0 the radius."""
    rank = min(1 + k * keys.shape[1] // n_rows, keys.shape[1] - 1)
    return np.partition(keys, rank, axis=1)[:, rank, None] if k else np.full((len(keys), 1), radius)


def quantised_screen(X: np.ndarray, queries: np.ndarray, general: Screen) -> Screen:
    """Scaled so that no rounded row's norm reaches 2¹⁵: then no product overflows 32 bits."""
    centre: Any = general.centre
    if general.angular:
        farthest = 1 + float(np.linalg.norm(centre))
    else:
        sides = [X] if queries is X else [X, queries]
        farthest = math.sqrt(max(key_matrix("squares", 2, centre[None], Z).max() for Z in sides))
    room = max(2**15 - 2 - math.sqrt(X.shape[1]), 1)
    return general._replace(measure="quantised", scale=room / max(farthest, 1e-120))
