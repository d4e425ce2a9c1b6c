"""Time each contender in a process of its own, and stop a peer once it is far behind."""

import multiprocessing
import time
import warnings
from functools import partial

from lowdim._runtime.blas import blas_threads

# A peer's call is stopped after this many times lowdim's, or this long if that is more.
FAR_BEHIND, PATIENCE_SECONDS = 8, 0.8
LONGEST_SECONDS = 60
# A stopped call is credited with this much for loading code and starting threads.
WARM_UP_SECONDS = 0.2
REPEAT_SECONDS = 0.06


def race(method, data, recorded=()):
    """One cell for each of lowdim's calls: its time, and the fastest rival's, unless `recorded` has that."""
    ours, error = _run(partial(_settled, method.ours), data, lambda name: LONGEST_SECONDS)
    cells = {
        name: {"method": method.name, "call": name, "input": str(data), "seconds": seconds}
        for name, (seconds, _) in ours.items()
    }

    def patience(name):
        cell = cells.get(name, {"seconds": 0})
        seconds = min(FAR_BEHIND * cell["seconds"], cell.get("rival_seconds", LONGEST_SECONDS))
        return max(PATIENCE_SECONDS, seconds + WARM_UP_SECONDS)

    known = [old for old in recorded if (old["method"], old["input"]) == (method.name, str(data))]
    for old in known:
        if old["call"] in cells:
            cells[old["call"]] = old | cells[old["call"]]
    for rival, contender in ({} if known else method.peers or {"reference": method.reference}).items():
        # A peer that refuses this kind of input drops out.
        times, _ = _run(contender, data, patience) if contender and cells else ({}, None)
        for name, (seconds, stopped) in times.items():
            if name in cells and seconds < cells[name].get("rival_seconds", float("inf")):
                cells[name] |= {"rival": rival, "rival_seconds": seconds, "stopped": stopped}
    failure = [{"method": method.name, "call": "", "input": str(data), "error": error}] if error else []
    return [*cells.values(), *failure]


def _run(contender, data, patience):
    """(seconds, whether it was stopped) by call, and any error."""
    context = multiprocessing.get_context("fork")
    inbox, outbox = context.Pipe(duplex=False)
    child = context.Process(target=_time_calls, args=(contender, data, outbox))
    child.start()
    outbox.close()
    times = {}
    try:
        while isinstance(name := inbox.recv(), str):
            if not inbox.poll(patience(name)):
                times[name] = patience(name) - WARM_UP_SECONDS, True
                return times, None
            for message in (inbox.recv() for _ in range(2)):
                if isinstance(message, Exception):
                    return times, str(message)
            times[name] = message, False
        return times, name and str(name)
    except EOFError:
        return times, "the process died"
    finally:
        child.kill()
        child.join()


def _time_calls(contender, data, outbox):
    """For each call, send its name, its first time and its best time."""
    warnings.simplefilter("ignore")
    try:
        for name, call in contender(data):
            outbox.send(name)
            times = [_seconds(call)]
            outbox.send(times[0])
            while _wants_repeat(times):
                times.append(_seconds(call))
            outbox.send(min(times))
        outbox.send(None)
    except Exception as error:
        outbox.send(RuntimeError(f"{type(error).__name__}: {error}"[:160]))


def _wants_repeat(times):
    """The first two calls in a forked process spend much of their time on page faults."""
    return times[0] < 0.5 and (len(times) < 3 or (sum(times[1:]) < REPEAT_SECONDS and len(times) < 200))


def _settled(contender, data):
    """A fork makes each BLAS start its threads again, and they spin for a while.

    That suits a peer that computes on them, and takes a core from lowdim, which waits it out.
    """
    with blas_threads(1):
        used = -1
    while time.process_time() - used > 0.002:
        used = time.process_time()
        time.sleep(0.01)
    return contender(data)


def _seconds(call):
    start = time.perf_counter()
    result = call()
    seconds = time.perf_counter() - start
    del result
    return seconds
