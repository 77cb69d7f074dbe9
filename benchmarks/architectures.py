"""Exports small real architectures with random weights: static and dynamic, by both exporters.

It needs torch, onnxscript and transformers, and downloads nothing.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import torch
import transformers
from torch import Tensor, nn

from .detector import Detector

OPSETS = {"torchscript": 17, "dynamo": 18}
LAYERS, BATCH, NEW_TOKENS, PAST_TOKENS = 2, 2, 5, 3


@dataclass(frozen=True)
class Architecture:
    """A module, the inputs to trace it on, and the axes that a dynamic export leaves open."""

    module: nn.Module
    inputs: dict[str, Tensor]
    outputs: list[str]
    axes: dict[str, dict[int, str]]


class Classifier(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, images: Tensor) -> Tensor:
        return self.model(images).logits


class CachedDecoder(nn.Module):
    """Takes and returns the keys and values of each layer as plain tensors."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(
        self, ids: Tensor, mask: Tensor, key0: Tensor, value0: Tensor, key1: Tensor, value1: Tensor
    ) -> tuple[Tensor, ...]:
        cache = transformers.DynamicCache()
        for index, (keys, values) in enumerate([(key0, value0), (key1, value1)]):
            cache.update(keys, values, index)
        logits = self.model(ids, attention_mask=mask, past_key_values=cache).logits
        return logits, *(part for layer in cache.layers for part in (layer.keys, layer.values))


def detector() -> Architecture:
    images = {"images": torch.rand(BATCH, 3, 64, 96)}
    axes = {"images": {0: "batch", 2: "height", 3: "width"}}
    return Architecture(Detector(), images, ["detections"], axes)


def _classifier(model: nn.Module) -> Architecture:
    images = {"images": torch.rand(BATCH, 3, 32, 32)}
    return Architecture(Classifier(model), images, ["logits"], {"images": {0: "batch"}})


def vit() -> Architecture:
    config = transformers.ViTConfig(
        image_size=32,
        patch_size=8,
        hidden_size=32,
        intermediate_size=64,
        num_hidden_layers=LAYERS,
        num_attention_heads=4,
    )
    return _classifier(transformers.ViTForImageClassification(config))


def swin() -> Architecture:
    config = transformers.SwinConfig(
        image_size=32,
        patch_size=2,
        embed_dim=16,
        depths=[2, 2],
        num_heads=[2, 4],
        window_size=4,
        attn_implementation="eager",  # The dynamo exporter fails on its fused attention.
    )
    return _classifier(transformers.SwinForImageClassification(config))


def _decoder(model: nn.Module, cached_heads: int) -> Architecture:
    parts = [f"{kind}_{layer}" for layer in range(LAYERS) for kind in ("key", "value")]
    inputs = {
        "input_ids": torch.randint(model.config.vocab_size, (BATCH, NEW_TOKENS)),
        "attention_mask": torch.ones(BATCH, PAST_TOKENS + NEW_TOKENS, dtype=torch.int64),
        **{f"past_{part}": torch.randn(BATCH, cached_heads, PAST_TOKENS, 8) for part in parts},
    }
    axes = {
        "input_ids": {0: "batch", 1: "seq"},
        "attention_mask": {0: "batch", 1: "total"},
        **{f"past_{part}": {0: "batch", 2: "past"} for part in parts},
    }
    outputs = ["logits", *(f"present_{part}" for part in parts)]
    return Architecture(CachedDecoder(model), inputs, outputs, axes)


def gpt2() -> Architecture:
    config = transformers.GPT2Config(
        vocab_size=128, n_embd=32, n_layer=LAYERS, n_head=4, bos_token_id=0, eos_token_id=0
    )
    return _decoder(transformers.GPT2LMHeadModel(config), cached_heads=4)


def llama() -> Architecture:
    config = transformers.LlamaConfig(
        vocab_size=128,
        hidden_size=32,
        intermediate_size=64,
        num_hidden_layers=LAYERS,
        num_attention_heads=4,
        num_key_value_heads=2,
    )
    return _decoder(transformers.LlamaForCausalLM(config), cached_heads=2)


ARCHITECTURES: dict[str, Callable[[], Architecture]] = {
    build.__name__: build for build in (detector, vit, swin, gpt2, llama)
}


def export(name: str, exporter: str, dynamic: bool, folder: Path) -> Path:
    torch.manual_seed(0)
    architecture = ARCHITECTURES[name]()
    path = folder / f"{name}_{'dynamic' if dynamic else 'static'}_{exporter}.onnx"
    axes = architecture.axes if dynamic else None
    options = (
        {"dynamo": True, "external_data": False, "dynamic_shapes": axes and tuple(axes.values())}
        if exporter == "dynamo"
        else {"dynamo": False, "dynamic_axes": axes}
    )
    torch.onnx.export(
        architecture.module.eval(),
        tuple(architecture.inputs.values()),
        path,
        input_names=list(architecture.inputs),
        output_names=architecture.outputs,
        opset_version=OPSETS[exporter],
        verbose=False,
        **options,
    )
    return path


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.architectures", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=ARCHITECTURES, default=list(ARCHITECTURES))
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    for name, exporter, dynamic in product(args.only, OPSETS, (False, True)):
        print(export(name, exporter, dynamic, args.folder), flush=True)


if __name__ == "__main__":
    main()
