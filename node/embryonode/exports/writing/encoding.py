"""Writes Part 10 files from parts that are encoded once.

A recording's thousands of images share nearly all their attributes, and pydicom spends
milliseconds on each data set. A data set is only its elements in order of tag (PS3.5 section 7.1),
so the shared ones are encoded once and joined to each image's own.
"""

import struct
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any

from pydicom.datadict import dictionary_VR
from pydicom.dataelem import DataElement
from pydicom.filebase import DicomBytesIO
from pydicom.filewriter import write_data_element
from pydicom.tag import Tag

from embryonode.domain.identifiers import derived_uid

Elements = dict[int, bytes]
"""Elements in Explicit VR Little Endian and UTF-8, by tag."""

CHARACTER_SET = "ISO_IR 192"
_IMPLEMENTATION_UID = derived_uid("implementation")
_ITEM_TAG = b"\xfe\xff\x00\xe0"
_SEQUENCE_END = b"\xfe\xff\xdd\xe0" + bytes(4)
_PIXEL_DATA, _PIXEL_DATA_TAG = 0x7FE00010, b"\xe0\x7f\x10\x00"


def elements(**values: Any) -> Elements:
    """Encode attributes by keyword. A list holds a sequence's items, a tuple several values."""
    return dict(
        _sequence(keyword, value) if isinstance(value, list) else _element(keyword, value)
        for keyword, value in values.items()
    )


def ascii_elements(**values: str | int) -> Elements:
    """For the UIDs and numbers that differ in every image, at a tenth of pydicom's cost."""
    encoded = {}
    for keyword, value in values.items():
        tag, vr = _definition(keyword)
        text = str(value).encode("ascii")
        text += (b"\0" if vr == b"UI" else b" ") * (len(text) % 2)  # PS3.5 section 6.2.
        encoded[tag] = struct.pack("<HH2sH", tag >> 16, tag & 0xFFFF, vr, len(text)) + text
    return encoded


def code(scheme: str, value: str, meaning: str) -> list[Elements]:
    return [elements(CodeValue=value, CodingSchemeDesignator=scheme, CodeMeaning=meaning)]


def content_item(value_type: str, name: tuple[str, str, str], **value: object) -> Elements:
    """PS3.3 table 10-2."""
    return elements(ValueType=value_type, ConceptNameCodeSequence=code(*name), **value)


def native_pixels(samples: bytes, bits: int) -> Elements:
    value = _even(samples)
    header = struct.pack("<2sxxI", b"OB" if bits == 8 else b"OW", len(value))
    return {_PIXEL_DATA: _PIXEL_DATA_TAG + header + value}


def encapsulated_pixels(frame: bytes) -> Elements:
    """An offset table and one fragment (PS3.5 section A.4)."""
    items = _item(bytes(4)) + _item(_even(frame)) + _SEQUENCE_END
    return {_PIXEL_DATA: _PIXEL_DATA_TAG + b"OB\0\0\xff\xff\xff\xff" + items}


def _even(value: bytes) -> bytes:
    return value + bytes(len(value) % 2)


def _item(value: bytes) -> bytes:
    return _ITEM_TAG + struct.pack("<I", len(value)) + value


def _encoded(element: DataElement) -> tuple[int, bytes]:
    buffer = DicomBytesIO()
    buffer.is_little_endian, buffer.is_implicit_VR = True, False
    write_data_element(buffer, element, [CHARACTER_SET])
    return int(element.tag), buffer.getvalue()


def joined(dataset: Elements) -> bytes:
    return b"".join(dataset[tag] for tag in sorted(dataset))


def part10(dataset: Elements, sop_class: str, sop_instance: str, transfer_syntax: str) -> bytes:
    own = ascii_elements(MediaStorageSOPInstanceUID=sop_instance)
    meta = joined(_shared_meta(sop_class, transfer_syntax) | own)
    length = joined(elements(FileMetaInformationGroupLength=len(meta)))
    identity = ascii_elements(SOPClassUID=sop_class, SOPInstanceUID=sop_instance)
    return bytes(128) + b"DICM" + length + meta + joined(dataset | identity)


@cache
def _shared_meta(sop_class: str, transfer_syntax: str) -> Elements:
    return elements(
        FileMetaInformationVersion=b"\0\1",
        MediaStorageSOPClassUID=sop_class,
        TransferSyntaxUID=transfer_syntax,
        ImplementationClassUID=_IMPLEMENTATION_UID,
    )


@cache
def _definition(keyword: str) -> tuple[int, bytes]:
    return int(Tag(keyword)), dictionary_VR(keyword).encode()


@lru_cache(maxsize=1024)
def _element(keyword: str, value: Any) -> tuple[int, bytes]:
    value = list(value) if isinstance(value, tuple) else value
    return _encoded(DataElement(keyword, dictionary_VR(keyword), value))


def _sequence(keyword: str, items: Iterable[Elements]) -> tuple[int, bytes]:
    """With explicit lengths (PS3.5 table 7.5-1)."""
    tag, vr = _definition(keyword)
    body = b"".join(_item(joined(each)) for each in items)
    return tag, struct.pack("<HH2sxxI", tag >> 16, tag & 0xFFFF, vr, len(body)) + body
