"""What the plugins offer. They are loaded by a process that then ends, never by the console's."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from embryonode.analysis.loading.settings import PluginSettings
from embryonode.analysis.loading.sources import built_ins, not_enabled
from embryonode.worker import Worker

if TYPE_CHECKING:
    from embryonode.analysis.loading.offers import Offer
    from embryonode.analysis.loading.plugins import Plugins

_IMPORT_SECONDS = 120
_Tables = Mapping[str, PluginSettings]


@dataclass(frozen=True)
class Part:
    """An analyser or an explainer."""

    name: str
    version: str
    reports: tuple[str, ...] = ()
    passed_over: tuple[str, ...] = ()
    """Codes that it offers, and that are another's to report."""
    failure: str | None = None


@dataclass(frozen=True)
class Plugin:
    name: str
    is_built_in: bool
    state: str
    """enabled, shadow, failed or off."""
    failure: str | None = None
    parts: tuple[Part, ...] = ()
    bundles: dict[str, Path | None] = field(default_factory=dict)
    """The model that it ships for each task, if any."""


class Inventory:
    """Taken when first asked for, and kept, since that costs seconds and a plugin's memory."""

    def __init__(self, tables: _Tables) -> None:
        self._tables = tables
        self._lock = threading.Lock()
        self._plugins: list[Plugin] | None = None

    def plugins(self) -> list[Plugin]:
        with self._lock:
            if self._plugins is None:
                slowest = max((each.timeout_seconds for each in self._tables.values()), default=0)
                worker = Worker(_surveyor, _IMPORT_SECONDS + slowest, job="survey", at_once=False)
                try:
                    self._plugins = worker.ask(self._tables)
                finally:
                    worker.stop()
            return self._plugins

    def forget(self) -> None:
        self._plugins = None


def _surveyor() -> Callable[[_Tables], list[Plugin]]:
    return _survey


def _survey(tables: _Tables) -> list[Plugin]:
    from embryonode.analysis.loading.plugins import load_plugins

    own = built_ins()
    found = [Plugin(name, name in own, "off") for name in not_enabled(tables)]
    with load_plugins(settings=tables) as live:
        for group in (live, *live.shadows.values()):
            state = "enabled" if group is live else "shadow"
            found += [_described(offer, group, state) for offer in group.offers]
            found += [
                Plugin(name, name in own, "failed", why) for name, why in group.refused.items()
            ]
    return sorted(found, key=lambda each: (each.state != "failed", each.is_built_in, each.name))


def _described(offer: "Offer", group: "Plugins", state: str) -> Plugin:
    parts = []
    for each in offer.analysers:
        reports = tuple(code for code in each.provides if group.reporters.get(code) == each.name)
        others = tuple(code for code in each.provides if code not in reports)
        parts.append(Part(each.name, each.version, reports, others, group.failures.get(each.name)))
    parts += [Part(each.name, each.version) for each in offer.explainers]
    bundles = {task.name: task.bundle for task in offer.tasks}
    return Plugin(offer.plugin, offer.is_built_in, state, None, tuple(parts), bundles)
