"""What staging saw, put as the question that matters here: is there a cavity?"""

from collections.abc import Mapping
from dataclasses import dataclass

from embryonode.sdk import Finding
from embryonode_plugins.blastocyst.days import END_OF_DAY_6_HOURS
from embryonode_plugins.blastocyst.learnt import StageTiming
from embryonode_plugins.doubts import CONTRADICTIONS, ENDS_OTHERWISE, contradiction
from embryonode_plugins.stages import FIRST_WITH_CAVITY, STAGES, WITH_CAVITY

_OPENS = {"8+-cell": "t8", "morula": "tM"}
NEEDS = ("stage", *_OPENS.values(), "tSB", *CONTRADICTIONS, "well-emptied")
_SHARPLY_TIMED_HOURS = 8.0


@dataclass(frozen=True)
class Sighting:
    """The last image that shows the embryo."""

    findings: Mapping[str, Finding]

    @property
    def stage(self) -> Finding:
        return self.findings["stage"]

    @property
    def hours(self) -> float | None:
        return self.stage.at_hours

    @property
    def has_cavity(self) -> bool:
        return self.stage.value in WITH_CAVITY

    @property
    def had_cavity(self) -> bool:
        """In this image or an earlier one: staging gives a tSB, timed or not, once it sees one."""
        return self.has_cavity or "tSB" in self.findings

    @property
    def conflict(self) -> str | None:
        """Why an image without a cavity settles nothing, and supports no forecast."""
        if self.has_cavity:
            return None
        disagrees = not self.had_cavity and ENDS_OTHERWISE in (self.stage.note or "")
        return contradiction(self.findings) or (ENDS_OTHERWISE if disagrees else None)

    @property
    def is_doubtful(self) -> bool:
        """One of the stages that cannot be excluded lies across the start of blastulation."""
        return any((each in WITH_CAVITY) != self.has_cavity for each in self.stage.alternatives)

    @property
    def confidence(self) -> float | None:
        """Staging's is that of one stage. With alternatives, it is not that of the cavity."""
        return None if self.stage.alternatives else self.stage.confidence

    @property
    def stages_before_cavity(self) -> list[str]:
        named = (self.stage.value, *self.stage.alternatives)
        return [str(each) for each in named if each in STAGES[:FIRST_WITH_CAVITY]]

    def began_between(self) -> tuple[float, float]:
        """The hours that bound the start of a cavity that was seen."""
        start = self.findings.get("tSB")
        if start and start.interval:
            return start.interval
        return 0, END_OF_DAY_6_HOURS if self.hours is None else self.hours

    def entry(self, stage: str) -> Finding | None:
        """The event that opened a stage, unless the images time it only loosely."""
        event = self.findings.get(_OPENS.get(stage, ""))
        if event and event.interval:
            return event if event.interval[1] - event.interval[0] <= _SHARPLY_TIMED_HOURS else None
        return None

    def unlike_any(self, hours: float, timings: Mapping[str, StageTiming]) -> str | None:
        """Why no embryo that was learnt from can speak for this one."""
        early, late = timings[str(self.stage.value)].usual_hours
        if hours > late:
            return (
                f"At {hours:.0f} h the {self.stage.value} stage is far behind the embryos that the "
                "model learnt from. The embryo may have arrested: review the images."
            )
        if hours < early:
            return (
                f"At {hours:.0f} h the {self.stage.value} stage is far ahead of the embryos that "
                "the model learnt from. Check the insemination time and the stage."
            )
        return None
