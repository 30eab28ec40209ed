"""Good or poor, for a blastocyst."""

from embryonode.sdk import Analyser, Recipe, hookimpl
from embryonode_plugins.quality.analyser import Quality, Settings
from embryonode_plugins.quality.task import RECIPE


@hookimpl
def register_analysers(settings: Settings) -> list[Analyser]:
    return [Quality(settings)]


@hookimpl
def register_tasks() -> list[Recipe]:
    return [RECIPE]
