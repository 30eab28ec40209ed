"""The answer where the images settle it: a cavity was seen, or day 6 is over without one."""

from embryonode.sdk import Finding
from embryonode_plugins.blastocyst.daily import Reading
from embryonode_plugins.blastocyst.days import END_OF_DAY_6_HOURS
from embryonode_plugins.blastocyst.findings import PROBABILITY
from embryonode_plugins.blastocyst.sighting import Sighting
from embryonode_plugins.doubts import contradiction
from embryonode_plugins.evidence import frames_of


def is_settled(sighting: Sighting) -> bool:
    return sighting.had_cavity or (sighting.hours or 0) >= END_OF_DAY_6_HOURS


def observed(sighting: Sighting, reading: Reading | None) -> Finding:
    """1 or 0, so that two embryos which both show a blastocyst tie."""
    formed, sure, note = _verdict(sighting)
    evidence, weights = sighting.stage.evidence, tuple[float, ...]()
    if reading:  # The last image decided it, so it comes first whatever its attention.
        evidence = tuple(reversed(reading.days.values()))
        weights = tuple(round(share, 3) for share in reversed(reading.attention.values()))
        note += f" The stage decides this, not the daily model. {reading.in_words}"
    if (start := sighting.findings.get("tSB")) and _rests_on_the_start(sighting):
        evidence, weights = frames_of(start.evidence, sighting.stage.evidence), ()
    return Finding(
        code=PROBABILITY,
        value=float(formed),
        at_hours=sighting.hours,
        confidence=sighting.confidence if sure else None,
        alternatives=() if sure else (float(not formed),),
        evidence=evidence,
        weights=weights,
        note=note,
    )


def _rests_on_the_start(sighting: Sighting) -> bool:
    """The last image alone cannot show that a cavity had formed by the end of day 6."""
    return not sighting.has_cavity or (sighting.hours or 0) > END_OF_DAY_6_HOURS


def _verdict(sighting: Sighting) -> tuple[bool, bool, str]:
    """Whether blastulation began by the end of day 6, whether that is sure, and why."""
    if not sighting.had_cavity:
        note = "Day 6 is over and no cavity is visible. One can still form on day 7."
        if sighting.is_doubtful or "morula" in sighting.stages_before_cavity:
            return False, False, f"{note} A collapsed blastocyst can look like this."
        return False, True, note
    early, late = sighting.began_between()
    if not sighting.has_cavity:
        note = "A cavity was seen earlier, but is not now: a collapse, or another embryo."
        if early >= END_OF_DAY_6_HOURS:
            return False, False, f"{note} It began to form after day 6."
        return True, False, note
    if sighting.is_doubtful:
        return True, False, "A cavity seems visible, but an earlier stage cannot be excluded."
    if early >= END_OF_DAY_6_HOURS:
        return False, True, "A blastocyst is visible, but it began to form after day 6."
    if late > END_OF_DAY_6_HOURS:
        return True, False, "A blastocyst is visible, but it may have begun to form after day 6."
    if sighting.hours is None:
        return True, True, "A blastocyst is visible. The image has no time, so its day is unknown."
    if reason := contradiction(sighting.findings):
        return True, True, f"A blastocyst is visible, but its day is unknown. {reason}"
    return True, True, "A blastocyst is visible."
