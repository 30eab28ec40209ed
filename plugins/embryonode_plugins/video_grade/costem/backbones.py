"""The frozen image encoders that CoSTeM can stand on, and their tokens kept on disk."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from embryonode.sdk import Floats
from embryonode.sdk.training import Crops, EmbryonodeError, Run, computed_in_batches, dinov2, infer
from embryonode_plugins.video_grade.costem.sampling import LAYERS

SHARED = "dinov2"
_CLIP = "openai/clip-vit-base-patch16"
_CHUNK = 64


class _Clip(nn.Module):
    def __init__(self, source: str) -> None:
        super().__init__()
        try:
            from transformers import CLIPVisionModel

            self.model = CLIPVisionModel.from_pretrained(source)
        except ImportError as error:
            raise EmbryonodeError(
                "CLIP needs the extra `architectures`: pip install '.[architectures]'."
            ) from error
        except OSError as error:
            raise EmbryonodeError(
                f"CLIP cannot be loaded from '{source}'. Without access to huggingface.co, copy "
                "the model to a folder and give --architecture clip:FOLDER."
            ) from error
        config = self.model.config
        if (config.num_hidden_layers, config.image_size) != (LAYERS[-1], 224):
            raise EmbryonodeError(f"'{source}' is not a CLIP of 12 layers for 224 px images.")

    def forward(self, images: Tensor) -> Tensor:
        output = self.model(pixel_values=images.expand(-1, 3, -1, -1), output_hidden_states=True)
        return torch.stack([output.hidden_states[layer] for layer in LAYERS], dim=1)


class Coarsen(nn.Module):
    """Averages the patch tokens down to a square grid. With no grid, it keeps them all."""

    def __init__(self, grid: int | None) -> None:
        super().__init__()
        self.grid = grid

    def forward(self, tokens: Tensor) -> Tensor:
        if self.grid is None:
            return tokens
        side = math.isqrt(tokens.shape[2] - 1)
        # Pooling the identity gives the matrix that pools, which every ONNX runtime can apply.
        each = torch.eye(side * side, device=tokens.device).view(-1, side, side)
        pooling = functional.adaptive_avg_pool2d(each, self.grid).flatten(1).T
        return torch.cat([tokens[:, :, :1], pooling @ tokens[:, :, 1:]], dim=2)


@dataclass(frozen=True)
class Backbone:
    name: str
    encoder: nn.Module
    """From images to images x layers x tokens x channels, the class token first."""
    coarsen: Coarsen

    @classmethod
    def named(cls, name: str, grid: int | None, run: Run) -> "Backbone":
        kind, _, source = name.partition(":")
        if name != SHARED and kind != "clip":
            raise EmbryonodeError(
                f"'{name}' is not a backbone of video_grade. Use {SHARED}, clip or clip:FOLDER."
            )
        encoder = (
            dinov2.Layers(run.backbone_weights, LAYERS)
            if name == SHARED
            else _Clip(source or _CLIP)
        )
        return cls(name, encoder.requires_grad_(False).eval(), Coarsen(grid))

    @property
    def network(self) -> nn.Module:
        return nn.Sequential(self.encoder, self.coarsen)

    def tokens_of(self, crops: Crops, run: Run) -> NDArray[np.float16]:
        """Mapped from disk. An interrupted call goes on from its last whole chunk."""
        folder = run.path_for("costem-tokens", crops.folder.name, self.name, self.coarsen.grid)
        rows, step = np.arange(len(crops.inputs)), "Running the frozen backbone"

        def compute(batch: slice) -> list[Floats]:
            return [infer(self.network, crops.inputs, rows[batch])]

        return computed_in_batches(folder, len(rows), _CHUNK, compute, step, run)[0]
