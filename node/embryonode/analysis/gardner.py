"""A Gardner grade and its parts are one judgement, whichever of them a grader gives."""

from collections.abc import Collection, Mapping

from embryonode.domain.gardner import parts_of
from embryonode.sdk import Finding
from embryonode.sdk.offers import PluginError
from embryonode.sdk.standard import GARDNER_PARTS

GRADE, PARTS = "gardner", GARDNER_PARTS


def implied_parts(provides: Collection[str]) -> list[str]:
    """Those that the node reads from the written grade, since ranks rest on the parts."""
    return [part for part in PARTS if GRADE in provides and part not in provides]


def completed(findings: Mapping[str, Finding], provides: Collection[str]) -> dict[str, Finding]:
    """With the implied parts. Raises `PluginError` if the grader contradicts itself."""
    for each in filter(None, map(findings.get, (GRADE, *PARTS))):
        if any("D" in str(value) for value in (each.value, *each.alternatives)):
            raise PluginError(f"Its '{each.code}' names the letter D, which only a person gives.")
    whole, grade = dict(findings), findings.get(GRADE)
    if grade is None or grade.value is None:
        return whole
    for code, mark in parts_of(grade.value).items():
        if code in implied_parts(provides):
            others = (parts_of(each).get(code, mark) for each in grade.alternatives)
            whole[code] = Finding(
                code=code,
                value=mark,
                alternatives=tuple(dict.fromkeys(each for each in others if each != mark)),
                **grade.model_dump(include={"at_hours", "evidence", "plugin"}),
            )
        elif code in findings and findings[code].value not in (None, mark):
            raise PluginError(
                f"Its '{GRADE}' is {grade.value}, which contradicts its '{code}', "
                f"{findings[code].value}."
            )
    return whole
