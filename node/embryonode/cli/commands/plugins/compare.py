"""`embryonode plugins compare`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from embryonode.cli.options import ConfigFile
from embryonode.cli.store import configured_store
from embryonode.errors import EmbryonodeError
from embryonode.exports.text import printable

if TYPE_CHECKING:
    from embryonode.analysis.comparison import Agreement


def compare(
    name: Annotated[str, typer.Argument(help="A plugin that has run with `shadow = true`.")],
    config: ConfigFile = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print one JSON line for each of its versions.")
    ] = False,
) -> None:
    """Compare what a plugin found in shadow mode with what was reported."""
    from embryonode.analysis import comparison

    with configured_store(config) as (_, store):
        versions = comparison.compare(
            comparison.Trial(
                pair.embryo_id, pair.live.specimen.identifier, pair.live.analysis, pair.shadow
            )
            for pair in store.shadows.newest(name)
        )
        if not versions:
            raise EmbryonodeError(
                f"'{name}' has no results in shadow mode. It runs with each new report. "
                f"Plugins that have some: {', '.join(store.shadows.plugins()) or 'none'}."
            )
    for version in versions:
        if as_json:
            print(version.model_dump_json())
            continue
        print(
            printable(f"{version.version}, on the newest report of each embryo: {version.embryos}")
        )
        for reason, count in version.failures.items():
            print(f"  Failed on {count}: {printable(reason)}")
        for line in (line for agreement in version.findings for line in _lines(agreement)):
            print(f"  {line}")
    if not as_json:
        print("This shows where the two differ, and not which is right.")


def _lines(found: "Agreement") -> Iterator[str]:
    yield (
        f"{found.code}: both gave a value for {found.both}, only the live plugin for "
        f"{found.only_live}, only the shadow for {found.only_shadow}"
    )
    if found.mean_difference is not None:
        unit = "" if found.unit == "1" else f" {found.unit}"
        yield (
            f"  Shadow less live: {found.mean_difference:+.3g}{unit} on average, "
            f"and {found.mean_absolute_difference:.3g}{unit} regardless of sign"
        )
    elif found.both:
        kappa = "" if found.kappa is None else f", kappa {found.kappa:.2f}"
        yield f"  Equal for {found.equal} ({found.equal / found.both:.0%}){kappa}"
    for each in found.differences:
        who = f"Embryo {each.embryo} ({printable(each.identifier)})"
        yield f"    {who}: live {each.live}, shadow {each.shadow}"
