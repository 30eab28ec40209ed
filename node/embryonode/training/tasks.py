"""Everything that can be trained: the node's own models, and each plugin's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from pathlib import Path

from embryonode.analysis.loading.plugins import load_plugins
from embryonode.analysis.loading.settings import Settings
from embryonode.errors import EmbryonodeError
from embryonode.learning.lessons import Learnable
from embryonode.models.bundle import LOCALISER, Bundle
from embryonode.sdk import Recipe, Task
from embryonode.training.datasets import Dataset
from embryonode.training.evaluation import Evaluation
from embryonode.training.recipes.classifier import recipe as classifier
from embryonode.training.recipes.fusion import recipe as fusion
from embryonode.training.recipes.localiser import recipe as localiser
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
    reviewed: Learnable = field(default_factory=dict)
    """Empty for a task that cannot learn from reviews."""


def trainable(name: str, settings: Settings | None = None) -> Trainable:
    plugins = load_plugins(settings=settings)
    tasks = plugins.tasks | {recipe.name: recipe for recipe in _OWN}
    if name not in tasks:
        failures = "".join(f"\nPlugin {who} failed: {why}" for who, why in plugins.refused.items())
        raise EmbryonodeError(
            f"'{name}' is not a task. Use one of {', '.join(sorted(tasks))}, or name with --config "
            f"the configuration that enables its plugin.{failures}"
        )
    task = tasks[name]
    if isinstance(task, Task):
        train, evaluate = partial(classifier.train, task), partial(classifier.evaluate, task)
        reviewed = {task.label: partial(_can_read, task)}
        return Trainable(train, evaluate, task.bundle, task.label, reviewed=reviewed)
    try:
        module = import_module(task.module)
    except ModuleNotFoundError as error:
        raise EmbryonodeError(
            f"'{name}' trains in the node's environment, which lacks {error.name}. Install it."
        ) from error
    values = getattr(module, "REVIEWED", {})
    return Trainable(
        module.train,
        module.evaluate,
        task.bundle,
        task.label,
        task.presets,
        task.needs_data,
        {code: set(map(str, each)).__contains__ for code, each in values.items()},
    )


def _can_read(task: Task, value: str) -> bool:
    try:
        return bool(task.read_label(value))
    except ValueError:
        return False
