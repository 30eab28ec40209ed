"""`embryonode analyze`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer

from embryonode.cli import options
from embryonode.cli.messages import Messages
from embryonode.errors import EmbryonodeError


@options.with_context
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
    **stated: Any,
) -> None:
    """Analyse DICOM or image files and rank each cycle's embryos, without a server."""
    from embryonode.cli.plugins import open_plugins
    from embryonode.cli.reading import read_input
    from embryonode.config import load_config
    from embryonode.exports.context import Context

    if lime and not out:
        raise EmbryonodeError("--lime writes a picture for each embryo. Say where with --out DIR.")
    settings = load_config(config)
    context = Context.from_options(
        **stated | {"time_zone": stated["time_zone"] or settings.time_zone}
    )
    messages = Messages()
    with ExitStack() as resources:
        plugins, unpacker = open_plugins(settings, messages, resources)
        if embryos := read_input(paths, context, unpacker, messages, each=each):
            from embryonode.cli.commands.analyze.analysing import Analysing

            analysing = Analysing(
                settings, plugins, messages, resources, as_json=as_json, out=out, lime=lime
            )
            analysing.run(embryos)
        else:
            messages.problem("There is nothing to analyse.")
    messages.finish()
