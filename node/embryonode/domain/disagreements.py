"""Findings that cannot all be right, or that pull in opposite directions."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from embryonode.domain import wording
from embryonode.domain.results import Analysis
from embryonode.domain.review import BY_A_PERSON
from embryonode.domain.stages import BEFORE_BLASTOCYST, BLASTOCYSTS
from embryonode.sdk import Finding

_SAME_SITTING_HOURS = 2
_END_OF_DAY_6_HOURS = 144

_Test = Callable[[Any], bool]


class _Clash(NamedTuple):
    """It holds if both tests pass for every value that their findings leave open."""

    code: str
    test: _Test
    other_code: str
    other_test: _Test
    applies: Callable[[Finding, Finding], bool] = lambda one, other: True


def _among(*values: object) -> _Test:
    return lambda value: value in values


def are_together(one: Finding, other: Finding) -> bool:
    """An embryo may well be an early blastocyst in one image and a full one in a later."""
    if one.at_hours is None or other.at_hours is None:
        return one.evidence[:1] == other.evidence[:1]
    return abs(one.at_hours - other.at_hours) <= _SAME_SITTING_HOURS


def _by_day_6(stage: Finding, _: Finding) -> bool:
    return stage.at_hours is not None and stage.at_hours <= _END_OF_DAY_6_HOURS


def _after_day_6(stage: Finding, _: Finding) -> bool:
    return stage.at_hours is not None and stage.at_hours >= _END_OF_DAY_6_HOURS


def _is_top(grade: str) -> bool:
    return grade[1:] in ("AA", "AB", "BA")


_GOOD, _POOR, _NO_BLASTOCYST = _among("good"), _among("poor"), _among(*BEFORE_BLASTOCYST)
_CHANCE = "blastocyst-probability"
_CLASHES = (
    _Clash("stage", _NO_BLASTOCYST, "gardner-expansion", bool),
    _Clash("stage", _NO_BLASTOCYST, "quality", bool),
    _Clash(
        "stage", _among("early-blastocyst"), "gardner-expansion", lambda n: n >= 3, are_together
    ),
    _Clash("stage", _among("blastocyst"), "gardner-expansion", lambda n: n <= 2, are_together),
    _Clash("stage", _among(*BLASTOCYSTS), _CHANCE, lambda p: p < 0.5, _by_day_6),
    _Clash("stage", _NO_BLASTOCYST, _CHANCE, lambda p: p > 0.5, _after_day_6),
    _Clash("quality", _GOOD, "video-grade", _POOR),
    _Clash("quality", _POOR, "video-grade", _GOOD),
    *(
        clash
        for overall in ("quality", "video-grade")
        for clash in (
            _Clash(overall, _POOR, "gardner", _is_top),
            _Clash(overall, _GOOD, "gardner-icm", _among("C", "D")),
            _Clash(overall, _GOOD, "gardner-te", _among("C", "D")),
        )
    ),
)


def disagreements(analysis: Analysis) -> Iterator[str]:
    for clash in _CLASHES:
        one, other = analysis.finding(clash.code), analysis.finding(clash.other_code)
        if not (one and other and one.plugin != other.plugin and clash.applies(one, other)):
            continue
        if _always(one, clash.test) and _always(other, clash.other_test):
            who = "Findings" if BY_A_PERSON in (one.plugin, other.plugin) else "Plugins"
            yield f"{who} disagree. {_claim(analysis, one)} {_claim(analysis, other)}"


def _always(finding: Finding, test: _Test) -> bool:
    return finding.value is not None and all(map(test, (finding.value, *finding.alternatives)))


def _claim(analysis: Analysis, finding: Finding) -> str:
    definition = analysis.definition(finding)
    values = (finding.value or 0, *finding.alternatives)
    value = " or ".join(wording.value_text(each, definition) for each in values)
    return wording.sentence(f"{definition.meaning} ({finding.plugin}): {value}")
