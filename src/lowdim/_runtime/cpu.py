"""Choose the CPU tier and load the hot loops built for it."""

import os
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

TIERS = ("base", "avx2", "avx512")


def supported_tiers() -> tuple[str, ...]:
    """The tiers that this CPU and operating system can run, narrowest first."""
    return TIERS[: import_module("lowdim._ext.cpu_float64_base").supported_tier() + 1]


@cache
def tier() -> str:
    """The widest supported tier, unless LOWDIM_SIMD names a narrower one."""
    wanted = os.environ.get("LOWDIM_SIMD") or TIERS[-1]
    if wanted not in TIERS:
        raise ValueError(f"LOWDIM_SIMD must be one of {', '.join(TIERS)}; got {wanted!r}.")
    return supported_tiers()[: TIERS.index(wanted) + 1][-1]


@cache
def loops(name: str, dtype: Any = np.float64) -> Any:
    """The module compiled from `name`.pyx for this element type, on the widest usable tier that it lists."""
    stem = f"lowdim._ext.{name}_{np.dtype(dtype).name}"
    for candidate in TIERS[TIERS.index(tier()) : 0 : -1]:
        try:
            return import_module(f"{stem}_{candidate}")
        except ModuleNotFoundError:
            continue
    return import_module(f"{stem}_base")
