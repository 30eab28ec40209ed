"""All that a criterion may see of an embryo. Uncertain and withheld findings are not in it."""

from dataclasses import dataclass
from typing import Literal, Self

from embryonode.domain import wording
from embryonode.domain.cohort import Member
from embryonode.domain.disagreements import BEFORE_BLASTOCYST
from embryonode.sdk import Facts, Finding
from embryonode.sdk.standard import STAGE

Development = Literal["before", "begun", "early", "full"]
"""Towards a blastocyst. With "begun", whether it is early or full is not known."""


@dataclass(frozen=True)
class Evidence:
    facts: Facts
    findings: dict[str, Finding]

    @classmethod
    def of(cls, member: Member) -> Self:
        found = member.analysis.findings if member.analysis else ()
        certain = (each for each in found if not (each.withheld or each.alternatives))
        return cls(member.specimen.facts, {each.code: each for each in certain})

    def value(self, code: str) -> int | float | str | None:
        return self.findings[code].value if code in self.findings else None

    @property
    def development(self) -> Development | None:
        """By the stage or, where that is uncertain, by the findings that are not."""
        stage, expansion = self.value("stage"), self.value("gardner-expansion")
        if stage is not None:
            known: dict[object, Development] = {"early-blastocyst": "early", "blastocyst": "full"}
            return "before" if stage in BEFORE_BLASTOCYST else known.get(stage)
        if "tB" in self.findings or expansion in (3, 4, 5, 6):
            return "full"
        if expansion:
            return "early"
        basis, chance = self.value("blastocyst-basis"), self.value("blastocyst-probability")
        if "tSB" in self.findings or (basis, chance) == ("observation", 1):
            return "begun"
        # That it is no blastocyst yet is too little: it would tie with every cleavage stage.
        return "before" if basis == "forecast" and "video-grade" in self.findings else None

    @property
    def sighting(self) -> Finding | None:
        """The finding that says what it looked like, and when."""
        codes = ("stage", "gardner-expansion", "blastocyst-basis")
        return next((self.findings[code] for code in codes if code in self.findings), None)

    @property
    def stage_text(self) -> str:
        """Such as "4 cells at 44 h"."""
        names = {"full": "full blastocyst", "early": "early blastocyst", "begun": "blastocyst"}
        name = names.get(self.development or "", "no blastocyst")
        if self.development == "before" and (stage := self.value("stage")):
            name = STAGE.choice(stage).meaning
        hours = self.sighting.at_hours if self.sighting else None
        return name.lower() + ("" if hours is None else f" at {wording.number(hours)} h")
