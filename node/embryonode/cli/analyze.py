"""`embryonode analyze`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from embryonode.cli import options
from embryonode.cli.bars import progress_bars
from embryonode.cli.messages import Messages
from embryonode.errors import EmbryonodeError


def analyze(
    paths: options.Paths,
    each: options.Each = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print a line of JSON for each embryo.")
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            file_okay=False,
            help="Write JSON, PNG and PDF here, and for DICOM the SRs and FHIR bundles.",
        ),
    ] = None,
    lime: Annotated[
        bool,
        typer.Option(
            "--lime", help="Also write the regions that decided each embryo's lead result."
        ),
    ] = False,
    config: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A node's configuration, for its models and rules."),
    ] = None,
    cycle: options.Cycle = None,
    embryo_id: options.EmbryoId = None,
    inseminated_at: options.InseminatedAt = None,
    method: options.Method = None,
    pixel_size_um: options.PixelSize = None,
    interval_minutes: options.Interval = None,
    start_hours: options.StartHours = None,
    manifest: options.Manifest = None,
) -> None:
    """Analyse DICOM or image files and rank each cycle's embryos, without a server."""
    from embryonode.cli.unpacking import open_plugins
    from embryonode.config import load_config
    from embryonode.exports.reading import Context, read_embryos

    if lime and not out:
        raise EmbryonodeError("--lime writes a picture for each embryo. Say where with --out DIR.")
    settings = load_config(config)
    context = Context.from_options(
        cycle=cycle,
        embryo_id=embryo_id,
        inseminated_at=inseminated_at,
        method=method,
        pixel_size_um=pixel_size_um,
        interval_minutes=interval_minutes,
        start_hours=start_hours,
        manifest=manifest,
    )
    messages = Messages()
    with ExitStack() as resources:
        plugins, unpacker = open_plugins(settings, messages, resources)
        with progress_bars() as progress:
            embryos = read_embryos(
                paths,
                context,
                each=each,
                unpacker=unpacker,
                problem=messages.problem,
                note=messages.note,
                progress=progress,
            )
        if embryos:
            from embryonode.cli.analysing import Analysing

            analysing = Analysing(
                settings, plugins, messages, resources, as_json=as_json, out=out, lime=lime
            )
            analysing.run(embryos)
        else:
            messages.problem("There is nothing to analyse.")
    messages.finish()
