"""`embryonode plugins`."""

import textwrap
from pathlib import Path
from typing import Annotated

import typer

from embryonode.cli.bars import progress_bars
from embryonode.cli.commands.plugins.compare import compare
from embryonode.cli.commands.plugins.listing import list_plugins

app = typer.Typer(help="List, write and check plugins.", no_args_is_help=True)
app.command("list")(list_plugins)

_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red", "skipped": None}


@app.command()
def new(name: Annotated[str, typer.Argument(metavar="NAME", help="Such as acme-grader.")]) -> None:
    """Make a working plugin's package in ./NAME, to change into your own."""
    from embryonode.testing.scaffold import scaffold

    scaffold(name, Path())
    print(f"Made ./{name}. Check it, and install it:\n")
    print(f"  embryonode plugins check ./{name}\n  pip install ./{name}\n")
    print(f"Then add this line to the end of the node's configuration:\n\n  [plugins.{name}]")


@app.command()
def check(
    path: Annotated[
        str,
        typer.Argument(
            metavar="PATH",
            help="A plugin's folder, an ONNX file, a MONAI Bundle or an installed plugin's name.",
        ),
    ] = ".",
    config: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A node's configuration, for its settings and limits."),
    ] = None,
    embryos: Annotated[
        list[Path] | None,
        typer.Option(
            "--embryo", metavar="PATH", exists=True, help="Also try this embryo. May be repeated."
        ),
    ] = None,
) -> None:
    """Run a plugin on simulated embryos, and say how to mend each breach of the contract."""
    from embryonode.config import load_config
    from embryonode.exports.text import printable
    from embryonode.testing import contract
    from embryonode.testing.subjects import subjects_at

    failures = 0
    for subject in subjects_at(path, load_config(config)):
        with progress_bars() as progress:
            verdicts = contract.check(subject, embryos or (), progress)
        print(printable(subject.name))
        for name, verdict in verdicts.items():
            state = typer.style(f"{verdict.state:8}", _COLOURS[verdict.state])
            lines = [
                printable(line)
                for paragraph in str(verdict).splitlines()
                for line in textwrap.wrap(paragraph, 68, break_on_hyphens=False)
            ]
            typer.echo((f"  {state}{name:20}" + f"\n{'':30}".join(lines)).rstrip())
        failed = sum(verdict.state == "failed" for verdict in verdicts.values())
        print(f"It fails {failed} of the checks." if failed else "It keeps the contract.")
        failures += failed
    if failures:
        raise typer.Exit(1)


app.command()(compare)
