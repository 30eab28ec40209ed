"""An embryo's result, a cohort's ranking and a model's scores, for a person at a terminal."""

from pathlib import Path
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from embryonode.domain import cohort_wording, wording
from embryonode.domain.caveats import caveat
from embryonode.domain.cohort import Ranking
from embryonode.domain.disagreements import disagreements
from embryonode.domain.embryo import Specimen
from embryonode.domain.results import Analysis, Rationale
from embryonode.exports.text import printable
from embryonode.ranking.remarks import NOT_CHECKED

if TYPE_CHECKING:
    from embryonode.training.evaluation import Evaluation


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
            if admitted := caveat(finding):
                result.append(f"\n{admitted}", "yellow")
            table.add_row(_text(definition.meaning), result)
    for reason, codes in withheld.items():  # One reason often withholds every division time.
        table.add_row(_text(", ".join(codes), "dim"), _text(f"withheld: {reason}", "dim"))
    table.columns[0].max_width = 36

    console = Console()
    console.print(_text(source, "bold"), soft_wrap=True)
    console.print(table)
    if entered := wording.facts_text(specimen.facts):
        console.print(_text(entered))
    for line in (*disagreements(analysis), *wording.problems(analysis)):
        console.print(_text(line, "red"))
    console.print()
    paragraphs, notes = wording.rationale_and_notes(analysis, rationale)
    for paragraph in paragraphs:
        console.print(_text(paragraph))
    for line in (
        rationale.written_by,
        *wording.references(rationale),
        *notes,
        *wording.notices(specimen),
    ):
        console.print(_text(line, "dim"))
    console.print()


def print_ranking(ranking: Ranking) -> None:
    table = Table("Rank", "Embryo", "Why", box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    table.columns[0].no_wrap = True
    table.columns[1].max_width, table.columns[1].overflow = 20, "fold"
    for place in ranking.places:
        lines = [_text(place.described, "dim"), _text(place.reason)]
        lines += [_text(flag, "yellow") for flag in place.flags if flag != NOT_CHECKED]
        why = Text("\n").join(line for line in lines if line)
        table.add_row(cohort_wording.rank_text(place), _text(place.specimen.identifier), why)

    console = Console()
    console.print(_text(cohort_wording.heading(ranking), "bold"))
    console.print(table)
    console.print()
    if unchecked := [
        each.specimen.identifier for each in ranking.places if NOT_CHECKED in each.flags
    ]:
        console.print(_text(f"Fertilisation was not checked for {', '.join(unchecked)}.", "yellow"))
    for line in (cohort_wording.order_text(ranking), *wording.notices(ranking)):
        console.print(_text(line, "dim"))
    console.print()


def print_evaluation(evaluation: "Evaluation", page: Path) -> None:
    console, headline = Console(markup=False, highlight=False), evaluation.tables[0]
    table = Table(*headline.header)
    for row in headline.rows:
        table.add_row(*map(str, row))
    console.print(evaluation.method, table)
    print(f"The report is {page}")


def _text(text: str, style: str = "") -> Text:
    """Never markup, whatever a file is called."""
    return Text(printable(text), style)
