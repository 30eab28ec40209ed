"""An embryo's page: pictures, results, timeline and rationale."""

from collections import defaultdict
from functools import partial

from reportlab.platypus import Flowable, Spacer

from embryonode.domain import consensus, wording
from embryonode.domain.disagreements import disagreements
from embryonode.domain.results import Report
from embryonode.rendering import blocks, captions, timeline
from embryonode.rendering.blocks import Cell, lines, ruled, words
from embryonode.rendering.embryo_pictures import Pictures
from embryonode.rendering.pages import Section
from embryonode.rendering.scenes import hour_text
from embryonode.rendering.style import CAUTION_SHADE, SHADE
from embryonode.report.versions import weighted
from embryonode.sdk import Finding
from embryonode.sdk.standard import DURATIONS, EVENT_TIMES, FLAGS, GRADES, SIZES, STAGE

_ORDER = {each.code: n for n, each in enumerate((STAGE, *FLAGS, *GRADES))}
_LAST = {each.code for each in (*EVENT_TIMES, *DURATIONS, *SIZES)}
_METHODS = {"icsi": "ICSI", "ivf": "IVF", None: "inseminated"}


def embryo_section(report: Report, pictures: Pictures, standing: str = "") -> Section:
    specimen = report.specimen
    places = {"cycle": specimen.cycle, "dish": specimen.container, "well": specimen.well}
    parts = [f"{label} {value}" for label, value in places.items() if value]
    if specimen.inseminated_at:
        when = specimen.inseminated_at.astimezone(report.issued_at.tzinfo)
        parts.append(f"{_METHODS[specimen.method]} {when:%Y-%m-%d %H:%M}")
    elif specimen.method:
        parts.append(_METHODS[specimen.method])
    subtitle = captions.joined(standing, *parts)
    title, body = f"Embryo {specimen.identifier}", partial(_body, report, pictures)
    return Section(report, title, subtitle[:1].upper() + subtitle[1:], body)


def _body(report: Report, pictures: Pictures, width: float) -> list[Flowable]:
    analysis, events = report.analysis, timeline.timed_events(report)
    body = [*pictures.evidence(width), words("Results", blocks.SECTION), _results(report, width)]
    body.append(Spacer(0, 3))
    body += lines((wording.facts_text(report.specimen.facts), blocks.PROSE))
    body += [
        words(line, blocks.WARNING, lead="Check:")
        for line in (*disagreements(analysis), *wording.problems(analysis))
    ]
    body += pictures.key_frames(width)
    if events:
        body.append(words("Timeline against the consensus", blocks.SECTION))
        body.append(timeline.Timeline(report, events, width))
        body.append(words(timeline.legend(report), blocks.SMALL))
    body.append(words("Rationale", blocks.SECTION))
    paragraphs, notes = wording.rationale_and_notes(analysis, report.rationale)
    body += lines(*((each, blocks.PROSE) for each in paragraphs))
    body += [words(report.rationale.written_by, blocks.CAPTION), Spacer(0, 5)]
    cited = {each.id: each for each in (consensus.CITATION,) if events}
    cited |= {each.id: each for each in report.rationale.citations}
    body += [words(each.source, blocks.SMALL, lead=f"[{each.id}]") for each in cited.values()]
    return body + lines(*((each, blocks.SMALL) for each in (*notes, _models(report))))


def _results(report: Report, width: float) -> Flowable:
    analysis, drawn = report.analysis, timeline.timed_events(report)
    findings = sorted(
        (each for each in analysis.findings if each not in drawn),
        key=lambda each: (each.code in _LAST, _ORDER.get(each.code, len(_ORDER))),
    )
    if not findings:
        return words("See the timeline." if drawn else "Nothing was measured.", blocks.STRONG)
    answered = [each for each in findings if not each.withheld]
    rows = [_row(report, each) for each in answered]
    shades = [CAUTION_SHADE if each.alternatives else None for each in answered]
    withheld = defaultdict(list)
    for finding in findings:
        if finding.withheld:  # One reason often withholds every division time.
            is_event = any(each.code == finding.code for each in EVENT_TIMES)
            name = finding.code if is_event else analysis.definition(finding).meaning
            withheld[finding.withheld].append(name)
    for reason, names in withheld.items():
        rows.append([words("; ".join(names)), words("Withheld", blocks.STRONG), "", words(reason)])
        shades.append(SHADE)
    widths = [width * share for share in (0.36, 0.16, 0.085, 0.395)]
    return ruled(("Finding", "Result", "Confidence", "Remarks"), rows, widths, shades)


def _row(report: Report, finding: Finding) -> list[Cell]:
    assert finding.value is not None
    definition, stacks = report.analysis.definition(finding), report.key_stacks
    remarks = []
    if finding.interval:
        remarks.append(wording.interval_text(finding.interval, definition))
    if len(shares := weighted(finding)) > 1:
        frames = (f"{hour_text(stacks[index])} ({share:.0%})" for index, share in shares[:3])
        remarks.append(f"rests most on {', '.join(frames)}")
    elif finding.at_hours is not None and definition.unit != "h":
        remarks.append(f"at {wording.number(finding.at_hours)} h")
    confidence = "" if finding.confidence is None else wording.confidence_text(finding.confidence)
    doubt = captions.doubt(report, finding)
    return [
        words(definition.meaning),
        words(wording.value_text(finding.value, definition), blocks.STRONG),
        words(confidence),
        lines((doubt, blocks.WARNING), (captions.joined(*remarks), blocks.QUIET)),
    ]


def _models(report: Report) -> str:
    models = dict.fromkeys(each for run in report.analysis.plugins for each in run.models)
    named = (f"{each.name} {each.version} ({each.sha256[:8]})" for each in models)
    return f"Models, with version and the start of SHA-256: {', '.join(named)}." if models else ""
