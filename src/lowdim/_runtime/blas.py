"""Limit the threads of every loaded BLAS. The limit is process-wide, so its users are counted."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import scipy.linalg  # noqa: F401  # Loads SciPy's BLAS, so that the controller finds it.
from threadpoolctl import LibController, ThreadpoolController

_lock = threading.Lock()
_limits: dict[object, int] = {}
_unlimited: list[int] = []


@cache
def blas_libraries() -> list[LibController]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


@contextmanager
def blas_threads(limit: int) -> Iterator[None]:
    """Run a block with at most `limit` BLAS threads. Where blocks overlap, the lowest limit holds."""
    user = object()
    try:
        with _lock:
            if not _limits:
                _unlimited[:] = [library.num_threads for library in blas_libraries()]
            _limits[user] = limit
            _apply()
        yield
    finally:
        try:
            _release(user)
        except KeyboardInterrupt:  # It must not leave BLAS limited for good.
            _release(user)
            raise


def _release(user: object) -> None:
    """The user leaves last, so that a second call finishes one that was interrupted."""
    with _lock:
        if user in _limits:
            _limits[user] = sys.maxsize
            _apply()
            del _limits[user]


def _apply() -> None:
    for library, unlimited in zip(blas_libraries(), _unlimited, strict=True):
        wanted = min([unlimited, *_limits.values()])
        if library.num_threads != wanted:
            library.set_num_threads(wanted)


def _reset_after_fork() -> None:
    global _lock
    _lock = threading.Lock()
    if _limits:
        _limits.clear()
        _apply()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_after_fork)
