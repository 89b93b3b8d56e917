"""Published architectures, made small and given random weights."""

import contextlib

import torch
import transformers
from torch.export import Dim

from cases import Case, call

# torchvision's usual wheel has its operators in a library that needs CUDA. Its models need only that they are declared.
for operator in ("nms", "qnms"):
    with contextlib.suppress(RuntimeError):
        torch.library.define(f"torchvision::{operator}", "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor")

import timm  # noqa: E402
import torchvision  # noqa: E402

TEXT = {
    "vocab_size": 120,
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "use_cache": False,
}


def tokens(batch, length):
    mask = torch.ones(batch, length, dtype=torch.long)
    mask[0, length - 2 :] = 0
    return {"input_ids": torch.randint(3, 120, (batch, length)), "attention_mask": mask}


def of_text(model):
    calls = [call(**tokens(*sizes)) for sizes in ((2, 7), (3, 16), (1, 33))]
    return Case(model, calls, {name: {0: Dim.AUTO, 1: Dim.AUTO} for name in calls[0].kwargs})


def of_images(model, *sizes):
    # Fresh statistics would make each batch norm do nothing.
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.running_mean.normal_(0, 0.1)
            module.running_var.uniform_(0.5, 1.5)
    calls = [call(torch.randn(batch, 3, height, width)) for batch, height, width in sizes]
    varies = len({size[1:] for size in sizes}) > 1
    return Case(model, calls, ({0: Dim.AUTO, 2: Dim.AUTO, 3: Dim.AUTO} if varies else {0: Dim.AUTO},))


def bert():
    return of_text(transformers.BertModel(transformers.BertConfig(**TEXT)))


def gpt2():
    config = transformers.GPT2Config(**TEXT, bos_token_id=1, eos_token_id=2, attn_implementation="eager")
    return of_text(transformers.GPT2LMHeadModel(config))


def llama():
    return of_text(transformers.LlamaForCausalLM(transformers.LlamaConfig(**TEXT, num_key_value_heads=2)))


def t5():
    sizes = {"d_model": 32, "d_kv": 8, "d_ff": 64, "num_layers": 1, "num_heads": 4}
    model = transformers.T5EncoderModel(transformers.T5Config(vocab_size=120, **sizes))
    return of_text(model)


def wav2vec2():
    convolutions = {"conv_dim": (16, 16), "conv_stride": (5, 2), "conv_kernel": (10, 3)}
    positions = {"num_conv_pos_embeddings": 16, "num_conv_pos_embedding_groups": 4}
    model = transformers.Wav2Vec2Model(transformers.Wav2Vec2Config(**TEXT, **convolutions, **positions))
    calls = [call(torch.randn(sizes)) for sizes in ((2, 400), (3, 1000), (1, 640))]
    return Case(model, calls, ({0: Dim.AUTO, 1: Dim.AUTO},))


def resnet():
    model = torchvision.models.ResNet(torchvision.models.resnet.BasicBlock, [1, 1, 1, 1], num_classes=10)
    return of_images(model, (2, 64, 64), (3, 72, 96), (1, 64, 80))


def mobilenet():
    blocks = [[1, 16, 1, 1], [4, 24, 2, 2], [4, 32, 1, 2]]
    model = torchvision.models.MobileNetV2(10, 0.5, inverted_residual_setting=blocks)
    return of_images(model, (2, 32, 32), (3, 48, 40), (1, 32, 64))


def shufflenet():
    model = torchvision.models.ShuffleNetV2([2, 1, 1], [8, 16, 32, 64, 64], num_classes=10)
    return of_images(model, (2, 64, 64), (3, 64, 64), (1, 64, 64))


def vit():
    sizes = {"img_size": 32, "patch_size": 8, "embed_dim": 32, "depth": 2, "num_heads": 4}
    return of_images(timm.models.VisionTransformer(num_classes=10, **sizes), (2, 32, 32), (5, 32, 32), (1, 32, 32))


def convnext():
    model = timm.models.ConvNeXt(num_classes=10, depths=(1, 1, 1, 1), dims=(8, 16, 24, 32), ls_init_value=0.5)
    return of_images(model, (2, 64, 64), (3, 96, 128), (1, 64, 96))


def swin():
    sizes = {"img_size": 32, "embed_dim": 16, "depths": (2, 1), "num_heads": (2, 4), "window_size": 4}
    return of_images(timm.models.SwinTransformer(num_classes=10, **sizes), (2, 32, 32), (3, 32, 32), (1, 32, 32))


def efficientnet():
    return of_images(timm.create_model("test_efficientnet", num_classes=10), (2, 64, 64), (3, 80, 72), (1, 64, 96))


ALL = (bert, gpt2, llama, t5, wav2vec2, resnet, mobilenet, shufflenet, vit, convnext, swin, efficientnet)
