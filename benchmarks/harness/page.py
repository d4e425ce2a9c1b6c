"""Write docs/performance.md and its chart from the recorded results."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from benchmarks.harness.results import sections
from benchmarks.sweep import cells as sweep

DOCS = Path(__file__).parents[2] / "docs"
COLUMNS = [
    "Work",
    "lowdim",
    "NumPy reference",
    "Fastest peer",
    "× reference",
    "× peer",
    "Target",
    "Peak MB",
    "Quality",
]
INTRODUCTION = """\
# Performance

`make bench` measures these rows and writes this page; `make bench K=isomap` repeats a part.

![Speed-up over the fastest peer](speedup.svg)

## Method

- Contenders get the same input, element type and threads, one after another in one process, with a pause
  between them. Each peer runs with its best solver and settings, and the fastest is shown.
  Work that has a target against a slower peer too gets a second row for it.
- A time is the best of up to three seconds of repeats of the public call, validation included.
- The reference is the `lowdim.reference` twin. ≈ marks a time scaled up from a part of the rows.
- Peak MB is the growth of resident memory during the first call. It and Quality read "lowdim / peer".
- Real data is read from the folder named by `LOWDIM_DATA`; its makers are credited in [Data](data.md).
"""
FLOORS = """\
## Floors

These large rows are close to their target or their reference, so the bare products or writes that they need
are timed beside them. A share above 100% means that lowdim's whole call is faster than those alone. In a
small row, much of the call is checks that the reference leaves out.
"""
SWEEP = """\
## The sweep

`make sweep` times each public call on 15 generated inputs: 200 to 200,000 rows, 2 to 3,000 columns,
float32, float64 and uint8, C order, Fortran order and sparse, 1 to 200 components or neighbours, the `avx512`
and `avx2` tiers, one thread and two. Quadratic methods get the smaller inputs. It needs Linux on x86-64.

Each contender runs in a process of its own, and lowdim starts once BLAS's new threads have stopped spinning.
A time is the best of three or more calls, or of one that takes over half a second. NMF and PLSA fit to the
peer's loss; elsewhere quality is not compared. A peer that falls eight times behind is stopped, so the mean
is a lower bound.
`benchmarks/results/sweep.csv` holds every cell.
"""


def duration(seconds):
    unit, size = next((pair for pair in (("s", 1), ("ms", 1e-3)) if seconds >= pair[1]), ("µs", 1e-6))
    return f"{figure(seconds / size)} {unit}"


def figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def speedup(row):
    return row["peer"]["seconds"] / row["ours"]["seconds"]


def cells(row):
    ours, peer, reference, target = row["ours"], row["peer"], row["reference"], row["target"]
    both = [ours, peer] if peer else [ours]
    about = "≈ " if reference and reference["scaled"] else ""
    quality = " / ".join(f"{side['quality']:.4g}" for side in both if side["quality"] is not None)
    ratio = speedup(row) if peer else reference and reference["seconds"] / ours["seconds"]
    return [
        row["work"],
        duration(ours["seconds"]),
        about + duration(reference["seconds"]) if reference else "",
        f"{peer['name']} {duration(peer['seconds'])}" if peer else "",
        about + figure(reference["seconds"] / ours["seconds"]) if reference else "",
        f"**{figure(speedup(row))}**" if peer else "",
        f"{target:g}{'' if ratio >= target else ', missed'}" if target else "",
        " / ".join(f"{side['peak_bytes'] / 1e6:,.0f}" for side in both if side["peak_bytes"] is not None),
        f"{row['quality']} {quality}" if quality else "",
    ]


def table_line(words):
    return f"| {' | '.join(words)} |"


def draw_chart(rows):
    with rc_context({"svg.hashsalt": "lowdim", "svg.fonttype": "none", "text.parse_math": False}):
        chart = Figure(figsize=(9, 0.9 + 0.24 * len(rows)), layout="constrained")
        axes = chart.subplots()
        bars = axes.barh(range(len(rows)), [speedup(row) - 1 for row in rows], left=1, color="#2a6f97")
        axes.bar_label(bars, [f"{figure(speedup(r))}× {r['peer']['name']}" for r in rows], padding=3, size=8)
        axes.set_yticks(range(len(rows)), [row["work"] for row in rows], size=8)
        axes.set(xscale="log", ylim=(len(rows) - 0.4, -0.6), xlabel="Times faster than the fastest peer")
        axes.set_xlim(min(1, *map(speedup, rows)), 4 * max(map(speedup, rows)))
        axes.xaxis.set_major_formatter("{x:g}×")
        axes.tick_params(axis="x", which="minor", labelbottom=False)
        axes.spines[["top", "right"]].set_visible(False)
        chart.savefig(DOCS / "speedup.svg", metadata={"Date": None, "Creator": None})


def floor_lines(rows):
    lines = [
        "",
        FLOORS,
        table_line(["Work", "lowdim", "Floor", "Its time", "Share"]),
        table_line(["---"] * 5),
    ]
    for row in (row for row in rows if "floor" in row):
        ours, floor = row["ours"]["seconds"], row["floor"]
        share = f"{floor['seconds'] / ours:.0%}"
        lines.append(
            table_line([row["work"], duration(ours), floor["name"], duration(floor["seconds"]), share])
        )
    return lines


def sweep_lines():
    recorded = sweep.read()
    lines = ["", SWEEP, sweep.summary(recorded) + " The worst cell of the ten worst calls:", ""]
    lines += [table_line(["Call", "Input", "lowdim", "Fastest peer", "× peer"]), table_line(["---"] * 5)]
    worst = {}
    for cell in sweep.against_peers(recorded):
        worst.setdefault(f"{cell['method']}, {cell['call']}", cell)
    for name, cell in list(worst.items())[:10]:
        ours, theirs = (duration(float(cell[side])) for side in ("seconds", "rival_seconds"))
        lines.append(
            table_line([name, cell["input"], ours, f"{cell['rival']} {theirs}", figure(sweep.ratio(cell))])
        )
    return lines


def write_page():
    recorded = sections()
    machines = sorted({section["machine"]["cpu"] for section in recorded})
    kernels = sorted({kernel for section in recorded for kernel in section["machine"]["blas"]})
    lines = [INTRODUCTION + f"- Machine: {'; '.join(machines)}.", f"- BLAS: {'; '.join(kernels)}."]
    for section in recorded:
        lines += ["", f"## {section['title']}", "", *([section["notes"], ""] if section["notes"] else [])]
        lines += [table_line(COLUMNS), table_line(["---"] * len(COLUMNS))]
        lines += [table_line(cells(row)) for row in section["rows"].values()]
    rows = [row for section in recorded for row in section["rows"].values()]
    lines += floor_lines(rows) + sweep_lines()
    (DOCS / "performance.md").write_text("\n".join(lines) + "\n", encoding="utf-8")
    if headlines := [row for row in rows if row["headline"]]:
        draw_chart(headlines)
