import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from lowdim._runtime.placement import current_cpu, leave_cpu

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs on Linux"
)


def masks_set_by_leaving(monkeypatch, allowed, cpu):
    """In a thread of its own, which believes that it runs on the first CPU of `allowed`."""
    masks, set_mask = [], os.sched_setaffinity

    def work():
        set_mask(0, allowed)
        monkeypatch.setattr("lowdim._runtime.placement.current_cpu", lambda: min(allowed))
        monkeypatch.setattr(os, "sched_setaffinity", lambda _, mask: (masks.append(mask), set_mask(0, mask)))
        leave_cpu(cpu)
        assert os.sched_getaffinity(0) == allowed

    with ThreadPoolExecutor(1) as thread:
        thread.submit(work).result()
    return masks


def test_the_current_cpu_is_an_allowed_one():
    assert current_cpu() in os.sched_getaffinity(0)


def test_a_thread_leaves_the_shared_cpu_and_gets_its_mask_back(monkeypatch):
    allowed = os.sched_getaffinity(0)
    assert masks_set_by_leaving(monkeypatch, allowed, min(allowed)) == [allowed - {min(allowed)}, allowed]


def test_a_thread_on_another_cpu_stays(monkeypatch):
    allowed = os.sched_getaffinity(0)
    assert masks_set_by_leaving(monkeypatch, allowed, max(allowed)) == []


def test_a_thread_with_one_cpu_stays(monkeypatch):
    only = min(os.sched_getaffinity(0))
    assert masks_set_by_leaving(monkeypatch, {only}, only) == []
