"""The settings of the model that serves, and the paper's."""

import math
from dataclasses import dataclass, replace

from embryonode.sdk.training import EmbryonodeError, Run

SHARED_BACKBONE, PAPER_BACKBONE = "dinov2-small", "dinov2-base"


@dataclass(frozen=True)
class Settings:
    backbone: str
    hidden: int
    batch_size: int
    runs: int = 5
    """Splits on which the paper's protocol is scored. Each sets a fold aside."""
    folds: int = 5
    epochs: int = 20
    steps: int | None = None
    """In place of `epochs`."""
    learning_rate: float = 1e-3
    dropout: float = 0.3
    layers: int = 2
    heads: int = 4

    def steps_for(self, embryos: int) -> int:
        return self.steps or self.epochs * math.ceil(embryos / self.batch_size)


DEFAULT = Settings(SHARED_BACKBONE, hidden=64, batch_size=16)
PAPER = Settings(PAPER_BACKBONE, hidden=256, batch_size=16, runs=10)
"""From section 6.1. The paper gives no width, depth or number of heads."""


def settings_of(run: Run) -> Settings:
    settings, folds = PAPER if run.preset else DEFAULT, run.folds or DEFAULT.folds
    allowed = dict.fromkeys((settings.backbone, SHARED_BACKBONE))
    if run.architecture not in (None, *allowed):
        raise EmbryonodeError(
            f"'{run.architecture}' is not an architecture here. Use {' or '.join(allowed)}."
        )
    return replace(
        settings,
        backbone=run.architecture or settings.backbone,
        batch_size=run.batch_size or settings.batch_size,
        steps=run.steps,
        folds=folds,
        runs=run.folds or settings.runs,
    )
