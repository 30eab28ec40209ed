"""An embryo's page: pictures, results, timeline and rationale."""

from functools import partial

from reportlab.platypus import Flowable, Spacer

from embryonode.domain import consensus, signature_wording, wording
from embryonode.domain.disagreements import disagreements
from embryonode.domain.results import Report
from embryonode.rendering import blocks, captions, timeline
from embryonode.rendering.blocks import grid, lines, words
from embryonode.rendering.embryo_pictures import Pictures
from embryonode.rendering.embryo_results import results
from embryonode.rendering.pages import Section

_METHODS = {"icsi": "ICSI", "ivf": "IVF", None: "inseminated"}


def embryo_section(report: Report, pictures: Pictures, standing: str = "") -> Section:
    specimen = report.specimen
    places = {"cycle": specimen.cycle, "dish": specimen.container, "well": specimen.well}
    parts = [
        value if value.casefold().startswith(label) else f"{label} {value}"
        for label, value in places.items()
        if value
    ]
    if specimen.inseminated_at:
        local = specimen.inseminated_at.astimezone(report.issued_at.tzinfo)
        parts.append(f"{_METHODS[specimen.method]} {local:%Y-%m-%d %H:%M %z}")
    elif specimen.method:
        parts.append(_METHODS[specimen.method])
    subtitle = captions.joined(standing, *parts)
    title, body = f"Embryo {specimen.identifier}", partial(_body, report, pictures)
    return Section(report, title, subtitle[:1].upper() + subtitle[1:], body)


def _body(report: Report, pictures: Pictures, width: float, brief: bool) -> list[Flowable]:
    analysis, events = report.analysis, timeline.timed_events(report)
    body = [*pictures.evidence(width), *results(report, width)]
    body.append(Spacer(0, 3))
    body += lines((wording.facts_text(report.specimen.facts), blocks.PROSE))
    body += [
        words(line, blocks.WARNING, lead="Check:")
        for line in (*disagreements(analysis), *wording.problems(analysis))
    ]
    body += _review(report)
    body += pictures.key_frames(width)
    if events:
        body.append(words("Timeline against the consensus", blocks.SECTION))
        body.append(timeline.Timeline(report, events, width))
        body.append(words(timeline.legend(report), blocks.SMALL))
    return body + _rationale(report, width, brief, cites_medians=bool(events))


def _review(report: Report) -> list[Flowable]:
    if report.review is None:
        return []
    changes = signature_wording.changes(report) or ["No result of the machine was changed."]
    comment = signature_wording.comment_lines(report.review)
    return [
        words(f"Review by {signature_wording.name_of(report.review.reviewer)}", blocks.SECTION),
        *(words(each, blocks.PROSE) for each in changes),
        *(words(each, blocks.PROSE, lead="Comment:" * (n == 0)) for n, each in enumerate(comment)),
    ]


def _rationale(report: Report, width: float, brief: bool, *, cites_medians: bool) -> list[Flowable]:
    paragraphs, notes = wording.rationale_and_notes(report.analysis, report.rationale)
    prose = lines(*((each, blocks.PROSE) for each in paragraphs))
    prose += [words(report.rationale.written_by, blocks.CAPTION), Spacer(0, 5)]
    cited = {each.id: each for each in (consensus.CITATION,) if cites_medians}
    cited |= {each.id: each for each in report.rationale.citations}
    small: list[Flowable] = [
        words(each.source, blocks.SMALL, lead=f"[{each.id}]") for each in cited.values()
    ]
    if brief and notes:
        notes = ["How each finding was reached is told in the structured results."]
    small += lines(*((each, blocks.SMALL) for each in (*notes, _models(report))))
    heading = words("Rationale", blocks.SECTION)
    if not brief:
        return [heading, *prose, *small]
    gap = "RIGHTPADDING", (0, 0), (0, 0), 14
    return [heading, grid([[prose, small]], [width * 0.68, width * 0.32], gap)]


def _models(report: Report) -> str:
    models = dict.fromkeys(each for run in report.analysis.plugins for each in run.models)
    named = (f"{each.name} {each.version} ({each.sha256[:8]})" for each in models)
    return f"Models, with version and the start of SHA-256: {', '.join(named)}." if models else ""
