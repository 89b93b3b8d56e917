"""Time saved models in wick and its peers: from the file to the first answer, and then each call."""

from __future__ import annotations

import argparse
import random
import statistics
import subprocess
import sys
from pathlib import Path

import numpy as np

MODELS = ("tiny_chain", "minilm", "resnet50", "smollm2")
# For each, how the worker or peer.py knows it.
IN_LIBTORCH = {"wick, .pt2": "wick", "wick, TorchScript": "torchscript", "wick, traced": "traced", "eager": "eager"}
PEERS = ("ONNX Runtime", "OpenVINO", "AOTInductor")


class Contender:
    def __init__(self, name: str, folder: Path, args: argparse.Namespace) -> None:
        program = (
            [args.worker, IN_LIBTORCH[name]]
            if name in IN_LIBTORCH
            else [sys.executable, Path(__file__).with_name("peer.py"), name]
        )
        command = [str(word) for word in (*program, folder, args.threads)]
        self.name = name
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.first_seconds = self.read()
        self.time(0.001)  # It has written its result by then.
        expected, actual = (np.fromfile(folder / file, np.float32) for file in ("expected.bin", "output.bin"))
        if not np.abs(actual - expected).max() <= 1e-4 * np.abs(expected).max():
            raise SystemExit(f"{name} gives another result than PyTorch for {folder.name}")

    def read(self) -> float:
        assert self.process.stdout
        line = self.process.stdout.readline()
        if not line:
            raise SystemExit(f"{self.name} has ended")
        return float(line)

    def time(self, seconds: float) -> float:
        print(seconds, file=self.process.stdin, flush=True)
        return self.read()

    def close(self) -> float:
        self.process.communicate()
        return self.first_seconds


def duration(seconds: float) -> str:
    unit, scale = ("µs", 1e6) if seconds < 1e-3 else ("ms", 1e3) if seconds < 1 else ("s", 1)
    return f"{seconds * scale:.3g} {unit}"


def measure(folder: Path, args: argparse.Namespace) -> dict[str, tuple[float, float]]:
    """For each contender, the seconds to the first answer and those of a call."""
    names = [name for name in (*IN_LIBTORCH, *PEERS) if name not in args.without]
    firsts: dict[str, list[float]] = {name: [] for name in names}
    for _ in range(args.starts - 1):
        for name in names:
            if name in ("wick, .pt2", "ONNX Runtime", "OpenVINO"):
                firsts[name].append(Contender(name, folder, args).close())
    contenders = [Contender(name, folder, args) for name in names]
    calls: dict[str, list[float]] = {name: [] for name in names}
    for _ in range(args.rounds):
        for contender in random.sample(contenders, len(contenders)):
            calls[contender.name].append(contender.time(0.1))
    for contender in contenders:
        firsts[contender.name].append(contender.close())
    return {name: (statistics.median(firsts[name]), statistics.median(calls[name])) for name in names}


def print_new_sizes(args: argparse.Namespace) -> None:
    print("\n| New sizes, over eager's time | First request | Slowest later one | Median |\n|---|--:|--:|--:|")
    for name, known_as in list(IN_LIBTORCH.items())[:3]:
        command = [args.worker, known_as, args.models / "minilm_dynamic", str(args.threads), "new-sizes"]
        ratios = [float(word) for word in subprocess.check_output(command, text=True).split()]
        print(f"| {name} | {ratios[0]:.2f} | {max(ratios[1:]):.2f} | {statistics.median(ratios):.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worker", type=Path, required=True)
    parser.add_argument("--models", type=Path, required=True)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--starts", type=int, default=3, help="processes for each time to the first answer")
    parser.add_argument("--only", choices=(*MODELS, "new-sizes"), action="append")
    parser.add_argument("--without", choices=PEERS, action="append", default=[])
    args = parser.parse_args()
    results = {model: measure(args.models / model, args) for model in MODELS if model in (args.only or MODELS)}
    for column, title in enumerate(("To the first answer", "A call") if results else ()):
        print(f"\n| {title} | " + " | ".join(results) + " |\n|---|" + "--:|" * len(results))
        for name in next(iter(results.values())):
            print(f"| {name} | " + " | ".join(duration(each[name][column]) for each in results.values()) + " |")
    if not args.only or "new-sizes" in args.only:
        print_new_sizes(args)


if __name__ == "__main__":
    main()
