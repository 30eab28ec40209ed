"""DINOv2-small (Oquab et al. 2023) in torch, for grey 224 px input, in segments of three blocks."""

from collections import OrderedDict
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

WIDTH, GRID = 384, 16
_HEADS, _PATCH = 6, 14


class Embedding(nn.Module):
    def __init__(self, weights: dict[str, Tensor]) -> None:
        super().__init__()
        self.patches = nn.Conv2d(1, WIDTH, _PATCH, _PATCH)
        # Grey is the same value in three channels, so their kernels add up.
        kernel = weights["embeddings.patch_embeddings.projection.weight"].sum(1, keepdim=True)
        bias = weights["embeddings.patch_embeddings.projection.bias"]
        self.patches.load_state_dict({"weight": kernel, "bias": bias})
        trained = weights["embeddings.position_embeddings"]
        grid = trained[:, 1:].reshape(1, 37, 37, WIDTH).permute(0, 3, 1, 2)
        self.positions = nn.Parameter(functional.interpolate(grid, GRID, mode="bicubic"))
        self.class_token = nn.Parameter(weights["embeddings.cls_token"] + trained[:, :1])

    def forward(self, images: Tensor) -> Tensor:
        patches = (self.patches(images) + self.positions).flatten(2).transpose(1, 2)
        return torch.cat([self.class_token.expand(images.shape[0], -1, -1), patches], dim=1)


class Block(nn.Module):
    def __init__(self, weights: dict[str, Tensor], index: int) -> None:
        super().__init__()

        def loaded(layer: nn.Module, *names: str) -> nn.Module:
            parts = {
                kind: torch.cat([weights[f"encoder.layer.{index}.{name}.{kind}"] for name in names])
                for kind in ("weight", "bias")
            }
            layer.load_state_dict(parts)
            return layer

        projections = (f"attention.attention.{part}" for part in ("query", "key", "value"))
        self.norm1 = loaded(nn.LayerNorm(WIDTH, 1e-6), "norm1")
        self.qkv = loaded(nn.Linear(WIDTH, 3 * WIDTH), *projections)
        self.output = loaded(nn.Linear(WIDTH, WIDTH), "attention.output.dense")
        self.norm2 = loaded(nn.LayerNorm(WIDTH, 1e-6), "norm2")
        self.widen = loaded(nn.Linear(WIDTH, 4 * WIDTH), "mlp.fc1")
        self.narrow = loaded(nn.Linear(4 * WIDTH, WIDTH), "mlp.fc2")
        self.scale1 = nn.Parameter(weights[f"encoder.layer.{index}.layer_scale1.lambda1"])
        self.scale2 = nn.Parameter(weights[f"encoder.layer.{index}.layer_scale2.lambda1"])

    def forward(self, tokens: Tensor) -> Tensor:
        heads = self.qkv(self.norm1(tokens)).unflatten(2, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4)
        # Spelt out, it is twice as fast as torch's fused kernel on a processor in bfloat16.
        likeness = (heads[0] * (WIDTH // _HEADS) ** -0.5) @ heads[1].transpose(2, 3)
        attended = likeness.softmax(dim=3) @ heads[2]
        tokens = tokens + self.scale1 * self.output(attended.transpose(1, 2).flatten(2))
        mixed = self.narrow(functional.gelu(self.widen(self.norm2(tokens))))
        updated: Tensor = tokens + self.scale2 * mixed
        return updated


def segment(weights_file: Path, after: int, until: int) -> nn.Sequential:
    """From the tokens after one layer (the image, for 0) to those after another."""
    weights = load_file(weights_file)
    layers: OrderedDict[str, nn.Module] = OrderedDict()
    if after == 0:
        layers["embedding"] = Embedding(weights)
    layers |= {f"block{index}": Block(weights, index) for index in range(after, until)}
    if after < until == 12:
        layers["norm"] = nn.LayerNorm(WIDTH, 1e-6)
        layers["norm"].load_state_dict({k: weights[f"layernorm.{k}"] for k in ("weight", "bias")})
    return nn.Sequential(layers)


class Layers(nn.Module):
    """From images to the tokens after each of some layers: images x layers x tokens x width."""

    def __init__(self, weights_file: Path, layers: tuple[int, ...]) -> None:
        super().__init__()
        spans = zip((0, *layers), layers, strict=False)
        self.segments = nn.ModuleList(segment(weights_file, *span) for span in spans)

    def forward(self, images: Tensor) -> Tensor:
        states = [images]
        for each in self.segments:
            states.append(each(states[-1]))
        return torch.stack(states[1:], dim=1)
