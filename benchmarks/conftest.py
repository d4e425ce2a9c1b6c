import numpy as np
import pytest

from benchmarks.harness import page, results
from benchmarks.harness.measure import measure


@pytest.fixture(params=["float32", "float64"])
def dtype(request):
    return np.dtype(request.param)


@pytest.fixture
def compare(benchmark, request):
    """Measure and record one row of the performance page.

    `ours`, `reference` and each value of `peers` (by name) take no arguments. `quality` is a name and a
    function of a contender's result. A reference that does only a part of the work gives its
    `reference_share`. `floor` describes and runs a bare step that the work cannot avoid. `headline` puts the
    row in the chart.
    """

    def run(
        work,
        ours,
        peers,
        *,
        reference=None,
        reference_share=1,
        floor=None,
        quality=None,
        target=None,
        headline=False,
    ):
        def side(name, call):
            measured = measure(call)
            return {
                "name": name,
                "seconds": float(f"{measured.seconds:.4g}"),
                "peak_bytes": measured.peak_bytes,
                "quality": float(quality[1](measured.result)) if quality else None,
            }

        row = {"work": work, "target": target, "headline": headline, "quality": quality and quality[0]}
        row["ours"] = side("lowdim", ours)
        if row["ours"]["seconds"] < 10:  # pytest-benchmark's own statistics are not worth a long repeat.
            benchmark.pedantic(ours, rounds=3 if row["ours"]["seconds"] < 1 else 1)
        rivals = [side(name, call) for name, call in peers.items()]
        row["peer"] = min(rivals, key=lambda rival: rival["seconds"], default=None)
        row["reference"] = reference and {
            "seconds": float(f"{measure(reference).seconds / reference_share:.4g}"),
            "scaled": reference_share != 1,
        }
        if floor:
            row["floor"] = {"name": floor[0], "seconds": float(f"{measure(floor[1]).seconds:.4g}")}
        benchmark.extra_info.update(row)
        results.record(request.module, request.node.name, row)
        print("\n" + page.table_line(page.cells(row)))
        print("  peers: " + ", ".join(f"{r['name']} {page.duration(r['seconds'])}" for r in rivals))
        return row

    return run
