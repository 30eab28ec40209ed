"""`embryonode train video_grade` and `embryonode evaluate video_grade`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from embryonode.sdk import Floats
from embryonode.sdk.training import (
    Bundle,
    BundledModel,
    Dataset,
    EmbryonodeError,
    Evaluation,
    Run,
    SharedWork,
    splits,
)
from embryonode_plugins.video_grade.costem import serving, simulated
from embryonode_plugins.video_grade.costem.learning import Learner
from embryonode_plugins.video_grade.costem.packaging import package
from embryonode_plugins.video_grade.costem.recordings import Footage, filmed, gather
from embryonode_plugins.video_grade.costem.sampling import MISSING, SLOT_HOURS
from embryonode_plugins.video_grade.costem.scoring import evaluation_of, scores_of
from embryonode_plugins.video_grade.costem.settings import PRESETS, Settings
from embryonode_plugins.video_grade.costem.validation import validate

_FEWEST_SIMULATED_EMBRYOS = 10


def train(dataset: Dataset, out: Path, run: Run) -> Evaluation:
    settings = PRESETS[run.preset] if run.preset else Settings()
    settings = replace(
        settings,
        backbone=run.architecture or settings.backbone,
        batch_size=run.batch_size or settings.batch_size,
    )
    learner = Learner(_footage(dataset, run), settings, run)
    return package(learner, validate(learner, run), dataset, out)


def evaluate(dataset: Dataset, bundles: Sequence[Bundle], run: Run) -> Evaluation:
    """By the code that serves."""
    if len(bundles) != 1:
        raise EmbryonodeError("No video_grade model is shipped. Name one bundle with --model.")
    model, work = BundledModel(bundles[0]), SharedWork(run.models_dir)
    if images := _images_to_simulate(dataset, run, len(SLOT_HOURS)):
        recordings, frames = gather([*simulated.drawn_in_full(images // len(SLOT_HOURS), run)])
        method = f"New simulated embryos, each frame drawn for its hour. {simulated.DEFINITION}"
    else:
        recordings, frames = gather(dataset.examples)
        unseen = splits.unseen(
            [each.example for each in recordings], model.bundle.manifest.trained_on
        )
        method = (
            f"{len(recordings) - len(unseen)} recordings are left out, as the model learnt them."
        )
        recordings = [each for each in recordings if each.example in unseen]
    if not recordings:
        raise EmbryonodeError("The model was trained on every one of these recordings.")
    answers, shares = list[Floats | None](), []
    for recording in recordings:
        points = []
        for row in recording.slots[recording.slots != MISSING]:
            points.append(work.time_point_of(frames[row].planes))
            points[-1].hours = frames[row].hours
        graded = serving.grade(model, points, work.skim)
        answers.append(None if isinstance(graded, str) else graded.probabilities)
        shares += [] if isinstance(graded, str) else [graded.shares]
        run.progress("Grading", len(answers), len(recordings))
    return evaluation_of(scores_of(recordings, answers), shares, method)


def _footage(dataset: Dataset, run: Run) -> Footage:
    if images := _images_to_simulate(dataset, run, _FEWEST_SIMULATED_EMBRYOS * simulated.POSES):
        return simulated.composed(images // simulated.POSES, run)
    return filmed(dataset.examples, run)


def _images_to_simulate(dataset: Dataset, run: Run, fewest: int) -> int:
    if dataset.examples and run.simulated:
        raise EmbryonodeError(
            "Give graded recordings or --simulated, not both: the simulator's grades are not a "
            "laboratory's."
        )
    if not dataset.examples and (run.simulated or 0) < fewest:
        raise EmbryonodeError(
            f"Give a manifest of graded recordings, or --simulated with {fewest} images or more."
        )
    return run.simulated or 0
