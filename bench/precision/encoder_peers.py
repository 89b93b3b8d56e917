"""MiniLM in ONNX Runtime and OpenVINO. Their times leave out the pooling, which wick's include."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import nncf
import numpy as np
import onnx
import onnxruntime
import openvino
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.transformers.optimizer import optimize_model

from contenders import Encoder, Reals, Tokens, time_round

Inputs = dict[str, Any]
Prepare = Callable[[Inputs], Callable[[], Reals]]


def inputs_of(texts: list[Tokens]) -> Inputs:
    ids = np.zeros((len(texts), max(map(len, texts))), np.int64)
    mask = np.zeros_like(ids)
    for row, text in enumerate(texts):
        ids[row, : len(text)], mask[row, : len(text)] = text, 1
    return {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}


class PeerEncoder:
    def __init__(self, prepare: Prepare, prepare_static: Prepare | None = None) -> None:
        self.prepare, self.prepare_static = prepare, prepare_static or prepare
        self.calls: dict[object, Callable[[], Reals]] = {}

    def embed(self, texts: list[Tokens]) -> Reals:
        inputs = inputs_of(texts)
        return (self.prepare(inputs)() * inputs["attention_mask"][..., None]).sum(1).astype(np.float32)

    def time(self, texts: list[Tokens], seconds: float) -> float:
        inputs = inputs_of(texts)
        shape = inputs["input_ids"].shape
        if shape not in self.calls:
            self.calls[shape] = self.prepare_static(inputs)
        return time_round(self.calls[shape], seconds)


def in_onnxruntime(path: Path, threads: int) -> Encoder:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return PeerEncoder(lambda inputs: lambda: session.run(None, inputs)[0])


def in_openvino(model: Any, threads: int) -> Encoder:
    settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": threads, "ENABLE_CPU_PINNING": False}
    core = openvino.Core()

    def bind(compiled: Any, inputs: Inputs) -> Callable[[], Reals]:
        request = compiled.create_infer_request()
        for name, array in inputs.items():
            request.set_tensor(name, openvino.Tensor(array))
        return lambda: request.infer(share_outputs=True)[0]

    def prepare_static(inputs: Inputs) -> Callable[[], Reals]:
        fixed = model.clone()
        fixed.reshape({name: list(array.shape) for name, array in inputs.items()})
        return bind(core.compile_model(fixed, "CPU", settings), inputs)

    dynamic = core.compile_model(model, "CPU", settings)
    return PeerEncoder(lambda inputs: bind(dynamic, inputs), prepare_static)


def make_peers(path: Path, cache: Path, calibration: list[Tokens], threads: int) -> dict[str, Encoder]:
    fused, plain_int8, fused_int8 = cache / "fused.onnx", cache / "int8.onnx", cache / "fused_int8.onnx"
    calibrated = cache / "int8.xml"
    if not calibrated.exists():  # It is written last.
        optimize_model(str(path), "bert", opt_level=0).save_model_to_file(str(fused))
        options = {"DefaultTensorType": onnx.TensorProto.FLOAT}
        for source, target in (path, plain_int8), (fused, fused_int8):
            quantize_dynamic(source, target, per_channel=True, weight_type=QuantType.QInt8, extra_options=options)
        data = nncf.Dataset([inputs_of([text]) for text in calibration])
        model = openvino.Core().read_model(path)
        model = nncf.quantize(model, data, model_type=nncf.ModelType.TRANSFORMER, subset_size=len(calibration))
        openvino.save_model(model, calibrated, compress_to_fp16=False)
    return {
        "ONNX Runtime int8": in_onnxruntime(plain_int8, threads),
        "ONNX Runtime int8, fused": in_onnxruntime(fused_int8, threads),
        "OpenVINO default": in_openvino(openvino.Core().read_model(path), threads),
        "OpenVINO int8": in_openvino(openvino.Core().read_model(calibrated), threads),
    }


def versions() -> str:
    return f"ONNX Runtime {onnxruntime.__version__}, OpenVINO {openvino.__version__}, NNCF {nncf.__version__}"
