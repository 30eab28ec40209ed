"""Everything that can be trained: the node's own models, and each plugin's classifiers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from embryonode.analysis.plugins import load_plugins
from embryonode.errors import EmbryonodeError
from embryonode.models.bundle import LOCALISER, Bundle
from embryonode.training.datasets import Dataset
from embryonode.training.evaluation import Evaluation
from embryonode.training.recipes import classifier, fusion, localiser
from embryonode.training.run import Run


@dataclass(frozen=True)
class Recipe:
    train: Callable[[Dataset, Path, Run], Evaluation]
    evaluate: Callable[[Dataset, Sequence[Bundle], Run], Evaluation]
    shipped: tuple[Path, ...] = ()
    """The bundle that is evaluated when none is named."""
    label: str = ""
    """The finding that class folders stand for."""


def recipe_for(name: str) -> Recipe:
    recipes = {
        task.name: Recipe(
            partial(classifier.train, task),
            partial(classifier.evaluate, task),
            (task.bundle,),
            task.label,
        )
        for task in load_plugins().tasks.values()
    }
    recipes[localiser.NAME] = Recipe(localiser.train, localiser.evaluate, (LOCALISER,))
    recipes[fusion.NAME] = Recipe(fusion.train, fusion.evaluate)
    if name not in recipes:
        raise EmbryonodeError(f"'{name}' is not a task. Use one of {', '.join(sorted(recipes))}.")
    return recipes[name]
