"""Everything that can be trained: the node's own models, and each plugin's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path

from embryonode.analysis.plugins import load_plugins
from embryonode.errors import EmbryonodeError
from embryonode.models.bundle import LOCALISER, Bundle
from embryonode.sdk import Recipe, Task
from embryonode.training.datasets import Dataset
from embryonode.training.evaluation import Evaluation
from embryonode.training.recipes import classifier, fusion, localiser
from embryonode.training.run import Run

_OWN = (Recipe(localiser.NAME, localiser.__name__, LOCALISER), Recipe(fusion.NAME, fusion.__name__))


@dataclass(frozen=True)
class Trainable:
    train: Callable[[Dataset, Path, Run], Evaluation]
    evaluate: Callable[[Dataset, Sequence[Bundle], Run], Evaluation]
    shipped: Path | None
    label: str
    presets: tuple[str, ...] = ()
    needs_data: bool = True


def trainable(name: str) -> Trainable:
    tasks = load_plugins().tasks | {recipe.name: recipe for recipe in _OWN}
    if name not in tasks:
        raise EmbryonodeError(f"'{name}' is not a task. Use one of {', '.join(sorted(tasks))}.")
    task = tasks[name]
    if isinstance(task, Task):
        train, evaluate = partial(classifier.train, task), partial(classifier.evaluate, task)
        return Trainable(train, evaluate, task.bundle, task.label)
    module = import_module(task.module)
    return Trainable(
        module.train, module.evaluate, task.bundle, task.label, task.presets, task.needs_data
    )
