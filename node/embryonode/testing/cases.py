"""The embryos of the contract, and what an honest answer about each cannot hold."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from embryonode.domain.embryo import EmbryoRecord
from embryonode.sdk import Finding
from embryonode.testing.samples import Sample, simulated
from embryonode.testing.verdicts import Verdict

EMPTY_WELL, OWN = "an empty well", "your embryos"
_HOURS = (18, 31, 44, 68, 100, 118)
"""From the zygote to the expanded blastocyst."""
_TIME_UNITS = {"s", "min", "h", "d"}
_LENGTH_UNITS = {"nm", "um", "mm", "cm", "m", "pL", "nL", "pl", "nl"}


@dataclass(frozen=True)
class Case:
    check: str
    name: str
    embryo: Sample | Path
    if_it_fails: str
    """Advice for a plugin that raises on this embryo and not on all."""
    forbids: Callable[[Finding], bool] = lambda finding: False
    if_it_guesses: str = ""
    share_of_time_limit: float = 0.25
    """These have a few images, and the node's limit must also do for some thousands."""

    def fault_in(self, finding: Finding, record: EmbryoRecord) -> Verdict | None:
        hours = {stack.hours_post_insemination for stack in record.stacks}
        if finding.at_hours is not None and finding.at_hours not in hours:
            return Verdict(
                "failed",
                f"On {self.name}, '{finding.code}' is dated {finding.at_hours:g} h, the time of no "
                "image.",
                "Pass `at_hours=point.hours` as it is, even where that is None.",
            )
        if finding.value is not None and self.forbids(finding):
            unit = "" if finding.unit in (None, "1") else f" {finding.unit}"
            detail = f"On {self.name}, it gave '{finding.code}' the value {finding.value!r}{unit}."
            return Verdict("failed", detail, self.if_it_guesses)
        return None


@cache
def simulated_cases() -> tuple[Case, ...]:
    """They share images, which is quick and exposes a `remember` key that leaves out the hours."""
    recording, seven_planes = simulated(_HOURS), simulated(_HOURS[-1], planes=7)
    # With a last image of its own, it cannot hide what the recording without times would show.
    unscaled = Sample([*recording.stacks[:-1], *seven_planes.stacks], _HOURS)
    stills = (
        Case(
            "a still",
            f"a still at {hours} h",
            Sample([stack], [hours], recording.pixel_size_um),
            "An embryo may have one time point with one plane, at any stage. Withhold or yield "
            "nothing where the plugin does not apply.",
        )
        for hours, stack in zip(_HOURS, recording.stacks, strict=True)
    )
    return (
        *stills,
        Case(
            "a stack",
            "a stack of 7 planes",
            seven_planes,
            "`point.planes()` may hold any number of planes. `point.image()` fuses them into one.",
        ),
        Case(
            "a recording",
            "a recording",
            recording,
            "`embryo.time_points` may hold any number of time points, at uneven intervals.",
        ),
        Case(
            EMPTY_WELL,
            EMPTY_WELL,
            simulated(empty=True),
            "Test `point.location().fault` first: with no embryo, the outline is empty.",
            lambda finding: finding.code != "well-emptied" and finding.value != "empty",
            "Withhold or yield nothing where `point.location().fault` is set.",
        ),
        Case(
            "missing times",
            "a recording without times",
            recording.without_times(),
            "`point.hours` may be None. Withhold what depends on it.",
            lambda finding: bool(_units(finding) & _TIME_UNITS),
            "Withhold a time or a rate where `point.hours` is None. Never assume an interval.",
        ),
        Case(
            "missing pixel size",
            "a recording without a pixel size",
            unscaled,
            "`point.pixel_size_um` may be None. Withhold what depends on it.",
            lambda finding: bool(_units(finding) & _LENGTH_UNITS),
            "Withhold a size where `point.pixel_size_um` is None. Never assume a scale.",
        ),
    )


def own_case(path: Path) -> Case:
    advice = "Images may have any size, and be grey or RGB. Hours and pixel size may be None."
    return Case(OWN, str(path), path, advice, share_of_time_limit=1)


def _units(finding: Finding) -> set[str]:
    """The atoms of a UCUM expression such as um2/h, without its {annotations}."""
    return set(re.findall(r"[A-Za-z]+", re.sub(r"\{.*?\}", "", finding.unit or "")))
