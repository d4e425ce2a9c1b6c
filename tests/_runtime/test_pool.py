import gc
import signal
import subprocess
import sys
import threading
import time
import weakref
from contextlib import nullcontext

import numpy as np
import pytest

from lowdim import config_context
from lowdim._runtime import pool
from lowdim._runtime.pool import map_ranges, map_tasks, per_thread, reduce_tasks, split


@pytest.fixture(autouse=True)
def four_threads():
    with config_context(n_threads=4):
        yield


def thread_of(_):
    time.sleep(0.002)
    return threading.get_ident()


@pytest.mark.parametrize("seconds", [0, 1e-3, 1, 1e4])
@pytest.mark.parametrize("n", [0, 1, 49, 1000])
def test_split_covers_the_range(n, seconds):
    ranges = split(n, seconds, multiple=16)
    assert [i for start, stop in ranges for i in range(start, stop)] == list(range(n))
    assert all(start % 16 == 0 for start, _ in ranges)


def test_all_threads_work_and_results_keep_their_order():
    meeting = threading.Barrier(4, timeout=30)
    assert map_tasks(lambda task: (meeting.wait(), task)[1], range(8)) == list(range(8))


def test_small_work_stays_on_the_caller():
    assert map_ranges(lambda *_: threading.get_ident(), 1000, 1e-5) == [threading.get_ident()]


def test_scratch_memory_bounds_the_threads():
    with config_context(memory_limit=1000):
        assert set(map_tasks(thread_of, range(8), scratch_bytes=400)) == {threading.get_ident()}


def test_nested_calls_run_inline():
    assert all(map_tasks(lambda _: set(map_tasks(thread_of, range(3))) == {threading.get_ident()}, range(8)))


def test_merges_are_in_order():
    def summarise(task):
        time.sleep(0.003 * (task % 3 == 0))
        return [task]

    assert reduce_tasks(summarise, lambda a, b: a + b, range(20)) == list(range(20))


def test_scratch_belongs_to_one_thread():
    scratch = per_thread(object)
    pairs = set(map_tasks(lambda task: (thread_of(task), scratch()), range(20)))
    assert len(pairs) == len({thread for thread, _ in pairs}) == len({own for _, own in pairs})


@pytest.mark.parametrize("on_caller", [True, False])
def test_an_error_stops_the_rest(on_caller):
    started, caller = [], threading.get_ident()

    def work(task):
        started.append(task)
        if (thread_of(task) == caller) == on_caller:
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        map_tasks(work, range(5000))
    assert len(started) < 5000
    assert map_tasks(abs, [-1, -2]) == [1, 2]


def test_only_the_caller_moves_the_bar(monkeypatch):
    steps = []
    bar = nullcontext(lambda count: steps.extend([threading.get_ident()] * count))
    monkeypatch.setattr(pool, "progress", lambda *_: bar)
    map_tasks(thread_of, range(20))
    assert steps == [threading.get_ident()] * 20


def test_idle_workers_hold_no_array():
    array = np.zeros(3)
    alive = weakref.ref(array)
    map_tasks(array.__getitem__, range(3))
    del array
    gc.collect()
    assert alive() is None


INTERRUPTED = """
import numpy as np, lowdim
X = np.random.default_rng(0).random((400_000, 200), np.float32)
try:
    with lowdim.config_context(verbose=True):
        lowdim.kneighbors_graph(X, 5, metric="manhattan")
except KeyboardInterrupt:
    print(lowdim.kneighbors_graph(X[:3000], 5).nnz)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_stops_a_long_search_and_the_next_one_works():
    with subprocess.Popen(
        [sys.executable, "-c", INTERRUPTED],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:
        try:
            seen = b""
            while seen.count(b"neighbours") < 2 and child.poll() is None:  # The bar has moved.
                seen += child.stderr.read1()
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=20)[0].strip() == b"15000"
        finally:
            child.kill()
