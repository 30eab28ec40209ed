"""What `train` and `evaluate` are both given."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from embryonode.errors import EmbryonodeError

if TYPE_CHECKING:
    from embryonode.training.datasets import Dataset
    from embryonode.training.tasks import Trainable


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


def dataset_of(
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
