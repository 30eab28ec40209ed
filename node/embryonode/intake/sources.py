"""A profile's way of pointing at a value in a header.

PatientID                                    an attribute
(0011,1010)                                  the same, by tag
SpecimenDescriptionSequence.SpecimenUID      inside a sequence's first item
AcquisitionContextSequence[DCM 112708]       the value of the content item of that name
ContentDate+ContentTime                      values joined; all must be present
SeriesDescription ~ well (\\d+)               what a regular expression's group finds in a value
"""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from pydicom.datadict import keyword_dict, tag_for_keyword

from embryonode.imaging.dicom.elements import Elements

_STEP = r"(?:\w+|\([0-9A-Fa-f]{4},[0-9A-Fa-f]{4}\))"
_PATH = re.compile(rf"({_STEP}(?:\.{_STEP})*)(?:\[(\S+) (\S+)\])?")
_IN_MILLIMETRES = {tag_for_keyword(each) for each in ("PixelSpacing", "SliceLocation")}
_LONGEST_DESCRIPTION = 1024  # A site's pattern may take far more than linear time.

Concept = tuple[str, str]
"""A coding scheme and a code value."""


class Value(NamedTuple):
    text: str
    unit: str | None = None
    """UCUM, where the standard or the content item states one."""


@dataclass(frozen=True)
class Path:
    tags: tuple[int, ...]
    concept: Concept | None


@cache
def parse(source: str) -> tuple[tuple[Path, ...], re.Pattern[str] | None]:
    """Raise `ValueError` where the source is misspelt."""
    joined, tilde, pattern = source.partition("~")
    paths = []
    for part in joined.split("+"):
        if not (found := _PATH.fullmatch(part.strip())):
            raise ValueError(f"'{source}' is not an attribute, a path or a content item")
        concept = (found[2], found[3]) if found[2] else None
        paths.append(Path(tuple(map(_tag, found[1].split("."))), concept))
    return tuple(paths), _compiled(pattern.strip()) if tilde else None


def _compiled(pattern: str) -> re.Pattern[str]:
    try:
        compiled = re.compile(pattern, re.IGNORECASE)
    except re.error as error:
        raise ValueError(f"'{pattern}' is not a regular expression: {error}") from None
    if compiled.groups != 1:
        raise ValueError(f"'{pattern}' must have one group, in brackets, around the value")
    return compiled


def well_formed(source: str) -> str:
    """For pydantic."""
    parse(source)
    return source


@cache
def _tag(step: str) -> int:
    if step.startswith("("):
        return int(step[1:5] + step[6:10], 16)
    if (tag := tag_for_keyword(step)) is None:
        raise ValueError(f"'{step}' is not a DICOM keyword")
    return tag


class Header:
    """A data set that answers to sources."""

    def __init__(self, elements: Elements) -> None:
        self._elements = elements
        self._content_items: dict[tuple[int, ...], dict[Concept, Value]] = {}

    def first(self, *sources: str) -> Value | None:
        """The value of the first source that has one."""
        for source in sources:
            paths, pattern = parse(source)
            value = self._follow(paths[0])
            for path in paths[1:]:
                more = self._follow(path)
                value = value and more and Value(value.text + more.text, value.unit)
            if value and pattern:
                value = _found_in(value.text, pattern)
            if value:
                return value
        return None

    def text(self, *sources: str) -> str:
        if len(sources) == 1 and (tag := keyword_dict.get(sources[0])):  # The usual case.
            return self._elements.text(tag)
        value = self.first(*sources)
        return value.text if value else ""

    def descriptions_disagree(self, *sources: str) -> bool:
        """Whether one pattern finds different values in different places."""
        found = {(pattern, self.text(each)) for each in sources if (pattern := parse(each)[1])}
        patterns = [pattern for pattern, text in found if text]
        return len(set(patterns)) < len(patterns)

    def count_items(self, keyword: str) -> int:
        return len(self._elements.sequences.get(_tag(keyword), ()))

    def is_one_of(self, source: str, values: Iterable[str]) -> bool:
        """In any letter case. "" stands for none."""
        return self.text(source).casefold() in map(str.casefold, values)

    def number(self, *sources: str, units: dict[str, float] | None = None) -> float | None:
        """`units` gives each unit's factor. A value in another, or of differing parts, is None."""
        value = self.first(*sources)
        if value is None:
            return None
        factor = 1.0 if value.unit is None or units is None else units.get(value.unit, math.nan)
        try:
            number, *others = (float(part) * factor for part in value.text.split("\\"))
        except ValueError:
            return None
        agree = all(math.isclose(number, other, rel_tol=0.01) for other in others)
        return round(number, 9) if agree and math.isfinite(number) else None

    def _follow(self, path: Path) -> Value | None:
        elements, last = self._elements, path.tags[-1]
        for tag in path.tags[:-1]:
            if not (items := elements.sequences.get(tag)):
                return None
            elements = items[0]
        if path.concept is None:
            text = elements.text(last)
            return Value(text, "mm" if last in _IN_MILLIMETRES else None) if text else None
        if path.tags not in self._content_items:
            items = elements.sequences.get(last, [])
            self._content_items[path.tags] = dict(map(_content, items))
        value = self._content_items[path.tags].get(path.concept)
        return value if value and value.text else None


def _found_in(text: str, pattern: re.Pattern[str]) -> Value | None:
    """A description that names two wells is evidence of neither."""
    if len(text) > _LONGEST_DESCRIPTION:
        return None
    found = {each.strip().upper() for each in pattern.findall(text)}
    return Value(found.pop()) if len(found) == 1 and all(found) else None


def _code(item: Elements, keyword: str) -> Concept:
    if not (codes := item.sequences.get(_tag(keyword))):
        return "", ""
    return codes[0].text(_tag("CodingSchemeDesignator")), codes[0].text(_tag("CodeValue"))


def _content(item: Elements) -> tuple[Concept, Value]:
    """PS3.3 table 10-2."""
    name = _code(item, "ConceptNameCodeSequence")
    if number := item.text(_tag("NumericValue")):
        return name, Value(number, _code(item, "MeasurementUnitsCodeSequence")[1])
    if code := _code(item, "ConceptCodeSequence")[1]:
        return name, Value(code)
    text = item.text(_tag("TextValue")) or item.text(_tag("DateTime")) or item.text(_tag("UID"))
    return name, Value(text)
