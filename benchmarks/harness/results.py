"""The latest result of each row: one JSON file for each benchmark module."""

import json
import platform
import re
from pathlib import Path

from threadpoolctl import threadpool_info

from lowdim._runtime.cpu import tier
from lowdim._runtime.settings import thread_count

FOLDER = Path(__file__).parents[1] / "results"


def machine():
    """The CPU, and the kernel of every BLAS loaded so far."""
    cpuinfo = Path("/proc/cpuinfo")
    model = cpuinfo.exists() and re.search(r"model name\s*: (.*)", cpuinfo.read_text())
    kernels = {
        f"{Path(blas['filepath']).parent.name.split('.')[0]}: {blas['internal_api']} {blas['version']}, "
        f"{blas.get('architecture')} kernel"
        for blas in threadpool_info()
        if blas["user_api"] == "blas"
    }
    cpu = f"{model[1] if model else platform.machine()}, {thread_count()} threads, {tier()} tier"
    return {"cpu": cpu, "blas": sorted(kernels)}


def record(module, name, row):
    """Replace one row of a module's file. Rows keep the order of the module's source."""
    path = FOLDER / f"{module.__name__.rpartition('bench_')[2]}.json"
    saved = json.loads(path.read_text(encoding="utf-8")) if path.exists() else {"rows": {}}
    functions = list(vars(module))
    rows = [item for item in (saved["rows"] | {name: row}).items() if item[0].partition("[")[0] in functions]
    rows.sort(key=lambda item: functions.index(item[0].partition("[")[0]))
    title, _, notes = module.__doc__.strip().partition("\n")
    section = {"title": title.rstrip("."), "notes": notes.strip(), "machine": machine(), "rows": dict(rows)}
    FOLDER.mkdir(exist_ok=True)
    path.write_text(json.dumps(section, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def sections():
    return [json.loads(path.read_text(encoding="utf-8")) for path in sorted(FOLDER.glob("*.json"))]
