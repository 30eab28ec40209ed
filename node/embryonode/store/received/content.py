"""When two received objects are the same one."""

import hashlib
from pathlib import Path

from pydicom.valuerep import BYTES_VR

from embryonode.imaging.dicom.elements import ILLEGIBLE, UNDEFINED_LENGTH, Elements
from embryonode.imaging.dicom.file import DicomFile, Span, read_file

# PS3.10 7.1: after the preamble come "DICM" and the element that gives the meta header's length.
_META_LENGTH_ELEMENT = b"DICM\x02\x00\x00\x00UL\x04\x00"
_TRAILING_PADDING = 0xFFFCFFFC
_CHUNK_BYTES = 1 << 20


def fingerprint_of(source: bytes | Path) -> str:
    """The SHA-256 of a Part 10 file without its meta header, which only says who wrote it."""
    if isinstance(source, bytes):
        return hashlib.sha256(
            memoryview(source)[_data_set_start(source, len(source)) :]
        ).hexdigest()
    with source.open("rb") as file:
        file.seek(_data_set_start(file.read(144), source.stat().st_size))
        return hashlib.file_digest(file, "sha256").hexdigest()


def _data_set_start(head: bytes, size: int) -> int:
    start = 144 + int.from_bytes(head[140:144], "little")
    return start if head[128:140] == _META_LENGTH_ELEMENT and start < size else 0


def same_content(one: Path, other: Path) -> bool:
    """Whether both hold the same values. A PACS re-encodes lengths and VRs as it forwards."""
    try:
        with one.open("rb") as first, other.open("rb") as second:
            files = read_file(first), read_file(second)
            same_header = _same_values(files[0].header, files[1].header)
            return same_header and _pixel_digest(files[0]) == _pixel_digest(files[1])
    except FileNotFoundError:  # Retention has removed the first copy.
        return False
    except OSError:
        raise
    except Exception:  # pydicom has no one exception for a value that it cannot convert.
        return False


def _same_values(one: Elements, other: Elements) -> bool:
    def tags(elements: Elements) -> set[int]:
        return {tag for tag in elements.values if tag & 0xFFFF and tag != _TRAILING_PADDING}

    def same_value(tag: int) -> bool:
        (vr, value), (other_vr, other_value) = one.values[tag], other.values[tag]
        if {vr, other_vr} <= BYTES_VR:
            return value == other_value
        if value == other_value and one.coding.little_endian == other.coding.little_endian:
            return True
        return (text := one.text(tag)) == other.text(tag) and ILLEGIBLE not in text

    def same_items(tag: int) -> bool:
        ones, others = one.sequences[tag], other.sequences[tag]
        return len(ones) == len(others) and all(map(_same_values, ones, others))

    return (
        (tags(one), one.sequences.keys()) == (tags(other), other.sequences.keys())
        and all(map(same_value, tags(one)))
        and all(map(same_items, one.sequences))
    )


def _pixel_digest(dicom: DicomFile) -> bytes:
    """However they are cut into fragments."""
    digest, value = hashlib.sha256(), dicom.pixel_data
    if value:
        for start, length in dicom.fragments() if value.length == UNDEFINED_LENGTH else [value]:
            for at in range(0, length, _CHUNK_BYTES):
                digest.update(dicom.read(Span(start + at, min(_CHUNK_BYTES, length - at))))
    return digest.digest()
