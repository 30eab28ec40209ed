"""The `embryonode` command. Each of its commands is in `commands`, and what they share is here."""

import sys
from collections.abc import Callable

import typer

from embryonode.cli.commands import (
    analyze,
    codes,
    convert,
    demo,
    discard,
    doctor,
    explain,
    guidelines,
    jwks,
    models,
    plugins,
    pull,
    retry,
    route,
    send,
    serve,
    status,
    users,
)
from embryonode.cli.commands.keeping import backup, erase, prune
from embryonode.cli.commands.training import evaluate, train
from embryonode.errors import EmbryonodeError, in_words

app = typer.Typer(
    help="Stage and grade embryos, and report to a PACS and an EHR. For research use.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # A traceback with local variables would show patients.
)


def _panel(title: str, *commands: Callable[..., None]) -> None:
    for command in commands:
        app.command(rich_help_panel=title)(command)


_panel("Without a server", demo.demo, analyze.analyze, convert.convert, send.send)
_panel("Setting up", doctor.doctor, route.route, codes.codes, jwks.jwks)
_panel("Running a node", serve.serve, status.status, retry.retry, discard.discard)
_panel("Running a node", pull.pull, explain.explain)
_panel("Keeping its data", backup.backup, backup.restore, prune.prune, erase.erase)
_panel("Models and plugins", train.train, evaluate.evaluate)
app.add_typer(users.app, name="users", rich_help_panel="Setting up")
app.add_typer(guidelines.app, name="guidelines", rich_help_panel="Setting up")
app.add_typer(models.app, name="models", rich_help_panel="Models and plugins")
app.add_typer(plugins.app, name="plugins", rich_help_panel="Models and plugins")


def main() -> None:
    try:
        app(prog_name="embryonode")
    except (EmbryonodeError, OSError) as error:
        print(f"Error: {in_words(error)}", file=sys.stderr)
        sys.exit(1)
