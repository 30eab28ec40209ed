"""Gardner grades of blastocysts: expansion, inner cell mass (ICM) and trophectoderm (TE)."""

from embryonode.sdk import Analyser, Recipe, hookimpl
from embryonode_plugins.gardner.analyser import Gardner, Settings
from embryonode_plugins.gardner.scale import BUNDLE, NAME


@hookimpl
def register_analysers(settings: Settings) -> list[Analyser]:
    return [Gardner(settings)]


@hookimpl
def register_tasks() -> list[Recipe]:
    presets = ("xception", "deit", "swin")
    return [Recipe(NAME, f"{__name__}.training.recipe", BUNDLE, label=NAME, presets=presets)]
