"""Good or poor, for a blastocyst."""

from collections.abc import Mapping

from pydantic import JsonValue

from embryonode.sdk import Analyser, Recipe, hookimpl
from embryonode_plugins.quality.analyser import Quality, Settings
from embryonode_plugins.quality.task import RECIPE


@hookimpl
def register_analysers(settings: Mapping[str, JsonValue]) -> list[Analyser]:
    return [Quality(Settings.model_validate(settings))]


@hookimpl
def register_tasks() -> list[Recipe]:
    return [RECIPE]
