#!/usr/bin/env python3
"""Draw wick's speed against the fastest other contender on each workload. It needs matplotlib."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from results import NAMES, Run, Workload, read_run

FASTER, SLOWER, INK, FAINT = "#1f6fb4", "#d1495b", "#222222", "#777777"
MARKERS = {"eager": "o", "torchscript": "s", "inductor": "^", "onnxruntime": "D", "openvino": "v"}
TITLES = {
    "models": "Models",
    "fused": "Fused kernels",
    "stock": "LibTorch's modules",
    "exported": "Exported models",
    "tracing": "Cost of tracing",
    "overhead": "Nothing to compile",
}
ROW_INCHES = 0.27


def verdict(workload: Workload) -> str:
    other = workload.best_other()
    ratio = workload.speedup("wick", over=other)
    return f"{max(ratio, 1 / ratio):.2f}× {'faster' if ratio >= 1 else 'slower'} than {NAMES[other]}"


def draw_row(axes: Any, row: int, workload: Workload) -> None:
    """The scale is logarithmic, so a loss is as long as a win of the same factor."""
    best = workload.best_other()
    ratio = workload.speedup("wick", over=best)
    colour = FASTER if ratio >= 1 else SLOWER
    axes.barh(row, ratio - 1, left=1, height=0.62, color=colour)
    for contender in sorted(MARKERS.keys() & workload.results.keys()):
        speed = workload.speedup(contender, over=best)
        axes.plot(speed, row, MARKERS[contender], markersize=4, color=FAINT, markerfacecolor="white")
    if "wick_unfrozen" in workload.results:
        axes.plot(workload.speedup("wick_unfrozen", over=best), row, "|", markersize=11, color=INK)
    axes.text(1.01, row, verdict(workload), transform=axes.get_yaxis_transform(), va="center", color=colour)


def draw_group(axes: Any, title: str, workloads: list[Workload]) -> None:
    axes.set_xscale("log", base=2)
    for row, workload in enumerate(workloads):
        draw_row(axes, row, workload)
    speeds = [w.speedup(contender, over=w.best_other()) for w in workloads for contender in w.results]
    reach = 1.1 * max(2, *speeds, *(1 / w.speedup("wick", over=w.best_other()) for w in workloads))
    axes.set_xlim(min(1 / reach, min(speeds) / 1.1), reach)
    axes.xaxis.set_major_formatter(lambda value, _: f"{value:g}×" if value >= 1 else f"1/{1 / value:g}")
    axes.set_yticks(range(len(workloads)), [workload.name for workload in workloads])
    axes.set_ylim(len(workloads) - 0.4, -0.6)
    axes.axvline(1, color=INK, linewidth=0.8, zorder=1)
    axes.set_title(title, loc="left", fontweight="bold", fontsize=9)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(axis="y", length=0)


def legend(workloads: list[Workload]) -> list[Any]:
    present = {contender for workload in workloads for contender in workload.results}
    entries: list[Any] = [Patch(color=FASTER, label="wick wins"), Patch(color=SLOWER, label="wick loses")]
    for contender, marker in {"wick_unfrozen": "|", **MARKERS}.items():
        if contender in present:
            colour = INK if marker == "|" else FAINT
            entries.append(Line2D([], [], marker=marker, ls="", color=colour, mfc="white", label=NAMES[contender]))
    return entries


def draw(run: Run) -> Any:
    groups = {title: run.group(group) for group, title in TITLES.items() if run.group(group)}
    rows = [len(workloads) + 0.2 for workloads in groups.values()]
    figure = Figure(figsize=(8.5, ROW_INCHES * sum(rows) + 0.55 * len(rows) + 1.1), layout="constrained")
    panels = figure.subplots(len(rows), squeeze=False, height_ratios=rows)[:, 0]
    for axes, (title, workloads) in zip(panels, groups.items(), strict=True):
        draw_group(axes, title, workloads)
    threads = "one thread" if run.threads == 1 else f"{run.threads} threads"
    figure.suptitle(
        f"Speed, as a multiple of the fastest contender that is not wick\n{run.cpu}, {threads}", fontsize=10
    )
    figure.legend(handles=legend(run.workloads), loc="outside lower center", ncols=4, frameon=False)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+", help="from wick_benchmark --json, on one machine")
    parser.add_argument("-o", "--output", type=Path, required=True, help="its suffix gives the format: .svg or .png")
    args = parser.parse_args()
    runs = [read_run(path) for path in args.results]
    if len({(run.cpu, run.threads) for run in runs}) > 1:
        sys.exit("chart: the runs differ in their CPU or their thread count")
    # A fixed salt and no date, so that the same results give the same file.
    matplotlib.rcParams.update({"font.size": 9, "text.parse_math": False, "svg.hashsalt": "wick"})
    figure = draw(Run(runs[0].cpu, runs[0].threads, [workload for run in runs for workload in run.workloads]))
    try:
        figure.savefig(args.output, dpi=110, metadata={"Date": None} if args.output.suffix == ".svg" else None)
    except (OSError, ValueError) as error:
        sys.exit(f"chart: cannot write {args.output}: {error}")


if __name__ == "__main__":
    main()
