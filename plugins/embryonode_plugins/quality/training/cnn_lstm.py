"""The CNN-LSTM of "Interpretation of Deep Learning Model in Embryo Selection for IVF Treatment".

Its table 2 counts 13 convolutions and a depth concatenation, but gives no wiring or input size.
A stem and two equal branches on 256 px use every layer, and give the 15 to 20 million parameters
that it states.
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from embryonode.sdk.training import Run, Schedule, fit, forward, infer, on_device
from embryonode_plugins.quality.task import CLASSES
from embryonode_plugins.quality.training.material import Doubles, Images, Rows

_HIDDEN = 128
_LEARNING_RATE = 1e-3
_LARGEST_TURN = math.radians(10)


def _convolution(before: int, after: int) -> list[nn.Module]:
    return [nn.Conv2d(before, after, 3, padding=1), nn.BatchNorm2d(after), nn.ReLU()]


def _branch() -> nn.Sequential:
    return nn.Sequential(
        *_convolution(32, 64),
        *_convolution(64, 64),
        *(*_convolution(64, 32), nn.MaxPool2d(3, 2, 1)),
        *(*_convolution(32, 32), nn.MaxPool2d(3, 2, 1)),
        *(*_convolution(32, 64), nn.MaxPool2d(5, 2, 2)),
        *(*_convolution(64, 64), nn.AvgPool2d(5, 2, 2)),
    )


class Network(nn.Module):
    def __init__(self, side: int) -> None:
        super().__init__()
        self._side = side
        self.stem = nn.Sequential(*_convolution(1, 32))
        self.branches = nn.ModuleList([_branch(), _branch()])
        self.dropout = nn.Dropout(0.4)
        self.lstm = nn.LSTMCell(2 * 64 * math.ceil(side / 16) ** 2, _HIDDEN)
        self.dense = nn.Sequential(nn.Linear(_HIDDEN, 64), nn.ReLU(), nn.Linear(64, len(CLASSES)))

    def forward(self, crops: Tensor) -> Tensor:
        # Averaging blocks first keeps a small copy from aliasing.
        blocks = functional.avg_pool2d(crops, max(1, crops.shape[-1] // self._side))
        images = functional.interpolate(blocks, self._side, mode="bilinear")
        stem = self.stem(images).contiguous(memory_format=torch.channels_last)
        maps = torch.cat([branch(stem) for branch in self.branches], dim=1)
        # The maps are flattened whole, so a still is a sequence of one step.
        hidden, _ = self.lstm(self.dropout(maps).flatten(1))
        logits: Tensor = self.dense(hidden)
        return logits


def turn_and_reflect(crops: Tensor) -> Tensor:
    """Section 3.2: half are turned by up to 10 degrees, and all are reflected in either axis."""
    angle, is_turned, is_upright = torch.rand(3, len(crops), device=crops.device)
    angle = (2 * angle - 1) * _LARGEST_TURN * (is_turned < 0.5)
    sign = torch.where(is_upright < 0.5, 1, -1)
    cos, sin, zero = sign * angle.cos(), sign * angle.sin(), torch.zeros_like(angle)
    affine = torch.stack([-cos, sin, zero, sin, cos, zero], dim=1).view(-1, 2, 3)
    grid = functional.affine_grid(affine, list(crops.shape), align_corners=False)
    return functional.grid_sample(crops, grid, padding_mode="border", align_corners=False)


def stepped_rate(step: int, steps: int) -> float:
    """It drops after every 5 of the 25 epochs. The paper gives no factor, so it is a tenth."""
    return _LEARNING_RATE * 0.1 ** (5 * step // steps)


@dataclass(frozen=True)
class CnnLstm:
    side: int
    steps: int | None
    """None for the paper's 25 epochs with stepped rates. Otherwise the rate follows a cosine."""
    batch_size: int = 32
    augments: bool = True
    """False where the images are a fixed set of copies, or are to be learnt as they are."""
    name: str = "cnn-lstm"
    backbone_layer: None = None

    @property
    def description(self) -> str:
        effort = f"{self.steps} steps" if self.steps else "25 epochs"
        return f"{self.side} px, {effort} of Adam in batches of {self.batch_size}"

    def learn(self, images: Images, rows: Rows, run: Run) -> nn.Module:
        torch.manual_seed(run.seed)
        network, weights = Network(self.side), images.weights[rows]
        steps = self.steps or 25 * math.ceil(len(rows) / self.batch_size)

        def loss(rng: np.random.Generator) -> Tensor:
            batch = rng.choice(rows, self.batch_size, p=weights / weights.sum())
            crops = on_device(images.inputs[batch])
            if self.augments:
                is_plain = on_device(rng.random((len(batch), 1, 1, 1)) < 0.5).bool()
                crops = torch.where(is_plain, crops, turn_and_reflect(crops))
            truth = on_device(images.good[batch]).long()
            return functional.cross_entropy(forward(network, crops), truth)

        lesson = (images.digest, images.good.tobytes(), rows.tobytes(), weights.tobytes())
        fit(
            network,
            loss,
            Schedule(steps, _LEARNING_RATE, run.seed),
            run.path_for(self.name, self, lesson, run.seed),
            "Training the CNN-LSTM",
            run.progress,
            weight_decay=0,
            rate_at=None if self.steps else partial(stepped_rate, steps=steps),
        )
        return network

    def log_odds(self, network: nn.Module, images: Images, rows: Rows, run: Run) -> Doubles:
        return np.asarray(np.diff(infer(network, images.inputs, rows))[:, 0], np.float64)

    def served_inputs(self, images: Images, rows: Rows, run: Run) -> Tensor:
        return torch.from_numpy(images.inputs[rows]).float()
