"""The table of an embryo's findings, in which uncertain and withheld ones stand out."""

from collections import defaultdict

from reportlab.platypus import Flowable, Spacer

from embryonode.domain import signature_wording, wording
from embryonode.domain.caveats import caveat
from embryonode.domain.results import Report
from embryonode.rendering import blocks, captions, timeline
from embryonode.rendering.blocks import Cell, ruled, words
from embryonode.rendering.scenes import hour_text
from embryonode.rendering.style import CAUTION, CAUTION_SHADE, SHADE
from embryonode.report.attachments import assessed_stack
from embryonode.report.versions import weighted
from embryonode.sdk import Finding
from embryonode.sdk.standard import DURATIONS, EVENT_TIMES, FLAGS, GRADES, SIZES, STAGE

_ORDER = {each.code: n for n, each in enumerate((STAGE, *FLAGS, *GRADES))}
_LAST = {each.code for each in (*EVENT_TIMES, *DURATIONS, *SIZES)}
_NAME_SHARE = 0.345


def results(report: Report, width: float) -> list[Flowable]:
    analysis, drawn = report.analysis, timeline.timed_events(report)
    findings = sorted(
        (each for each in analysis.findings if each not in drawn),
        key=lambda each: (each.code in _LAST, _ORDER.get(each.code, len(_ORDER))),
    )
    hours = assessed_stack(report).hours_post_insemination
    title = "Results" if hours is None else f"Results at {wording.number(hours)} h"
    content: list[Flowable] = [words(title, blocks.SECTION)]
    answered = [each for each in findings if not each.withheld]
    measured = [each for each in answered if each.code in _LAST and not _stands_out(report, each)]
    if answered := [each for each in answered if each not in measured]:
        rows = [_row(report, each, hours) for each in answered]
        shades = [CAUTION_SHADE if captions.warning(report, each) else None for each in answered]
        widths = [width * share for share in (_NAME_SHARE, 0.19, 0.085, 0.725 - _NAME_SHARE)]
        content.append(ruled(("Finding", "Result", "Confidence", "Remarks"), rows, widths, shades))
    if rows := _withheld_rows(report, findings):
        widths = [width * _NAME_SHARE, width * (1 - _NAME_SHARE)]
        content.append(ruled((), rows, widths, [SHADE] * len(rows)))
    if measured:
        texts = (
            wording.statement(each.model_copy(update={"note": None}), analysis.definition(each))
            for each in measured
        )
        content += [Spacer(0, 3), words(" ".join(texts))]
    if not findings:
        content.append(words("See the timeline." if drawn else "Nothing was measured."))
    return content


def _stands_out(report: Report, finding: Finding) -> bool:
    by_a_person = not signature_wording.machines_own(report.review, finding)
    return bool(by_a_person or finding.alternatives or caveat(finding))


def _withheld_rows(report: Report, findings: list[Finding]) -> list[list[Cell]]:
    """One reason often withholds every division time."""
    names = defaultdict(list)
    for finding in findings:
        if finding.withheld:
            is_event = any(each.code == finding.code for each in EVENT_TIMES)
            meaning = report.analysis.definition(finding).meaning
            names[finding.withheld].append(finding.code if is_event else meaning)
    return [[words("; ".join(names[why])), words(why, lead="Withheld.")] for why in names]


def _row(report: Report, finding: Finding, assessed_hours: float | None) -> list[Cell]:
    definition, stacks = report.analysis.definition(finding), report.key_stacks
    remarks = [captions.verdict(report, finding).capitalize()]
    if finding.interval:
        remarks.append(wording.interval_text(finding.interval, definition))
    hours = finding.at_hours
    if hours is not None and hours != assessed_hours and definition.unit != "h":
        remarks.append(f"seen at {wording.number(hours)} h")
    if len(shares := weighted(finding)) > 1:
        frames = (f"{hour_text(stacks[index])} ({share:.0%})" for index, share in shares[:3])
        remarks.append(f"weighted most: {', '.join(frames)}{', …' * (len(shares) > 3)}")
    name, value = captions.name_and_value(report, finding)
    confidence = "" if finding.confidence is None else wording.confidence_text(finding.confidence)
    doubt = captions.warning(report, finding)
    return [
        words(name),
        words(value, blocks.STRONG),
        words(confidence),
        words(
            captions.joined(*remarks),
            blocks.QUIET,
            lead=doubt + " ·" * bool(doubt and any(remarks)),
            lead_colour=CAUTION,
        ),
    ]
