"""The hooks. A plugin is a module in the entry point group `embryonode` that implements some."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

import pluggy
from pydantic import JsonValue

from embryonode.sdk.embryo import Embryo
from embryonode.sdk.explanations import Explainer
from embryonode.sdk.findings import Finding, FindingDefinition
from embryonode.sdk.tasks import Recipe, Task

hookspec = pluggy.HookspecMarker("embryonode")
hookimpl = pluggy.HookimplMarker("embryonode")


class Analyser(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def version(self) -> str: ...

    @property
    def needs(self) -> Sequence[str]:
        """Codes of the findings that it reads. Their analysers run first."""

    @property
    def provides(self) -> Sequence[str]:
        """Codes of the findings that it may return."""

    def analyse(self, embryo: Embryo) -> Iterable[Finding]: ...


class Hooks(Protocol):
    @hookspec
    def register_findings(self) -> Iterable[FindingDefinition]:
        """Define findings beyond the standard ones."""

    @hookspec
    def register_analysers(
        self, settings: Mapping[str, JsonValue]
    ) -> Iterable[Analyser | Explainer]:
        """Offer analysers or explainers. Keep heavy imports and model loading in their methods.

        `settings` is the plugin's table in the configuration. Leave it out if there is none.
        """

    @hookspec
    def register_tasks(self) -> Iterable[Task | Recipe]:
        """Offer models for `embryonode train` and `embryonode evaluate`."""
