"""What a compiled function has done. The fields are those of the C++ library, with times in seconds."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Stats(NamedTuple):
    calls: int
    graph_runs: int
    reference_runs: int
    compiles: int
    recompiles: int
    failed_compiles: int
    graph_breaks: int
    compiled_ops: int
    fallback_ops: int
    kernel_launches: int
    memory_bytes: int
    compile_time: float


@dataclass(frozen=True)
class Event:
    what: str
    where: str
    hint: str
    count: int
    time: float


class Kernel(NamedTuple):
    name: str
    time: float


class Deviation(NamedTuple):
    largest: float
    relative: float
    cosine: float


class Graph(NamedTuple):
    id: int
    operators: int
    runs: int
    guards: list[str]
    kernels: list[Kernel]
    deviation: Deviation | None


@dataclass(frozen=True)
class Report:
    """Print it, or write `html` to a file."""

    fallbacks: list[Event]
    breaks: list[Event]
    recompiles: list[Event]
    notes: list[Event]
    graphs: list[Graph]
    text: str = field(repr=False)
    html: str = field(repr=False)

    def __str__(self) -> str:
        return self.text


def make_report(fields: tuple[Any, ...], text: str, html: str) -> Report:
    fallbacks, breaks, recompiles, notes = ([Event(*event) for event in events] for events in fields[:-1])
    graphs = [
        Graph(number, operators, runs, guards, [Kernel(*kernel) for kernel in kernels], error and Deviation(*error))
        for number, operators, runs, guards, kernels, error in fields[-1]
    ]
    return Report(fallbacks, breaks, recompiles, notes, graphs, text, html)
