"""Progress bars, shown while the `verbose` setting is on."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from lowdim._runtime.settings import settings


@contextmanager
def progress(label: str | None, total: int | None) -> Iterator[Callable[[], object]]:
    """Yield a function to call after each of `total` steps. A step with no label shows no bar."""
    if label is None or not settings.get().verbose:
        yield lambda: None
        return
    from tqdm.auto import tqdm  # Slow to import, and seldom needed.

    with tqdm(desc=label, total=total) as bar:
        yield bar.update
