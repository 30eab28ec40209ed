"""`embryonode pull`."""

import logging
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer

from embryonode.cli.messages import Messages
from embryonode.cli.options import ConfigFile
from embryonode.cli.store import command_line, existing_store
from embryonode.errors import EmbryonodeError
from embryonode.exports.text import printable

if TYPE_CHECKING:
    from embryonode.pipeline.arriving.pulling import Pulled
    from embryonode.pulling.matching import Series

_NOTHING_ARRIVED = (
    "`embryonode status` lists any that were set aside. Otherwise the archive sent them "
    "elsewhere: check the host and port that it has for the node."
)


def pull(
    config: ConfigFile = None,
    source: Annotated[str | None, typer.Option(metavar="NAME", help="Of several sources.")] = None,
    accession: Annotated[str | None, typer.Option(help="Matched exactly.")] = None,
    patient_id: Annotated[str | None, typer.Option(help="Matched exactly.")] = None,
    issuer: Annotated[str | None, typer.Option(help='Of the patient ID. "" for none.')] = None,
    only_list: Annotated[bool, typer.Option("--list", help="Show what would come.")] = False,
) -> None:
    """Fetch an accession number's or a patient's embryo images from a PACS."""
    from embryonode import logs
    from embryonode.config import load_config
    from embryonode.intake.profiles import load_profiles
    from embryonode.pipeline.arriving.pulling import Pulling
    from embryonode.pipeline.arriving.receiving import Receiving
    from embryonode.pipeline.clock import system_clock
    from embryonode.pulling.matching import Wanted, series_of, studies_of
    from embryonode.pulling.sources import open_source, source_named
    from embryonode.store.folder import node_is_running
    from embryonode.store.people.audit import Action, AuditTrail

    logs.configure(logging.ERROR)
    wanted, settings = Wanted(accession, patient_id, issuer), load_config(config)
    chosen, messages = source_named(settings.sources, source), Messages()
    archive, by = open_source(chosen, settings.dicom.ae_title), command_line()
    with existing_store(settings.place) as store:
        AuditTrail(store.index).add(by.did(Action.VIEWED, detail=f"searched {chosen.name}"))
        found = [s for study in studies_of(archive, wanted) for s in series_of(archive, study)]
        if not found:
            raise EmbryonodeError(f"{chosen.name} has nothing that matches exactly.")
        taken = [each for each in found if each.may_show_embryos(chosen.modalities)]
        if left := Counter(each.modality for each in found if each not in taken):
            kinds = ", ".join(f"{count} {modality}" for modality, count in sorted(left.items()))
            messages.note(f"Series left behind, as not among the source's `modalities`: {kinds}.")
        if not taken:
            raise EmbryonodeError(f"What matches in {chosen.name} holds no embryo images.")
        if only_list:
            print(*map(_line, taken), sep="\n")
            return
        receiving = Receiving(settings, store, load_profiles(settings.profiles_dir), system_clock)
        _tell(Pulling(receiving, chosen).pull(taken, by), messages)
    if not node_is_running(settings.place):
        messages.note("The node is not running. It analyses them once it starts.")
    messages.finish()


def _tell(outcomes: Iterable["Pulled"], messages: Messages) -> None:
    new = known = 0
    for each in outcomes:
        came = each.listed - each.known - each.missing
        new, known = new + came, known + each.known
        print(f"{_line(each.series)}: {each.listed - each.missing} of {each.listed}", flush=True)
        if each.missing:
            why = each.problem or _NOTHING_ARRIVED
            messages.problem(f"{each.missing} of {each.listed} objects are missing. {why}")
        elif each.problem:
            messages.problem(each.problem)
    print(f"Objects pulled: {new}. In the node already: {known}.")


def _line(series: "Series") -> str:
    study = series.study
    patient = "/".join(filter(None, (study["PatientID"], study["IssuerOfPatientID"])))
    parts = (study["StudyDate"], patient, study["AccessionNumber"], series.modality)
    return printable("  ".join(filter(None, (*parts, series.description or series.uid))))
