"""The three fusion networks of the paper: U-Nets from seven planes to one image."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from embryonode.errors import EmbryonodeError
from embryonode.sdk import Floats, Pixels

NAMES = ("unet-sc", "unet-dc", "afu-net")
PLANES = 7
_WIDTHS = (64, 128, 256, 512)


def seven_planes(planes: Sequence[Pixels]) -> Floats:
    """Any number of planes as the networks' input: the nearest one stands in for each of seven."""
    nearest = np.rint(np.linspace(0, len(planes) - 1, PLANES)).astype(int)
    return (np.stack([planes[index] for index in nearest]) / 255).astype(np.float32)


def _convolutions(inputs: int, outputs: int, count: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for width in (inputs, outputs)[:count]:
        layers += [nn.Conv2d(width, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU()]
    return nn.Sequential(*layers)


class _GlobalAttention(nn.Module):
    """AFU-Net's bottleneck: layer normalisation, then attention over the whole image."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.qkv = nn.Conv2d(width, 3 * width // 4, 1)
        self.output = nn.Conv2d(width // 4, width, 1)

    def forward(self, maps: Tensor) -> Tensor:
        normal = self.norm(maps.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
        query, key, value = self.qkv(normal).flatten(2).transpose(1, 2)[:, None].chunk(3, dim=-1)
        attended = functional.scaled_dot_product_attention(query, key, value)[:, 0]
        context: Tensor = self.output(torch.unflatten(attended.transpose(1, 2), 2, maps.shape[2:]))
        return maps + context


class FusionNetwork(nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        if name not in NAMES:
            raise EmbryonodeError(f"'{name}' is not a fusion network. Use {', '.join(NAMES)}.")
        count = 2 if name == "unet-dc" else 1
        inputs = (PLANES, *_WIDTHS[:-1])
        self.down = nn.ModuleList(
            _convolutions(i, o, count) for i, o in zip(inputs, _WIDTHS, strict=True)
        )
        self.attention = _GlobalAttention(_WIDTHS[-1]) if name == "afu-net" else nn.Identity()
        self.up = nn.ModuleList(_convolutions(3 * width, width, count) for width in _WIDTHS[-2::-1])
        self.output = nn.Conv2d(_WIDTHS[0], 1, 1)

    def forward(self, planes: Tensor) -> Tensor:
        skips = [self.down[0](planes)]
        for block in list(self.down)[1:]:
            skips.append(block(functional.max_pool2d(skips[-1], 2)))
        maps = self.attention(skips.pop())
        for block in self.up:
            skip = skips.pop()
            enlarged = functional.interpolate(maps, skip.shape[2:], mode="bilinear")
            maps = block(torch.cat([enlarged, skip], dim=1))
        return torch.sigmoid(self.output(maps).float())
