"""What a Gardner model's card says in words."""

from embryonode.sdk.training import Run
from embryonode_plugins.gardner.training.material import FRAMES_PER_PHASE

REGIONAL = "dinov2-frozen, region finder, ordinal SWAG heads"
LIMITS = (
    "ICM and TE are withheld on a microscope unlike those of the graded images. Train on the "
    "laboratory's own images to grade them there.",
    "Recordings teach expansion only through their phases, which allow two or more grades. Its "
    "confidence is calibrated on graded images alone.",
    "One image cannot show that a blastocyst has collapsed, and its expansion is then too low.",
    "The confidence of a written grade such as 4AB is the product of its three parts'.",
)
REGIONAL_LIMITS = (
    "The layers and regions that each head reads were chosen among about twenty candidates on "
    "SFU's images, and the heads' settings among about ten on the first seed's folds. The layer of "
    "the microscope check was chosen among five on the public sources. Figures on these images are "
    "therefore a little optimistic.",
)
BORROWED_FINDER = "The data has no outlines, so ICM and TE are found by the shipped model's finder."


def method(run: Run, repeats: int, *, published_split: bool) -> str:
    split = "A fifth of the patients or embryos was set aside, to calibrate on and to score."
    if published_split:
        split = "Kromp et al.'s own split, which has some patients on both sides."
    elif run.folds:
        seeds = f", pooled over {repeats} seeds" if repeats > 1 else ""
        split = (
            f"{run.folds}-fold cross-validation by patient or embryo{seeds}. Each fold has its own "
            "networks and domain checks, and is calibrated on the others."
        )
    held = f" Never trained on: {', '.join(run.hold_out)}." if run.hold_out else ""
    return (
        f"{split}{held} Blastocysts with neither a grade nor a phase are never learnt. A recording "
        f"gives up to {FRAMES_PER_PHASE} frames of each phase. Only real images are scored, one at "
        "a time and without staging."
    )
