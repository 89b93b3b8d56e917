"""OpenVINO's CPU plugin tuned for latency, in f32, with inputs set once."""

from __future__ import annotations

import functools
from pathlib import Path
from typing import Any

import openvino

from exported import Array, Compiler, Program, convert_to_onnx, read_inputs


@functools.cache
def core() -> Any:
    return openvino.Core()


def start(threads: int) -> str:
    del threads  # Set for each model.
    return str(openvino.get_version()).partition("-")[0]


def load(folder: Path, threads: int) -> Compiler:
    model, inputs = convert_to_onnx(folder), read_inputs(folder)
    return lambda: compile_model(model, inputs, threads)


def compile_model(model: Path, inputs: list[Array], threads: int) -> Program:
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "f32",  # The default is bf16 where the CPU has it.
        "ENABLE_CPU_PINNING": False,  # As for the other contenders.
    }
    request = core().compile_model(str(model), "CPU", settings).create_infer_request()
    for index, array in enumerate(inputs):
        request.set_input_tensor(index, openvino.Tensor(array, shared_memory=True))

    def call() -> Any:
        return request.infer(share_outputs=True)

    return Program(call, lambda: call()[0])
