"""`embryonode evaluate`."""

from pathlib import Path
from typing import Annotated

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
from embryonode.errors import EmbryonodeError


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
    from embryonode.cli.tables import print_evaluation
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
    dataset = dataset_of(task, recipe, data, work_dir)
    with progress_bars() as progress:
        pull(settings.models_dir, progress=progress)
        run = Run(work_dir, settings.models_dir, simulated=simulated, seed=seed, progress=progress)
        evaluation = recipe.evaluate(dataset, bundles, run)
    evaluation.write_page(out)
    print_evaluation(evaluation, out)
