"""Turn a call's `n_jobs` and `verbose` into settings."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from numbers import Integral

from lowdim._runtime.blas import blas_threads
from lowdim._runtime.limits import usable_cores
from lowdim._runtime.settings import config_context

_UNCHANGED = nullcontext()


def running(n_jobs: int | None, verbose: bool | int = False) -> AbstractContextManager[None]:
    """Apply `n_jobs` to our threads and to BLAS. -1 is every usable core, -2 all but one."""
    if n_jobs is None:
        return config_context(verbose=True) if verbose else _UNCHANGED
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be a non-zero integer or None; got {n_jobs!r}.")
    return _limited(int(n_jobs) if n_jobs > 0 else max(1, usable_cores() + 1 + n_jobs), bool(verbose))


@contextmanager
def _limited(n_threads: int, verbose: bool) -> Iterator[None]:
    with config_context(n_threads=n_threads, verbose=verbose or None), blas_threads(n_threads):
        yield
