"""Splits an encoded data set into its elements (PS3.5 section 7), within limits.

pydicom follows any length and any depth of nesting that a peer declares, and spends a millisecond
on a header. Here it supplies the dictionary and the character sets.
"""

import string
import struct
from collections.abc import Container
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from pydicom import config
from pydicom.charset import convert_encodings
from pydicom.datadict import dictionary_VR, keyword_dict
from pydicom.dataelem import RawDataElement
from pydicom.multival import MultiValue
from pydicom.tag import BaseTag
from pydicom.valuerep import EXPLICIT_VR_LENGTH_32, STANDARD_VR, STR_VR
from pydicom.values import convert_value

MAX_NESTING = 32
MAX_ELEMENTS = 100_000
"""In a header, items included."""
MAX_TEXT_BYTES = 1 << 20
"""In a value that is read. The longest is the time of each of a video's frames."""

UNDEFINED_LENGTH = 0xFFFFFFFF
ITEM, ITEM_END, SEQUENCE_END = 0xFFFEE000, 0xFFFEE00D, 0xFFFEE0DD
_CHARACTER_SET = 0x00080005
_VRS = {vr.value.encode(): vr.value for vr in STANDARD_VR}
_LONG_VRS = {vr.value for vr in EXPLICIT_VR_LENGTH_32}
_TEXT_VRS = {vr.value for vr in STR_VR}
_DICTIONARY = {tag: dictionary_VR(tag)[:2] for tag in keyword_dict.values()}
_LAYOUTS = {
    little: (struct.Struct(f"{order}HH2sH").unpack_from, struct.Struct(f"{order}I").unpack_from)
    for little, order in ((True, "<"), (False, ">"))
}
_REPEATED_BYTES = 1024
_PADDING = "\0" + string.whitespace
ILLEGIBLE = "\N{REPLACEMENT CHARACTER}"
"""Stands in a text for a NUL, and for bytes that are not of its character set."""

# pydicom would quote each nonconforming value in a warning, patients' names included.
config.settings.reading_validation_mode = config.IGNORE


class DamageError(ValueError):
    """Its message is a clause about the object, and quotes no value."""


class CutShortError(DamageError):
    def __init__(self) -> None:
        super().__init__("its header is cut short, or states a length that it does not have")


class Coding(NamedTuple):
    implicit_vr: bool = False
    little_endian: bool = True
    character_set: bytes = b""


@dataclass(frozen=True, slots=True, eq=False)
class Elements:
    """A data set or an item. Images that repeat an item share it, so nobody may change one."""

    values: dict[int, tuple[str, bytes]]
    """By tag: the VR and the encoded value."""
    sequences: dict[int, list["Elements"]]
    coding: Coding
    count: int

    def text(self, tag: int) -> str:
        """Without padding, and with a backslash between values. Empty where there is none."""
        if (found := self.values.get(tag)) is None:
            return ""
        vr, value = found
        if len(value) > MAX_TEXT_BYTES:
            raise DamageError(f"a value that is read may have {MAX_TEXT_BYTES:,} bytes")
        if vr in _TEXT_VRS and value.isascii() and b"\x1b" not in value:
            text = value.decode()
        else:
            convert = _decoded if len(value) > _REPEATED_BYTES else _decoded_again
            text = convert(vr, value, self.coding)
        # Dropping a NUL would join a C string to what was left in its buffer: 12 and 34 to 1234.
        return text.strip(_PADDING).replace("\0", ILLEGIBLE)


def split(
    data: bytes, at: int, coding: Coding, *, until: int = 1 << 32, depth: int = 0, room: int
) -> tuple[Elements, int]:
    """Read up to the data's end or the first tag from `until` on, and say where that is.

    `room` is the number of elements that the header may still have.
    """
    values: dict[int, tuple[str, bytes]] = {}
    sequences: dict[int, list[Elements]] = {}
    count, highest, end = 1, -1, len(data)
    explicit = not coding.implicit_vr
    read_start, read_length = _LAYOUTS[coding.little_endian]
    while at < end and count <= room:
        if at + 8 > end:
            raise CutShortError
        group, number, letters, length = read_start(data, at)
        if (tag := group << 16 | number) >= until:
            break
        at, inner = at + 8, coding
        # Some writers fall into implicit VR inside sequences, whatever the syntax.
        if not (vr := explicit and _VRS.get(letters)):
            vr, (length,) = _DICTIONARY.get(tag, "UN"), read_length(data, at - 4)
        elif vr in _LONG_VRS:
            if (at := at + 4) > end:
                raise CutShortError
            (length,) = read_length(data, at - 4)
            if vr == "UN":  # PS3.5 section 6.2.2
                vr, inner = _DICTIONARY.get(tag, "UN"), Coding(True, True, coding.character_set)
        count += 1
        if tag <= highest:
            _refuse_a_repeat(tag, values, sequences, memoryview(data)[at : at + length])
        else:
            highest = tag
        if vr == "SQ" or length == UNDEFINED_LENGTH:
            fragmented = vr not in ("SQ", "UN")  # A compressed icon.
            items, at = _items(data, at, length, inner, depth + 1, room - count, fragmented)
            sequences[tag] = items
            count += sum([each.count for each in items])
        elif (stop := at + length) > end:
            raise CutShortError
        else:
            values[tag] = vr, data[at:stop]
            if tag == _CHARACTER_SET:
                coding = Coding(coding.implicit_vr, coding.little_endian, data[at:stop][:256])
            at = stop
    if count > room:
        raise DamageError(f"a header may have {MAX_ELEMENTS:,} elements")
    return Elements(values, sequences, coding, count), at


def _refuse_a_repeat(
    tag: int, values: dict[int, tuple[str, bytes]], sequences: Container[int], value: memoryview
) -> None:
    """DCMTK reads the first of two and pydicom the last, so a PACS could see another patient."""
    is_standard = tag & 0xFFFF and not BaseTag(tag).is_private
    if is_standard and (tag in sequences or (tag in values and values[tag][1] != value)):
        raise DamageError(f"it has the attribute {BaseTag(tag)} twice")


def _items(
    data: bytes, at: int, length: int, coding: Coding, depth: int, room: int, fragmented: bool
) -> tuple[list[Elements], int]:
    if depth > MAX_NESTING:
        raise DamageError(f"sequences may be nested {MAX_NESTING} deep")
    read_start, read_length = _LAYOUTS[coding.little_endian]
    stop = None if length == UNDEFINED_LENGTH else at + length
    items = []
    while at != stop:
        if at + 8 > len(data) or (stop and at > stop):
            raise CutShortError
        group, number, _, _ = read_start(data, at)
        tag, (size,), at = group << 16 | number, read_length(data, at + 4), at + 8
        if tag == SEQUENCE_END and stop in (None, at):
            break
        if tag != ITEM:
            raise DamageError("a sequence in its header is damaged")
        if size == UNDEFINED_LENGTH:
            item, at = split(data, at, coding, until=ITEM_END, depth=depth, room=room)
            at += 8
        elif at + size > len(data):
            raise CutShortError
        else:
            content, at = b"" if fragmented else data[at : at + size], at + size
            if size > _REPEATED_BYTES:
                item = split(content, 0, coding, until=ITEM_END, depth=depth, room=room)[0]
            else:
                item = _repeated_item(content, coding, depth)
        items.append(item)
        if (room := room - item.count) < 0:
            raise DamageError(f"a header may have {MAX_ELEMENTS:,} elements")
    return items, at


@lru_cache(maxsize=1024)
def _repeated_item(content: bytes, coding: Coding, depth: int) -> Elements:
    """The specimen, the cycle and every code are the same throughout a series."""
    return split(content, 0, coding, until=ITEM_END, depth=depth, room=MAX_ELEMENTS)[0]


def _decoded(vr: str, value: bytes, coding: Coding) -> str:
    raw = RawDataElement(BaseTag(0), vr, len(value), value, 0, False, coding.little_endian)
    terms = coding.character_set.decode("latin-1").strip("\0 ").split("\\")
    encodings = convert_encodings([each.strip() for each in terms])
    # A private attribute loses its VR in implicit syntax, and must read the same in either.
    decoded = convert_value("UT" if vr == "UN" else vr, raw, encodings)
    if isinstance(decoded, bytes):
        return decoded.decode("latin-1")
    if isinstance(decoded, MultiValue | list):
        return "\\".join(map(str, decoded))
    return "" if decoded is None else str(decoded)


_decoded_again = lru_cache(maxsize=1024)(_decoded)
