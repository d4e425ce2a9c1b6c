"""Progress bars, shown while the `verbose` setting is on."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from lowdim._runtime.settings import settings


@contextmanager
def progress(label: str | None, total: int | None) -> Iterator[Callable[..., object]]:
    """Yield a function to call after each of `total` steps, or with a count of them. No label, no bar.

    Only the thread that opened the bar may call it: Ctrl-C can leave tqdm's lock held by the main thread.
    """
    if label is None or not settings.get().verbose:
        yield lambda count=1: None
        return
    from tqdm.auto import tqdm  # Slow to import, and seldom needed.

    with tqdm(desc=label, total=total) as bar:
        yield bar.update
