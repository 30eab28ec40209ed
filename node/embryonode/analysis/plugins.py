"""Finds plugins, and checks what they offer. One that is broken is set aside with its reason."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from importlib.metadata import entry_points
from typing import Any

import pluggy
from pydantic import JsonValue

from embryonode.sdk import STANDARD_FINDINGS, Analyser, Explainer, FindingDefinition, Recipe, Task
from embryonode.sdk.hooks import Hooks

GROUP = "embryonode"
Settings = Mapping[str, Mapping[str, JsonValue]]
"""Each plugin's table in the configuration."""


@dataclass
class Plugins:
    analysers: list[Analyser] = field(default_factory=list)
    """Each after those whose findings it needs, and otherwise by name."""
    explainers: list[Explainer] = field(default_factory=list)
    definitions: dict[str, FindingDefinition] = field(
        default_factory=lambda: {definition.code: definition for definition in STANDARD_FINDINGS}
    )
    tasks: dict[str, Task | Recipe] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    """Why a plugin or an analyser cannot be used, by its name."""


def load_plugins(
    extra: Mapping[str, object] | None = None, settings: Settings | None = None
) -> Plugins:
    """The installed plugins, and any `extra` modules by name."""
    loaders = {point.name: point.load for point in entry_points(group=GROUP)}
    return _load({**loaders, **_loaders(extra or {})}, settings or {})


def plugins_from(modules: Mapping[str, object], settings: Settings | None = None) -> Plugins:
    return _load(_loaders(modules), settings or {})


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"[:500]


def _loaders(modules: Mapping[str, object]) -> dict[str, Callable[[], object]]:
    def loader(module: object) -> Callable[[], object]:
        return lambda: module

    return {name: loader(module) for name, module in modules.items()}


def _load(loaders: Mapping[str, Callable[[], object]], settings: Settings) -> Plugins:
    plugins = Plugins()
    for name in sorted(settings.keys() - loaders.keys()):
        plugins.failures[name] = "The configuration has settings for it, but it is not installed."
    # Built-ins go first, so that a newcomer who claims their findings is the one set aside.
    for name in sorted(loaders, key=lambda name: (not _is_built_in(loaders[name]), name)):
        try:
            _admit(plugins, name, loaders[name](), settings.get(name, {}))
        except (Exception, SystemExit) as error:
            plugins.failures[name] = describe(error)
    _order(plugins)
    return plugins


def _is_built_in(loader: Callable[[], object]) -> bool:
    module: str = getattr(getattr(loader, "__self__", None), "module", "")
    return module.startswith("embryonode_plugins.")


def _admit(plugins: Plugins, name: str, module: object, settings: Mapping[str, JsonValue]) -> None:
    """Take all that a plugin offers, or nothing."""
    # A manager to each plugin: in a shared one, the first hook to raise stops all the others.
    manager = pluggy.PluginManager(GROUP)
    manager.add_hookspecs(Hooks)
    manager.register(module, name)
    manager.check_pending()

    def offered(hook: Callable[..., list[Iterable[Any]]], **given: object) -> list[Any]:
        return [each for result in hook(**given) for each in result]

    definitions = dict(plugins.definitions)
    for definition in offered(manager.hook.register_findings):
        for known in definitions.values():
            clashes = definition.code == known.code or definition.dicom_code == known.dicom_code
            if clashes and definition != known:
                raise ValueError(f"'{definition.code}' clashes with the finding '{known.code}'.")
        definitions[definition.code] = definition
    analysers, explainers = list(plugins.analysers), list(plugins.explainers)
    for analyser in offered(manager.hook.register_analysers, settings=settings):
        if isinstance(analyser, Explainer):
            explainers.append(analyser)
            continue
        _check(analyser, analysers, definitions)
        analysers.append(analyser)
    tasks = {task.name: task for task in offered(manager.hook.register_tasks)}
    plugins.definitions, plugins.analysers, plugins.explainers = definitions, analysers, explainers
    plugins.tasks = tasks | plugins.tasks


def _check(
    analyser: Analyser, others: list[Analyser], definitions: Mapping[str, FindingDefinition]
) -> None:
    name = analyser.name
    if not all(isinstance(text, str) and text for text in (name, analyser.version)):
        raise TypeError("An analyser's `name` and `version` must be text.")
    if unknown := sorted({*analyser.provides, *analyser.needs} - {*definitions}):
        raise ValueError(f"'{name}' names the undefined finding '{unknown[0]}'.")
    for other in others:
        if other.name == name:
            raise ValueError(f"There is already an analyser called '{name}'.")
        if shared := sorted({*other.provides} & {*analyser.provides}):
            raise ValueError(f"'{name}' offers '{shared[0]}', which '{other.name}' provides.")


def _order(plugins: Plugins) -> None:
    by_name = {each.name: each for each in sorted(plugins.analysers, key=lambda each: each.name)}
    while True:
        provider = {code: name for name, each in by_name.items() for code in each.provides}
        graph = {
            name: [provider[code] for code in each.needs if code in provider]
            for name, each in by_name.items()
        }
        try:
            plugins.analysers = [by_name[name] for name in TopologicalSorter(graph).static_order()]
            return
        except CycleError as error:
            cycle = error.args[1]
            for name in set(cycle):
                plugins.failures[name] = f"Analysers need each other: {' -> '.join(cycle)}."
                del by_name[name]
