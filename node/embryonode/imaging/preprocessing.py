"""Turns a crop into a network's input with MONAI, the same way in training and in serving."""

from collections.abc import Callable
from functools import cache
from typing import Any

import monai.transforms
import numpy as np
import torch
from monai.transforms.compose import Compose
from monai.transforms.transform import Transform

from embryonode.sdk import Floats, Pixels, Preprocessing

CROP_SIDE = 224


class NormalizeInterior(Transform):
    """Give the middle of the crop mean 0 and deviation 1.

    The corners hold the well's wall, which is far brighter or darker than any embryo.
    """

    def __call__(self, data: Any) -> torch.Tensor:
        image = torch.as_tensor(data)
        inset = image.shape[-1] // 4
        interior = image[..., inset:-inset, inset:-inset]
        return (image - interior.mean()) / (interior.std() + 1)


def preprocess(crop: Pixels, preprocessing: Preprocessing) -> Floats:
    """From `CROP_SIDE` pixels square to one channel."""
    pipeline = _pipeline(preprocessing.model_dump_json())
    return np.asarray(pipeline(crop[None].astype(np.float32)), np.float32)


@cache
def _pipeline(description: str) -> Callable[[Floats], Any]:
    def kind(name: str) -> Any:
        return NormalizeInterior if name == "NormalizeInterior" else getattr(monai.transforms, name)

    steps = Preprocessing.model_validate_json(description).transforms
    return Compose([kind(step.name)(**step.arguments) for step in steps])
