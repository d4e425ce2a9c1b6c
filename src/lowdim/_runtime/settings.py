"""Settings that hold for a block of code, in the thread that runs it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Integral, Real
from typing import NamedTuple

from lowdim._runtime.limits import usable_cores


class Settings(NamedTuple):
    n_threads: int | None = None
    memory_limit: float | None = None
    verbose: bool = False


settings: ContextVar[Settings] = ContextVar("lowdim_settings", default=Settings())  # noqa: B039


def thread_count() -> int:
    return settings.get().n_threads or usable_cores()


@contextmanager
def config_context(
    *, n_threads: int | None = None, memory_limit: float | None = None, verbose: bool | None = None
) -> Iterator[None]:
    """Change lowdim's settings inside a ``with`` block, for the current thread.

    A setting left as None keeps its value.

    Parameters
    ----------
    n_threads : int, optional
        Threads for every call whose ``n_jobs`` is None. The default is the usable cores.
    memory_limit : float, optional
        Bytes that one step may ask for before it is refused with a ``MemoryError``.
        The default is the memory available at that moment.
    verbose : bool, optional
        Show progress bars.

    Examples
    --------
    >>> import lowdim
    >>> with lowdim.config_context(n_threads=1):
    ...     lowdim.pairwise_distances([[0, 0], [3, 4]])
    array([[0., 5.],
           [5., 0.]])
    """
    current = settings.get()
    if n_threads is not None:
        if not isinstance(n_threads, Integral) or n_threads < 1:
            raise ValueError(f"n_threads must be a positive integer or None; got {n_threads!r}.")
        current = current._replace(n_threads=int(n_threads))
    if memory_limit is not None:
        if not isinstance(memory_limit, Real) or not memory_limit > 0:
            raise ValueError(f"memory_limit must be a positive number of bytes; got {memory_limit!r}.")
        current = current._replace(memory_limit=float(memory_limit))
    if verbose is not None:
        current = current._replace(verbose=bool(verbose))
    token = settings.set(current)
    try:
        yield
    finally:
        settings.reset(token)
