"""How many cores and bytes this process may use."""

import math
import os
from functools import cache
from pathlib import Path

_CGROUPS = Path("/sys/fs/cgroup")
_PROC = Path("/proc")


def usable_cores() -> int:
    """The least of the affinity mask, the container's quota and OMP_NUM_THREADS."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    # joblib and Dask set this in their workers. A list gives the outermost level first.
    requested = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if requested.isdecimal() and int(requested) > 0:
        cores = min(cores, int(requested))
    return int(min(cores, _cpu_quota()))


def available_bytes() -> float:
    """The least of free memory with swap, the container's allowance and the address-space limit."""
    system = _fields(_PROC / "meminfo")
    if "MemAvailable:" in system:
        bounds = [1024.0 * (system["MemAvailable:"] + system.get("SwapFree:", 0))]
    elif hasattr(os, "sysconf"):
        bounds = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    else:
        bounds = [math.inf]
    for group in _own_cgroups():
        for folder, limit_file, held in (
            (_CGROUPS / group, "memory.max", "anon"),
            (_CGROUPS / "memory" / group, "memory.limit_in_bytes", "total_rss"),
        ):
            if (limit := _read(folder / limit_file).strip()).isdecimal():
                bounds.append(int(limit) - _fields(folder / "memory.stat").get(held, 0))
    if mapped := _fields(_PROC / "self/status").get("VmSize:"):
        import resource  # Not on Windows, which has no /proc either.

        if (cap := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
            bounds.append(cap - 1024 * mapped)
    return max(0, min(bounds))


@cache
def _cpu_quota() -> float:
    bounds = [math.inf]
    for group in _own_cgroups():
        version_1 = _CGROUPS / "cpu" / group
        words = (
            _read(_CGROUPS / group / "cpu.max")
            or _read(version_1 / "cpu.cfs_quota_us") + _read(version_1 / "cpu.cfs_period_us")
        ).split()
        if len(words) == 2 and words[0].isdecimal():
            bounds.append(math.ceil(int(words[0]) / int(words[1])))
    return min(bounds)


def _own_cgroups() -> set[Path]:
    """This process's control groups and their ancestors, any of which may set a limit."""
    paths = [Path(line.split(":", 2)[2].lstrip("/")) for line in _read(_PROC / "self/cgroup").splitlines()]
    return {group for path in paths for group in (path, *path.parents)}


def _fields(path: Path) -> dict[str, int]:
    rows = (line.split() for line in _read(path).splitlines())
    return {row[0]: int(row[1]) for row in rows if len(row) > 1 and row[1].isdecimal()}


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""
