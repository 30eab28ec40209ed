"""The findings as the review panel lists them. All that would be signed is in plain view."""

from dataclasses import dataclass

from embryonode.domain import wording
from embryonode.domain.blinding import is_grade
from embryonode.domain.case import Case
from embryonode.domain.following import DURATIONS, EVENTS
from embryonode.domain.review import Changes
from embryonode.domain.stages import BLASTOCYSTS
from embryonode.sdk import Finding, FindingDefinition
from embryonode.sdk.standard import GARDNER_PARTS

_OF_A_BLASTOCYST = ("gardner", *GARDNER_PARTS, "quality")


@dataclass(frozen=True)
class Row:
    definition: FindingDefinition
    finding: Finding | None
    typed: str
    removed: bool
    hidden: bool
    """By blind mode."""

    @property
    def code(self) -> str:
        return self.definition.code

    @property
    def value(self) -> str:
        value = self.finding.value if self.finding else None
        return "" if value is None else wording.value_text(value, self.definition)

    @property
    def others(self) -> str:
        return wording.alternatives_text(self.finding, self.definition) if self.finding else ""

    @property
    def unit(self) -> str:
        return wording.value_text(0, self.definition).removeprefix("0").strip()

    @property
    def untouched(self) -> str:
        """What signing does with it if nothing is entered."""
        if self.finding is None:
            return "Not given"
        if self.finding.withheld:
            return "Leave withheld"
        return "Leave uncertain" if self.others else "Confirm"

    @property
    def options(self) -> dict[str, str]:
        """A draft from the API may hold any text, and the panel must not drop it unseen."""
        known = {str(each.value): each.meaning for each in self.definition.choices}
        return known | ({self.typed: self.typed} if self.typed not in ("", *known) else {})

    @property
    def is_event(self) -> bool:
        return self.code in EVENTS

    @property
    def is_derived(self) -> bool:
        return self.code in DURATIONS


@dataclass(frozen=True)
class Rows:
    main: list[Row]
    times: list[Row]
    others: list[Row]
    """Those that nobody has given."""

    @property
    def all(self) -> list[Row]:
        return [*self.main, *self.times, *self.others]


def rows_of(case: Case, changes: Changes) -> Rows:
    rows = Rows([], [], [])
    found = {each.code: each for each in case.analysis.findings} if case.analysis else {}
    stage = found.get("stage")
    stages = {stage.value, *stage.alternatives} if stage else {None}
    may_be_graded = not stages.isdisjoint((None, *BLASTOCYSTS))
    for definition in sorted(case.definitions, key=_order):
        code, typed = definition.code, changes.values.get(definition.code, "")
        hidden = case.blinded and is_grade(code)
        row = Row(definition, found.get(code), str(typed), code in changes.removed, hidden)
        is_asked_for = may_be_graded if code in _OF_A_BLASTOCYST else hidden and definition.choices
        if row.is_derived:
            rows.times.extend([row] if row.value else [])
        elif row.is_event:
            rows.times.append(row)
        elif row.finding or row.typed or is_asked_for or code == "stage":
            rows.main.append(row)
        else:
            rows.others.append(row)
    return rows


def _order(definition: FindingDefinition) -> tuple[bool, bool]:
    return definition.code != "stage", not is_grade(definition.code)
