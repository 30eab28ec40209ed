"""What every training run is given."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

from embryonode.models.downloads import BACKBONE_WEIGHTS, default_models_dir
from embryonode.progress import Progress, silent


@dataclass(frozen=True)
class Run:
    work_dir: Path
    """Prepared images and checkpoints. A run that finds its own there resumes from them."""
    models_dir: Path = field(default_factory=default_models_dir)
    preset: str | None = None
    """A named set of settings, such as a paper's."""
    architecture: str | None = None
    """None, here and below, stands for the recipe's own choice."""
    steps: int | None = None
    pretraining_steps: int | None = None
    """A classifier's steps on the simulator alone."""
    batch_size: int | None = None
    simulated: int | None = None
    """How many images to simulate."""
    distorted: int | None = None
    """How many distorted copies of real images a classifier learns from."""
    folds: int = 0
    """For cross-validation. With 0, a fifth of the groups is set aside instead."""
    hold_out: tuple[str, ...] = ()
    seed: int = 0
    from_reviews: bool = False
    """A clinic is waiting, so a recipe may leave out the experiments that it would compare."""
    progress: Progress = silent

    @property
    def backbone_weights(self) -> Path:
        return self.models_dir / BACKBONE_WEIGHTS.filename

    def path_for(self, name: str, *depends_on: object) -> Path:
        """A place in the work folder that other data or settings will never reuse."""
        self.work_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
        digest = hashlib.sha256(repr(depends_on).encode()).hexdigest()[:16]
        return self.work_dir / f"{name}-{digest}"
