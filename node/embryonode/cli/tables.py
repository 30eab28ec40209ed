"""An embryo's result, for a person at a terminal."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from embryonode.domain import wording
from embryonode.domain.embryo import Specimen
from embryonode.domain.results import Analysis, Rationale
from embryonode.exports.text import printable


def print_result(source: str, analysis: Analysis, rationale: Rationale, specimen: Specimen) -> None:
    table = Table("Finding", "Result", box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    withheld: dict[str, list[str]] = {}
    for finding in analysis.findings:
        definition = analysis.definition(finding)
        if finding.withheld:
            withheld.setdefault(finding.withheld, []).append(finding.code)
        else:
            style = "yellow" if finding.alternatives else ""
            result = _text(wording.result_text(finding, definition), style)
            table.add_row(_text(definition.meaning), result)
    for reason, codes in withheld.items():  # One reason often withholds every division time.
        table.add_row(_text(", ".join(codes), "dim"), _text(f"withheld: {reason}", "dim"))
    table.columns[0].max_width = 36

    console = Console()
    console.print(_text(source, "bold"), soft_wrap=True)
    console.print(table)
    for line in wording.problems(analysis):
        console.print(_text(line, "red"))
    console.print()
    for paragraph in rationale.text.splitlines():
        console.print(_text(paragraph))
    for line in (*wording.references(rationale), *wording.notices(specimen)):
        console.print(_text(line, "dim"))
    console.print()


def _text(text: str, style: str = "") -> Text:
    """Never markup, whatever a file is called."""
    return Text(printable(text), style)
