"""llama.cpp, on files that its own quantiser makes from the published weights."""

from __future__ import annotations

import ctypes
import json
import time
from pathlib import Path
from typing import Any

import gguf
import llama_cpp as lib
import numpy as np

from contenders import Reals, Tokens

FORMATS = ("F16", "BF16", "Q8_0", "Q4_0")
POSITIONS = 512


def read_safetensors(path: Path) -> dict[str, Reals]:
    """For a file of bf16."""
    data = path.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    tensors = {}
    for name, entry in json.loads(data[8:start]).items():
        if name != "__metadata__":
            begin, end = entry["data_offsets"]
            halves = np.frombuffer(data[start + begin : start + end], np.uint16)
            tensors[name] = (halves.astype(np.uint32) << 16).view(np.float32).reshape(entry["shape"])
    return tensors


def write_gguf(folder: Path, path: Path) -> None:
    config = json.loads((folder / "config.json").read_text())
    head_size = config["hidden_size"] // config["num_attention_heads"]
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(head_size)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_tokenizer_model("none")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, values in read_safetensors(folder / "model.safetensors").items():
        if "q_proj" in name or "k_proj" in name:  # It turns neighbouring features, and not those half a head apart.
            values = values.reshape(-1, 2, head_size // 2, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), values)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def provide_file(folder: Path, cache: Path, name: str) -> Path:
    path, source, partial = cache / f"{name}.gguf", cache / "F32.gguf", cache / "partial.gguf"
    if not source.exists():
        write_gguf(folder, partial)
        partial.rename(source)
    if not path.exists():
        settings = lib.llama_model_quantize_default_params()
        settings.ftype = int(gguf.LlamaFileType[f"MOSTLY_{name}"])
        if lib.llama_model_quantize(bytes(source), bytes(partial), ctypes.byref(settings)) != 0:
            raise SystemExit(f"llama.cpp could not quantise to {name}")
        partial.rename(path)
    return path


@lib.llama_log_callback
def ignore_log(_level: int, _text: bytes, _data: object) -> None:
    pass


def start() -> str:
    """Returns the version, and the instructions that the build uses."""
    lib.llama_log_set(ignore_log, None)
    lib.llama_backend_init()
    return f"llama-cpp-python {lib.__version__}, {lib.llama_print_system_info().decode()}"


class LlamaCpp:
    def __init__(self, path: Path, threads: int, *, flash_attention: bool) -> None:
        self.model = lib.llama_model_load_from_file(bytes(path), lib.llama_model_default_params())
        settings = lib.llama_context_default_params()
        settings.n_ctx = settings.n_batch = settings.n_ubatch = POSITIONS
        settings.n_threads = settings.n_threads_batch = threads
        settings.flash_attn_type = int(flash_attention)
        self.context = lib.llama_init_from_model(self.model, settings)
        if not self.context:
            raise SystemExit(f"llama.cpp could not load {path}")
        self.words = lib.llama_vocab_n_tokens(lib.llama_model_get_vocab(self.model))

    def read(self, tokens: Tokens, *, keeps_all: bool = False) -> Any:
        ids = (lib.llama_token * len(tokens))(*tokens)
        batch = lib.llama_batch_get_one(ids, len(tokens))
        if keeps_all:
            batch.logits = (ctypes.c_int8 * len(tokens))(*[1] * len(tokens))
        if lib.llama_decode(self.context, batch) != 0:
            raise SystemExit("llama.cpp could not decode")
        return lib.llama_get_logits(self.context)

    def logits(self, text: Tokens) -> Reals:
        lib.llama_memory_clear(lib.llama_get_memory(self.context), False)
        return np.ctypeslib.as_array(self.read(text, keeps_all=True), (len(text), self.words)).copy()

    def generate(self, prompt: Tokens, more: Tokens) -> list[float]:
        lib.llama_memory_clear(lib.llama_get_memory(self.context), False)
        begin = time.perf_counter()
        self.read(prompt)
        middle = time.perf_counter()
        for token in more:
            self.read([token])
        return [middle - begin, time.perf_counter() - middle]

    def weight_bytes(self) -> int:
        return lib.llama_model_size(self.model)
