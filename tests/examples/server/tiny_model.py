"""Writes a model folder with the published layout, narrow layers and random weights."""

import json
import math
import random
import string
import struct
from pathlib import Path

WIDTH = 32
MOST_TOKENS = 96
WORDS = [*string.ascii_lowercase, "cafe", "cat", "sleeps"]
VOCABULARY = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
LAYERS = 2


def shapes() -> dict[str, list[int]]:
    tables = {"word": len(VOCABULARY), "position": MOST_TOKENS, "token_type": 2}
    found = {f"embeddings.{name}_embeddings.weight": [rows, WIDTH] for name, rows in tables.items()}
    modules = {"embeddings.LayerNorm": [WIDTH]}
    for i in range(LAYERS):
        layer = {
            f"attention.{name}": [WIDTH, WIDTH] for name in ("self.query", "self.key", "self.value", "output.dense")
        }
        layer |= {"intermediate.dense": [2 * WIDTH, WIDTH], "output.dense": [WIDTH, 2 * WIDTH]}
        layer |= {"attention.output.LayerNorm": [WIDTH], "output.LayerNorm": [WIDTH]}
        modules |= {f"encoder.layer.{i}.{name}": shape for name, shape in layer.items()}
    for name, shape in modules.items():
        found |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    return found


def safetensors() -> bytes:
    generator = random.Random(0)
    header, data = {}, b""
    for name, shape in shapes().items():
        mean = 1 if name.endswith("LayerNorm.weight") else 0
        values = [generator.gauss(mean, 0.2) for _ in range(math.prod(shape))]
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": [len(data), len(data) + 4 * len(values)]}
        data += struct.pack(f"<{len(values)}f", *values)
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def write(folder: Path) -> None:
    config = {
        "vocab_size": len(VOCABULARY),
        "hidden_size": WIDTH,
        "num_hidden_layers": LAYERS,
        "num_attention_heads": 4,
        "intermediate_size": 2 * WIDTH,
        "max_position_embeddings": MOST_TOKENS,
        "type_vocab_size": 2,
        "layer_norm_eps": 1e-12,
    }
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "sentence_bert_config.json").write_text(json.dumps({"max_seq_length": MOST_TOKENS}))
    (folder / "tokenizer_config.json").write_text(json.dumps({"do_lower_case": True}))
    (folder / "vocab.txt").write_text("\n".join(VOCABULARY) + "\n")
    (folder / "model.safetensors").write_bytes(safetensors())
