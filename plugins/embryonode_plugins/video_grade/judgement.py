"""Applies the rule table: the worst rule gives the grade, and each input's doubt is kept."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from textwrap import shorten

from embryonode.sdk import Embryo, Finding
from embryonode_plugins.evidence import frames_of
from embryonode_plugins.video_grade.grades import CODE, GRADES, Grade
from embryonode_plugins.video_grade.readings import READABLE, Reading, stage_at
from embryonode_plugins.video_grade.table import (
    LABORATORY,
    LOCAL_DEFAULT,
    PeriodName,
    Rule,
    RuleTable,
)

_LONGEST_NOTE = 2000


@dataclass(frozen=True)
class Outcome:
    rule: Rule
    reading: Reading
    grade: Grade | None
    """None if the rule could not be assessed."""
    possible: frozenset[Grade]

    @property
    def sentence(self) -> str:
        rule, words = self.rule, self.reading.words
        if self.grade is None:
            return f"{rule.title} ({words})"
        others = "".join(f" or {g}" for g in GRADES if g in self.possible - {self.grade})
        source = rule.source
        if self.reading.is_late and source != LABORATORY:
            source = LOCAL_DEFAULT
        return f"{rule.title} {words}: {self.grade}{others} [{source}]"


def outcome_of(rule: Rule, reading: Reading) -> Outcome:
    grade: Grade | None = None
    if rule.values:
        named = [str(reading.value)] if reading.value else []
        choices = [*named, *reading.others] or rule.values
        possible = {each for choice in choices for each in rule.values[choice]}
        grade = rule.values[named[0]][0] if named else None
        if reading.is_late and grade == "good":
            grade, possible = "fair", possible | {"fair"}
    else:
        possible = rule.grades_between(*reading.interval or (0, math.inf))
        grade = None if reading.value is None else rule.grade_of(float(reading.value))
    # A bound is enough where it settles the grade, or at least rules out the best.
    bounded = reading.others or reading.interval
    if grade is None and bounded and ("good" not in possible or len(possible) == 1):
        grade = _best(possible)
    return Outcome(rule, reading, grade, frozenset(possible))


def possible_grades(rules: Sequence[frozenset[Grade]]) -> list[Grade]:
    """Those that can be the worst, if each rule may turn out to give any of its own."""
    ceiling = _worst(map(_best, rules))
    return [grade for grade in GRADES[GRADES.index(ceiling) :] if any(grade in r for r in rules)]


def judge(table: RuleTable, period: PeriodName, embryo: Embryo, remark: str = "") -> Finding:
    outcomes = [
        outcome_of(rule, _read(rule, embryo))
        for rule in table.rules.values()
        if period in rule.applies
    ]
    fired = sorted((o for o in outcomes if o.grade), key=lambda o: -GRADES.index(o.grade or "good"))
    unknown = [each for each in outcomes if not each.grade]
    lacking = [each for each in unknown if period in each.rule.needed]
    unassessed = [each.sentence for each in unknown] + [*table.periods[period].not_assessed]
    parts = [
        f"Method: the {period} rule table. The worst rule gives the grade; that, and the hours of "
        "assessment, are local defaults.",
        remark,
        f"Rules that fired: {'; '.join(each.sentence for each in fired) or 'none'}.",
        f"Not assessed: {'; '.join(unassessed)}." if unassessed else "",
    ]
    stage, note = embryo.findings["stage"], shorten(" ".join(parts), _LONGEST_NOTE)
    doubted = [each for each in unknown if each.rule.doubt_if_unknown]
    possible = possible_grades([each.possible for each in (*fired, *doubted)]) if fired else []
    if not fired or (lacking and possible != ["poor"]):  # Nothing entered could lift a poor grade.
        needs = "; ".join(each.sentence for each in lacking) or "a rule that can be assessed"
        reason = f"The {period} table needs: {needs}."
        return Finding(code=CODE, withheld=reason, at_hours=stage.at_hours, note=note)
    value = _worst(each.grade for each in fired if each.grade)
    return Finding(
        code=CODE,
        value=value,
        alternatives=tuple(grade for grade in possible if grade != value),
        at_hours=stage.at_hours,
        evidence=frames_of(*(each.reading.evidence for each in fired), stage.evidence),
        note=note,
    )


def _read(rule: Rule, embryo: Embryo) -> Reading:
    if rule.at_hours is not None:
        return stage_at(embryo, rule.at_hours, rule.window_hours, rule.late_until_hours)
    return READABLE[rule.reads].read(embryo)


def _best(grades: Iterable[Grade]) -> Grade:
    return min(grades, key=GRADES.index)


def _worst(grades: Iterable[Grade]) -> Grade:
    return max(grades, key=GRADES.index)
