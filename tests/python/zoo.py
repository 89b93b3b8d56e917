"""Published architectures, made small and given random weights. Each maker gives a model and its arguments."""

import contextlib
from functools import partial

import torch
import transformers

# torchvision's usual wheel has its operators in a library that needs CUDA. Its models need only that they are declared.
for operator in ("nms", "qnms"):
    with contextlib.suppress(RuntimeError):
        torch.library.define(f"torchvision::{operator}", "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor")

import timm  # noqa: E402
import torchvision  # noqa: E402

LAYERS = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
TEXT = LAYERS | {"vocab_size": 120, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
GROUPED = {"num_key_value_heads": 2, "head_dim": 8}
BOTH_SIDES = {
    "d_model": 32,
    "encoder_layers": 1,
    "decoder_layers": 1,
    "encoder_ffn_dim": 64,
    "decoder_ffn_dim": 64,
    "decoder_attention_heads": 4,
}
WAVES = {
    "conv_dim": (16, 16),
    "conv_stride": (5, 2),
    "conv_kernel": (10, 3),
    "num_conv_pos_embeddings": 8,
    "num_conv_pos_embedding_groups": 2,
}
PATCHES = {"image_size": 32, "patch_size": 8}


def from_transformers(kind, settings):
    return transformers.AutoModel.from_config(transformers.AutoConfig.for_model(kind, **settings))


def tokens(length=11):
    mask = torch.ones(2, length, dtype=torch.long)
    mask[0, -2:] = 0
    return {"input_ids": torch.randint(3, 120, (2, length)), "attention_mask": mask}


def text(kind, **settings):
    return from_transformers(kind, TEXT | settings), (), tokens()


def translator(kind, **settings):
    return from_transformers(kind, TEXT | settings), (), tokens() | {"decoder_input_ids": tokens(5)["input_ids"]}


def of_tensor(kind, sizes, **settings):
    return from_transformers(kind, settings), (torch.randn(sizes),), {}


def whisper():
    model = from_transformers("whisper", TEXT | BOTH_SIDES | {"num_mel_bins": 8, "max_source_positions": 20})
    return model, (torch.randn(1, 8, 40),), {"decoder_input_ids": tokens(5)["input_ids"][:1]}


def hifigan():
    config = transformers.SpeechT5HifiGanConfig(upsample_initial_channel=32, initializer_range=0.1)
    model = transformers.SpeechT5HifiGan(config)
    model.apply_weight_norm()
    return model, (torch.randn(1, 9, 80),), {}


def from_torchvision(name, *sizes, **settings):
    return torchvision.models.get_model(name, weights=None, **settings), (torch.randn(1, 3, *(sizes or (64, 64))),), {}


def raft():
    return torchvision.models.optical_flow.raft_small(), (torch.rand(1, 3, 128, 128), torch.rand(1, 3, 128, 128), 2), {}


def from_timm(name, side=64):
    return timm.create_model(name), (torch.randn(1, 3, side, side),), {}


PLAIN_TEXT = [
    "bert",
    "roberta",
    "distilbert",
    "albert",
    "electra",
    "mpnet",
    "deberta-v2",
    "modernbert",
    "roformer",
    "gpt2",
    "gpt_neox",
    "opt",
    "bloom",
    "falcon",
    "phi",
]
GROUPED_TEXT = ["llama", "mistral", "qwen2", "qwen3", "gemma", "gemma2", "phi3", "olmo2", "stablelm", "starcoder2"]
IMAGE = (1, 3, 32, 32)

ZOO = {
    **{kind: partial(text, kind) for kind in PLAIN_TEXT},
    **{kind: partial(text, kind, **GROUPED) for kind in GROUPED_TEXT},
    "mixtral": partial(text, "mixtral", num_local_experts=4, **GROUPED),
    "mamba": partial(text, "mamba"),
    "t5": partial(translator, "t5", d_kv=8, d_ff=64),
    "bart": partial(translator, "bart", **BOTH_SIDES),
    "whisper": whisper,
    "hifigan": hifigan,
    **{kind: partial(of_tensor, kind, (1, 400), **LAYERS, **WAVES) for kind in ("wav2vec2", "hubert", "wavlm")},
    **{
        kind: partial(of_tensor, kind, IMAGE, **LAYERS, **PATCHES)
        for kind in ("vit", "beit", "clip_vision_model", "siglip_vision_model")
    },
    "dinov2": partial(of_tensor, "dinov2", (1, 3, 48, 40), **LAYERS, **PATCHES),
    "videomae": partial(of_tensor, "videomae", (1, 4, 3, 32, 32), num_frames=4, **LAYERS, **PATCHES),
    "segformer": partial(of_tensor, "segformer", (1, 3, 64, 64)),
    **{
        name: partial(from_torchvision, name)
        for name in [
            "resnet18",
            "densenet121",
            "squeezenet1_1",
            "shufflenet_v2_x0_5",
            "mobilenet_v3_small",
            "mnasnet0_5",
            "efficientnet_b0",
            "regnet_y_400mf",
        ]
    },
    "googlenet": partial(from_torchvision, "googlenet", init_weights=False, aux_logits=False),
    "lraspp": partial(from_torchvision, "lraspp_mobilenet_v3_large", weights_backbone=None),
    "deeplabv3": partial(from_torchvision, "deeplabv3_mobilenet_v3_large", weights_backbone=None),
    "mc3": partial(from_torchvision, "mc3_18", 4, 32, 32),
    "raft": raft,
    **{
        name: partial(from_timm, name)
        for name in [
            "convnextv2_atto",
            "ghostnet_050",
            "mobilevit_xxs",
            "edgenext_xx_small",
            "poolformer_s12",
            "pvt_v2_b0",
            "repvgg_a0",
            "test_nfnet",
        ]
    },
    **{
        name: partial(from_timm, name, 224)
        for name in ["levit_128s", "xcit_nano_12_p16_224", "tiny_vit_5m_224", "mixer_s32_224"]
    },
}
