"""What the benchmark asks of a contender, and the two that run in LibTorch."""

from __future__ import annotations

import json
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Tokens = list[int]
Reals = NDArray[np.float32]


class Decoder(Protocol):
    def logits(self, text: Tokens) -> Reals:
        """A row for what follows each token."""

    def generate(self, prompt: Tokens, more: Tokens) -> list[float]:
        """The seconds to read the prompt at once, and those to read the rest one by one."""

    def weight_bytes(self) -> int: ...


class Encoder(Protocol):
    def embed(self, texts: list[Tokens]) -> Reals: ...

    def time(self, texts: list[Tokens], seconds: float) -> float:
        """The seconds of one call, over a round of about that length."""


def time_round(call: Callable[[], object], seconds: float) -> float:
    call()
    calls, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds:
        call()
        calls += 1
    return elapsed / calls


class Worker:
    """The process of worker.cpp."""

    def __init__(self, program: Path, decoder: Path, encoder: Path, threads: int, scratch: Path) -> None:
        command = [str(part) for part in (program, decoder, encoder, threads)]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.file = scratch / "values"

    def ask(self, task: str, **request: object) -> Any:
        assert self.process.stdin and self.process.stdout
        print(json.dumps({"task": task, **request}), file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        if not answer:
            raise SystemExit(f"the worker ended at the task {task}")
        return json.loads(answer)

    def fetch(self, task: str, **request: object) -> Reals:
        shape = self.ask(task, file=str(self.file), **request)
        return np.fromfile(self.file, np.float32).reshape(shape)


class InLibTorch:
    """Both models in eager, or in wick at a precision."""

    def __init__(self, worker: Worker, name: str) -> None:
        self.worker, self.name = worker, name

    def logits(self, text: Tokens) -> Reals:
        return self.worker.fetch("logits", name=self.name, ids=text)

    def generate(self, prompt: Tokens, more: Tokens) -> list[float]:
        return self.worker.ask("generate", name=self.name, prompt=prompt, more=more)

    def weight_bytes(self) -> int:
        return self.worker.ask("decoder_bytes", name=self.name)

    def embed(self, texts: list[Tokens]) -> Reals:
        return self.worker.fetch("embed", name=self.name, ids=texts)

    def time(self, texts: list[Tokens], seconds: float) -> float:
        return self.worker.ask("time_embedding", name=self.name, ids=texts, seconds=seconds)
