"""When two received objects are the same one."""

import hashlib
from io import BytesIO
from pathlib import Path

import pydicom

# PS3.10 7.1: after the preamble come "DICM" and the element that gives the meta header's length.
_META_LENGTH_ELEMENT = b"DICM\x02\x00\x00\x00UL\x04\x00"
_TRAILING_PADDING = 0xFFFCFFFC


def fingerprint_of(encoded: bytes) -> str:
    """The SHA-256 of a Part 10 file without its meta header, which only says who wrote it."""
    start = 0
    if encoded[128:140] == _META_LENGTH_ELEMENT:
        start = 144 + int.from_bytes(encoded[140:144], "little")
    return hashlib.sha256(memoryview(encoded)[start if start < len(encoded) else 0 :]).hexdigest()


def same_content(encoded: bytes, kept: Path) -> bool:
    """Whether both hold the same values. A PACS re-encodes lengths and VRs as it forwards."""
    try:
        return _values(pydicom.dcmread(BytesIO(encoded))) == _values(pydicom.dcmread(kept))
    except OSError:
        raise
    except Exception:  # pydicom has no one exception for a value that it cannot parse.
        return False


def _values(dataset: pydicom.Dataset) -> dict[int, object]:
    return {
        element.tag: [*map(_values, element.value)] if element.VR == "SQ" else element.value
        for element in dataset
        if element.tag.element != 0 and element.tag != _TRAILING_PADDING
    }
