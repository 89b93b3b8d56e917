"""Export the models of the loading benchmark: models.py FOLDER. Each gets a folder, with a file for each contender."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.export import Dim

# transformers would import it, and its usual wheel needs CUDA.
sys.modules["torchvision"] = None  # type: ignore[assignment]
import transformers  # noqa: E402

Inputs = tuple[torch.Tensor, ...]


class Function(torch.nn.Module):
    """A model with plain tensors for its arguments and its result, which every format can hold."""

    def __init__(self, model: torch.nn.Module, call: Callable[..., torch.Tensor]) -> None:
        super().__init__()
        self.model, self.call = model, call

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        return self.call(self.model, *inputs)


def tiny_chain() -> tuple[Function, Inputs]:
    def call(_: Any, x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        for _ in range(5):
            x = ((x * y + 0.25).abs() - (x - y).relu() * 0.5).neg().maximum(y) / 1.5
        return x

    return Function(torch.nn.Identity(), call), (torch.randn(8, 8), torch.randn(8, 8))


def minilm(batch: int = 1) -> tuple[Function, Inputs]:
    model = transformers.AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2", add_pooling_layer=False)
    inputs = torch.randint(1000, 30000, (batch, 128)), torch.ones(batch, 128, dtype=torch.long)
    return Function(model, lambda model, ids, mask: model(ids, mask).last_hidden_state), inputs


def resnet50() -> tuple[Function, Inputs]:
    model = transformers.AutoModelForImageClassification.from_pretrained("microsoft/resnet-50")
    return Function(model, lambda model, image: model(image).logits), (torch.randn(1, 3, 224, 224),)


def smollm2() -> tuple[Function, Inputs]:
    model = transformers.AutoModelForCausalLM.from_pretrained(
        "HuggingFaceTB/SmolLM2-135M-Instruct", dtype=torch.float32
    )
    inputs = torch.randint(1000, 40000, (1, 64)), torch.ones(1, 64, dtype=torch.long)
    return Function(model, lambda model, ids, mask: model(ids, mask, use_cache=False, logits_to_keep=1).logits), inputs


def save(folder: Path, model: Function, inputs: Inputs, dynamic: Any = None) -> None:
    folder.mkdir(parents=True)
    program = torch.export.export(model.eval(), inputs, dynamic_shapes=dynamic)
    torch.export.save(program, folder / "model.pt2")
    torch.jit.trace(model, inputs, check_trace=False).save(folder / "model.pt")
    if dynamic:
        return
    torch.onnx.export(program, inputs, folder / "model.onnx", external_data=False, verbose=False)
    holder = torch.nn.Module()  # LibTorch reads tensors that a module holds.
    for number, tensor in enumerate(inputs):
        holder.register_buffer(f"input{number}", tensor)
    torch.jit.script(holder).save(folder / "inputs.pt")
    np.savez(folder / "inputs.npz", *(tensor.numpy() for tensor in inputs))
    model(*inputs).numpy().tofile(folder / "expected.bin")


def main() -> None:
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    root = Path(sys.argv[1])
    for make in tiny_chain, minilm, resnet50, smollm2:
        save(root / make.__name__, *make())
    sizes = {0: Dim.AUTO, 1: Dim.AUTO}
    save(root / "minilm_dynamic", *minilm(2), {"inputs": (sizes, sizes)})


if __name__ == "__main__":
    main()
