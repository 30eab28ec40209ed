"""`embryonode doctor`."""

import json
import textwrap
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from embryonode.cli.options import ConfigFile
from embryonode.exports.text import printable
from embryonode.store.roles import Role

if TYPE_CHECKING:
    from embryonode.doctor.checks import Outcome

_INDENT = " " * 9


def doctor(
    config: ConfigFile = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    role: Annotated[
        list[Role] | None, typer.Option(help="Only what this part of a node needs. Repeatable.")
    ] = None,
    timeout: Annotated[
        float, typer.Option(min=1, max=3600, metavar="SECONDS", help="How long peers may take.")
    ] = 15,
) -> None:
    """Check the installation and every peer, and say how to mend each fault."""
    from embryonode import logs
    from embryonode.doctor.examination import Examination

    logs.configure()
    outcomes = []
    for outcome in Examination(config, role or list(Role), timeout).outcomes():
        outcomes.append(outcome)
        if not as_json:
            print(*_lines(outcome), sep="\n", flush=True)
    counts = Counter(each.state for each in outcomes)
    if as_json:
        print(json.dumps({"ok": not counts["fault"], "checks": [*map(dict, outcomes)]}))
    else:
        print(f"\nFaults: {counts['fault']}. Warnings: {counts['warning']}.")
    if counts["fault"]:
        raise typer.Exit(1)


def _lines(outcome: "Outcome") -> Iterator[str]:
    state = outcome.state if outcome.state == "ok" else outcome.state.upper()
    paragraphs = f"{outcome.subject}: {outcome.detail}".splitlines()
    for number, text in enumerate(paragraphs):
        yield textwrap.fill(
            printable(text),
            100,
            initial_indent=_INDENT if number else state.ljust(len(_INDENT)),
            subsequent_indent=_INDENT,
            break_long_words=False,
            break_on_hyphens=False,
        )
    if outcome.remedy:  # On one line, so that a command in it can be copied.
        yield f"{_INDENT}To mend: {printable(outcome.remedy)}"
