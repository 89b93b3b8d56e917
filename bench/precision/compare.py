"""Time SmolLM2 and MiniLM at each precision, in wick and its peers, with each one's distance from f32."""

from __future__ import annotations

import argparse
import random
import re
import statistics
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np

import decoder_peers
import encoder_peers
from contenders import Decoder, Encoder, InLibTorch, Reals, Tokens, Worker

PRECISIONS = ("exact", "bf16", "int8", "int4")
# The text is from the Python Language Reference, which comes with Python.
TEXTS = ("execmodel", "objects", "exceptions", "naming", "try")
PROMPT_TOKENS, DECODED_TOKENS, SENTENCES, CALIBRATION_SENTENCES = 256, 128, 256, 100


def prose(topic: str) -> str:
    paragraphs = (part for part in topics[topic].split("\n\n") if re.match(r"[A-Z].*\n[a-z]", part))
    return "\n".join(" ".join(paragraph.split()) for paragraph in paragraphs)


def in_turns(rounds: Mapping[str, Callable[[], list[float]]], args: argparse.Namespace) -> dict[str, list[float]]:
    """The median of each figure of each contender."""
    results: dict[str, list[list[float]]] = {name: [] for name in rounds}
    for _ in range(args.rounds):
        for name in random.sample(list(rounds), len(rounds)):
            time.sleep(0.25 if args.threads > 1 else 0)  # For the last contender's threads to stop spinning.
            results[name].append(rounds[name]())
    return {name: [statistics.median(column) for column in zip(*rows, strict=True)] for name, rows in results.items()}


def print_table(heads: list[str], rows: list[list[str]]) -> None:
    print()
    for cells in heads, ["---"] + ["--:"] * (len(heads) - 1), *rows:
        print("| " + " | ".join(cells) + " |", flush=True)


def log_softmax(logits: Reals) -> Reals:
    shifted = logits - logits.max(-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True, dtype=np.float64)).astype(np.float32)


def divergences(decoders: Mapping[str, Decoder], texts: list[Tokens]) -> dict[str, list[str]]:
    """Mean KL divergence from the first, and how often the likeliest token is the same."""
    sums = {name: np.zeros(2) for name in decoders}
    for text in texts:
        expected = log_softmax(next(iter(decoders.values())).logits(text))
        chances = np.exp(expected)
        for name, decoder in list(decoders.items())[1:]:
            actual = log_softmax(decoder.logits(text))
            same = (actual.argmax(-1) == expected.argmax(-1)).sum()
            sums[name] += [(chances * (expected - actual)).sum(dtype=np.float64), same]
    count = sum(map(len, texts))
    print(f"Accuracy over {count} tokens")
    return {
        name: [f"{max(kl, 0) / count:.5f}", f"{same / count:.1%}"] if same else ["", ""]
        for name, (kl, same) in sums.items()
    }


def compare_decoders(worker: Worker, args: argparse.Namespace) -> None:
    print(decoder_peers.start())
    texts = [worker.ask("decoder_tokens", text=prose(topic))[: decoder_peers.POSITIONS] for topic in TEXTS]
    prompt, more = texts[0][:PROMPT_TOKENS], texts[0][PROMPT_TOKENS:][:DECODED_TOKENS]
    decoders: dict[str, Decoder] = {"eager": InLibTorch(worker, "eager")}
    decoders |= {f"wick {name}": InLibTorch(worker, name) for name in PRECISIONS}
    variants = dict(decoders)
    for name in decoder_peers.FORMATS:
        path = decoder_peers.provide_file(args.decoder, args.cache, name)
        for suffix, flash in ("", False), (" flash", True):
            variants[f"llama.cpp {name}{suffix}"] = decoder_peers.LlamaCpp(path, args.threads, flash_attention=flash)
        decoders[f"llama.cpp {name}"] = variants[f"llama.cpp {name}"]
    sizes = {name: decoder.weight_bytes() for name, decoder in decoders.items()}
    for decoder in variants.values():
        decoder.generate(prompt, more[:4])

    def round_of(name: str) -> Callable[[], list[float]]:
        size = sizes[name.removesuffix(" flash")]
        return lambda: [*variants[name].generate(prompt, more), worker.ask("read", bytes=size)]

    times = in_turns({name: round_of(name) for name in variants}, args)
    accuracy = {name: ["", ""] for name in decoders} if args.speed_only else divergences(decoders, texts)
    rows = []
    for name in decoders:
        prefill, decoding, reading = map(min, times[name], times.get(f"{name} flash", times[name]))
        speeds = [
            f"{len(prompt) / prefill:,.0f}",
            f"{len(more) / decoding:.1f}",
            f"{reading * len(more) / decoding:.0%}",
        ]
        rows.append([name, f"{sizes[name] / 1e6:.1f}", *speeds, *accuracy[name]])
    print_table(["SmolLM2", "MB", "prefill tokens/s", "decoded tokens/s", "of bandwidth", "KL", "top-1"], rows)
    print(f"\nBandwidth: {sizes['wick bf16'] / times['wick bf16'][2] / 1e9:.1f} GB/s")


def compare_encoders(worker: Worker, args: argparse.Namespace) -> None:
    print(encoder_peers.versions())
    found = {part for topic in topics for part in re.split(r"(?<=\.)\s", prose(topic)) if 30 < len(part) < 300}
    chosen = random.Random(0).sample(sorted(found), SENTENCES + CALIBRATION_SENTENCES)
    tokens = [worker.ask("encoder_tokens", text=sentence) for sentence in chosen]
    sentences, calibration = tokens[:SENTENCES], tokens[SENTENCES:]
    long = worker.ask("encoder_tokens", text=prose(TEXTS[0]))
    batches = [[long[:16]], [long[:128]], sentences[:32]]
    encoders: dict[str, Encoder] = {"eager": InLibTorch(worker, "eager")}
    encoders |= {f"wick {name}": InLibTorch(worker, name) for name in PRECISIONS}
    encoders |= encoder_peers.make_peers(args.onnx, args.cache, calibration, args.threads)

    def round_of(encoder: Encoder) -> Callable[[], list[float]]:
        return lambda: [encoder.time(batch, 0.05) for batch in batches]

    times = in_turns({name: round_of(encoder) for name, encoder in encoders.items()}, args)
    expected = np.concatenate([encoders["eager"].embed([text]) for text in sentences]).astype(np.float64)
    rows = []
    for name, encoder in encoders.items():
        actual = np.concatenate([encoder.embed([text]) for text in sentences]).astype(np.float64)
        cosines = (actual * expected).sum(1) / np.linalg.norm(actual, axis=1) / np.linalg.norm(expected, axis=1)
        rows.append(
            [
                name,
                *(f"{seconds * 1e3:.2f}" for seconds in times[name]),
                f"{cosines.mean():.5f}",
                f"{cosines.min():.5f}",
            ]
        )
    print_table(["MiniLM, ms", "16 tokens", "128 tokens", "32 sentences", "mean cosine", "least"], rows)
    print(f"\nInteger peak of one core: {max(worker.ask('byte_peak') for _ in range(3)) / 1e9:.0f} G multiply-adds/s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, prog="scripts/precisions")
    for name in "worker", "decoder", "encoder", "onnx", "cache":
        parser.add_argument(f"--{name}", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("-t", "--threads", type=int, choices=range(1, 1025), metavar="N", default=1)
    parser.add_argument("-r", "--rounds", type=int, choices=range(1, 1001), metavar="N", default=5)
    parser.add_argument("--only", choices=("smollm2", "minilm"))
    parser.add_argument("--speed-only", action="store_true", help="leave out SmolLM2's accuracy")
    args = parser.parse_args()
    args.cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        worker = Worker(args.worker, args.decoder, args.encoder, args.threads, Path(scratch))
        with worker.process:
            if args.only != "minilm":
                compare_decoders(worker, args)
            if args.only != "smollm2":
                compare_encoders(worker, args)


if __name__ == "__main__":
    main()
