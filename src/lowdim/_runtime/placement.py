"""Keep a worker off the CPU of the thread that it assists.

Linux starts a thread, and then keeps waking it, on its waker's CPU, where the two take turns. Short jobs
never last long enough for the load balancer to part them.
"""

import ctypes
import os
import sys
from contextlib import suppress

if sys.platform == "linux":
    current_cpu = ctypes.PyDLL(None).sched_getcpu

    def leave_cpu(cpu: int) -> None:
        """Move the calling thread if it is on `cpu`. It stays free to run anywhere afterwards."""
        if current_cpu() == cpu and len(allowed := os.sched_getaffinity(0)) > 1:
            with suppress(OSError):  # A sandbox may forbid it.
                os.sched_setaffinity(0, allowed - {cpu})
                os.sched_setaffinity(0, allowed)

else:

    def current_cpu() -> int:
        return 0

    def leave_cpu(cpu: int) -> None:
        """Other systems place threads as they like."""
