"""Joins a model's classes to a standard finding, or defines the model's own."""

import hashlib
import re
from collections.abc import Sequence

from pydantic import ValidationError

from embryonode.sdk import STANDARD_FINDINGS, Choice, FindingDefinition
from embryonode_plugins.classifier.manifest import Manifest, ModelError, suggestion

Class = str | int
_STANDARD = {definition.code: definition for definition in STANDARD_FINDINGS}
_GRADES = ("gardner", "gardner-expansion", "gardner-icm", "gardner-te", "quality", "video-grade")


def define(manifest: Manifest, classes: Sequence[Class]) -> FindingDefinition:
    code, meaning = manifest.finding, manifest.meaning
    if len({spelling(each) for each in classes}) < len(classes):
        raise ModelError(f"The classes {list(classes)} name one class twice.")
    if code in _GRADES:
        if meaning:
            raise ModelError(f"'{code}' is standard. Leave `meaning` out, or choose a new code.")
        return _STANDARD[code]
    if code in _STANDARD:
        raise ModelError(
            f"'{code}' cannot come from a classifier without code. Use one of "
            f"{', '.join(_GRADES)}, or a code of your own with its `meaning`."
        )
    if not meaning:
        raise ModelError(
            f"'{code}' is no standard finding.{suggestion(code, _GRADES)} "
            "For a finding of your own, give its `meaning`."
        )
    try:
        choices = tuple(
            Choice(value=each, meaning=str(each), dicom_code=_dicom_code(f"{code}-{each}"))
            for each in classes
        )
    except ValidationError:
        raise ModelError("A class's name is 1 to 64 characters, with no backslash.") from None
    return FindingDefinition(
        code=code, meaning=meaning, dicom_code=_dicom_code(code), choices=choices
    )


def values_of(classes: Sequence[Class], definition: FindingDefinition) -> tuple[Class, ...]:
    """The finding's value for each output."""
    values = {spelling(each): each for each in open_to_a_model(definition)}
    for each in classes:
        if spelling(each) not in values:
            raise ModelError(
                f"The class {each!r} is no value of '{definition.code}'. In `classes`, name each "
                f"output in order as one of {', '.join(map(str, values.values()))}."
            )
    return tuple(values[spelling(each)] for each in classes)


def open_to_a_model(definition: FindingDefinition) -> list[Class]:
    """Only a person gives Gardner's D."""
    is_gardner = definition.code in _GRADES and definition.code.startswith("gardner")
    return [c.value for c in definition.choices if not (is_gardner and "D" in str(c.value))]


def spelling(name: Class) -> str:
    return str(name).strip().casefold()


def _dicom_code(name: str) -> str:
    """It depends on the name alone, so a chart's codes survive a model with other classes."""
    if re.fullmatch(r"[A-Za-z0-9_.-]{1,16}", name):
        return name.upper()
    start = re.sub(r"[^A-Za-z0-9-]", "", name)[:9]
    return f"{start}-{hashlib.sha256(name.encode()).hexdigest()[:6]}".upper()
