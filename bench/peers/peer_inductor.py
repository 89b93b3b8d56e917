"""torch.compile with frozen weights and static sizes. Only the generated C++ is timed, without Dynamo's guards."""

from __future__ import annotations

import ctypes
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch._inductor import config, cpu_vec_isa
from torch._inductor.compile_fx import compile_fx, compile_fx_inner
from torch.fx.experimental.proxy_tensor import make_fx

from exported import Compiler, Program, read_inputs, trace_path


class Backend:
    """Inductor as a torch.compile backend that keeps the generated function and the arguments that reach it."""

    def __init__(self) -> None:
        self.calls: list[tuple[Callable[[list[Any]], Any], list[Any]]] = []

    def __call__(self, graph: Any, examples: Any) -> Any:
        return compile_fx(graph, examples, inner_compile=self.generate, config_patches={"cpp_wrapper": True})

    def generate(self, *args: Any, **kwargs: Any) -> Any:
        code = compile_fx_inner(*args, **kwargs)
        generated = code.current_callable

        def record(arguments: list[Any]) -> Any:
            self.calls.append((generated, arguments.copy()))
            return generated(arguments)

        code.current_callable = record
        return code


def start(threads: int) -> str:
    expose_libraries()
    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    config.freezing = True
    config.compile_threads = threads
    isa = cpu_vec_isa.pick_vec_isa()
    if not isa:
        raise RuntimeError("Inductor found no vector instructions that it can build, and would emit scalar code")
    return f"{torch.__version__} ({isa})"


def expose_libraries() -> None:
    """conda-forge's PyTorch keeps SLEEF apart, where neither Inductor's probes nor its kernels would find it."""
    libraries = Path(sys.prefix) / "lib"
    sleef = libraries / "libsleef.so"
    ctypes.CDLL(str(sleef), mode=ctypes.RTLD_GLOBAL)
    os.environ["LD_PRELOAD"] = str(sleef)
    os.environ["LIBRARY_PATH"] = str(libraries)


def load(folder: Path, threads: int) -> Compiler:
    del threads  # Set for the whole process by start().
    inputs = [torch.from_numpy(array) for array in read_inputs(folder)]
    module = as_fx(torch.jit.load(trace_path(folder)), inputs)
    torch.compiler.reset()
    return lambda: compile_module(module, inputs)


def as_fx(script: Any, inputs: list[torch.Tensor]) -> Any:
    """Dynamo cannot read TorchScript, so replay it into FX. Its constants become buffers, which Inductor freezes."""
    with torch.jit.optimized_execution(False):
        return make_fx(lambda *args: script(*args))(*inputs)


def compile_module(module: Any, inputs: list[torch.Tensor]) -> Program:
    backend = Backend()
    torch.compile(module, backend=backend, fullgraph=True, dynamic=False)(*inputs)
    [(generated, arguments)] = backend.calls
    if len(arguments) > len(inputs):
        raise RuntimeError("Inductor left weights unfrozen")

    def call() -> Any:
        return generated(arguments.copy())  # It empties the list.

    return Program(call, lambda: call()[0].numpy())
