"""The arguments that commands share: the configuration, the input, and what is known about it."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

ConfigFile = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="The node's configuration. Without it, the data is ./var."),
]
Paths = Annotated[list[Path], typer.Argument(metavar="PATH", help="Files or folders.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would go, and remove nothing.")]
Each = Annotated[bool, typer.Option("--each", help="Treat every file as its own embryo.")]

# By the fields of `exports.context.Context`: type, help, and what stands for the value.
_CONTEXT: dict[str, tuple[Any, str, str | None]] = {
    "cycle": (str, "The treatment cycle. Its embryos are ranked together.", None),
    "embryo_id": (str, "The laboratory's name for the embryo.", None),
    "inseminated_at": (str, "Such as '2026-03-01 14:30', local unless it has an offset.", None),
    "time_zone": (str, "Of times without an offset, such as Europe/Paris.", "ZONE"),
    "method": (str, "The insemination method.", "icsi|ivf"),
    "pixel_size_um": (float, "A pixel's width at the embryo, in micrometres.", None),
    "interval_minutes": (float, "The time from one run number or frame to the next.", None),
    "start_hours": (float, "The first run's hours post insemination.", None),
    "pages": (str, "What the pages of a TIFF file are.", "times|planes"),
    "plane_step_um": (float, "The distance between pages that are focal planes.", None),
    "manifest": (Path, "The same and the laboratory's entries, by file or well.", "CSV|XLSX"),
}


def with_context(command: Callable[..., None]) -> Callable[..., None]:
    """Offer the CONTEXT options, and pass them to the command's `**context`."""
    signature = inspect.signature(command)
    *own, _ = signature.parameters.values()
    for name, (kind, text, metavar) in _CONTEXT.items():
        option = typer.Option(help=text, metavar=metavar, rich_help_panel="Context, all optional")
        annotation = Annotated[kind | None, option]  # type: ignore[valid-type]
        keyword = inspect.Parameter.KEYWORD_ONLY
        own.append(inspect.Parameter(name, keyword, default=None, annotation=annotation))

    command.__signature__ = signature.replace(parameters=own)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in own}
    return command
