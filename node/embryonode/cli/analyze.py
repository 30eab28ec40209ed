"""`embryonode analyze`."""

import sys
from contextlib import redirect_stdout
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from embryonode.cli import options
from embryonode.cli.bars import progress_bars
from embryonode.cli.messages import Messages
from embryonode.errors import EmbryonodeError

if TYPE_CHECKING:
    from embryonode.config import Config
    from embryonode.domain.embryo import EmbryoRecord
    from embryonode.domain.results import Analysis, Rationale
    from embryonode.exports.reading import SourceEmbryo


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
            help="Write JSON here, and for DICOM an SR and a FHIR bundle.",
        ),
    ] = None,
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
    """Analyse DICOM or image files, without a server."""
    from embryonode.config import load_config
    from embryonode.exports.reading import Context, read_embryos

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
    with progress_bars() as progress:
        embryos = read_embryos(
            paths,
            context,
            each=each,
            problem=messages.problem,
            note=messages.note,
            progress=progress,
        )
    if embryos:
        _analyse_all(embryos, settings, messages, as_json=as_json, out=out)
    else:
        messages.problem("There is nothing to analyse.")
    messages.finish()


def _analyse_all(
    embryos: "list[SourceEmbryo]",
    settings: "Config",
    messages: Messages,
    *,
    as_json: bool,
    out: Path | None,
) -> None:
    if out:
        out.mkdir(parents=True, exist_ok=True)
    # Whatever a library or a plugin prints must stay out of the results.
    with redirect_stdout(sys.stderr), progress_bars() as progress:
        progress("Loading the models", 0, 0)
        from embryonode.analysis.plugins import load_plugins
        from embryonode.analysis.runner import Runner
        from embryonode.cli.tables import print_result
        from embryonode.domain.identifiers import file_stem
        from embryonode.models import install
        from embryonode.rationale.composer import Composer
        from embryonode.report.json_line import json_line

        models_dir = settings.models_dir
        install.pull(models_dir, progress=progress)
        runner = Runner(load_plugins(settings=settings.plugins), models_dir, settings.models)
        composer = Composer(models_dir)

    stems: set[str] = set()
    for number, embryo in enumerate(embryos, start=1):
        record = embryo.record
        try:
            with redirect_stdout(sys.stderr), progress_bars() as progress:
                analysis = runner.analyse(record, progress=progress)
                rationale = composer.compose(analysis, record.specimen)
            line = json_line(embryo.source, analysis, rationale, record.specimen)
            if as_json:
                print(line, flush=True)
            else:
                print_result(embryo.source, analysis, rationale, record.specimen)
            if len(analysis.skipped) >= sum(len(stack.planes) for stack in record.stacks):
                messages.problem(f"{embryo.source}: {analysis.skipped[0].reason}")
            elif not analysis.findings:
                messages.problem(f"{embryo.source}: no plugin gave a finding.")
            if out:
                stem = file_stem(record.specimen)
                stem += f"_{number}" if stem in stems else ""  # Copies of one embryo's files.
                stems.add(stem)
                (out / f"{stem}.json").write_text(line + "\n", encoding="utf-8")
                _write_report(out, stem, record, analysis, rationale)
        except EmbryonodeError as error:
            messages.problem(f"{embryo.source}: {error}")


def _write_report(
    out: Path, stem: str, record: "EmbryoRecord", analysis: "Analysis", rationale: "Rationale"
) -> None:
    """Only what the node would send: a patient's DICOM that shows an embryo."""
    if not (record.stacks[-1].central_plane.dicom and record.specimen.patient):
        return
    if analysis.shows_no_embryo or not analysis.findings:
        return
    from embryonode.delivery.folder import write_report
    from embryonode.report.versions import issue

    report = issue(record, analysis, rationale, version=1, issued_at=datetime.now().astimezone())
    write_report(report, out, stem)
