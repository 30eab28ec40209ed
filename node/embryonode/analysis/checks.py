"""Calls an analyser, and trusts nothing that it returns."""

import re
from collections.abc import Iterable, Mapping

import numpy as np

from embryonode.analysis import gardner
from embryonode.intake.assembly.shots import CULTURE_HOURS
from embryonode.sdk import (
    Analyser,
    BatchPredictor,
    Embryo,
    Finding,
    FindingDefinition,
    Floats,
    Pixels,
)
from embryonode.sdk.offers import PluginError
from embryonode.sdk.standard import EVENT_TIMES, SIZES

_MAX_BYTES = 256 << 10
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")
_ANY_NUMBER, _ANY_PIXEL = (-1e15, 1e15), (-1e5, 1e5)
_RANGES: dict[str, tuple[float, float]] = {
    **{each.code: CULTURE_HOURS for each in EVENT_TIMES},
    **{each.code: (0, _ANY_NUMBER[1]) for each in SIZES},
    "blastocyst-probability": (0, 1),
}
"""They catch minutes given for hours, and per cent for a probability."""


def checked_findings(
    analyser: Analyser, embryo: Embryo, definitions: Mapping[str, FindingDefinition]
) -> dict[str, Finding]:
    checked: dict[str, Finding] = {}
    returned: object = analyser.analyse(embryo)
    if isinstance(returned, Finding) or not isinstance(returned, Iterable):
        raise PluginError("`analyse` must yield its findings, or return a list of them.")
    for each in returned:
        if not isinstance(each, Finding):
            raise PluginError(f"It returned a {type(each).__name__}, which is not a Finding.")
        # Validated anew, because `model_copy` and `model_construct` skip validation.
        finding = Finding(**dict(each) | {"plugin": analyser.name})
        if finding.code not in analyser.provides:
            raise PluginError(f"It returned '{finding.code}', which is not in its `provides`.")
        if finding.code in checked:
            raise PluginError(f"It returned '{finding.code}' twice.")
        checked[finding.code] = _fit_for_a_report(finding, definitions[finding.code], embryo)
    return gardner.completed(checked, analyser.provides)


def _fit_for_a_report(finding: Finding, definition: FindingDefinition, embryo: Embryo) -> Finding:
    """What passes here cannot fail a later plugin, or the writing of the report."""
    code, points = finding.code, embryo.time_points
    if not all(0 <= index < len(points) for index in finding.evidence):
        raise PluginError(f"The evidence for '{code}' is not among the time points.")
    definition.check(finding)
    if len(finding.withheld or "") > 2000 or len(finding.model_dump_json()) > _MAX_BYTES:
        raise PluginError(f"'{code}' is too long for a report. Shorten its reason or lists.")
    for text in filter(None, (finding.withheld, finding.note)):
        if text.isspace() or _CONTROL_CHARACTER.search(text):
            raise PluginError(f"The words for '{code}' are blank, or hold a control character.")
    _check_ranges(finding)
    stamp: dict[str, object] = {"unit": definition.unit}
    if definition.choices and finding.value is not None:  # numpy's 4 arrives as 4.0.
        value, *others = (
            definition.choice(v).value for v in (finding.value, *finding.alternatives)
        )
        stamp |= {"value": value, "alternatives": tuple(dict.fromkeys(others))}
    if code == "stage":  # Later plugins judge the image that was staged.
        dated = [each.index for each in points if each.hours == finding.at_hours]
        evidence = finding.evidence or (max(dated, default=len(points) - 1),)
        hours = points[evidence[0]].hours if finding.at_hours is None else finding.at_hours
        stamp |= {"evidence": evidence, "at_hours": hours}
    return finding.model_copy(update=stamp)


def _check_ranges(finding: Finding) -> None:
    shown = finding.evidence_map
    corners = [number for corner in finding.outline for number in corner]
    for what, numbers, (low, high) in (
        ("value", (finding.value, *finding.alternatives), _RANGES.get(finding.code, _ANY_NUMBER)),
        ("interval", finding.interval or (), _ANY_NUMBER),
        ("at_hours", (finding.at_hours,), CULTURE_HOURS),
        ("outline", corners, _ANY_PIXEL),
        ("evidence_map", (shown.left, shown.top, shown.side) if shown else (), _ANY_PIXEL),
    ):
        if not all(low <= each <= high for each in numbers if isinstance(each, int | float)):
            raise PluginError(
                f"The `{what}` of '{finding.code}' is out of range: use {low:g} to {high:g}."
            )


def checked_chances(
    analyser: BatchPredictor, embryo: Embryo, finding: Finding, crops: Pixels
) -> Floats:
    chances = np.asarray(analyser.predict_batch(embryo, finding, crops), np.float32)
    # A sum of probabilities can pass 1 by a rounding error.
    if chances.shape != (len(crops),) or not np.all((chances >= 0) & (chances <= 1.001)):
        raise PluginError("`predict_batch` must give one probability, from 0 to 1, for each crop.")
    return chances
