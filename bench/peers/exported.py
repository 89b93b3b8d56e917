"""A workload as wick_benchmark leaves it in a folder: a TorchScript trace, its inputs and a manifest."""

from __future__ import annotations

import json
import re
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


@dataclass(frozen=True)
class Program:
    """A compiled workload, bound to its inputs."""

    call: Callable[[], object]
    """What is timed."""
    result: Callable[[], Array]
    """One more call, with its result converted for checking."""


Compiler = Callable[[], Program]
"""The part of a peer's set-up that counts as its compile time."""


def trace_path(folder: Path) -> Path:
    return folder / "trace.pt"


def read_inputs(folder: Path) -> list[Array]:
    manifest = json.loads((folder / "inputs.json").read_text())
    return [read_aligned(folder / item["file"], item["dtype"]).reshape(item["sizes"]) for item in manifest]


def read_aligned(path: Path, dtype: str) -> Array:
    """Start on a cache line as LibTorch's tensors do. NumPy promises less, which would slow vector loads."""
    line = 64
    data = np.fromfile(path, np.uint8)
    buffer = np.empty(data.size + line, np.uint8)
    start = -buffer.ctypes.data % line
    aligned = buffer[start : start + data.size]
    aligned[:] = data
    return aligned.view(dtype)


def convert_to_onnx(folder: Path) -> Path:
    """The conversion needs PyTorch, which lives in the neighbouring environment."""
    path = folder / "model.onnx"
    python = Path(sys.prefix).with_name("inductor") / "bin" / "python"
    script = Path(__file__).with_name("to_onnx.py")
    done = subprocess.run([python, script, folder, path], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        lines = done.stderr.strip().splitlines() or ["it printed nothing"]
        cause = next((line for line in reversed(lines) if re.match(r"[\w.]+Error: ", line)), lines[-1])
        raise RuntimeError(f"the conversion to ONNX failed: {cause}")
    return path
