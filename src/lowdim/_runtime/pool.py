"""One pool of threads hands out ranges of work, and the caller works too."""

import contextvars
import math
import os
import threading
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import Any, TypeVar

from lowdim._runtime.memory import memory_budget
from lowdim._runtime.placement import current_cpu, leave_cpu
from lowdim._runtime.progress import progress
from lowdim._runtime.settings import settings, thread_count

T = TypeVar("T")
R = TypeVar("R")

# Waking a thread, or handing the GIL over, takes about this long.
_HANDOVER_SECONDS = 50e-6
# Ctrl-C is seen between tasks. This leaves room for a slow tier and a poor estimate.
_LONGEST_TASK_SECONDS = 0.02


def split(n: int, seconds: float, multiple: int = 1) -> list[tuple[int, int]]:
    """Cut range(n) into (start, stop) pairs, each starting on a `multiple`.

    `seconds` estimates one thread's time for all of it. The cuts never depend on the thread count, so
    partial results merged in order have the same bits for any `n_jobs`.
    """
    if seconds < 4 * _HANDOVER_SECONDS:
        return [(0, n)] if n else []
    # Balances the cost of each handover against the idle time during the last task.
    count = max(math.sqrt(seconds / _HANDOVER_SECONDS), seconds / _LONGEST_TASK_SECONDS)
    size = multiple * max(1, math.ceil(n / (2 * round(count / 2) * multiple)))
    return [(start, min(start + size, n)) for start in range(0, n, size)]


def map_ranges(
    work: Callable[[int, int], R],
    n: int,
    seconds: float,
    *,
    multiple: int = 1,
    scratch_bytes: float = 0,
    label: str | None = None,
) -> list[R]:
    """`work(start, stop)` for each range of `split`, in parallel; the results are in order."""
    ranges = split(n, seconds, multiple)
    return map_tasks(lambda bounds: work(*bounds), ranges, scratch_bytes=scratch_bytes, label=label)


def map_tasks(
    work: Callable[[T], R], tasks: Sequence[T], *, scratch_bytes: float = 0, label: str | None = None
) -> list[R]:
    """`[work(task) for task in tasks]` in parallel. Tasks start in order.

    `scratch_bytes` is what one running task holds; it bounds the number of threads. `label` names the
    progress bar. The first exception, or Ctrl-C, stops new tasks and is raised once the running ones end.
    """
    if len(tasks) == 1 and not settings.get().verbose:
        return [work(tasks[0])]
    n_threads = min(thread_count(), len(tasks))
    if scratch_bytes:
        n_threads = min(n_threads, int(memory_budget(2 * n_threads * scratch_bytes) / (2 * scratch_bytes)))
    with progress(label, len(tasks)) as advance:
        return _Job(work, tasks, advance).run(n_threads - 1)


def reduce_tasks(
    summarise: Callable[[T], R],
    merge: Callable[[R, R], R],
    tasks: Sequence[T],
    *,
    scratch_bytes: float = 0,
    label: str | None = None,
) -> R:
    """Summarise one or more tasks in parallel and merge in task order, each as soon as its turn comes."""
    lock = threading.Lock()
    early: dict[int, R] = {}
    merged: Any = None
    n_merged = 0

    def work(position: int) -> None:
        nonlocal merged, n_merged
        summary = summarise(tasks[position])
        with lock:
            early[position] = summary
            while n_merged in early:
                merged = merge(merged, early.pop(n_merged)) if n_merged else early.pop(0)
                n_merged += 1

    map_tasks(work, range(len(tasks)), scratch_bytes=scratch_bytes, label=label)
    return merged


def per_thread(make: Callable[[], R]) -> Callable[[], R]:
    """A function that returns the calling thread's own `make()`, for scratch that tasks reuse."""
    made: dict[int, R] = {}

    def own() -> R:
        thread = threading.get_ident()
        if thread not in made:
            made[thread] = make()
        return made[thread]

    return own


class _Job:
    """The tasks of one call, claimed one at a time by the caller and by any worker that arrives in time."""

    def __init__(
        self, work: Callable[..., Any], tasks: Sequence[Any], advance: Callable[[int], object]
    ) -> None:
        self._work: Any = work
        self._unclaimed = iter(list(enumerate(tasks)))
        self._advance = advance
        self._results: list[Any] = [None] * len(tasks)
        self._finished: list[int] = []
        self._shown = 0
        self._errors: list[BaseException] = []
        self._state = threading.Condition()
        self._workers_inside = 0
        self._closed = False
        self._callers_cpu = current_cpu()

    def run(self, n_workers: int) -> list[Any]:
        # Inside a task, parallel calls run inline and draw no bar.
        context = contextvars.copy_context()
        context.run(settings.set, settings.get()._replace(n_threads=1, verbose=False))
        try:
            for _ in range(n_workers):
                _workers.submit(self._assist, context.copy(), n_workers)
            context.run(self._drain, self._show_progress)
        finally:
            with self._state:
                self._closed = True
                self._state.wait_for(lambda: not self._workers_inside)
            # A worker that never arrived still holds this job, and must not hold its arrays.
            results, self._results, self._work = self._results, [], None
        if self._errors:
            raise self._errors.pop(0)
        self._show_progress()
        return results

    def _show_progress(self) -> None:
        shown, self._shown = self._shown, len(self._finished)
        self._advance(self._shown - shown)

    def _drain(self, after_each: Callable[[], None] = lambda: None) -> None:
        for position, task in self._unclaimed:
            self._results[position] = self._work(task)
            self._finished.append(position)
            after_each()
            if self._closed:
                break

    def _assist(self) -> None:
        leave_cpu(self._callers_cpu)
        with self._state:
            if self._closed:
                return
            self._workers_inside += 1
        try:
            self._drain()
        except BaseException as error:
            self._errors.append(error)
            self._closed = True
        finally:
            with self._state:
                self._workers_inside -= 1
                self._state.notify()


class _Workers:
    """Daemon threads, started when first needed."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._calls: SimpleQueue[tuple[contextvars.Context, Callable[[], None]]] = SimpleQueue()
        self._lock = threading.Lock()
        self._count = 0

    def submit(self, call: Callable[[], None], context: contextvars.Context, n_workers: int) -> None:
        with self._lock:
            if self._count < n_workers:
                threading.Thread(target=self._serve, name=f"lowdim-{self._count}", daemon=True).start()
                self._count += 1
        self._calls.put((context, call))

    def _serve(self) -> None:
        while True:
            contextvars.Context.run(*self._calls.get())


_workers = _Workers()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_workers.reset)
