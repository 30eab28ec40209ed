"""Each image's class token and mean patch token, from the shared backbone or the paper's."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from embryonode.sdk import Floats
from embryonode.sdk.training import (
    DEVICE,
    Crops,
    EmbryonodeError,
    Example,
    Optics,
    Picture,
    Pool,
    Run,
    Simulation,
    computed_once,
    crop,
    crop_examples,
    dinov2,
    forward,
    on_device,
    planes_of,
    pooled_tokens,
    stamp,
)
from embryonode_plugins.blastocyst.training.settings import SHARED_BACKBONE
from embryonode_plugins.preprocessing import FUSED_CROP
from embryonode_plugins.stages import STAGES

PAPER_SIDE = 518
_PAPER_MODEL = ("facebook/dinov2-base", "f9e44c814b77203eaa57a6bdbbd535f21ede1415")
_IMAGENET_MEAN, _IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_FIRST_SEED = 1 << 33
"""Small seeds are left to demonstrations and tests, which must meet unseen embryos."""


@dataclass(frozen=True)
class Descriptors:
    values: Floats
    usable: NDArray[np.bool_]


def describe(examples: Sequence[Example], backbone: str, run: Run) -> Descriptors:
    if backbone == SHARED_BACKBONE:
        return _of_crops(crop_examples(examples, FUSED_CROP, run), run)
    folder, rows = run.path_for("descriptors", _PAPER_MODEL), []
    folder.mkdir(exist_ok=True)
    for done, example in enumerate(examples, start=1):
        path = folder / f"{run.path_for('image', stamp([example])).name}.npy"
        rows.append(computed_once(path, partial(_as_in_the_paper, example)))
        run.progress(f"Running {backbone}", done, len(examples))
    return Descriptors(np.array(rows), np.array([row.any() for row in rows]))


def describe_simulated(count: int, run: Run) -> tuple[Descriptors, list[int]]:
    """Also returns their stages."""
    crops = crop(range(count), _simulated, ("daily", count), FUSED_CROP, run)
    return _of_crops(crops, run), [STAGES.index(labels["stage"]) for labels in crops.labels]


def _of_crops(crops: Crops, run: Run) -> Descriptors:
    usable = np.array([location.fault is None for location in crops.locations], np.bool_)
    return Descriptors(pooled_tokens(crops, run).reshape(-1, 2 * dinov2.WIDTH), usable)


def _simulated(number: int) -> Picture:
    rng = np.random.default_rng(number)
    simulation = Simulation(_FIRST_SEED + number, optics=Optics.draw(rng) if number % 3 else None)
    bounds = [4, *simulation.times.values(), simulation.development.hatching]
    phase = rng.integers(len(bounds) - 1)
    hours = rng.uniform(bounds[phase], bounds[phase + 1])
    planes = simulation.expose(hours, [0]).planes if number % 4 else simulation.stack(hours)
    return planes, {"stage": simulation.stage(hours)}


@cache
def _paper_backbone() -> Any:
    try:
        from transformers import Dinov2Model
    except ImportError as error:
        raise EmbryonodeError(
            "The paper's backbone needs the extra `architectures`: pip install '.[architectures]'."
        ) from error
    repository, revision = _PAPER_MODEL
    try:
        model: Any = Dinov2Model.from_pretrained(repository, revision=revision)
    except OSError as error:
        raise EmbryonodeError(f"Could not fetch {repository}: {error}") from error
    model.register_forward_hook(lambda _model, _images, output: Pool()(output.last_hidden_state))
    return model.to(DEVICE).eval()


@torch.no_grad()
def _as_in_the_paper(example: Example) -> Floats:
    """The whole central plane in grey (section 5.1). Zeros if it cannot be read."""
    backbone, planes = _paper_backbone(), planes_of(example)
    if not planes:
        return np.zeros(2 * backbone.config.hidden_size, np.float32)
    plane = planes[len(planes) // 2]
    grey = plane if plane.ndim == 2 else cv2.cvtColor(plane, cv2.COLOR_RGB2GRAY)
    square = cv2.resize(grey, (PAPER_SIDE, PAPER_SIDE), interpolation=cv2.INTER_CUBIC)
    image = (square[..., None] / 255 - _IMAGENET_MEAN) / _IMAGENET_DEVIATION
    return forward(backbone, on_device(image.transpose(2, 0, 1)[None])).flatten().cpu().numpy()
