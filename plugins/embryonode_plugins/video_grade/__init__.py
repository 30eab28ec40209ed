"""Good, fair or poor development: by a rule table, or by a model that a clinic has trained."""

from collections.abc import Mapping

from pydantic import JsonValue

from embryonode.sdk import Analyser, Recipe, hookimpl
from embryonode_plugins.video_grade.analyser import VideoGrade
from embryonode_plugins.video_grade.costem.settings import PRESETS
from embryonode_plugins.video_grade.grades import CODE, NAME
from embryonode_plugins.video_grade.table import load_table


@hookimpl
def register_analysers(settings: Mapping[str, JsonValue]) -> list[Analyser]:
    return [VideoGrade(load_table(settings))]


@hookimpl
def register_tasks() -> list[Recipe]:
    module = f"{__name__}.costem.recipe"
    return [Recipe(NAME, module, label=CODE, presets=tuple(PRESETS), needs_data=False)]
