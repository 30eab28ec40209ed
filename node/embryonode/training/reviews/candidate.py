"""Trains a candidate on the clinic's reviews, by giving them to the task's own recipe."""

import shutil
from dataclasses import replace
from pathlib import Path

import cv2

from embryonode.config import Config
from embryonode.durable import write_durably
from embryonode.errors import EmbryonodeError
from embryonode.learning.lessons import HELD_OUT_ONE_IN, Lesson, Lessons, gather, planes_of
from embryonode.models.bundle import Bundle
from embryonode.pipeline.desk import Desk
from embryonode.progress import Progress
from embryonode.store.folder import Store
from embryonode.store.learnt.candidates import Candidates, folder_of
from embryonode.training.datasets import Dataset, Example
from embryonode.training.evaluation import Evaluation
from embryonode.training.run import Run
from embryonode.training.tasks import Trainable

SOURCE = "this clinic"
_CREDIT = (
    f"Reviews signed in this node. One patient in {HELD_OUT_ONE_IN} is held out of all training, "
    "and is in none of this card's figures."
)


def work_dir_of(config: Config) -> Path:
    return config.data_dir / "training"


def lessons_for(
    task: str, recipe: Trainable, config: Config, store: Store, progress: Progress
) -> Lessons:
    if not recipe.reviewed:
        raise EmbryonodeError(
            f"{task} cannot learn from reviews. A review labels single images with a finding, and "
            "this model learns something else: outlines, pixels or the course of a whole recording."
        )
    return gather(Desk(config, store).labels(), recipe.reviewed, progress)


def train_candidate(
    number: int,
    task: str,
    recipe: Trainable,
    config: Config,
    store: Store,
    run: Run,
    others: Dataset | None = None,
) -> tuple[Evaluation, Lessons]:
    """Its copies of the images are removed at the end, unless `run` names a folder of its own."""
    is_scratch = run.work_dir == work_dir_of(config)
    run = replace(run, work_dir=run.work_dir / f"reviews-{task}") if is_scratch else run
    lessons = lessons_for(task, recipe, config, store, run.progress)
    if not lessons.to_learn:
        raise EmbryonodeError(
            f"There is nothing to learn yet. Sign reviews that give `{next(iter(recipe.reviewed))}`"
            f" a value. {lessons.summary}"
        )
    examples = []
    for done, lesson in enumerate(lessons.to_learn):
        run.progress("Copying the images", done, len(lessons.to_learn))
        examples.append(_example(lesson, run))
    dataset = Dataset(examples, credits={SOURCE: _CREDIT}) + (others or Dataset())
    out = folder_of(config.data_dir, number)
    try:
        evaluation = recipe.train(dataset, out, replace(run, from_reviews=True))
    except EmbryonodeError as error:
        shutil.rmtree(out, ignore_errors=True)
        raise EmbryonodeError(f"{error} {lessons.summary}") from error
    for file in filter(Path.is_file, list(out.iterdir())):
        write_durably(file, file.read_bytes())  # The index must not name what a power cut can lose.
    images = [(each.label.report.uid, each.pixels) for each in lessons.to_learn]
    Candidates(store.index).finish(number, Bundle.open(out).identity.sha256, images)
    if is_scratch:
        shutil.rmtree(run.work_dir)
    return evaluation, lessons


def _example(lesson: Lesson, run: Run) -> Example:
    """As lossless files, written once, so that a second run finds its crops unchanged."""
    folder = run.path_for("reviewed", lesson.pixels)
    if not folder.exists():
        partial = folder.with_suffix(".partial")
        partial.mkdir(exist_ok=True)
        for number, plane in enumerate(planes_of(lesson.stack)):
            pixels = plane if plane.ndim == 2 else cv2.cvtColor(plane, cv2.COLOR_RGB2BGR)
            (partial / f"{number:03}.png").write_bytes(cv2.imencode(".png", pixels)[1].tobytes())
        partial.rename(folder)
    return Example(
        planes=tuple(sorted(folder.iterdir())),
        source=SOURCE,
        embryo=f"embryo-{lesson.label.embryo_id}",
        patient=lesson.patient,
        labels=lesson.values,
        hours=lesson.stack.hours_post_insemination,
    )
