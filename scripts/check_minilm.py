#!/usr/bin/env python3
"""Compare the minilm example's token ids and embeddings with sentence-transformers'."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import TypedDict

import numpy as np
from sentence_transformers import SentenceTransformer

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
TOLERANCE = 1e-4
SENTENCES = (
    "The quick brown fox jumps over the lazy dog.",
    "It's $3.50 (or ~€3) — isn't it? «Non», e-mail a_b@example.org…",
    "Crème brûlée, naïve façade, Ångström, Straße, İstanbul, Łódź, Tiếng Việt",
    "Cre\u0300me bru\u0302le\u0301e, Z\u0351\u036b\u0343algo",
    "ΟΔΥΣΣΕΥΣ και Πηνελόπη. Съешь ещё этих мягких булок.",
    "今天天气很好。我们去公园吧。\uf900\U00020000",
    "東京でラーメンを食べました。がぎぐパピプ",
    "안녕하세요, 만나서 반갑습니다.",
    "مَرْحَبًا بالعالم שָׁלוֹם עולם",
    "नमस्ते दुनिया สวัสดีชาวโลก",
    "I ❤\ufe0f emoji 😀👍🏽 👨\u200d👩\u200d👧 🇯🇵 🫨",
    "con\x01trol\x1b\x7f char\x85ac\u200bters\ufffd soft\xadhyphen \ue000x",
    "tab\tand\xa0other\u2003kinds\u3000of\u2028space",
    "\uff26\uff55\uff4c\uff4c width, \ufb01ne ligatures, x² ½ ™ ≠ ∑",
    "recent mar\u1df6ks and punctu\u2e43ation",
    "[CLS] special[SEP]tokens [MASK] [PAD] [UNK] [sep] [unused1] ##ing",
    "pneumonoultramicroscopicsilicovolcanoconiosis " + "a" * 100 + " " + "a" * 101,
    "A text far beyond the limit, unquestionably. " * 200,
    "長" * 1000,
    "[not, a, list]",
    "-5 degrees",
    "",
)


class Row(TypedDict):
    text: str
    ids: list[int]
    embedding: list[float]


def run_example(program: Path, folder: Path, file: Path | None) -> list[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "embeddings.json")
        options = ["--model", str(folder), "--runs", "0", "--json", str(output)]
        source = ["--file", str(file)] if file else ["--", *SENTENCES]
        command = [str(program.absolute()), *options, *source]
        status = subprocess.run(command, stdout=subprocess.DEVNULL, check=False)
        if status.returncode != 0:
            sys.exit(f"check_minilm: {program} ended with status {status.returncode}")
        rows: list[Row] = json.loads(output.read_bytes())
    if not file and tuple(row["text"] for row in rows) != SENTENCES:
        sys.exit(f"check_minilm: {program} did not embed the sentences it was given")
    return rows


def compare(rows: list[Row]) -> bool:
    model = SentenceTransformer(MODEL, device="cpu")
    texts = [row["text"] for row in rows]
    ids = model.tokenizer(texts, truncation=True, max_length=model.max_seq_length)
    embeddings = np.array([row["embedding"] for row in rows], dtype=float)
    differences = np.abs(embeddings - np.asarray(model.encode(texts))).max(axis=1)
    failures = 0
    for row, expected, difference in zip(rows, ids.input_ids, differences, strict=True):
        if row["ids"] != expected or not difference <= TOLERANCE:
            failures += 1
            tokens = "equal" if row["ids"] == expected else "different"
            print(f"{row['text'][:60]!a}: {tokens} ids, difference {difference:.1e}")
    print(f"{len(rows) - failures} of {len(rows)} sentences match.")
    print(f"Largest difference: {differences.max():.1e} (limit {TOLERANCE:.0e})")
    return failures == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the minilm executable")
    parser.add_argument("model", type=Path, help="folder that fetch_model.py filled")
    parser.add_argument("--file", type=Path, help="other sentences, one on each line")
    args = parser.parse_args()
    if not args.program.is_file():
        parser.error(f"{args.program} is missing. Build it with scripts/demo minilm.")
    sys.exit(0 if compare(run_example(args.program, args.model, args.file)) else 1)


if __name__ == "__main__":
    main()
