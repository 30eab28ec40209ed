"""Reads a finding's value as a person types it, or points at it in a recording."""

import re
import unicodedata
from collections.abc import Sequence

from embryonode.domain import wording
from embryonode.domain.embryo import EmbryoRecord
from embryonode.domain.following import EVENTS
from embryonode.domain.review import ReviewError
from embryonode.sdk import FindingDefinition
from embryonode.sdk.findings import Value

_LIMITS = {
    **dict.fromkeys((*EVENTS, "well-emptied", "tSB-forecast"), (1, 240)),
    "blastocyst-probability": (0, 1),
    "diameter": (10, 1000),
    "area": (100, 1_000_000),
}
_LARGEST = 1e15
_NUMBER = re.compile(r"[-+]?([0-9]{1,15}([.,][0-9]{0,17})?|[.,][0-9]{1,17})")
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}(,[0-9]{3})+")
_CHOICES_NAMED = 12


def definition_of(code: str, definitions: Sequence[FindingDefinition]) -> FindingDefinition:
    if found := next((each for each in definitions if each.code == code), None):
        return found
    raise ReviewError(f"This embryo can have no finding called '{_quoted(code)}'.")


def parsed(typed: Value, definition: FindingDefinition) -> Value:
    """Raises `ReviewError` unless it fits the definition."""
    text = unicodedata.normalize("NFKC", str(typed)).strip()
    if definition.choices:
        return _choice(text, definition)
    number = _number(text, definition) if isinstance(typed, str) else typed
    low, high = _LIMITS.get(definition.code, (-_LARGEST, _LARGEST))
    if not low <= number <= high:
        raise ReviewError(
            f"{definition.meaning} must be from {wording.number(low)} to "
            f"{wording.value_text(high, definition)}, not {_quoted(text)}.",
            definition.code,
        )
    return float(number)


def hours_at(code: str, frame: int, record: EmbryoRecord) -> float:
    if code not in EVENTS:
        raise ReviewError(f"Only a division can be set at a frame, and not '{_quoted(code)}'.")
    if not 0 <= frame < len(record.stacks):
        raise ReviewError(f"There is no time point {frame}: it has {len(record.stacks)}.", code)
    if (hours := record.stacks[frame].hours_post_insemination) is None:
        raise ReviewError("That image's hour is not known. Give the insemination time.", code)
    return round(hours, 2)


def _choice(text: str, definition: FindingDefinition) -> Value:
    values = [each.value for each in definition.choices]
    exact = [each for each in values if str(each) == text]
    loose = [each for each in values if str(each).casefold() == text.replace(" ", "").casefold()]
    if len(found := exact or loose) == 1:
        return found[0]
    allowed = ", ".join(map(str, values[:_CHOICES_NAMED]))
    more = " and so on" if len(values) > _CHOICES_NAMED else ""
    raise ReviewError(
        f"{definition.meaning} cannot be '{_quoted(text)}'. Use one of {allowed}{more}.",
        definition.code,
    )


def _number(text: str, definition: FindingDefinition) -> float:
    if definition.unit != "1":
        text = text.removesuffix(definition.unit or "").rstrip()
    if definition.unit != "h" and _THOUSANDS.fullmatch(text):
        raise ReviewError(
            f"'{text}' could be thousands or a fraction. Write it without the comma.",
            definition.code,
        )
    if not _NUMBER.fullmatch(text):
        raise ReviewError(
            f"{definition.meaning} is a number such as 25.5, not '{_quoted(text)}'.",
            definition.code,
        )
    return float(text.replace(",", "."))


def _quoted(text: str) -> str:
    return wording.printable(text[:48])
