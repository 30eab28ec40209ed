"""`embryonode train` and `embryonode evaluate`."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from embryonode.cli.status import existing_store
from embryonode.cli.users import command_line
from embryonode.errors import EmbryonodeError

if TYPE_CHECKING:
    from embryonode.config import Config
    from embryonode.training.datasets import Dataset
    from embryonode.training.evaluation import Evaluation
    from embryonode.training.run import Run
    from embryonode.training.tasks import Trainable

_PAGE = "evaluation.html"

TaskName = Annotated[
    str, typer.Argument(metavar="TASK", help="localiser, fusion, or a plugin's, such as staging.")
]
Data = Annotated[
    list[Path] | None,
    typer.Argument(
        exists=True, help="Manifest CSVs, folders of class folders, or published archives."
    ),
]
WorkDir = Annotated[
    Path | None,
    typer.Option("--work", help="For prepared images and checkpoints. By default, var/training."),
]
Seed = Annotated[int, typer.Option(min=0)]
Simulated = Annotated[int | None, typer.Option(min=0, help="How many images to simulate.")]
ConfigFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The node's configuration, with its plugins.")
]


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
    dataset = _dataset(task, recipe, data, work_dir, is_optional=from_reviews)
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
    _show(evaluation, page)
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


def evaluate(
    task: TaskName,
    data: Data = None,
    *,
    model: Annotated[
        list[Path] | None, typer.Option(help="A bundle, in place of the shipped one.")
    ] = None,
    out: Annotated[Path, typer.Option(dir_okay=False, help="The report.")] = Path(
        "evaluation.html"
    ),
    simulated: Simulated = None,
    seed: Seed = 0,
    work_dir: WorkDir = None,
    config: ConfigFile = None,
) -> None:
    """Score a model on embryos that it was not trained on, and write an HTML report."""
    from embryonode.cli.bars import progress_bars
    from embryonode.config import load_config
    from embryonode.models.bundle import Bundle
    from embryonode.models.install import pull
    from embryonode.training.reviews.candidate import work_dir_of
    from embryonode.training.run import Run
    from embryonode.training.tasks import trainable

    settings = load_config(config)
    recipe, work_dir = trainable(task, settings.plugins), work_dir or work_dir_of(settings)
    bundles = [Bundle.open(folder) for folder in model or filter(None, [recipe.shipped])]
    if recipe.shipped and len(bundles) > 1:
        raise EmbryonodeError(f"`evaluate {task}` scores one --model at a time.")
    for bundle in bundles:
        if bundle.manifest.name != task:
            raise EmbryonodeError(
                f"{bundle.folder} holds a {bundle.manifest.name} model, not {task}."
            )
    dataset = _dataset(task, recipe, data, work_dir)
    with progress_bars() as progress:
        pull(settings.models_dir, progress=progress)
        run = Run(work_dir, settings.models_dir, simulated=simulated, seed=seed, progress=progress)
        evaluation = recipe.evaluate(dataset, bundles, run)
    evaluation.write_page(out)
    _show(evaluation, out)


def _dataset(
    task: str,
    recipe: "Trainable",
    data: list[Path] | None,
    work_dir: Path,
    *,
    is_optional: bool = False,
) -> "Dataset":
    from embryonode.training.datasets import Dataset, read_datasets

    if recipe.needs_data and not (data or is_optional):
        raise EmbryonodeError(f"{task} needs data: a manifest, a folder or an archive.")
    return read_datasets(data, recipe.label, work_dir) if data else Dataset()


def _show(evaluation: "Evaluation", page: Path) -> None:
    from rich.console import Console
    from rich.table import Table

    console, headline = Console(markup=False, highlight=False), evaluation.tables[0]
    table = Table(*headline.header)
    for row in headline.rows:
        table.add_row(*map(str, row))
    console.print(evaluation.method, table)
    print(f"The report is {page}")
