"""Reports blastulation as an observation where the images settle it, and else as a forecast."""

from collections.abc import Iterator, Sequence

from embryonode.sdk import Embryo, Finding
from embryonode_plugins.blastocyst import forecast, observation
from embryonode_plugins.blastocyst.daily import Reading, read_days
from embryonode_plugins.blastocyst.days import END_OF_DAY_6_HOURS
from embryonode_plugins.blastocyst.findings import (
    BASIS,
    EXPECTED_TSB,
    FORECAST,
    OBSERVATION,
    PROBABILITY,
)
from embryonode_plugins.blastocyst.learnt import BUNDLE, NAME, Learnt
from embryonode_plugins.blastocyst.sighting import NEEDS, Sighting
from embryonode_plugins.stages import STAGES

_NO_HOURS = "A forecast needs hours post insemination. Give the insemination time or start hour."
_STRANGE = (
    "The last image is unlike those that the model learnt from. Train it on this microscope's."
)
_ONLY_THE_PAPER = "This model reproduces a paper and cannot forecast. Train one without --preset."


class Blastocyst:
    name = NAME
    version = "1"
    needs: Sequence[str] = NEEDS
    provides: Sequence[str] = (PROBABILITY, BASIS.code, EXPECTED_TSB.code)

    def analyse(self, embryo: Embryo) -> Iterator[Finding]:
        if "stage" not in embryo.findings or embryo.findings["stage"].value not in STAGES:
            return  # There is no embryo to speak of, and `stage` says why.
        sighting, model = Sighting(embryo.findings), embryo.model(BUNDLE)
        learnt, hours = Learnt.model_validate(model.extras), sighting.hours

        def read(*, decides: bool) -> Reading | None:
            last = embryo.time_points[sighting.stage.evidence[0]]
            return read_days(model, embryo, last, decides=decides) if learnt.odds else None

        if reason := sighting.conflict:
            yield from _withheld(sighting, reason, PROBABILITY, EXPECTED_TSB.code)
        elif observation.is_settled(sighting):
            yield observation.observed(sighting, read(decides=False))
            yield _basis(sighting, OBSERVATION, FORECAST)
        elif hours is None:
            yield from _withheld(sighting, _NO_HOURS, PROBABILITY, EXPECTED_TSB.code)
        elif reason := sighting.unlike_any(hours, learnt.timings):
            yield from _withheld(sighting, reason, PROBABILITY, EXPECTED_TSB.code)
        else:
            if learnt.odds and (reading := read(decides=True)):
                yield forecast.probability(sighting, hours, reading, learnt.odds)
                yield _basis(sighting, FORECAST, OBSERVATION)
            else:
                reason = _STRANGE if learnt.odds else _ONLY_THE_PAPER
                yield from _withheld(sighting, reason, PROBABILITY)
            if "well-emptied" not in embryo.findings:  # Else there is nothing left to schedule.
                yield forecast.expected_tsb(sighting, hours, learnt.timings)


def _basis(sighting: Sighting, value: str, other: str) -> Finding:
    still_open = sighting.is_doubtful and (sighting.hours or 0) < END_OF_DAY_6_HOURS
    return Finding(
        code=BASIS.code,
        value=value,
        at_hours=sighting.hours,
        alternatives=(other,) if still_open else (),
        evidence=sighting.stage.evidence,
    )


def _withheld(sighting: Sighting, reason: str, *codes: str) -> Iterator[Finding]:
    return (Finding(code=code, withheld=reason, at_hours=sighting.hours) for code in codes)
