"""What follows from a value that a person gave: derived findings change, and stale ones go."""

from collections.abc import Collection, Mapping
from itertools import product

from embryonode.domain.embryo import Recording
from embryonode.domain.history import renumbered
from embryonode.domain.results import Analysis, Report
from embryonode.domain.review import BY_A_PERSON
from embryonode.sdk import Finding
from embryonode.sdk.standard import EVENT_TIMES, GARDNER_PARTS, PHASES, STAGE, STANDARD_FINDINGS

Findings = dict[str, Finding]

EVENTS = tuple(each.code for each in EVENT_TIMES)
_STAGE_VALUES = tuple(str(each.value) for each in STAGE.choices)
DURATIONS = {"cc2": ("t2", "t3"), "s2": ("t3", "t4")}
FORECASTS = ("blastocyst-probability", "blastocyst-basis", "tSB-forecast")
_EARLIEST_STAGE = (
    {each.begins: each.stage for each in PHASES if each.begins}
    | dict.fromkeys(("gardner", *GARDNER_PARTS), "blastocyst")
    | {"quality": "early-blastocyst"}
)
_STANDARD = {each.code: each for each in STANDARD_FINDINGS}
_RESTS_ON = dict.fromkeys(FORECASTS, ("stage", *EVENTS, *FORECASTS)) | {
    "video-grade": ("stage", *EVENTS, *GARDNER_PARTS, "direct-cleavage", "facts")
}
_DIRECT_CLEAVAGE_HOURS = 5  # Rubio et al. 2012.
_SAME_TIME_HOURS = 0.5
"""The machine's times wander by this much as a recording grows."""


def earliest_stage(finding: Finding) -> str | None:
    """None for a finding that an embryo can have at any stage."""
    is_expansion = finding.code in ("gardner", "gardner-expansion")
    if is_expansion and {"1", "2"} & set(map(str, (finding.value, *finding.alternatives))):
        return "early-blastocyst"
    return _EARLIEST_STAGE.get(finding.code)


def is_possible_at(finding: Finding, stage: Finding | None) -> bool:
    if not (earliest := earliest_stage(finding)) or stage is None or stage.value is None:
        return True
    furthest = max(_STAGE_VALUES.index(str(each)) for each in (stage.value, *stage.alternatives))
    return furthest >= _STAGE_VALUES.index(earliest)


def hours_of(findings: Mapping[str, Finding], code: str) -> float | None:
    finding = findings.get(code)
    return None if finding is None or finding.value is None else float(finding.value)


def followed(
    analysis: Analysis, findings: Findings, given: Collection[str], changed: Collection[str]
) -> Analysis:
    """`given` are the codes that a person set or removed, and `changed` those that now differ."""
    findings = dict(findings)
    for code, finding in list(findings.items()):
        if finding.plugin == BY_A_PERSON or finding.withheld:
            continue
        if "stage" in changed and not is_possible_at(finding, findings.get("stage")):
            del findings[code]
        elif causes := [each for each in _rests_on(finding, analysis) if each in changed]:
            if code not in given or code in FORECASTS:
                what = "the entered morphology" if causes[0] == "facts" else causes[0]
                reason = f"It may have rested on {what}, which an embryologist has changed."
                findings[code] = Finding(code=code, withheld=reason, plugin=finding.plugin)
            else:
                findings[code] = _bare(finding)
        elif "stage" in changed and earliest_stage(finding) and code not in EVENTS:
            findings[code] = _bare(finding)
    gone = {each.code for each in analysis.findings} - set(findings)
    touched = {*changed, *gone, *(c for c in given if c in findings and _is_a_persons(findings[c]))}
    _follow_times(findings, touched, given)
    if touched & set(GARDNER_PARTS):
        _follow_grades(findings)
    known = _STANDARD | {each.code: each for each in analysis.definitions}
    order = {code: n for n, code in enumerate(_STANDARD)}
    listed = sorted(findings.values(), key=lambda each: order.get(each.code, len(order)))
    return analysis.model_copy(
        update={
            "findings": tuple(listed),
            "definitions": tuple(_STANDARD.get(each.code) or known[each.code] for each in listed),
        }
    )


def with_signed_times(analysis: Analysis, signed: Report, record: Recording) -> Analysis:
    """A division happened when it happened, whatever the embryo did later."""
    findings = {each.code: each for each in analysis.findings}
    earlier = {each.code: each for each in renumbered(signed, record).findings}
    signed_until = signed.newest_stack.hours_post_insemination or 0
    verdicts = {each.code: each.action for each in signed.review.verdicts} if signed.review else {}
    held = [code for code in EVENTS if verdicts.get(code, "removed") != "removed"]
    changed = set()
    for code in EVENTS:
        found = hours_of(findings, code)
        if code in held:
            if found is None or abs(found - float(earlier[code].value or 0)) > _SAME_TIME_HOURS:
                changed.add(code)
            note = f"Signed in version {signed.version}."
            # A confirmed estimate keeps its interval: signing made it no more exact.
            findings[code] = earlier[code].model_copy(update={"note": note})
        elif found is not None and (
            (code in verdicts and found <= signed_until)
            or any(is_out_of_order({**earlier, code: findings[code]}, code, c) for c in held)
        ):
            reason = f"It contradicts version {signed.version}, which is signed."
            findings[code] = Finding(code=code, withheld=reason, plugin=findings[code].plugin)
            changed.add(code)
    stage = findings.get("stage")
    if stage and held and not is_possible_at(findings[held[-1]], stage):
        others = (*stage.alternatives, _EARLIEST_STAGE[held[-1]])
        note = f"It is behind the signed {held[-1]}, so check the images."
        findings["stage"] = _bare(stage, alternatives=others, note=note)
    if not (held or changed):
        return analysis
    as_signed = [code for code, ends in DURATIONS.items() if set(ends) <= set(held)]
    for code in as_signed:
        findings.pop(code, None)
        findings |= {code: earlier[code]} if code in earlier else {}
    return followed(analysis, findings, (*held, *as_signed), changed)


def is_out_of_order(findings: Mapping[str, Finding], one: str, other: str) -> bool:
    first, second = (hours_of(findings, code) for code in sorted((one, other), key=EVENTS.index))
    return first is not None and second is not None and second < first


def _is_a_persons(finding: Finding) -> bool:
    return finding.plugin == BY_A_PERSON


def _bare(finding: Finding, **others: object) -> Finding:
    """The value and its image, without what a model said in support of it."""
    kept = finding.model_dump(include={"code", "value", "unit", "at_hours", "plugin"})
    kept |= {"evidence": finding.evidence[:1], "alternatives": finding.alternatives}
    return Finding(**kept | others)


def _rests_on(finding: Finding, analysis: Analysis) -> Collection[str]:
    basis = analysis.finding("blastocyst-basis")
    if finding.code in FORECASTS and basis and basis.value == "observation":
        return ("stage", "tSB", *FORECASTS)
    if finding.code in _RESTS_ON or finding.code in _STANDARD:
        return _RESTS_ON.get(finding.code, ())
    needs = next((run.needs for run in analysis.plugins if run.name == finding.plugin), None)
    return ("stage", *EVENTS) if needs is None else needs


def _follow_times(findings: Findings, touched: set[str], given: Collection[str]) -> None:
    for code, ends in DURATIONS.items():
        if code in given or not touched & set(ends):
            continue
        findings.pop(code, None)
        start, end = (hours_of(findings, each) for each in ends)
        if start is None or end is None or end < start:
            continue
        if any(findings[each].alternatives for each in ends):
            continue
        first, last = (
            findings[ends[0]].interval or (start, start),
            findings[ends[1]].interval or (end, end),
        )
        shortest, longest = round(max(last[0] - first[1], 0), 2), round(last[1] - first[0], 2)
        findings[code] = _bare(
            findings[ends[1]],
            code=code,
            value=round(end - start, 2),
            interval=(shortest, longest) if shortest < longest else None,
            plugin=BY_A_PERSON,
        )
    flag = findings.get("direct-cleavage")
    if flag and not flag.withheld and not _is_a_persons(flag) and touched & {"t2", "t3"}:
        start, end = hours_of(findings, "t2"), hours_of(findings, "t3")
        del findings[flag.code]
        if start is not None and end is not None and end - start < _DIRECT_CLEAVAGE_HOURS:
            findings[flag.code] = _bare(flag)


def _follow_grades(findings: Findings) -> None:
    def possible(code: str) -> tuple[str, ...]:
        part = findings.get(code)
        return tuple(map(str, (part.value, *part.alternatives))) if part and part.value else ()

    expansions, icms, tes = map(possible, GARDNER_PARTS)
    findings.pop("gardner", None)
    if expansions and set(expansions) <= {"1", "2"}:  # ICM and TE are graded from expansion 3.
        for code in GARDNER_PARTS[1:]:
            findings.pop(code, None)
    elif not (expansions and icms and tes):
        return
    value, *others = (
        expansion + "".join(letters)
        for expansion in expansions
        for letters in (product(icms, tes) if int(expansion) > 2 else [()])
    )
    findings["gardner"] = _bare(
        findings["gardner-expansion"],
        code="gardner",
        value=value,
        alternatives=tuple(others),
        plugin=BY_A_PERSON,
    )
