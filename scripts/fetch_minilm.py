#!/usr/bin/env python3
"""Download the files of all-MiniLM-L6-v2 that the minilm example reads."""

import argparse
import sys
from pathlib import Path

from huggingface_hub import hf_hub_download

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
FILES = (
    "config.json",
    "sentence_bert_config.json",
    "tokenizer_config.json",
    "vocab.txt",
    "model.safetensors",
)


def fetch(name: str, folder: Path) -> None:
    try:
        hf_hub_download(MODEL, name, local_dir=folder)
    # The client's errors share no base class, and their types change with its HTTP library.
    except Exception as error:  # noqa: BLE001
        sys.exit(f"fetch_minilm: cannot fetch {name} of {MODEL} into {folder}: {error}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to put the files")
    folder = parser.parse_args().folder
    for name in FILES:
        fetch(name, folder)


if __name__ == "__main__":
    main()
