"""`embryonode train`."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from embryonode.cli.commands.training.inputs import (
    ConfigFile,
    Data,
    Seed,
    Simulated,
    TaskName,
    WorkDir,
    dataset_of,
)
from embryonode.cli.store import command_line, existing_store
from embryonode.errors import EmbryonodeError

if TYPE_CHECKING:
    from embryonode.config import Config
    from embryonode.training.datasets import Dataset
    from embryonode.training.evaluation import Evaluation
    from embryonode.training.run import Run
    from embryonode.training.tasks import Trainable


_PAGE = "evaluation.html"


def train(
    task: TaskName,
    data: Data = None,
    *,
    out: Annotated[
        Path | None, typer.Option(file_okay=False, help="The folder for the model bundle.")
    ] = None,
    from_reviews: Annotated[
        bool,
        typer.Option(
            "--from-reviews",
            help="Learn the signed reviews of the node that --config names, and make a candidate "
            "for `models promote`.",
        ),
    ] = False,
    preset: Annotated[
        str | None, typer.Option(help="A paper's own settings, for a task that has them.")
    ] = None,
    architecture: Annotated[
        str | None,
        typer.Option(
            help="For a classifier: dinov2-9, dinov2-6, dinov2-3, dinov2-frozen, swin-t, "
            "convnext-t or vit-b. For fusion: unet-sc, unet-dc or afu-net. "
            "For video_grade: dinov2, clip or clip:FOLDER."
        ),
    ] = None,
    hold_out: Annotated[
        list[str] | None, typer.Option(help="A source, patient or embryo never to train on.")
    ] = None,
    folds: Annotated[
        int | None, typer.Option(min=2, max=20, help="Cross-validate, then train on everything.")
    ] = None,
    steps: Annotated[int | None, typer.Option(min=1)] = None,
    pretraining_steps: Annotated[
        int | None, typer.Option(min=1, help="A classifier's steps on the simulator alone.")
    ] = None,
    batch_size: Annotated[int | None, typer.Option(min=2)] = None,
    simulated: Simulated = None,
    distorted: Annotated[
        int | None, typer.Option(min=1, help="A classifier's distorted copies of real images.")
    ] = None,
    seed: Seed = 0,
    work_dir: WorkDir = None,
    config: ConfigFile = None,
) -> None:
    """Train a model, and write its bundle and card. Run it again to resume."""
    if not (out or from_reviews):
        raise EmbryonodeError("Name a folder for the model with --out, or give --from-reviews.")
    from embryonode.cli.bars import progress_bars
    from embryonode.cli.tables import print_evaluation
    from embryonode.config import load_config
    from embryonode.models.install import pull
    from embryonode.training.reviews.candidate import work_dir_of
    from embryonode.training.run import Run
    from embryonode.training.tasks import trainable

    settings = load_config(config)
    recipe, work_dir = trainable(task, settings.plugins), work_dir or work_dir_of(settings)
    if preset not in (None, *recipe.presets):
        known = ", ".join(recipe.presets) or "none"
        raise EmbryonodeError(f"'{preset}' is not a preset of {task}. It has {known}.")
    dataset = dataset_of(task, recipe, data, work_dir, is_optional=from_reviews)
    with progress_bars() as progress:
        pull(settings.models_dir, progress=progress)
        run = Run(
            work_dir,
            settings.models_dir,
            preset=preset,
            architecture=architecture,
            steps=steps,
            pretraining_steps=pretraining_steps,
            batch_size=batch_size,
            simulated=simulated,
            distorted=distorted,
            folds=folds or 0,
            hold_out=tuple(hold_out or ()),
            seed=seed,
            progress=progress,
        )
        if out and not from_reviews:
            evaluation, folder, advice = recipe.train(dataset, out, run), out, ""
            page = work_dir / f"{out.resolve().name}-{task}.html"
            evaluation.write_page(page)
        else:
            evaluation, folder, advice = _from_reviews(task, recipe, settings, run, dataset)
            page = folder / _PAGE
            if out:
                shutil.copytree(folder, out, dirs_exist_ok=True)
    print_evaluation(evaluation, page)
    print(f"The bundle and its card are in {out or folder}{advice}")


def _from_reviews(
    task: str, recipe: "Trainable", config: "Config", run: "Run", others: "Dataset"
) -> tuple["Evaluation", Path, str]:
    from embryonode.learning.attempts import attempt
    from embryonode.store.learnt.candidates import Candidates, folder_of
    from embryonode.training.reviews.candidate import train_candidate

    with (
        existing_store(config.place) as store,
        attempt(config.data_dir, Candidates(store.index), task, command_line()) as number,
    ):
        evaluation, lessons = train_candidate(number, task, recipe, config, store, run, others)
        evaluation.write_page(folder_of(config.data_dir, number) / _PAGE)
    advice = (
        f"\n{lessons.summary}\nIt is candidate {number}, and is not live. `embryonode models "
        f"promote {task}`, with the same --config, compares it with the live model."
    )
    return evaluation, folder_of(config.data_dir, number), advice
