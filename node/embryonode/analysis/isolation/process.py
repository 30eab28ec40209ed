"""A plugin's process."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from embryonode.analysis.settings import PluginSettings
from embryonode.analysis.sources import Source
from embryonode.sdk.offers import Offered, PluginError


@dataclass(frozen=True)
class CallCost:
    method: str
    seconds: float
    peak_megabytes: float


class PluginProcess:
    def __init__(self, name: str, source: Source, table: PluginSettings) -> None:
        self.name = name

    def load(self) -> Offered:
        raise PluginError("Plugins cannot be started in a process of their own yet.")

    @contextmanager
    def measured(self) -> Iterator[list[CallCost]]:
        """The list gains the cost of each call that is made meanwhile."""
        yield []

    def stop(self) -> None:
        pass
