"""The rule table: what is shipped, under a laboratory's changes."""

import hashlib
import math
import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, JsonValue, ValidationError, model_validator

from embryonode.sdk import Frozen
from embryonode_plugins.video_grade.grades import NAME, Grade
from embryonode_plugins.video_grade.readings import READABLE

LOCAL_DEFAULT, LABORATORY = "local default", "this laboratory's rule"
PeriodName = Literal["day-2", "day-3", "day-4", "blastocyst"]
_Limit = Annotated[float, Field(ge=0, strict=True)]
_Words = Annotated[str, Field(pattern=r"^[^\x00-\x1f]{1,60}$")]
_Grades = Annotated[
    tuple[Grade, ...],
    BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
    Field(min_length=1),
]


class Period(Frozen):
    from_hours: _Limit
    not_assessed: tuple[_Words, ...] = ()


class Rule(Frozen):
    title: _Words
    source: _Words = LOCAL_DEFAULT
    applies: tuple[PeriodName, ...]
    needed: tuple[PeriodName, ...] = ()
    """The periods in which there is no grade without it."""
    doubt_if_unknown: bool = False
    reads: str
    values: dict[str, _Grades] = Field(default_factory=dict)
    good_below: _Limit = math.inf
    poor_above: _Limit = math.inf
    poor_below: _Limit = 0
    at_hours: _Limit | None = None
    """The hour for which a stage is read from a recording's timings."""
    window_hours: tuple[_Limit, _Limit] | None = None
    """When the last image can stand in for that hour."""
    late_until_hours: _Limit | None = None
    """Until when a last image after the window still counts, for a grade of fair at best."""

    @model_validator(mode="after")
    def _fits_what_it_reads(self) -> Self:
        if self.reads not in READABLE:
            nearest = get_close_matches(self.reads, READABLE, 1, 0)[0]
            raise ValueError(f"'{self.reads}' cannot be read. Did you mean '{nearest}'?")
        choices = READABLE[self.reads].choices
        has_limits = bool({"good_below", "poor_above", "poor_below"} & self.model_fields_set)
        if not choices and (self.values or not has_limits):
            raise ValueError(
                f"'{self.reads}' is a number: give good_below, poor_above or poor_below, and no "
                "values."
            )
        if choices and (has_limits or set(self.values) != set(choices)):
            odd = sorted(set(self.values) ^ set(choices))
            raise ValueError(
                f"'{self.reads}' takes no limits, and a grade in `values` for exactly these: "
                f"{', '.join(choices)}." + (f" Check '{odd[0]}'." if odd else "")
            )
        limits = [self.poor_below, self.good_below, self.poor_above]
        if (finite := [limit for limit in limits if limit < math.inf]) != sorted(finite):
            raise ValueError("The limits must rise from poor_below to good_below to poor_above.")
        timing = (self.at_hours, self.window_hours, self.late_until_hours)
        if self.reads != "stage" and any(each is not None for each in timing):
            raise ValueError(
                "Only a rule that reads 'stage' takes at_hours, window_hours or late_until_hours."
            )
        if self.window_hours and not (
            self.at_hours and self.window_hours[0] <= self.at_hours <= self.window_hours[1]
        ):
            raise ValueError("at_hours must lie within window_hours.")
        return self

    def grade_of(self, number: float) -> Grade:
        if number < self.poor_below or number > self.poor_above:
            return "poor"
        return "good" if number < self.good_below or self.good_below == math.inf else "fair"

    def grades_between(self, low: float, high: float) -> set[Grade]:
        limits = (self.poor_below, self.good_below, self.poor_above)
        return {self.grade_of(each) for each in (low, high, *limits) if low <= each <= high}


class RuleTable(Frozen):
    periods: dict[PeriodName, Period]
    rules: dict[str, Rule]

    @model_validator(mode="after")
    def _periods_follow_each_other(self) -> Self:
        starts = [period.from_hours for period in self.periods.values()]
        if starts != sorted(starts):
            raise ValueError(f"from_hours must rise through {', '.join(self.periods)}.")
        return self

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr(self).encode()).hexdigest()[:8]

    def period_at(self, hours: float, stage: object) -> PeriodName | None:
        begun = [name for name, period in self.periods.items() if hours >= period.from_hours]
        if "day-4" in begun and stage == "blastocyst":
            return "blastocyst"
        return begun[-1] if begun else None


def load_table(changes: Mapping[str, JsonValue]) -> RuleTable:
    """A rule that a laboratory has changed is called its own, and no longer a guideline's."""
    written = tomllib.loads(Path(__file__).with_name("rules.toml").read_text("utf-8"))
    shipped = RuleTable.model_validate(written)
    try:
        table = RuleTable.model_validate(_overlaid(written, changes))
    except ValidationError as error:
        raise ValueError(" ".join(map(_explained, error.errors()))) from error
    own = {
        name: rule.model_copy(update={"source": LABORATORY})
        for name, rule in table.rules.items()
        if rule != shipped.rules.get(name)
    }
    return table.model_copy(update={"rules": table.rules | own})


def _overlaid(base: object, changes: object) -> object:
    if isinstance(base, Mapping) and isinstance(changes, Mapping):
        return {**base, **{key: _overlaid(base.get(key), value) for key, value in changes.items()}}
    return changes


def _explained(error: Any) -> str:
    path = [part for part in error["loc"] if isinstance(part, str) and part != "[key]"]
    message = error["msg"].removeprefix("Value error, ").rstrip(".")
    if error["type"] == "extra_forbidden":
        kind = RuleTable if len(path) == 1 else Rule if path[0] == "rules" else Period
        nearest = get_close_matches(path[-1], kind.model_fields, 1, 0)[0]
        message = f"There is no such key. Did you mean '{nearest}'?"
    return f"{'.'.join(['plugins', NAME, *path])}: {message}{'' if message[-1] == '?' else '.'}"
