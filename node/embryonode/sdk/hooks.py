"""The hooks. A plugin is a module in the entry point group `embryonode` that implements some."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol

import pluggy

from embryonode.sdk.embryo import Embryo
from embryonode.sdk.explanations import Explainer
from embryonode.sdk.extensions import Destination, Guidance, Reader
from embryonode.sdk.findings import Finding, FindingDefinition
from embryonode.sdk.tasks import Recipe, Task

VERSION = 1
"""Rises when the SDK gains something. A plugin's module states the one that it needs as `SDK`."""
GROUP = "embryonode"

hookspec = pluggy.HookspecMarker(GROUP)
hookimpl = pluggy.HookimplMarker(GROUP)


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
    """`settings` is the plugin's table in the configuration, as an instance of the module's
    pydantic class `Settings`. A hook that has no use for it leaves it out.
    """

    @hookspec
    def register_findings(self, settings: Any) -> Iterable[FindingDefinition]:
        """Define findings beyond the standard ones."""

    @hookspec
    def register_analysers(self, settings: Any) -> Iterable[Analyser | Explainer]:
        """Offer analysers or explainers. Keep heavy imports and model loading in their methods."""

    @hookspec
    def register_tasks(self, settings: Any) -> Iterable[Task | Recipe]:
        """Offer models for `embryonode train` and `embryonode evaluate`."""

    @hookspec
    def register_guidance(self, settings: Any) -> Iterable[Guidance]:
        """Add passages for rationales to cite."""

    @hookspec
    def register_readers(self, settings: Any) -> Iterable[Reader]:
        """Open further kinds of file, for `embryonode analyze` and `embryonode convert`."""

    @hookspec
    def register_destinations(self, settings: Any) -> Iterable[Destination]:
        """Take results to further places."""
