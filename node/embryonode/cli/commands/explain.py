"""`embryonode explain`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from embryonode.cli.options import ConfigFile
from embryonode.cli.store import configured_store
from embryonode.errors import EmbryonodeError
from embryonode.exports.text import printable

if TYPE_CHECKING:
    from embryonode.domain.results import Report
    from embryonode.store.folder import Store

_POLL_SECONDS = 0.2
_LISTED = 20


def explain(
    embryo: Annotated[
        str, typer.Argument(help="Its name in the laboratory, or its number as '#7'.")
    ],
    finding: Annotated[
        str | None,
        typer.Option(metavar="CODE", help="Default: its most specific uncertain finding."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", file_okay=False, help="Also save the picture.")
    ] = None,
    config: ConfigFile = None,
) -> None:
    """Have the running node explain a finding with LIME, and send the picture after its report."""
    import time

    from embryonode.domain.explaining import explainable, lead_finding
    from embryonode.domain.identifiers import file_stem
    from embryonode.pipeline.clock import system_clock
    from embryonode.store.folder import node_is_running
    from embryonode.store.tables import SupplementState

    with configured_store(config) as (_, store):
        report = _report_of(embryo, store)
        codes = [each.code for each in explainable(report.analysis)]
        lead = lead_finding(report.analysis)
        if (code := finding or (lead and lead.code)) is None or code not in codes:
            able = ", ".join(codes) or "it has none"
            raise EmbryonodeError(f"With --finding, name one that can be explained: {able}.")
        number = store.supplements.request(report.uid, code, system_clock())
        while (made := store.supplements.get(number)) and made.state is SupplementState.WAITING:
            if not node_is_running(store.place):
                print("The node is not running. It will explain this when it next starts.")
                return
            time.sleep(_POLL_SECONDS)
        if made is None or made.explanation is None:
            raise EmbryonodeError((made and made.reason) or "The embryo's report was withdrawn.")
        found = made.explanation
        if found.withheld:
            print(f"The explanation of {code} = {found.value} is not shown. {found.withheld}")
            return
        fidelity = "" if found.fidelity is None else f", with a fidelity of {found.fidelity:.2f}"
        print(f"{_whose(report)}, version {report.version}")
        print(f"Explained {code} = {found.value}{fidelity}.")
        if out:
            out.mkdir(parents=True, exist_ok=True)
            for each in store.supplements.rendered(number):
                path = out / f"{file_stem(report.specimen)}_{each.attachment.name}.png"
                path.write_bytes(each.content)
                print(path)


def _report_of(name: str, store: "Store") -> "Report":
    numbers = store.embryos.named(name)
    reports = {number: store.reports.latest(number) for number in numbers[:_LISTED]}
    if not numbers:
        raise EmbryonodeError(f"No embryo is named '{name}'.")
    if len(numbers) > 1:
        listed = (f"\n  '#{n}'  {_whose(r) if r else 'no report'}" for n, r in reports.items())
        raise EmbryonodeError(
            f"{len(numbers)} embryos have that name. Give a number. The newest:{''.join(listed)}"
        )
    if (report := reports[numbers[0]]) is None:
        raise EmbryonodeError("That embryo has no report yet. See `embryonode status`.")
    return report


def _whose(report: "Report") -> str:
    patient = f"patient {report.patient.id}" if report.patient else "no patient"
    cycle = f", cycle {report.specimen.cycle}" if report.specimen.cycle else ""
    return printable(f"{report.specimen.identifier} of {patient}{cycle}")
