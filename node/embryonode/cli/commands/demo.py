"""`embryonode demo`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from embryonode.cli import options
from embryonode.cli.bars import progress_bars
from embryonode.cli.messages import Messages
from embryonode.cli.stopping import stop_signals
from embryonode.errors import EmbryonodeError

if TYPE_CHECKING:
    from embryonode.demo.round_trip import RoundTrip


@options.with_context
def demo(
    path: Annotated[
        Path | None, typer.Argument(help="Images to send. Without it, a cohort is simulated.")
    ] = None,
    each: options.Each = False,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", file_okay=False, help="For the reports. Default: a new folder."
        ),
    ] = None,
    stay: Annotated[
        bool | None,
        typer.Option(help="Serve the console until Ctrl-C.", show_default="at a terminal"),
    ] = None,
    **stated: Any,
) -> None:
    """Start a node and a small PACS on this machine, send embryos, and show the results."""
    import logging
    import sys
    import tempfile
    from contextlib import ExitStack

    from embryonode import logs
    from embryonode.demo.cohort import PATIENT, simulated_cohort
    from embryonode.demo.round_trip import round_trip
    from embryonode.exports.reading import Context, read_embryos
    from embryonode.models.downloads import default_models_dir
    from embryonode.models.install import pull

    logs.configure(logging.ERROR)
    context = Context.from_options(**stated)
    messages = Messages()
    given = []
    if path:
        context = context.model_copy(update={"patient_id": PATIENT.id})
        given = read_embryos(
            [path], context, each=each, problem=messages.problem, note=messages.note
        )
        if not given:
            raise EmbryonodeError("There is nothing to send.")
    elif each or context != Context():
        raise EmbryonodeError("These options describe images of your own. Give their PATH too.")
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        with progress_bars() as progress:
            pull(default_models_dir(), progress=progress)
            out = out or Path(tempfile.mkdtemp(prefix="embryonode-demo-"))
            embryos = given or simulated_cohort(scratch / "incubator", progress)
            result = stack.enter_context(
                round_trip(
                    embryos, scratch=scratch, out=out, problem=messages.problem, progress=progress
                )
            )
        _show(result, out, messages)
        _offer_console(result, sys.stdout.isatty() if stay is None else stay)
    messages.finish()


def _offer_console(result: "RoundTrip", stay: bool) -> None:
    from embryonode.demo.guest import Guest
    from embryonode.demo.round_trip import summarise_now

    guest = Guest(result.node.store, result.address)
    wait_for_stop = stop_signals()
    print(f"\nThe console:    {result.address}\nOne-time login: {guest.new_link()}")
    if not stay:
        print("The console stops now. To use it, run the demo at a terminal, or with --stay.")
        return
    print("Open that link. Ctrl-C stops the demo, and keeps only the reports.", flush=True)
    while not wait_for_stop(2):
        summarise_now(result.config, result.node)
        if not guest.has_link:
            print(f"To log in again: {guest.new_link()}", flush=True)


def _show(result: "RoundTrip", out: Path, messages: Messages) -> None:
    from embryonode.cli.tables import print_ranking, print_result
    from embryonode.demo.round_trip import EXPORT_FOLDER, PACS_FOLDER
    from embryonode.store.tables import EmbryoState

    for source, report in result.reports:
        print_result(source, report.analysis, report.rationale, report.specimen)
    for summary in result.summaries:
        print_ranking(summary.ranking)
    status = result.status
    if status.embryos[EmbryoState.LIVE]:
        messages.note("A recording is still live, so its report waits for the next checkpoint.")
    for embryo in status.embryo_problems:
        stuck = embryo.state in (EmbryoState.HELD, EmbryoState.FAILED)
        tell = messages.problem if stuck else messages.note
        tell(f"{embryo.identifier}: {embryo.state}. {embryo.reason}")
    for cohort in status.cohort_problems:
        messages.problem(f"{cohort.name}: {cohort.state}. {cohort.reason}")
    for delivery in status.delivery_problems:
        messages.problem(f"{delivery.identifier} to {delivery.destination}: {delivery.reason}")
    for made in status.supplement_problems:
        messages.problem(f"The pictures of {made.identifier}: {made.reason}")
    for kept in status.object_problems:
        messages.problem(f"An object was {kept.state}. {kept.reason}")
    print(f"Images received by C-STORE: {status.instances}. Reports issued: {status.reports}.")
    if status.summaries:
        print(f"Cohort summaries issued: {status.summaries}.")
    if status.reports:
        print(f"Reports and pictures that the PACS received: {out / PACS_FOLDER}")
        print(f"The same as PDF, PNG and FHIR:               {out / EXPORT_FOLDER}")
