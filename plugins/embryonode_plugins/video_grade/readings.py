"""What the rules read, from findings and the laboratory's entries, each with its doubt."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

from embryonode.sdk import PHASES, STANDARD_FINDINGS, Embryo, Finding
from embryonode_plugins.evidence import frames_of
from embryonode_plugins.stages import EVENTS, STAGES
from embryonode_plugins.video_grade.grades import CODE

_LETTERS = "ABC"
_UNITS = {"h": " h", "um": " µm", "um2": " µm²"}


@dataclass(frozen=True)
class Reading:
    """Without a value, it may still be bounded by its `others` or its `interval`."""

    words: str
    """What was read, or else why nothing was."""
    value: float | str | None = None
    others: tuple[str, ...] = ()
    interval: tuple[float, float] | None = None
    evidence: tuple[int, ...] = ()
    is_late: bool = False
    """Read after the time of assessment, so it may have been reached too late to be good."""


@dataclass(frozen=True)
class Readable:
    read: Callable[[Embryo], Reading]
    needs: tuple[str, ...] = ()
    choices: tuple[str, ...] = ()
    """None for a number."""


def stage_at(
    embryo: Embryo, hours: float, window: tuple[float, float] | None, latest: float | None
) -> Reading:
    """From the last image in the window, else from the timings, else from a late last image."""
    last, now = embryo.findings["stage"], _now(embryo)
    opens, closes = window or (hours, hours)
    if opens <= now <= closes:
        return _chosen(last, f" at {now:.1f} h")
    if timed := _stage_by_timings(embryo, hours):
        return timed
    latest = max(closes, latest or 0)
    if not closes < now <= latest:
        return Reading(f"no image from {opens:g} to {latest:g} h")
    seen = _chosen(last, f" at {now:.1f} h, and perhaps less advanced at {hours:g} h")
    furthest = max(STAGES.index(str(each)) for each in (seen.value, *seen.others))
    return replace(seen, others=STAGES[: furthest + 1], is_late=True)


def _stage_by_timings(embryo: Embryo, hours: float) -> Reading | None:
    last, first_hours = embryo.findings["stage"], embryo.time_points[0].hours
    if first_hours is None or not first_hours <= hours <= _now(embryo):
        return None
    timed = [embryo.findings[code] for code in EVENTS if code in embryo.findings]
    spans = {n: _span(each) for n, each in enumerate(timed, start=1) if not each.withheld}
    surely = max((n for n, (_, end) in spans.items() if end <= hours), default=0)
    if any(each.withheld for each in timed[surely:]):
        return None
    perhaps = max((n for n, (start, _) in spans.items() if start <= hours), default=0)
    likely = max((n for n in spans if float(timed[n - 1].value or 0) <= hours), default=0)
    stages = [PHASES[n].stage for n in (likely, *range(surely, perhaps + 1))]
    if last.value in stages:  # Nothing has happened since, so doubt about now is doubt about then.
        stages += map(str, last.alternatives)
    value, *others = dict.fromkeys(stages)
    opens, closes = timed[likely - 1 : likely], timed[likely : likely + 1]
    evidence = frames_of(*(e.evidence[:1] for e in opens), *(e.evidence[-1:] for e in closes))
    words = f"{_either(value, *others)} at {hours:g} h"
    return Reading(words, value, tuple(others), evidence=evidence)


def _now(embryo: Embryo) -> float:
    return embryo.findings["stage"].at_hours or 0


def _either(value: object, *others: object) -> str:
    return " or ".join(map(str, (value, *others)))


def _span(finding: Finding) -> tuple[float, float]:
    numbers = [float(each) for each in (finding.value or 0, *finding.alternatives)]
    return min([*numbers, *(finding.interval or ())]), max([*numbers, *(finding.interval or ())])


def _chosen(finding: Finding, when: str = "") -> Reading:
    value, *others = map(str, (finding.value, *finding.alternatives))
    return Reading(_either(value, *others) + when, value, tuple(others), None, finding.evidence[:1])


def _measured(value: float, span: tuple[float, float], unit: str, *seen: Finding) -> Reading:
    doubt = f" ({span[0]:g} to {span[1]:g})" if span[0] < span[1] else ""
    evidence = frames_of(*(each.evidence for each in seen))
    return Reading(f"{value:g}{unit}{doubt}", value, (), span, evidence)


def _finding(code: str, unit: str | None, embryo: Embryo) -> Reading:
    found = embryo.findings.get(code)
    if found is None or found.value is None:
        if code in EVENTS:
            return _bounded_by_stage(code, embryo)
        return Reading("withheld" if found else "none was reported")
    if unit is None:
        return _chosen(found)
    return _measured(float(found.value), _span(found), _UNITS.get(unit, ""), found)


def _bounded_by_stage(event: str, embryo: Embryo) -> Reading:
    """An event that was not timed is still known to lie before the last image, or after it."""
    last, now = embryo.findings["stage"], _now(embryo)
    stages = (last.value, *last.alternatives)
    reached = {n > EVENTS.index(event) for n, phase in enumerate(PHASES) if phase.stage in stages}
    if reached == {True}:
        return Reading(f"some time by {now:.1f} h", interval=(0, now), evidence=last.evidence)
    if reached == {False}:
        words = f"not reached by {now:.1f} h"
        return Reading(words, interval=(now, math.inf), evidence=last.evidence)
    return Reading("not timed")


def _third_cycle(embryo: Embryo) -> Reading:
    t3, t5 = embryo.findings.get("t3"), embryo.findings.get("t5")
    if not (t3 and t5) or t3.value is None or t5.value is None:
        return Reading("not timed")
    (early3, late3), (early5, late5) = _span(t3), _span(t5)
    span = round(max(early5 - late3, 0), 1), round(late5 - early3, 1)
    return _measured(round(float(t5.value) - float(t3.value), 1), span, " h", t5, t3)


def _icm_and_te(embryo: Embryo) -> Reading:
    icm, te = (_finding(code, None, embryo) for code in ("gardner-icm", "gardner-te"))
    letters = [(str(each.value), *each.others) if each.value else _LETTERS for each in (icm, te)]
    first, *others = map("".join, product(*letters))
    evidence = icm.evidence or te.evidence
    if icm.value and te.value:
        return Reading(_either(first, *others), first, tuple(others), evidence=evidence)
    words = icm.words if icm == te else f"ICM {icm.words}, TE {te.words}"
    return Reading(words, others=(first, *others), evidence=evidence)


def _entry(name: str, embryo: Embryo) -> Reading:
    entered = getattr(embryo.facts, name)
    if entered is None:
        return Reading("not entered")
    if isinstance(entered, bool):
        return Reading(word := "yes" if entered else "no", word)
    return Reading(f"{entered:g}%", entered, interval=(entered, entered))


READABLE = {
    each.code: Readable(
        partial(_finding, each.code, each.unit),
        (each.code,),
        tuple(str(choice.value) for choice in each.choices if choice.value != "empty"),
    )
    for each in STANDARD_FINDINGS
    if each.code != CODE
} | {
    "cc3": Readable(_third_cycle, ("t3", "t5")),
    "icm-te": Readable(
        _icm_and_te, ("gardner-icm", "gardner-te"), tuple(map("".join, product(_LETTERS, repeat=2)))
    ),
    "fragmentation_percent": Readable(partial(_entry, "fragmentation_percent")),
    **{
        name: Readable(partial(_entry, name), choices=("yes", "no"))
        for name in ("stage_specific_cell_size", "multinucleation")
    },
}
