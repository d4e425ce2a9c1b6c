"""Refuse work that cannot fit, and allocate what the hot loops need."""

import math

import numpy as np
from numpy.typing import DTypeLike

from lowdim._runtime.limits import available_bytes
from lowdim._runtime.settings import settings

_CACHE_LINE = 64
# Asking the system takes longer than a small job does.
_ALWAYS_FITS = 64 * 2**20


def memory_budget(wanted: float) -> float:
    """The bytes on offer to a step that would like `wanted`."""
    return settings.get().memory_limit or (_ALWAYS_FITS if wanted <= _ALWAYS_FITS else available_bytes())


def require_memory(n_bytes: float, what: str, remedy: str) -> None:
    """Raise MemoryError unless `n_bytes` are available. The remedy names the parameter that needs less."""
    budget = memory_budget(n_bytes)
    if n_bytes > budget:
        raise MemoryError(f"{what} needs {_size(n_bytes)}, but {_size(budget)} is available. {remedy}")


def aligned_empty(shape: int | tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Like np.empty, but starting on a cache line: a vector load that straddles two costs double."""
    n_bytes = (math.prod(shape) if isinstance(shape, tuple) else shape) * np.dtype(dtype).itemsize
    raw = np.empty(n_bytes + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.ctypes.data % _CACHE_LINE)


def padded_copy(values: np.ndarray, width: int, dtype: DTypeLike) -> np.ndarray:
    """An aligned copy with zeros after each row, so that a loop can read it in whole vectors."""
    n, k = values.shape
    padded = aligned_empty((n, width), dtype)
    padded[:, :k], padded[:, k:] = values, 0
    return padded


def _size(n_bytes: float) -> str:
    power = min(4, int(math.log10(max(n_bytes, 1))) // 3)
    return f"{n_bytes / 1000**power:,.1f} {('B', 'kB', 'MB', 'GB', 'TB')[power]}"
