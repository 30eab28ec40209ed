"""How CoSTeM is built and trained: by default for a CPU, or as in its paper."""

from dataclasses import dataclass
from typing import Literal

Branch = Literal["morphological", "morphokinetic"]


@dataclass(frozen=True)
class Settings:
    backbone: str = "dinov2"
    grid: int | None = 4
    """Patch tokens are averaged down to this many a side. None keeps them all."""
    augment: bool = False
    """Distort the images, and so run the backbone at every step instead of once."""
    token_noise: float = 1
    """In deviations. It stands in for distortion where tokens are computed once."""
    width: int = 64
    heads: int = 4
    spatial_experts: int = 8
    temporal_experts: int = 8
    selection_layers: int = 2
    transformer_blocks: int = 2
    branches: tuple[Branch, ...] = ("morphological", "morphokinetic")
    dropout: float = 0.1
    diversity_weight: float = 0.1
    label_smoothing: float = 0.1
    epochs: int = 25
    batch_size: int = 16
    learning_rate: float = 1e-3
    initial_rate: float = 1e-6
    warm_up: float = 0.1
    parts_scored: tuple[int, int] = (1, 5)
    """How many parts of the groups are set aside, out of how many."""


PRESETS = {
    "paper": Settings(
        backbone="clip",
        grid=None,
        augment=True,
        token_noise=0,
        width=768,
        heads=12,
        epochs=50,
        batch_size=8,
        learning_rate=2.5e-5,
        parts_scored=(3, 10),
    )
}
