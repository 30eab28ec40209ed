"""All that a criterion may see of an embryo: the values that its findings leave open."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from embryonode.domain import wording
from embryonode.domain.cohort import Member
from embryonode.domain.stages import BLASTOCYSTS, STAGES
from embryonode.sdk import Facts, Finding, FindingDefinition
from embryonode.sdk.findings import Value
from embryonode.sdk.standard import EVENT_TIMES, STAGE

EARLY, FULL = BLASTOCYSTS
CONTRADICTIONS = {
    "implausible-timing": "It developed too fast to be true",
    "stage-reversal": "Its stage runs backwards",
}
_END_OF_DAY_3_HOURS = 84
_EVENTS = {each.code for each in EVENT_TIMES}
_NEED_THE_CLOCK = {*_EVENTS, "video-grade", "blastocyst-probability"}


@dataclass(frozen=True)
class Evidence:
    member: Member
    """For the remarks beside its rank. A criterion reads only what follows."""
    findings: dict[str, Finding]
    """Those that exclude something. After a contradiction, none has or rests on a time."""
    passed_by: dict[str, float]
    """For an event that came before the first image, that image's hour."""

    @classmethod
    def of(cls, member: Member) -> Self:
        if (analysis := member.analysis) is None:
            return cls(member, {}, {})
        found = analysis.findings
        if any(each.code in CONTRADICTIONS and not each.withheld for each in found):
            timeless = (each for each in found if each.code not in _NEED_THE_CLOCK)
            found = tuple(each.model_copy(update={"at_hours": None}) for each in timeless)
        telling = {
            each.code: each
            for each in found
            if not each.withheld
            and (not each.alternatives or _excludes_a_choice(each, analysis.definition(each)))
        }
        passed_by = {
            each.code: each.at_hours
            for each in found
            if each.code in _EVENTS and each.withheld and each.at_hours is not None
        }
        return cls(member, telling, passed_by)

    @property
    def facts(self) -> Facts:
        return self.member.specimen.facts

    def possible(self, code: str) -> set[Value | None]:
        """Empty if nothing is known."""
        finding = self.findings.get(code)
        return {finding.value, *finding.alternatives} if finding else set()

    def value(self, code: str) -> Value | None:
        """Only if it is certain."""
        return self.findings[code].value if len(self.possible(code)) == 1 else None

    def text(self, code: str) -> str:
        """Such as "A or B"."""
        return " or ".join(sorted(map(str, self.possible(code))))

    @cached_property
    def stages(self) -> tuple[str, ...]:
        """Those that it can be at, earliest first. Other findings may narrow an uncertain stage."""
        seen = self.possible("stage")
        if "empty" in seen:
            return ()
        stages = tuple(each for each in STAGES if each in seen) or STAGES
        expansions = self.possible("gardner-expansion")
        observed = self.value("blastocyst-basis"), self.value("blastocyst-probability")
        # A morula can be given expansion 1, so a low expansion proves no cavity.
        for holds, allowed in (
            ("tB" in self.findings or (expansions and expansions <= {3, 4, 5, 6}), (FULL,)),
            ("tSB" in self.findings or observed == ("observation", 1), BLASTOCYSTS),
            (expansions and expansions <= {1, 2}, STAGES[:-1]),
        ):
            if holds:
                stages = tuple(each for each in stages if each in allowed) or stages
        # Nobody could beat one that may be the worst or the best for its age, so it would be first.
        best = "8+-cell" if self.hours is not None and self.hours < _END_OF_DAY_3_HOURS else EARLY
        return () if STAGES[0] in stages and stages[-1] in STAGES[STAGES.index(best) :] else stages

    @property
    def is_blastocyst(self) -> bool:
        return bool(self.stages) and self.stages[0] in BLASTOCYSTS

    @property
    def is_before_blastocyst(self) -> bool:
        return bool(self.stages) and self.stages[-1] not in BLASTOCYSTS

    @property
    def sighting(self) -> Finding | None:
        """The finding that says what it looked like, and when."""
        codes = ("stage", "gardner-expansion", "blastocyst-basis")
        return next((self.findings[code] for code in codes if code in self.findings), None)

    @property
    def hours(self) -> float | None:
        return self.sighting.at_hours if self.sighting else None

    @property
    def stage_text(self) -> str:
        """Such as "4 cells at 44 h", or "between 4 cells and morula at 68 h"."""
        names = [
            "full blastocyst" if each == FULL else STAGE.choice(each).meaning.lower()
            for each in self.stages
        ]
        name = f"between {names[0]} and {names[-1]}" if len(names) > 2 else " or ".join(names)
        return name + ("" if self.hours is None else f" at {wording.number(self.hours)} h")


def _excludes_a_choice(finding: Finding, definition: FindingDefinition) -> bool:
    """A number's alternatives mark a doubt and bound nothing, so it never does."""
    choices = {each.value for each in definition.choices} - {"empty"}
    if finding.code.startswith("gardner"):  # No model knows D, so none can have excluded it.
        choices = {each for each in choices if "D" not in str(each)}
    return bool(choices - {finding.value, *finding.alternatives})
