"""ONNX Runtime's CPU provider with every graph optimisation, and inputs bound once."""

from __future__ import annotations

from pathlib import Path

import onnxruntime

from exported import Array, Compiler, Program, convert_to_onnx, read_inputs


def start(threads: int) -> str:
    del threads  # Set for each session.
    onnxruntime.disable_telemetry_events()
    return str(onnxruntime.__version__)


def load(folder: Path, threads: int) -> Compiler:
    model, inputs = convert_to_onnx(folder), read_inputs(folder)
    return lambda: compile_model(model, inputs, threads)


def compile_model(model: Path, inputs: list[Array], threads: int) -> Program:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])
    binding = session.io_binding()
    for port, array in zip(session.get_inputs(), inputs, strict=True):
        binding.bind_cpu_input(port.name, array)
    binding.bind_output(session.get_outputs()[0].name)

    def call() -> None:
        session.run_with_iobinding(binding)

    def result() -> Array:
        call()
        output: Array = binding.copy_outputs_to_cpu()[0]
        return output

    return Program(call, result)
