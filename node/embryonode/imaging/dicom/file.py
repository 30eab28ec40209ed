"""A Part 10 file's header, and where its pixels lie. The pixels themselves are not read."""

import struct
from dataclasses import dataclass
from functools import cached_property, lru_cache
from io import SEEK_END
from typing import BinaryIO, NamedTuple

from pydicom import uid

from embryonode.imaging.dicom.elements import (
    ITEM,
    MAX_ELEMENTS,
    SEQUENCE_END,
    UNDEFINED_LENGTH,
    Coding,
    CutShortError,
    DamageError,
    Elements,
    split,
)

MAX_HEADER_BYTES = 16 << 20
MAX_FRAGMENTS = 100_000

PIXEL_DATA = 0x7FE00010
_USUAL_HEADER_BYTES = 16 << 10
_META_START = 132
_MEDIA_CLASS, _TRANSFER_SYNTAX, _AFTER_META = 0x00020002, 0x00020010, 0x00030000
_DEFLATED = (
    uid.DeflatedExplicitVRLittleEndian,
    "1.2.840.10008.1.2.4.95",
    uid.JPIPHTJ2KReferencedDeflate,
)
_FRAGMENT = struct.Struct("<HHI")


class Span(NamedTuple):
    start: int
    length: int


@dataclass(frozen=True)
class DicomFile:
    """Its methods raise `DamageError`."""

    file: BinaryIO
    syntax: uid.UID
    media_class: str
    header: Elements
    """All that comes before Pixel Data."""
    header_end: int

    @cached_property
    def size(self) -> int:
        return self.file.seek(0, SEEK_END)

    def read(self, span: Span) -> bytes:
        self.file.seek(span.start)
        return self.file.read(span.length)

    @cached_property
    def pixel_data(self) -> Span | None:
        """The element's value as declared, which may be of undefined length."""
        coding = self.header.coding
        start = self.read(Span(self.header_end, 12))
        layout = ("<" if coding.little_endian else ">") + ("HHI" if coding.implicit_vr else "HH4xI")
        if len(start) < (size := struct.calcsize(layout)):
            return None
        group, number, length = struct.unpack_from(layout, start)
        return Span(self.header_end + size, length) if group << 16 | number == PIXEL_DATA else None

    def fragments(self) -> list[Span]:
        """Of encapsulated pixels (PS3.5 section A.4), without the offset table."""
        at = self.pixel_data.start if self.pixel_data else self.size
        found: list[Span] = []
        while at + _FRAGMENT.size <= self.size:
            group, number, length = _FRAGMENT.unpack(self.read(Span(at, _FRAGMENT.size)))
            if (tag := group << 16 | number) == SEQUENCE_END:
                break
            if tag != ITEM or length == UNDEFINED_LENGTH:
                raise DamageError("its compressed pixel data is damaged")
            if len(found) > MAX_FRAGMENTS:
                raise DamageError(f"pixel data may have {MAX_FRAGMENTS:,} fragments")
            found.append(Span(at + _FRAGMENT.size, length))
            if (at := at + _FRAGMENT.size + length) > self.size:
                raise DamageError("its pixel data is cut short")
        return found[1:]


def read_file(file: BinaryIO) -> DicomFile:
    """Raises `DamageError`. The file must stay open for as long as its pixels are asked about."""
    try:
        return _read_start(file, _USUAL_HEADER_BYTES)
    except CutShortError:
        if (size := file.seek(0, SEEK_END)) < _USUAL_HEADER_BYTES:
            raise
    try:
        return _read_start(file, min(size + 1, MAX_HEADER_BYTES))
    except CutShortError:
        if size < MAX_HEADER_BYTES:
            raise
        raise DamageError(f"a header may have {MAX_HEADER_BYTES >> 20} MiB") from None


def _read_start(file: BinaryIO, size: int) -> DicomFile:
    file.seek(0)
    data = file.read(size)
    if data[_META_START - 4 : _META_START] != b"DICM":
        raise DamageError("it is not a DICOM file")
    meta, at = split(data, _META_START, Coding(), until=_AFTER_META, room=MAX_ELEMENTS)
    syntax = _syntax(meta.text(_TRANSFER_SYNTAX)[:64])
    # Some files are not in the VR that their syntax states. Only an explicit one has letters here.
    letters = data[at + 4 : at + 6]
    coding = Coding(
        not (letters.isalpha() and letters.isupper()), syntax != uid.ExplicitVRBigEndian
    )
    header, at = split(data, at, coding, until=PIXEL_DATA, room=MAX_ELEMENTS)
    if at == size:
        raise CutShortError
    return DicomFile(file, syntax, meta.text(_MEDIA_CLASS), header, at)


@lru_cache(maxsize=64)
def _syntax(stated: str) -> uid.UID:
    if not stated.replace(".", "").isdigit():
        raise DamageError("it states no transfer syntax")
    syntax = uid.UID(stated)
    if syntax in _DEFLATED:  # A megabyte may inflate to a gigabyte.
        raise DamageError(f"there is no decoder for its transfer syntax, {syntax.name}")
    return syntax
