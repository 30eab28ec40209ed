"""`embryonode plugins list`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from embryonode.analysis.loading.plugins import Plugins
    from embryonode.analysis.loading.settings import PluginSettings
    from embryonode.sdk import Analyser


def list_plugins(
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The configuration that enables them.")
    ] = None,
) -> None:
    """Show each plugin, which findings it reports, and why any is not running."""
    import sys
    import textwrap
    from contextlib import redirect_stdout

    from embryonode.analysis.loading.plugins import load_plugins
    from embryonode.analysis.loading.sources import not_enabled
    from embryonode.config import load_config
    from embryonode.exports.text import printable

    tables = load_config(config).plugins
    with redirect_stdout(sys.stderr), load_plugins(settings=tables) as plugins:
        entries = dict(_entries(plugins, plugins, tables))
        for shadow in plugins.shadows.values():
            entries |= _entries(shadow, plugins, tables)
    for name in not_enabled(tables):
        advice = f"add [plugins.{name}] to the configuration, and name that file with --config"
        entries[name] = [("not enabled", "`enabled = false`" if name in tables else advice)]
    for name, rows in entries.items():
        print(printable(name))
        for label, text in rows:
            lines = textwrap.wrap(printable(text), 80, break_on_hyphens=False)
            print(f"  {label + ':':14}" + f"\n{'':16}".join(lines))
    if plugins.failures or any(shadow.failures for shadow in plugins.shadows.values()):
        raise typer.Exit(1)


def _entries(
    group: "Plugins", node: "Plugins", tables: "dict[str, PluginSettings]"
) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """`group` is the live plugins, or one shadow. They come in the order that they run."""
    turns = {analyser.name: turn for turn, analyser in enumerate(group.analysers)}
    for offer in sorted(
        group.offers,
        key=lambda each: min((turns.get(a.name, len(turns)) for a in each.analysers), default=999),
    ):
        name, rows = offer.plugin, []
        if name in node.processes:
            rows.append(("runs", _process_words(tables[name])))
        if group is not node:
            rows.append(("shadow", "its results are stored, and never delivered"))
        for analyser in offer.analysers:
            rows += _analyser_rows(analyser, name, group)
        rows += [("explainer", f"{each.name} {each.version}") for each in offer.explainers]
        rows += [("trains", ", ".join(each.name for each in offer.tasks))] * bool(offer.tasks)
        suffixes = [suffix for reader in offer.readers for suffix in reader.suffixes]
        for label, names in (
            ("cites", dict.fromkeys(each.key for each in offer.guidance)),
            ("reads", suffixes),
            ("sends to", offer.destinations),
        ):
            rows += [(label, ", ".join(names))] * bool(names)
        yield name, rows
    yield from ((name, [("not loaded", why)]) for name, why in group.refused.items())


def _process_words(table: "PluginSettings") -> str:
    place = f", from {table.environment}" if table.environment else ""
    limits = f"{table.timeout_seconds:g} s and {table.memory_megabytes} MB"
    return f"in its own process{place}, within {limits}"


def _analyser_rows(
    analyser: "Analyser", plugin: str, group: "Plugins"
) -> Iterator[tuple[str, str]]:
    from embryonode.analysis.loading.settings import family

    yield "analyser", f"{analyser.name} {analyser.version}"
    if analyser.name in group.failures:
        yield "not run", group.failures[analyser.name]
        return
    own = [code for code in analyser.provides if group.reporters.get(code) == analyser.name]
    yield "provides", ", ".join(own) or "nothing"
    yield "needs", ", ".join(analyser.needs) or "nothing"
    passed_over: dict[str, list[str]] = {}
    for code in (code for code in analyser.provides if code not in own):
        if rival := group.primaries.get(code):
            why = f"the configuration makes {rival} primary"
        elif rival := next(filter(None, map(group.reporters.get, family(code))), None):
            why = f"{rival} comes first, unless `primary` in [plugins.{plugin}] names the code"
        else:
            why = "it would not follow from the times that another plugin reports"
        passed_over.setdefault(why, []).append(code)
    for why, codes in passed_over.items():
        yield "not reported", f"{', '.join(codes)}: {why}"
