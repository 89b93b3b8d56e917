"""Run one peer for wick_benchmark: worker.py PEER THREADS.

Each line of standard input is a JSON request, answered by one line of JSON, or by {"error": ...}:

    {"do": "start"}                              -> {"version"}
    {"do": "load", "folder": F, "result": PATH}  -> {"compile_seconds"}, and the result as raw f32 in PATH
    {"do": "keep_as_binding"}                    -> {}; the loaded workload now stands for the cost of calling the peer
    {"do": "round", "seconds": S}                -> {"seconds", "binding_seconds"}, both for one call
"""

from __future__ import annotations

import ctypes
import importlib
import json
import os
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol, TextIO, cast

import numpy as np

from exported import Compiler, Program

Message = dict[str, Any]


class Peer(Protocol):
    """What each peer_*.py offers."""

    def start(self, threads: int) -> str:
        """Configure the process, and return the peer's version."""

    def load(self, folder: Path, threads: int) -> Compiler:
        """Read and convert a workload."""


def time_calls(call: Callable[[], object], count: int) -> float:
    start = time.perf_counter()
    for _ in range(count):
        call()
    return time.perf_counter() - start


def time_round(call: Callable[[], object], seconds: float) -> float:
    """Return the mean seconds for one call, by the method of bench/timing.h."""
    call()
    calls, elapsed = 1, time_calls(call, 1)
    while elapsed < seconds:
        batch = max(1, min(calls, int((seconds - elapsed) * calls / elapsed)))
        elapsed += time_calls(call, batch)
        calls += batch
    return elapsed / calls


class Worker:
    peer: Peer
    program: Program
    binding: Program

    def __init__(self, name: str, threads: int) -> None:
        self.name = name
        self.threads = threads

    def answer(self, request: Message) -> Message:
        match request["do"]:
            case "start":
                self.peer = cast(Peer, importlib.import_module(f"peer_{self.name}"))
                return {"version": self.peer.start(self.threads)}
            case "load":
                return {"compile_seconds": self.load(Path(request["folder"]), Path(request["result"]))}
            case "keep_as_binding":
                self.binding = self.program
                return {}
            case "round":
                return {
                    "seconds": time_round(self.program.call, request["seconds"]),
                    "binding_seconds": time_round(self.binding.call, request["seconds"] / 4),
                }
            case other:
                raise ValueError(f"unknown request {other}")

    def load(self, folder: Path, result: Path) -> float:
        compiler = self.peer.load(folder, self.threads)
        start = time.perf_counter()
        program = compiler()
        program.call()
        first = time.perf_counter() - start
        warm = min(time_calls(program.call, 1) for _ in range(2))
        np.ascontiguousarray(program.result(), np.float32).tofile(result)
        self.program = program
        return max(first - warm, 0.0)


def pin_malloc_thresholds() -> None:
    """Match bench/machine.cpp."""
    trim_threshold, mmap_threshold = -1, -3
    libc = ctypes.CDLL(None)
    libc.mallopt(trim_threshold, 1 << 30)
    libc.mallopt(mmap_threshold, 32 << 20)


def claim_stdout() -> TextIO:
    """Keep the reply channel to ourselves: what the peer's libraries print goes to stderr."""
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    return replies


def serve(worker: Worker, replies: TextIO) -> None:
    for line in sys.stdin:
        try:
            reply = worker.answer(json.loads(line))
        except Exception as error:  # noqa: BLE001 - A workload that a peer cannot run must not cost it the others.
            reply = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(reply), file=replies, flush=True)


def main() -> None:
    name, threads = sys.argv[1:]
    pin_malloc_thresholds()
    warnings.simplefilter("ignore")  # TorchScript's deprecation notices would land in the middle of the table.
    with tempfile.TemporaryDirectory() as cache:
        # An empty cache makes every compile a real one.
        os.environ.update(TORCHINDUCTOR_CACHE_DIR=cache, ORT_DISABLE_TELEMETRY="1")
        serve(Worker(name, int(threads)), claim_stdout())


if __name__ == "__main__":
    main()
