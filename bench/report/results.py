"""What wick_benchmark --json wrote."""

from __future__ import annotations

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

NAMES = {
    "eager": "eager",
    "torchscript": "TorchScript",
    "inductor": "Inductor",
    "onnxruntime": "ONNX Runtime",
    "openvino": "OpenVINO",
    "wick": "wick",
    "wick_unfrozen": "wick, not frozen",
    "wick_symbolic": "wick, symbolic",
}
OTHERS = tuple(contender for contender in NAMES if not contender.startswith("wick"))


@dataclass(frozen=True)
class Workload:
    name: str
    group: str
    work: dict[str, float]
    peak_flops: float
    results: dict[str, dict[str, Any]]
    """Of the contenders that did not fail."""
    failed: tuple[str, ...]

    def seconds(self, contender: str) -> float:
        return float(self.results[contender]["seconds"]["median"])

    def speedup(self, contender: str, over: str) -> float:
        return self.seconds(over) / self.seconds(contender)

    def best_other(self) -> str:
        """The fastest contender that is not wick."""
        return min((contender for contender in OTHERS if contender in self.results), key=self.seconds)


@dataclass(frozen=True)
class Run:
    cpu: str
    threads: int
    workloads: list[Workload]

    def group(self, name: str) -> list[Workload]:
        return [workload for workload in self.workloads if workload.group == name]


def read_workload(item: dict[str, Any]) -> Workload:
    results = {contender: result for contender, result in item["results"].items() if "failure" not in result}
    if "eager" not in results or "wick" not in results:
        raise ValueError(f"{item['name']} lacks a time for eager or for wick")
    failed = tuple(contender for contender in item["results"] if contender not in results)
    return Workload(item["name"], item["group"], item["work"], item["peak_flops"], results, failed)


def read_run(path: Path) -> Run:
    """Exits with a message unless the file is a run of workloads."""
    try:
        run = json.loads(path.read_bytes())
        return Run(run["machine"]["cpu"], run["machine"]["threads"], [read_workload(w) for w in run["workloads"]])
    except (OSError, ValueError) as error:
        sys.exit(f"{path}: {error}")
    except (KeyError, TypeError, AttributeError):
        sys.exit(f"{path}: this is not what wick_benchmark --json writes for workloads")
