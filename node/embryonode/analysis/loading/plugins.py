"""Loads the enabled plugins. One that is broken is set aside with its reason."""

from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, field
from importlib.metadata import EntryPoint
from typing import Self

from embryonode.analysis.isolation.networks import NetworkProcess
from embryonode.analysis.isolation.process import PluginProcess
from embryonode.analysis.loading.extensions import check_passages
from embryonode.analysis.loading.lineup import Candidate, line_up
from embryonode.analysis.loading.offers import (
    Offer,
    UnofferedPrimaryError,
    check_analysers,
    check_definitions,
    definitions_of,
    read_offer,
)
from embryonode.analysis.loading.settings import PluginSettings, Settings, primaries, tables_of
from embryonode.analysis.loading.sources import Source, built_ins, configured
from embryonode.exports.text import printable
from embryonode.sdk import Analyser, Explainer, FindingDefinition, Guidance, Recipe, Task
from embryonode.sdk.hosting.errors import words_of
from embryonode.sdk.offers import Offered, PluginError, offered_by

_ONLY_WHEN_ISOLATED = {"environment", "timeout_seconds", "memory_megabytes"}


@dataclass
class Plugins:
    """Use it in a `with`, or drop it, to end its processes."""

    offers: Sequence[Offer]
    refused: Mapping[str, str]
    """Why a plugin could not be loaded, by its name."""
    primaries: Mapping[str, str]
    definitions: dict[str, FindingDefinition]
    processes: dict[str, PluginProcess] = field(default_factory=dict)
    """Those of the isolated plugins, by name."""
    networks: dict[str, NetworkProcess] = field(default_factory=dict)
    """Where each of those has its bundles run."""
    shadows: dict[str, "Plugins"] = field(default_factory=dict)
    """Each shadow plugin, alone. Nothing of them is in the other fields, but for its processes."""
    tables: Mapping[str, PluginSettings] = field(default_factory=dict)
    analysers: list[Analyser] = field(init=False)
    """Those that report something, each after those whose findings it needs."""
    reporters: dict[str, str] = field(init=False)
    """The name of the analyser whose finding is reported, by code."""
    failures: dict[str, str] = field(init=False)
    """Why a plugin or an analyser cannot be used, by its name."""

    def __post_init__(self) -> None:
        candidates = [
            Candidate(offer.plugin, analyser, offer.is_built_in)
            for offer in self.offers
            for analyser in offer.analysers
        ]
        lineup = line_up(candidates, self.primaries)
        self.analysers, self.reporters = lineup.analysers, lineup.reporters
        self.failures = {**self.refused, **lineup.failures}

    @property
    def expects_a_stage(self) -> bool:
        """False only where the configuration has turned staging off."""
        return "stage" in {*self.reporters, *self.primaries} or "staging" in self.failures

    @property
    def explainers(self) -> list[Explainer]:
        return [explainer for offer in self.offers for explainer in offer.explainers]

    @property
    def guidance(self) -> list[Guidance]:
        return [passage for offer in self.offers for passage in offer.guidance]

    @property
    def tasks(self) -> dict[str, Task | Recipe]:
        """A shadow plugin's too, since a model is trained before it goes live."""
        offers = [*self.offers, *(o for shadow in self.shadows.values() for o in shadow.offers)]
        return {task.name: task for offer in reversed(offers) for task in offer.tasks}

    @property
    def set_up(self) -> str:
        """All that is known of them which can change what they work out from an image."""
        versions = sorted((each.name, each.version) for each in self.analysers)
        options = {name: (table.environment, table.own) for name, table in self.tables.items()}
        return repr((versions, options))

    def plugin_of(self, analyser: Analyser) -> str:
        return next(o.plugin for o in self.offers if any(a is analyser for a in o.analysers))

    def only(self, names: Collection[str]) -> "Plugins":
        """As if no others were enabled: it adds none for what these need."""
        return Plugins(
            [offer for offer in self.offers if offer.plugin in names],
            {name: why for name, why in self.refused.items() if name in names},
            {code: name for code, name in self.primaries.items() if name in names},
            self.definitions,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for process in (*self.processes.values(), *self.networks.values()):
            process.stop()


def load_plugins(
    extra: Mapping[str, object] | None = None, settings: Settings | None = None
) -> Plugins:
    """The built-ins, the plugins that `settings` enables, and any `extra` as in `plugins_from`."""
    tables = tables_of(settings)
    return _load(configured(tables, {**built_ins(), **(extra or {})}), tables)


def plugins_from(modules: Mapping[str, object], settings: Settings | None = None) -> Plugins:
    """Without the built-ins. A module runs in this process, and a `Source` in its own."""
    tables = tables_of(settings)
    return _load(configured(tables, modules), tables)


def describe(error: BaseException) -> str:
    """Never empty, and one line that a database, DICOM and FHIR can all hold."""
    words = printable(" ".join(words_of(error)[:2000].split()))
    kind = "" if words and isinstance(error, PluginError) else type(error).__name__
    return ": ".join(filter(None, (kind, words)))[:500]


def _load(code: Mapping[str, object], given: Mapping[str, PluginSettings]) -> Plugins:
    tables = {name: given.get(name, PluginSettings()) for name in sorted(code)}
    tables = {name: table for name, table in tables.items() if table.enabled}
    processes = {
        name: PluginProcess(name, source, table)
        for name, table in tables.items()
        if isinstance(source := code[name], Source)
    }
    offers: dict[str, Offer] = {}
    errors: dict[str, BaseException] = {}
    with ThreadPoolExecutor(len(processes) or 1) as pool:  # So that slow starts do not add up.
        loading = {n: pool.submit(copy_context().run, each.load) for n, each in processes.items()}
        # Built-ins go first, so that a newcomer who clashes with them is the one set aside.
        for name in sorted(tables, key=lambda name: not _is_built_in(code[name])):
            try:
                started = loading.get(name)
                offered = started.result() if started else _ask(code[name], name, tables[name])
                offers[name] = read_offer(name, offered, is_built_in=_is_built_in(code[name]))
            except (Exception, SystemExit) as error:
                errors[name] = error
            except KeyboardInterrupt:
                for process in processes.values():  # Or the pool would wait for one that hangs.
                    process.stop()
                raise
    live = {name: table for name, table in tables.items() if not table.shadow}
    plugins = _admit(live, offers, errors, ())
    for name in sorted(tables.keys() - live.keys()):
        plugins.shadows[name] = _admit({name: tables[name]}, offers, errors, plugins.offers)
    plugins.tables, plugins.processes = tables, processes
    plugins.networks = {name: NetworkProcess(name, tables[name]) for name in processes}
    for name in processes.keys() & errors.keys():
        processes[name].stop()
    return plugins


def _is_built_in(code: object) -> bool:
    return isinstance(code, EntryPoint)


def _ask(code: object, name: str, table: PluginSettings) -> Offered:
    if isinstance(code, EntryPoint) and (keys := _ONLY_WHEN_ISOLATED & table.model_fields_set):
        raise PluginError(
            f"plugins.{name}.{min(keys)}: a built-in plugin has no process of its own. Remove it."
        )
    module = code.load() if isinstance(code, EntryPoint) else code
    return offered_by(module, name, table.own, list(PluginSettings.model_fields))


def _admit(
    tables: Mapping[str, PluginSettings],
    offers: Mapping[str, Offer],
    errors: dict[str, BaseException],
    beside: Sequence[Offer],
) -> Plugins:
    """Adds to `errors`. The findings that are defined `beside` these plugins are known to them."""
    admitted: list[Offer] = []
    candidates = [offer for name, offer in offers.items() if name in tables]
    for offer in candidates:
        try:
            check_definitions(offer, [*beside, *admitted])
            # It may need the finding of a plugin that comes later in the alphabet.
            known = definitions_of([*beside, *candidates])
            own = definitions_of([*beside, *admitted, offer])
            check_analysers(offer, admitted, own, known, tables[offer.plugin])
            check_passages(offer.guidance, known)
            admitted.append(offer)
        except PluginError as error:
            errors[offer.plugin] = error
    refused = {name: describe(errors[name]) for name in tables if name in errors}
    mistaken = {name for name, error in errors.items() if isinstance(error, UnofferedPrimaryError)}
    picked = {code: name for code, name in primaries(tables).items() if name not in mistaken}
    return Plugins(admitted, refused, picked, definitions_of([*beside, *admitted]))
