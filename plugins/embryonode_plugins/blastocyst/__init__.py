"""Whether and when an embryo forms a blastocyst, from one image a day."""

from embryonode.sdk import Analyser, FindingDefinition, Recipe, hookimpl
from embryonode_plugins.blastocyst.analyser import Blastocyst
from embryonode_plugins.blastocyst.findings import BASIS, EXPECTED_TSB
from embryonode_plugins.blastocyst.learnt import BUNDLE, NAME


@hookimpl
def register_findings() -> list[FindingDefinition]:
    return [BASIS, EXPECTED_TSB]


@hookimpl
def register_analysers() -> list[Analyser]:
    return [Blastocyst()]


@hookimpl
def register_tasks() -> list[Recipe]:
    return [Recipe(NAME, f"{__name__}.training.recipe", BUNDLE, presets=("paper",))]
