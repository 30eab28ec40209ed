"""What an Observation says about its finding."""

import re
from collections.abc import Iterator
from datetime import datetime

from embryonode.domain import signature_wording, wording
from embryonode.domain.results import Report
from embryonode.report import codes
from embryonode.report.fhir.addresses import Json
from embryonode.report.fhir.labels import (
    TERMINOLOGY,
    WITHDRAWN,
    finding_labels,
    practitioner,
    status_of,
)
from embryonode.report.statements import assessed_at, dropped_text, finding_text, preamble
from embryonode.report.versions import key_image, weighted
from embryonode.sdk import Finding, FindingDefinition
from embryonode.sdk.findings import Value


def concept(system: str, code: str, display: str) -> Json:
    return {"coding": [{"system": system, "code": code, "display": display}], "text": display}


def own_concept(term: codes.Concept | FindingDefinition) -> Json:
    return concept(codes.FHIR_SYSTEM, term.code, term.meaning)


def instant(time: datetime) -> str:
    return time.isoformat(timespec="seconds")


def finding_elements(report: Report, finding: Finding) -> Json:
    definition = report.analysis.definition(finding)
    elements: Json = {
        **finding_labels(report, finding),
        "status": status_of(report),
        "code": own_concept(definition),
    }
    standing = signature_wording.standing(report.review, finding)
    if report.review and standing not in ("left", "derived"):
        elements["performer"] = [practitioner(report.review.reviewer)]
    if time := assessed_at(report, finding):
        elements["effectiveDateTime"] = instant(time)
    elements |= _result(finding, definition)
    if finding.alternatives:
        system = f"{TERMINOLOGY}/v3-ObservationInterpretation"
        elements["interpretation"] = [concept(system, "IND", "Indeterminate")]
    components = [*_components(finding, definition), *_evidence(report, finding)]
    components += [_review(standing)] if standing else []
    if said := signature_wording.overruled(report, finding):
        components.append({"code": own_concept(codes.MACHINE_VALUE), **_result(said, definition)})
    if components:
        elements["component"] = components
    return elements | _note(report, finding_text(report, finding))


def withdrawn_elements(report: Report, code: str, *, was_signed: bool) -> Json:
    """For a finding that an earlier version had and this one lacks."""
    reason = dropped_text(report, code)
    return {
        **finding_labels(report, None),
        "status": WITHDRAWN if was_signed else "cancelled",
        "code": {"coding": [{"system": codes.FHIR_SYSTEM, "code": code}], "text": code},
        "dataAbsentReason": absent(reason),
        **({"component": [_review("removed")]} if report.review else {}),
        **_note(report, reason),
    }


def was_removed(observation: Json) -> bool:
    """Whether it is a signer's removal that the chart shows, and not somebody else's."""
    [removed] = own_concept(codes.STANDINGS["removed"])["coding"]
    values = (each.get("valueCodeableConcept", {}) for each in observation.get("component", []))
    return any(removed in each.get("coding", []) for each in values)


def _review(standing: signature_wording.Standing) -> Json:
    value = own_concept(codes.STANDINGS[standing])
    return {"code": own_concept(codes.REVIEW), "valueCodeableConcept": value}


def _result(finding: Finding, definition: FindingDefinition) -> Json:
    if finding.value is None:
        return {"dataAbsentReason": absent(wording.result_text(finding, definition))}
    return _value(finding.value, definition)


def annotated(text: str) -> Json:
    """A note is Markdown, in which a name could otherwise become a link, an image or HTML."""
    return {"note": [{"text": re.sub(r"[\\<\[]", r"\\\g<0>", text)}]}


def _note(report: Report, statement: str) -> Json:
    return annotated(" ".join([*preamble(report), statement]))


def _components(finding: Finding, definition: FindingDefinition) -> Iterator[Json]:
    if finding.interval and definition.unit:
        low, high = (_quantity(end, definition.unit) for end in finding.interval)
        yield {"code": own_concept(codes.INTERVAL), "valueRange": {"low": low, "high": high}}
    if finding.confidence is not None:
        confidence = _quantity(finding.confidence, "1")
        yield {"code": own_concept(codes.CONFIDENCE), "valueQuantity": confidence}
    for alternative in finding.alternatives:
        yield {"code": own_concept(codes.ALTERNATIVE), **_value(alternative, definition)}
    if finding.at_hours is not None:
        yield {"code": own_concept(codes.HOURS), "valueQuantity": _quantity(finding.at_hours, "h")}


def _evidence(report: Report, finding: Finding) -> Iterator[Json]:
    """R4 cannot select a region or a frame, so each component's text names its image."""
    for index, share in weighted(finding):
        code = _on_image(codes.WEIGHT, report, index)
        yield {"code": code, "valueQuantity": _quantity(share, "1")}
    if finding.outline:
        points = " ".join(f"{x:.1f},{y:.1f}" for x, y in finding.outline)
        yield {"code": _on_image(codes.OUTLINE, report, finding.evidence[0]), "valueString": points}


def _on_image(term: codes.Concept, report: Report, index: int) -> Json:
    image, hours = key_image(report, index), report.key_stacks[index].hours_post_insemination
    words = f"{term.meaning}: {image.name}"
    words += "" if image.frame is None else f", frame {image.frame + 1}"
    words += "" if hours is None else f", at {wording.number(hours)} h"
    return own_concept(term) | {"text": wording.printable(words)}


def _value(value: Value, definition: FindingDefinition) -> Json:
    if definition.unit:
        return {"valueQuantity": _quantity(float(value), definition.unit)}
    return {"valueCodeableConcept": own_concept(codes.value_concept(definition, value))}


def _quantity(value: float, unit: str) -> Json:
    return {"value": value, "unit": unit, "system": "http://unitsofmeasure.org", "code": unit}


def absent(reason: str) -> Json:
    return concept(f"{TERMINOLOGY}/data-absent-reason", "unknown", "Unknown") | {"text": reason}
