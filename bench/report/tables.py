#!/usr/bin/env python3
"""Print Markdown tables of times, compile times, memory and the gain from threads."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean

from results import NAMES, Run, Workload, read_run

Columns = dict[str, Callable[[Workload], str]]

GROUPS_WITH_MATRICES = ("models", "stock", "exported")


def number(value: float) -> str:
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def times(ratio: float) -> str:
    return f"{number(ratio)}×"


def print_table(title: str, workloads: list[Workload], columns: Columns) -> None:
    """A cell is empty if it needs a contender that did not run, and a column of such cells is left out."""

    def cell(column: Callable[[Workload], str], workload: Workload) -> str:
        try:
            return column(workload)
        except (KeyError, ZeroDivisionError):
            return ""

    cells = {name: [cell(column, workload) for workload in workloads] for name, column in columns.items()}
    cells = {name: column for name, column in cells.items() if any(column)}
    if not cells:
        return
    print(f"\n{title}\n\n| Workload | {' | '.join(cells)} |\n|---|{'--:|' * len(cells)}")
    for workload, row in zip(workloads, zip(*cells.values(), strict=True), strict=True):
        print(f"| `{workload.name}` | {' | '.join(row)} |")


def microseconds(contender: str) -> Callable[[Workload], str]:
    return lambda w: "failed" if contender in w.failed else number(w.seconds(contender) * 1e6)


def share_of_peak(workload: Workload) -> str:
    share = workload.work["flops"] / workload.peak_flops / workload.seconds("wick")
    return f"{share:.0%}" if share > 0 else ""


def print_times(group: str, workloads: list[Workload]) -> None:
    ratios: dict[str, Callable[[Workload], float]] = {"vs eager": lambda w: w.speedup("wick", over="eager")}
    if any(name != "eager" and not name.startswith("wick") for w in workloads for name in w.results):
        ratios["vs best other"] = lambda w: w.speedup("wick", over=w.best_other())
    if all("wick_unfrozen" in w.results for w in workloads):
        ratios["not frozen vs eager"] = lambda w: w.speedup("wick_unfrozen", over="eager")
    if all("wick_symbolic" in w.results for w in workloads):
        ratios["symbolic vs static"] = lambda w: w.speedup("wick_symbolic", over="wick")

    def formatted(ratio: Callable[[Workload], float]) -> Callable[[Workload], str]:
        return lambda w: times(ratio(w))

    columns = {name: microseconds(contender) for contender, name in NAMES.items()}
    columns |= {name: formatted(ratio) for name, ratio in ratios.items()}
    print_table(f"Microseconds: {group}", workloads, columns | {"of FMA peak": share_of_peak})
    means = (f"{name} {times(geometric_mean(map(ratio, workloads)))}" for name, ratio in ratios.items())
    print(f"\nGeometric means: {', '.join(means)}.")


def print_compile_times(workloads: list[Workload]) -> None:
    def seconds(workload: Workload, contender: str) -> float:
        return float(workload.results[contender]["compile_seconds"])

    def milliseconds(contender: str) -> Callable[[Workload], str]:
        return lambda w: number(seconds(w, contender) * 1e3)

    def share_of(contender: str) -> Callable[[Workload], str]:
        return lambda w: f"{seconds(w, 'wick') / seconds(w, contender):.1%}"

    columns = {name: milliseconds(contender) for contender, name in NAMES.items() if contender != "eager"}
    shares = {f"wick as a share of {NAMES[peer]}": share_of(peer) for peer in ("onnxruntime", "inductor")}
    print_table("Compile time in milliseconds", workloads, columns | shares)


def print_memory(workloads: list[Workload]) -> None:
    def total(workload: Workload, contender: str) -> float:
        result = workload.results[contender]
        return float(result["peak_bytes"] + result.get("kept_bytes", 0))

    def copies(contender: str) -> Callable[[Workload], str]:
        def column(w: Workload) -> str:
            added = total(w, contender) - total(w, "wick_unfrozen")
            return f"{added / w.work['weight_bytes']:.2f}" if w.group in GROUPS_WITH_MATRICES else ""

        return column

    columns: Columns = {
        "eager's peak": lambda w: number(total(w, "eager") / 1024),
        "wick's, with code and arenas": lambda w: number(total(w, "wick_unfrozen") / 1024),
        "weights": lambda w: number(w.work["weight_bytes"] / 1024),
        "copies added by freezing": copies("wick"),
        "after three sizes": copies("wick_symbolic"),
    }
    print_table("Memory in KiB", workloads, columns)


def print_gains(base: Run, threaded: Run) -> None:
    later = {workload.name: workload for workload in threaded.workloads}

    def gain(contender: str) -> Callable[[Workload], str]:
        return lambda w: times(w.seconds(contender) / later[w.name].seconds(contender))

    columns = {name: gain(contender) for contender, name in NAMES.items()}
    columns["wick vs best other"] = lambda w: times(later[w.name].speedup("wick", over=later[w.name].best_other()))
    workloads = [workload for workload in base.workloads if workload.name in later]
    print_table(f"Gain from {threaded.threads} threads over {base.threads}", workloads, columns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="from wick_benchmark --json")
    parser.add_argument("threaded", type=Path, nargs="?", help="a run of the same workloads with more threads")
    args = parser.parse_args()
    run = read_run(args.results)
    threaded = read_run(args.threaded) if args.threaded else None
    if threaded and threaded.threads <= run.threads:
        sys.exit(f"tables: {args.threaded} has no more threads than {args.results}")
    print(f"{run.cpu}, threads: {run.threads}")
    for group in dict.fromkeys(workload.group for workload in run.workloads):
        print_times(group, run.group(group))
    print_compile_times(run.workloads)
    print_memory(run.workloads)
    if threaded:
        print_gains(run, threaded)


if __name__ == "__main__":
    main()
