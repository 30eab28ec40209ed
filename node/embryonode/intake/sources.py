"""A profile's way of pointing at a value in a header.

PatientID                                    an attribute
(0011,1010)                                  the same, by tag
SpecimenDescriptionSequence.SpecimenUID      inside a sequence's first item
AcquisitionContextSequence[DCM 112708]       the value of the content item of that name
ContentDate+ContentTime                      values joined; all must be present
"""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from pydicom import Dataset
from pydicom.datadict import tag_for_keyword
from pydicom.multival import MultiValue
from pydicom.sequence import Sequence

_STEP = r"(?:\w+|\([0-9A-Fa-f]{4},[0-9A-Fa-f]{4}\))"
_PATH = re.compile(rf"({_STEP}(?:\.{_STEP})*)(?:\[(\S+) (\S+)\])?")
_IN_MILLIMETRES = {tag_for_keyword(each) for each in ("PixelSpacing", "SliceLocation")}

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
def parse(source: str) -> tuple[Path, ...]:
    """Raise `ValueError` where the source is misspelt."""
    paths = []
    for part in source.split("+"):
        if not (found := _PATH.fullmatch(part.strip())):
            raise ValueError(f"'{source}' is not an attribute, a path or a content item")
        concept = (found[2], found[3]) if found[2] else None
        paths.append(Path(tuple(map(_tag, found[1].split("."))), concept))
    return tuple(paths)


def well_formed(source: str) -> str:
    """For pydantic."""
    parse(source)
    return source


def _tag(step: str) -> int:
    if step.startswith("("):
        return int(step[1:5] + step[6:10], 16)
    if (tag := tag_for_keyword(step)) is None:
        raise ValueError(f"'{step}' is not a DICOM keyword")
    return tag


class Header:
    """A data set that answers to sources."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self._content_items: dict[tuple[int, ...], dict[Concept, Dataset]] = {}

    def first(self, *sources: str) -> Value | None:
        """The value of the first source that has one."""
        for source in sources:
            parts = [self._follow(path) for path in parse(source)]
            if all(part.text for part in parts):
                return Value("".join(part.text for part in parts), parts[0].unit)
        return None

    def text(self, *sources: str) -> str:
        value = self.first(*sources)
        return value.text if value else ""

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

    def _follow(self, path: Path) -> Value:
        value: Any = [self.dataset]
        for tag in path.tags:
            if not isinstance(value, list | Sequence) or not value or tag not in value[0]:
                return Value("")
            value = value[0][tag].value
        if path.concept is None:
            return Value(_as_text(value), "mm" if path.tags[-1] in _IN_MILLIMETRES else None)
        if path.tags not in self._content_items:
            items = value if isinstance(value, Sequence) else ()
            self._content_items[path.tags] = {
                _code(item, "ConceptNameCodeSequence"): item for item in items
            }
        item = self._content_items[path.tags].get(path.concept)
        return _content(item) if item else Value("")


def _as_text(value: object) -> str:
    if isinstance(value, bytes):  # A private attribute that arrived without its VR.
        return value.decode("latin-1").strip("\0 ")
    if isinstance(value, MultiValue | list):
        return "\\".join(map(str, value))
    return "" if value is None else str(value).strip()


def _code(item: Dataset, keyword: str) -> Concept:
    code = (item.get(keyword) or [Dataset()])[0]
    return str(code.get("CodingSchemeDesignator", "")), str(code.get("CodeValue", ""))


def _content(item: Dataset) -> Value:
    """PS3.3 table 10-2."""
    if "NumericValue" in item:
        return Value(_as_text(item.NumericValue), _code(item, "MeasurementUnitsCodeSequence")[1])
    if "ConceptCodeSequence" in item:
        return Value(_code(item, "ConceptCodeSequence")[1])
    return Value(_as_text(item.get("TextValue") or item.get("DateTime") or item.get("UID")))
