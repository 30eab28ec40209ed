"""A content tree as the bytes that pydicom would write, in a fifth of its time.

pydicom still encodes every value, but each text only once, and most of a tree's texts repeat.
"""

from collections.abc import Iterable
from struct import pack
from typing import cast

from pydicom import DataElement, Dataset
from pydicom.charset import convert_encodings
from pydicom.dataelem import RawDataElement
from pydicom.filebase import DicomBytesIO
from pydicom.filewriter import write_data_element
from pydicom.tag import ItemTag, Tag

CHARACTER_SET = "ISO_IR 192"
_CONTENT_SEQUENCE = Tag("ContentSequence")


def set_content(document: Dataset, items: Iterable[Dataset]) -> None:
    """For a document in `CHARACTER_SET`, to be written in Explicit VR Little Endian."""
    value = _Encoder().items(items)
    document[_CONTENT_SEQUENCE] = RawDataElement(
        _CONTENT_SEQUENCE, "SQ", len(value), value, 0, is_implicit_VR=False, is_little_endian=True
    )
    # Else pydicom would parse the bytes again, to convert them.
    document.set_original_encoding(False, True, convert_encodings(CHARACTER_SET))


class _Encoder:
    """PS3.5 section 7.5, with explicit lengths."""

    def __init__(self) -> None:
        self._values: dict[tuple[int, str], bytes] = {}

    def items(self, items: Iterable[Dataset]) -> bytes:
        contents = (b"".join(map(self._element, _in_order(each))) for each in items)
        return b"".join(
            pack("<HHI", ItemTag.group, ItemTag.element, len(each)) + each for each in contents
        )

    def _element(self, element: DataElement) -> bytes:
        tag = element.tag
        if element.VR == "SQ":
            value = self.items(element.value)
            return pack("<HH2sxxI", tag.group, tag.element, b"SQ", len(value)) + value
        if not isinstance(element.value, str):
            return _written(element)
        if (key := (int(tag), element.value)) not in self._values:
            self._values[key] = _written(element)
        return self._values[key]


def _in_order(item: Dataset) -> list[DataElement]:
    elements = cast(Iterable[DataElement], item.values())
    return sorted(elements, key=lambda element: int(element.tag))


def _written(element: DataElement) -> bytes:
    file = DicomBytesIO()
    file.is_little_endian, file.is_implicit_VR = True, False
    write_data_element(file, element, CHARACTER_SET)
    return file.getvalue()
