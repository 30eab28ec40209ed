"""`embryonode convert`."""

from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from embryonode.cli import options
from embryonode.cli.bars import progress_bars
from embryonode.cli.messages import Messages
from embryonode.errors import EmbryonodeError
from embryonode.exports.text import printable


@options.with_context
def convert(
    command: typer.Context,
    paths: options.Paths,
    out: Annotated[
        Path, typer.Option(metavar="DIR", file_okay=False, help="Write the DICOM files here.")
    ],
    patient_id: Annotated[
        str | None, typer.Option(help="Required, unless the manifest has a patient_id column.")
    ] = None,
    issuer: Annotated[str | None, typer.Option(help="Who assigned the patient ID.")] = None,
    accession: Annotated[str, typer.Option(help="The order's accession number.")] = "",
    each: options.Each = False,
    config: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A node's configuration, for its zone and readers."),
    ] = None,
    **stated: Any,
) -> None:
    """Convert image files, videos and incubators' exports to DICOM, without recompressing."""
    from embryonode.cli.reading import read_input
    from embryonode.exports.context import Context
    from embryonode.exports.writing import conversion
    from embryonode.exports.writing.attributes import names_its_cycle

    if not (patient_id or stated["manifest"]):
        raise EmbryonodeError("Say whose embryos these are with --patient-id.")
    if len(accession.encode()) > 16 or "\\" in accession or not accession.isprintable():
        raise EmbryonodeError("--accession may have 16 characters at most, and no backslash.")
    messages, unpacker = Messages(), None
    if config:
        from embryonode.cli.plugins import open_plugins
        from embryonode.config import load_config

        settings = load_config(config)
        stated["time_zone"] = stated["time_zone"] or settings.time_zone
        _, unpacker = open_plugins(settings, messages, command.with_resource(ExitStack()))
    context = Context.from_options(patient_id=patient_id, issuer=issuer, **stated)
    embryos = read_input(paths, context, unpacker, messages, each=each)
    specimens = [embryo.record.specimen for embryo in embryos]
    conversion.check_whose(specimens, context.patient_id)
    if not embryos:
        messages.problem("There is nothing to convert.")
    earlier = set(out.glob("*.dcm"))
    displaced: list[Path] = []
    for embryo in embryos:
        specimen = embryo.record.specimen
        try:
            with progress_bars() as progress:
                written = conversion.convert(
                    embryo.record,
                    out,
                    accession=accession,
                    problem=messages.problem,
                    displaced=displaced.append,
                    progress=progress,
                )
            entries = conversion.convert_entries(
                specimen, out, now=datetime.now(UTC), accession=accession
            )
        except EmbryonodeError as error:
            messages.problem(f"{embryo.source}: {error}")
        else:
            earlier -= {*written, *entries}
            what = f"{len(written)} image{'' if len(written) == 1 else 's'}"
            what += " and the laboratory's entries" if entries else ""
            print(printable(f"{embryo.source}: wrote {what} of '{specimen.identifier}' to {out}"))
    for path in displaced:
        messages.note(
            f"{path} held another picture with this embryo's name and time, and was replaced. "
            "If that showed another embryo, convert it again with a name of its own."
        )
    if earlier:
        messages.note(
            f"{out} also holds {len(earlier)} DICOM files from before, which `send` would send "
            "too. Delete any that were made with a wrong patient or name."
        )
    if len(embryos) > 1 and not any(names_its_cycle(each, accession) for each in specimens):
        messages.note("A node ranks embryos only within a cycle. To name theirs, add --cycle.")
    messages.finish()
