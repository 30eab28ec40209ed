"""The arguments that `analyze` and `convert` share: the input, and what is known about it."""

from pathlib import Path
from typing import Annotated, Any

import typer


def _context(help_text: str, metavar: str | None = None) -> Any:
    return typer.Option(help=help_text, metavar=metavar, rich_help_panel="Context, all optional")


Paths = Annotated[list[Path], typer.Argument(metavar="PATH", help="Files or folders.")]
Each = Annotated[bool, typer.Option("--each", help="Treat every file as its own embryo.")]
Cycle = Annotated[str | None, _context("The treatment cycle. Its embryos are ranked together.")]
EmbryoId = Annotated[str | None, _context("The laboratory's name for the embryo.")]
InseminatedAt = Annotated[
    str | None, _context("Such as '2026-03-01 14:30', in local time unless it has an offset.")
]
Method = Annotated[str | None, _context("The insemination method.", "icsi|ivf")]
PixelSize = Annotated[float | None, _context("A pixel's width at the embryo, in micrometres.")]
Interval = Annotated[float | None, _context("The time from one run number to the next.")]
StartHours = Annotated[float | None, _context("The first run's hours post insemination.")]
Manifest = Annotated[
    Path | None, _context("The same and the laboratory's entries, for each file or folder.", "CSV")
]
