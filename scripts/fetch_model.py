#!/usr/bin/env python3
"""Download the files of a published model that an example reads."""

import argparse
import sys
from pathlib import Path

from huggingface_hub import hf_hub_download

WEIGHTS = ("config.json", "model.safetensors")
# For each model, its repository and files.
MODELS = {
    "all-MiniLM-L6-v2": (
        "sentence-transformers/all-MiniLM-L6-v2",
        ("sentence_bert_config.json", "tokenizer_config.json", "vocab.txt", *WEIGHTS),
    ),
    "all-MiniLM-L6-v2-onnx": ("Xenova/all-MiniLM-L6-v2", ("onnx/model.onnx",)),
    "distilgpt2": ("distilbert/distilgpt2", ("vocab.json", "merges.txt", *WEIGHTS)),
    "SmolLM2-135M-Instruct": ("HuggingFaceTB/SmolLM2-135M-Instruct", ("vocab.json", "merges.txt", *WEIGHTS)),
}


def fetch(repository: str, name: str, folder: Path) -> None:
    try:
        hf_hub_download(repository, name, local_dir=folder)
    # The client's errors share no base class, and their types change with its HTTP library.
    except Exception as error:  # noqa: BLE001
        sys.exit(f"fetch_model: cannot fetch {name} of {repository} into {folder}: {error}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=MODELS)
    parser.add_argument("folder", type=Path, help="where to put the files")
    args = parser.parse_args()
    repository, files = MODELS[args.model]
    for name in files:
        fetch(repository, name, args.folder)


if __name__ == "__main__":
    main()
