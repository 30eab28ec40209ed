"""Good, fair or poor development: by a rule table, or by a model that a clinic has trained."""

from pydantic import Field, JsonValue

from embryonode.sdk import Analyser, Frozen, Recipe, hookimpl
from embryonode_plugins.video_grade.analyser import VideoGrade
from embryonode_plugins.video_grade.costem.settings import PRESETS
from embryonode_plugins.video_grade.grades import CODE, NAME
from embryonode_plugins.video_grade.table import load_table


class Settings(Frozen):
    """Changes to the shipped table. They are checked once they are laid over it."""

    periods: dict[str, JsonValue] = Field(default_factory=dict)
    rules: dict[str, JsonValue] = Field(default_factory=dict)


@hookimpl
def register_analysers(settings: Settings) -> list[Analyser]:
    return [VideoGrade(load_table(dict(settings)))]


@hookimpl
def register_tasks() -> list[Recipe]:
    module = f"{__name__}.costem.recipe"
    return [Recipe(NAME, module, label=CODE, presets=tuple(PRESETS), needs_data=False)]
