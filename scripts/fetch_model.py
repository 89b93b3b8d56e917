#!/usr/bin/env python3
"""Download the files of a published model that an example reads."""

import argparse
import sys
from pathlib import Path

from huggingface_hub import hf_hub_download

# For each model, its publisher and the files besides config.json and model.safetensors.
MODELS = {
    "all-MiniLM-L6-v2": ("sentence-transformers", ("sentence_bert_config.json", "tokenizer_config.json", "vocab.txt")),
    "distilgpt2": ("distilbert", ("vocab.json", "merges.txt")),
    "SmolLM2-135M-Instruct": ("HuggingFaceTB", ("vocab.json", "merges.txt")),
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
    publisher, files = MODELS[args.model]
    for name in ("config.json", *files, "model.safetensors"):
        fetch(f"{publisher}/{args.model}", name, args.folder)


if __name__ == "__main__":
    main()
