"""Convert an exported workload to ONNX with static sizes: to_onnx.py FOLDER OUTPUT."""

import sys
from pathlib import Path

import torch

from exported import read_inputs, trace_path

# The first set with LayerNormalization, and old enough that both runtimes' fusion patterns know it.
OPSET = 17


def main() -> None:
    folder, output = map(Path, sys.argv[1:])
    inputs = tuple(torch.from_numpy(array) for array in read_inputs(folder))
    module = torch.jit.load(trace_path(folder))
    torch.onnx.export(module, inputs, str(output), dynamo=False, opset_version=OPSET)


if __name__ == "__main__":
    main()
