"""Time and peak memory of one call."""

import ctypes
import gc
import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lowdim._runtime.pool import map_ranges

# Long enough for the idle threads of OpenBLAS and OpenMP to stop spinning.
PAUSE_SECONDS = 0.25
BUDGET_SECONDS = 3.0


@dataclass
class Measurement:
    result: Any
    seconds: float
    peak_bytes: int | None


def measure(call):
    """The best time over about BUDGET_SECONDS of calls, with the first call's result and peak memory."""
    time.sleep(PAUSE_SECONDS)
    before = _reset_peak()
    start = time.perf_counter()
    result = call()
    times = [time.perf_counter() - start]
    peak = None if before is None else max(0, _status("VmHWM") - before)
    while sum(times) < BUDGET_SECONDS and (len(times) < 7 or (sum(times) < 0.3 and len(times) < 2000)):
        start = time.perf_counter()
        discarded = call()
        times.append(time.perf_counter() - start)
        del discarded
    return Measurement(result, min(times), peak)


def filled(shape, dtype):
    """A new array written by every thread: the least that making such a result can cost."""
    out = np.empty(shape, dtype)
    map_ranges(lambda start, stop: out[start:stop].view(np.uint8).fill(1), len(out), out.nbytes * 1e-10)
    return out


def _reset_peak():
    """Restart Linux's high-water mark of resident memory, and return its new level."""
    marks = Path("/proc/self/clear_refs")
    if not marks.exists():
        return None
    gc.collect()
    getattr(ctypes.CDLL(None), "malloc_trim", lambda _: None)(0)
    marks.write_text("5")
    return _status("VmRSS")


def _status(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])
