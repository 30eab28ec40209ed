"""The two fixed groups of elements that go with each object received.

pydicom's general writer spends more time on them than pynetdicom does on all the rest of a C-STORE.
Tests hold these to the same bytes.
"""

import struct

from pynetdicom import PYNETDICOM_IMPLEMENTATION_UID


def file_head(sop_class: str, sop_instance: str, syntax: str) -> bytes:
    """The preamble and file meta information (PS3.10 section 7.1)."""
    uids = {0x02: sop_class, 0x03: sop_instance, 0x10: syntax, 0x12: PYNETDICOM_IMPLEMENTATION_UID}
    group = struct.pack("<HH2s2xI2s", 2, 0x01, b"OB", 2, b"\0\1")
    for element, uid in uids.items():
        group += struct.pack("<HH2sH", 2, element, b"UI", len(value := _uid(uid))) + value
    return struct.pack("<128x4sHH2sHI", b"DICM", 2, 0, b"UL", 4, len(group)) + group


def stored_command(message_id: int, sop_class: str, sop_instance: str) -> bytes:
    """The command set of a C-STORE-RSP that says success (PS3.7 table 9.3-2)."""
    values = {
        0x0002: _uid(sop_class),
        0x0100: struct.pack("<H", 0x8001),  # Command Field
        0x0120: struct.pack("<H", message_id),
        0x0800: struct.pack("<H", 0x0101),  # No data set follows.
        0x0900: struct.pack("<H", 0),  # Status
        0x1000: _uid(sop_instance),
    }
    group = b"".join(struct.pack("<HHI", 0, tag, len(each)) + each for tag, each in values.items())
    return struct.pack("<HHII", 0, 0, 4, len(group)) + group


def _uid(uid: str) -> bytes:
    value = uid.encode("latin-1", "replace")
    return value + b"\0" * (len(value) % 2)
