"""The node's codes as a FHIR CodeSystem."""

import json
from collections.abc import Iterable
from importlib.resources import files
from typing import Any

from embryonode.report import codes
from embryonode.sdk import FindingDefinition

PUBLISHED = files("embryonode.report.fhir") / "CodeSystem-embryonode.json"
"""With the built-in plugins' findings, which only importing those plugins could otherwise tell."""

_PROPERTIES = {
    "kind": ("code", "One of finding, value (of a finding) and term (of the report itself)"),
    "value-of": ("code", "The finding that can take this value"),
    "unit": ("string", "The UCUM unit of a numeric finding"),
    "dicom-code": ("string", f"The Code Value in the DICOM scheme {codes.DICOM_SCHEME}"),
}


def code_system(definitions: Iterable[FindingDefinition]) -> dict[str, Any]:
    concepts = []
    for each in definitions:
        own = {"kind": "finding", "unit": each.unit, "dicom-code": each.dicom_code}
        concepts.append(_concept(each, own))
        for choice in each.choices:
            own = {"kind": "value", "value-of": each.code, "dicom-code": choice.dicom_code}
            concepts.append(_concept(codes.value_concept(each, choice.value), own))
    concepts += [_concept(each, {"kind": "term"}) for each in codes.TERMS]
    return {
        "resourceType": "CodeSystem",
        "id": "embryonode",
        "url": codes.FHIR_SYSTEM,
        "name": "Embryonode",
        "title": "Embryonode findings and report terms",
        "status": "active",
        "description": "Findings about IVF embryos, their values, and the terms of a report. "
        f"HL7 v2 messages use the same codes, in the coding system {codes.HL7_SYSTEM}.",
        "caseSensitive": True,
        "content": "fragment",  # Any plugin can add findings.
        "property": [
            {"code": code, "description": description, "type": kind}
            for code, (kind, description) in _PROPERTIES.items()
        ],
        "concept": concepts,
    }


def codes_in(system: dict[str, Any]) -> set[str]:
    return {each["code"] for each in system["concept"]}


def published_codes() -> set[str]:
    return codes_in(json.loads(PUBLISHED.read_bytes()))


def _concept(
    term: codes.Concept | FindingDefinition, properties: dict[str, str | None]
) -> dict[str, Any]:
    return {
        "code": term.code,
        "display": term.meaning,
        "property": [
            {"code": code, f"value{_PROPERTIES[code][0].title()}": value}
            for code, value in properties.items()
            if value
        ],
    }
