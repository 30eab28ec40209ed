"""Applies a reviewer's entries to an analysis, and refuses those that cannot be true."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from embryonode.domain import gardner, wording
from embryonode.domain.disagreements import are_together
from embryonode.domain.embryo import EmbryoRecord
from embryonode.domain.following import (
    DURATIONS,
    EVENTS,
    FORECASTS,
    Findings,
    earliest_stage,
    followed,
    hours_of,
    is_out_of_order,
    is_possible_at,
)
from embryonode.domain.results import Analysis
from embryonode.domain.review import BY_A_PERSON, Action, Changes, ReviewError, Verdict
from embryonode.domain.stages import BLASTOCYSTS
from embryonode.domain.typed_values import definition_of, parsed
from embryonode.sdk import Facts, Finding, FindingDefinition
from embryonode.sdk.findings import Value
from embryonode.sdk.standard import GARDNER_PARTS, STAGE

MORPHOLOGY = {"fragmentation_percent", "stage_specific_cell_size", "multinucleation"}
"""The facts that are a grade of an embryo before blastulation."""
_ROUNDING_HOURS = 0.051


def facts_after(facts: Facts, changes: Changes) -> Facts:
    if unknown := set(changes.cleared_facts) - set(Facts.model_fields):
        known = ", ".join(Facts.model_fields)
        raise ReviewError(f"'{min(unknown)}' cannot be cleared. Name one of {known}.")
    return _applied(facts, changes)


def changes_morphology(facts: Facts, changes: Changes) -> bool:
    after = _applied(facts, changes)
    return after.model_dump(include=MORPHOLOGY) != facts.model_dump(include=MORPHOLOGY)


def _applied(facts: Facts, changes: Changes) -> Facts:
    return facts.model_copy(update=dict.fromkeys(changes.cleared_facts)).updated(changes.facts)


def edited(
    analysis: Analysis,
    changes: Changes,
    definitions: Sequence[FindingDefinition],
    record: EmbryoRecord,
) -> Analysis:
    """`changes` has no frames. Raises `ReviewError`."""
    shown = {each.code: each for each in analysis.findings}
    values, removed = _entries(shown, changes, definitions)
    if "stage" not in removed:
        values = _stage_of_the_grade(shown, values) | values
    findings = {code: each for code, each in shown.items() if code not in removed}
    changed = {code for code in removed if code in shown and not shown[code].withheld}
    for code, value in values.items():
        if not _is_shown(value, shown.get(code)):
            changed.add(code)
        elif not shown[code].alternatives:
            continue
        findings[code] = _given(definition_of(code, definitions), value, shown, record)
    _check(findings, changed, set(values))
    if changes_morphology(record.specimen.facts, changes):
        changed.add("facts")
    known = analysis.model_copy(update={"definitions": tuple(definitions)})
    result = followed(known, findings, {*values, *removed}, changed)
    if result.shows_no_embryo or not any(each.value is not None for each in result.findings):
        raise ReviewError(
            "The result shows no embryo. Give its stage or, if there is none, retract it.", "stage"
        )
    return result


def verdicts(machine: Sequence[Finding], signed: Analysis) -> Iterator[Verdict]:
    said = {each.code: each.value for each in machine if each.value is not None}
    for finding in signed.findings:
        if finding.value is not None and not finding.alternatives:
            action: Action = "confirmed" if finding.value == said.get(finding.code) else "corrected"
            yield Verdict(code=finding.code, action=action if finding.code in said else "filled-in")
    left = {each.code for each in signed.findings if each.value is not None}
    yield from (Verdict(code=code, action="removed") for code in said if code not in left)


def _entries(
    shown: Findings, changes: Changes, definitions: Sequence[FindingDefinition]
) -> tuple[dict[str, Value], set[str]]:
    """The values and the removals, with a whole Gardner grade taken apart."""
    removed = {definition_of(code, definitions).code for code in changes.removed}
    values = {}
    for code, typed in changes.values.items():
        value = parsed(typed, definition_of(code, definitions))
        if code in removed:
            raise ReviewError(f"{code} is both given a value and removed. Choose one.", code)
        if code in DURATIONS and not _is_shown(value, shown.get(code)):
            start, end = DURATIONS[code]
            raise ReviewError(f"{code} is {end} minus {start}. Set those instead.", code)
        values[code] = (shown[code].value if _is_shown(value, shown.get(code)) else None) or value
    whole = values.pop("gardner", None)
    anew = {code for code, value in values.items() if not _is_shown(value, shown.get(code))}
    parts_lead = (anew | removed) & set(GARDNER_PARTS)
    if whole and not (parts_lead and _is_shown(whole, shown.get("gardner"))):
        for code, part in gardner.parts_of(whole).items():
            if code in removed or (code in anew and values[code] != part):
                raise ReviewError(f"The Gardner grade {whole} does not match {code}.", code)
            values[code] = part
    elif "gardner" in removed:
        removed |= set(GARDNER_PARTS) - set(values)
    return {code: value for code, value in values.items() if code not in DURATIONS}, removed


def _stage_of_the_grade(shown: Findings, values: dict[str, Value]) -> dict[str, Value]:
    """A person's expansion settles an uncertain stage of the same sitting: 3 is a full one."""
    stage, expansion = shown.get("stage"), values.get("gardner-expansion")
    if stage is None or expansion is None or not stage.alternatives:
        return {}
    implied, graded = BLASTOCYSTS[int(expansion) >= 3], shown.get("gardner-expansion")
    is_now = not (graded and graded.evidence) or are_together(stage, graded)
    return {"stage": implied} if is_now and implied in (stage.value, *stage.alternatives) else {}


def _is_shown(value: Value, finding: Finding | None) -> bool:
    """A number that is typed back as it was rounded for the screen is no correction."""
    if finding is None or finding.value is None:
        return False
    if isinstance(value, str) or isinstance(finding.value, str):
        return value == finding.value
    return value in (finding.value, float(wording.number(finding.value).replace(",", "")))


def _given(
    definition: FindingDefinition, value: Value, shown: Findings, record: EmbryoRecord
) -> Finding:
    code, last = definition.code, len(record.stacks) - 1
    hours = [stack.hours_post_insemination for stack in record.stacks]
    if code in EVENTS or code == "well-emptied":
        time = float(value)
        if hours[-1] is not None and time > hours[-1] + _ROUNDING_HOURS:
            raise ReviewError(
                f"{code} cannot be {wording.number(time)} h: the newest image is of "
                f"{wording.number(hours[-1])} h.",
                code,
            )
        timed = (n for n, at in enumerate(hours) if at is not None and at > time - _ROUNDING_HOURS)
        index = next(timed, None)
    else:
        judged = (shown[each].evidence for each in (code, "stage") if each in shown)
        index = next((evidence[0] for evidence in judged if evidence), last)
    return Finding(
        code=code,
        value=value,
        unit=definition.unit,
        at_hours=None if index is None else hours[index],
        evidence=() if index is None else (index,),
        plugin=BY_A_PERSON,
    )


def _check(findings: Findings, changed: set[str], given: set[str]) -> None:
    """Only what this review has set: the machine's own contradictions can be signed as flagged."""
    for first, second in combinations(EVENTS, 2):
        if {first, second} & changed and is_out_of_order(findings, first, second):
            early, late = (
                wording.number(hours_of(findings, each) or 0) for each in (first, second)
            )
            raise ReviewError(
                f"{second} ({late} h) cannot come before {first} ({early} h). Correct or remove "
                "one of them.",
                second if second in changed else first,
            )
    stage = findings.get("stage")
    for code, finding in findings.items():
        is_theirs = finding.plugin == BY_A_PERSON and not finding.withheld
        is_derived = code == "gardner" or code in FORECASTS
        if is_derived or not (is_theirs and {code, "stage"} & changed):
            continue
        if stage and stage.value and not _fits(finding, stage, findings):
            needed, given_stage = map(STAGE.choice, (earliest_stage(finding) or "", stage.value))
            raise ReviewError(
                f"{code} {finding.value} is impossible before the stage '{needed.meaning}', and "
                f"the stage is '{given_stage.meaning}'. Correct the stage, or remove {code}.",
                code,
            )
    expansion = findings.get("gardner-expansion")
    if expansion and {expansion.value, *expansion.alternatives} <= {1, 2}:
        for code in changed & given & set(GARDNER_PARTS[1:]):
            raise ReviewError(
                f"ICM and TE are graded from expansion 3, but it is {expansion.value}.", code
            )


def _fits(finding: Finding, stage: Finding, findings: Findings) -> bool:
    reversal = findings.get("stage-reversal")
    has_gone_back = finding.code in EVENTS and bool(reversal and reversal.value)
    never_blastulated = (finding.code, finding.value, stage.value) == ("quality", "poor", "morula")
    return has_gone_back or never_blastulated or is_possible_at(finding, stage)
