"""What a plugin tells the node so that `embryonode train` can build its classifier."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import JsonValue

from embryonode.sdk.embryo import Location
from embryonode.sdk.models import Prediction, Preprocessing

NOT_AN_EMBRYO = "not-an-embryo"
"""A class that the node supplies training images for."""

Timeline = Mapping[str, float]
"""One real embryo's annotated events by finding code, and its `end`, in frames of its recording."""


@dataclass(frozen=True)
class Task:
    name: str
    label: str
    """The finding that it predicts, and so the manifest column that it learns from."""
    classes: tuple[str, ...]
    read_label: Callable[[str], frozenset[str]]
    """The classes that a label admits. Raises `ValueError` for one that it does not know."""
    scales: Mapping[str, Mapping[str, str]]
    """Ways to score it, the headline first: each maps classes to the coarser ones it counts."""
    preprocessing: Preprocessing
    withholds: Callable[[Location, Prediction], str | None]
    """Why an image gets no answer, as when serving. Evaluation counts such an image as wrong."""
    bundle: Path
    """The model that the plugin ships."""
    limits: Sequence[str] = ()
    """Sentences for the model card."""
    learn_extras: Callable[[Sequence[Timeline]], dict[str, JsonValue]] | None = None


@dataclass(frozen=True)
class Recipe:
    """A model that is more than a classifier of one image, and so brings its own training."""

    name: str
    module: str
    """Imported only when needed. On `embryonode.sdk.training`, it defines
    `train(dataset, out, run)` and `evaluate(dataset, bundles, run)`, which return an `Evaluation`.
    To learn from signed reviews, it also defines `REVIEWED`: the values that it learns, by code.
    """
    bundle: Path | None = None
    """The model that the plugin ships, if any."""
    label: str = ""
    """The finding that class folders stand for."""
    presets: tuple[str, ...] = ()
    """The values of `--preset` that it knows."""
    needs_data: bool = True
    """False if it can do with the simulator alone. Its dataset is then empty."""
