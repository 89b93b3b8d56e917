#!/usr/bin/env python3
"""Export five published models to TorchScript through their own Python packages.

For each, FOLDER gets NAME.pt, and NAME.inputs: a list of argument lists of several sizes, saved by torch.save.
It needs torch, transformers, sentence-transformers and timm, and downloads about 1.3 GB.
"""

import argparse
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

Arguments = list[Tensor]

# Batch sizes and lengths. The benchmark times the first, and the second is traced, since it has no size of 1.
TEXT_SIZES = ((1, 128), (2, 19), (3, 40), (1, 7))
TOLERANCE = 1e-4


class Adapter(torch.nn.Module):
    """Gives a model the signature that tracing needs: tensors in, and one tensor out."""

    def __init__(self, model: torch.nn.Module, call: Callable[..., Tensor]) -> None:
        super().__init__()
        self.model = model
        self.call = call

    def forward(self, *arguments: Tensor) -> Tensor:
        return self.call(self.model, *arguments)


@dataclass(frozen=True)
class Subject:
    module: torch.nn.Module
    samples: list[Arguments]


def texts(vocabulary: int) -> list[Arguments]:
    """Token ids and masks. Each text after a batch's first is padded by two more tokens."""
    return [
        [torch.randint(vocabulary, (batch, length)), (torch.arange(length) < length - 2 * rows(batch)).long()]
        for batch, length in TEXT_SIZES
    ]


def rows(count: int) -> Tensor:
    return torch.arange(count).unsqueeze(1)


def images(*sizes: tuple[int, int, int]) -> list[Arguments]:
    return [[torch.randn(batch, 3, height, width)] for batch, height, width in sizes]


def minilm() -> Subject:
    from sentence_transformers import SentenceTransformer

    def embed(model: Any, ids: Tensor, mask: Tensor) -> Tensor:
        return model({"input_ids": ids, "attention_mask": mask})["sentence_embedding"]

    model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
    return Subject(Adapter(model, embed), texts(model.tokenizer.vocab_size))


def bert() -> Subject:
    from transformers import AutoModel

    model = AutoModel.from_pretrained("google-bert/bert-base-uncased")
    module = Adapter(model, lambda m, ids, mask: m(ids, attention_mask=mask).last_hidden_state)
    return Subject(module, texts(model.config.vocab_size))


def distilgpt2() -> Subject:
    from transformers import AutoModelForCausalLM

    model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    module = Adapter(model, lambda m, ids, mask: m(ids, attention_mask=mask, use_cache=False).logits)
    return Subject(module, texts(model.config.vocab_size))


def resnet18() -> Subject:
    import timm

    model = timm.create_model("resnet18.a1_in1k", pretrained=True)
    return Subject(model, images((1, 224, 224), (2, 160, 192), (3, 97, 131)))


def vit() -> Subject:
    from transformers import AutoModelForImageClassification

    model = AutoModelForImageClassification.from_pretrained("google/vit-base-patch16-224")
    return Subject(Adapter(model, lambda m, x: m(x).logits), images((1, 224, 224), (2, 224, 224), (3, 224, 224)))


MODELS = {
    "all-MiniLM-L6-v2": minilm,
    "bert-base-uncased": bert,
    "distilgpt2": distilgpt2,
    "resnet18.a1_in1k": resnet18,
    "vit-base-patch16-224": vit,
}


def trace(name: str, subject: Subject) -> Any:
    """A trace may have baked in a size or a branch, so it is checked against the model at every size."""
    module = subject.module.eval()
    traced = torch.jit.trace(module, tuple(subject.samples[1]), check_trace=False)
    for arguments in subject.samples:
        expected = module(*arguments)
        if not (traced(*arguments) - expected).abs().max() <= TOLERANCE * expected.abs().max():
            sys.exit(f"export_models: the trace of {name} differs from the model at {list(arguments[0].shape)}")
    return traced


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--model", action="append", choices=MODELS, help="only this one; may be repeated")
    args = parser.parse_args()
    warnings.simplefilter("ignore")  # The tracer warns of each Python branch on a size, which trace() checks.
    torch.set_grad_enabled(False)
    try:
        args.folder.mkdir(parents=True, exist_ok=True)
        for name in args.model or MODELS:
            torch.manual_seed(0)
            subject = MODELS[name]()
            trace(name, subject).save(str(args.folder / f"{name}.pt"))
            torch.save(subject.samples, args.folder / f"{name}.inputs")
            print(f"Exported {name}", flush=True)
    except (ImportError, OSError) as error:
        sys.exit(f"export_models: {error}")


if __name__ == "__main__":
    main()
