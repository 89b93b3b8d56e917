"""One peer of the loading benchmark, in a process of its own: peer.py NAME FOLDER THREADS.

It prints the seconds from the file to the first answer, and then for each line that it reads the seconds of one call.
Importing the runtime is not timed.
"""

from __future__ import annotations

import ctypes
import importlib
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

Call = Callable[[], Any]


def in_onnxruntime(runtime: Any, folder: Path, inputs: list[Any], threads: int) -> Call:
    options = runtime.SessionOptions()
    options.intra_op_num_threads = threads
    session = runtime.InferenceSession(folder / "model.onnx", options, providers=["CPUExecutionProvider"])
    named = {port.name: array for port, array in zip(session.get_inputs(), inputs, strict=True)}
    return lambda: session.run(None, named)[0]


def in_openvino(runtime: Any, folder: Path, inputs: list[Any], threads: int) -> Call:
    settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_PRECISION_HINT": "f32", "ENABLE_CPU_PINNING": False}
    compiled = runtime.Core().compile_model(
        folder / "model.onnx", "CPU", {**settings, "INFERENCE_NUM_THREADS": threads}
    )
    request = compiled.create_infer_request()
    for number, array in enumerate(inputs):
        request.set_input_tensor(number, runtime.Tensor(array))
    return lambda: request.infer(share_outputs=True)[0]


def in_aotinductor(inductor: Any, folder: Path, inputs: list[Any], threads: int) -> Call:
    torch = sys.modules["torch"]
    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    package = inductor.aoti_compile_and_package(
        torch.export.load(folder / "model.pt2"), inductor_configs={"freezing": True}
    )
    loader = inductor.aoti_load_package(package).loader  # Its own run() leaves out Python's handling of the arguments.
    tensors = [torch.from_numpy(array) for array in inputs]
    return lambda: loader.run(tensors)[0]


PEERS = {
    "ONNX Runtime": ("onnxruntime", in_onnxruntime),
    "OpenVINO": ("openvino", in_openvino),
    "AOTInductor": ("torch._inductor", in_aotinductor),
}


def prepare_inductor(cache: str) -> None:
    """conda-forge's PyTorch keeps SLEEF apart, where Inductor's kernels would not find it."""
    sleef = Path(sys.base_prefix) / "lib/libsleef.so"
    ctypes.CDLL(str(sleef), mode=ctypes.RTLD_GLOBAL)
    os.environ.update(LD_PRELOAD=str(sleef), LIBRARY_PATH=str(sleef.parent), TORCHINDUCTOR_CACHE_DIR=cache)


def serve(name: str, folder: Path, threads: int) -> None:
    module, load = PEERS[name]
    runtime = importlib.import_module(module)
    inputs = list(np.load(folder / "inputs.npz").values())
    start = time.perf_counter()
    call = load(runtime, folder, inputs, threads)
    first = call()
    seconds = time.perf_counter() - start
    np.asarray(first).tofile(folder / "output.bin")
    print(seconds, flush=True)
    for line in sys.stdin:
        call()
        calls, start = 0, time.perf_counter()
        while (elapsed := time.perf_counter() - start) < float(line):
            call()
            calls += 1
        print(elapsed / calls, flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        if sys.argv[1] == "AOTInductor":
            prepare_inductor(scratch)
        serve(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
