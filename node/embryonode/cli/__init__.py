"""The `embryonode` command.

Each command imports what it works with inside its function, so that `--help` stays instant.
"""

import sys

import typer

from embryonode.cli import (
    analyze,
    codes,
    compare,
    convert,
    demo,
    doctor,
    explain,
    guidelines,
    jwks,
    keeping,
    models,
    plugins,
    promotion,
    pull,
    route,
    send,
    serve,
    status,
    training,
    users,
)
from embryonode.errors import EmbryonodeError, in_words

app = typer.Typer(
    help="Stage embryo images, and report to a PACS and an EHR. For research use.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # A traceback with local variables would show patients.
)
app.command()(demo.demo)
app.command()(analyze.analyze)
app.command()(convert.convert)
app.command()(send.send)
app.command()(serve.serve)
app.command()(status.status)
app.command()(doctor.doctor)
app.command()(pull.pull)
app.command()(status.retry)
app.command()(status.discard)
app.command()(explain.explain)
app.command()(route.route)
app.command()(keeping.backup)
app.command()(keeping.restore)
app.command()(keeping.prune)
app.command()(keeping.erase)
app.command()(codes.codes)
app.command()(jwks.jwks)
plugins.app.command()(compare.compare)
app.command()(training.train)
app.command()(training.evaluate)
app.add_typer(guidelines.app, name="guidelines")
models.app.command()(promotion.promote)
models.app.command()(promotion.rollback)
app.add_typer(models.app, name="models")
app.add_typer(plugins.app, name="plugins")
app.add_typer(users.app, name="users")


def main() -> None:
    try:
        app(prog_name="embryonode")
    except (EmbryonodeError, OSError) as error:
        print(f"Error: {in_words(error)}", file=sys.stderr)
        sys.exit(1)
