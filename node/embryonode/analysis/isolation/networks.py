"""A vendor's bundles run outside the worker, since a network can hang or fill the memory too.

They cannot run in the plugin's own process, whose environment need not have ONNX Runtime.
"""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from embryonode.analysis.isolation.process import PluginProcess
from embryonode.analysis.loading.settings import PluginSettings
from embryonode.analysis.loading.sources import Source
from embryonode.sdk import Floats

_GUEST = Source("embryonode.analysis.isolation.network_guest")


class NetworkProcess(PluginProcess):
    """It has the plugin's limits, and starts when a network is first run."""

    def __init__(self, plugin: str, table: PluginSettings) -> None:
        limits = table.model_dump(include={"timeout_seconds", "memory_megabytes"})
        super().__init__(plugin, _GUEST, PluginSettings(**limits))

    @cached_property
    def run(self) -> Callable[[Path, str, Floats, str | None], Floats]:
        """Takes a bundle's folder and hash, an input, and the name of a part or None."""
        run: Callable[..., Floats] = self.load()["register_analysers"][0]
        return run
