"""The three fixed groups of elements that go with each object received.

pydicom's general reader and writer spend more time on them than pynetdicom does on all the rest of
a C-STORE. Tests hold these to the same results.
"""

import struct
from typing import NamedTuple

from pynetdicom import PYNETDICOM_IMPLEMENTATION_UID

# PS3.7 table E.1-1
_SOP_CLASS, _COMMAND_FIELD, _MESSAGE_ID, _ANSWERED_ID = 0x0002, 0x0100, 0x0110, 0x0120
_DATA_SET_TYPE, _STATUS, _SOP_INSTANCE = 0x0800, 0x0900, 0x1000
_STORE_REQUEST, _STORE_ANSWER, _NO_DATA_SET = 0x0001, 0x8001, 0x0101
_ELEMENT, _SHORT = struct.Struct("<HHI"), struct.Struct("<H")


class StoreRequest(NamedTuple):
    message_id: int
    sop_class: str
    sop_instance: str


def read_request(command: bytes) -> StoreRequest:
    """Of a C-STORE-RQ (PS3.7 table 9.3-1). Raises `ValueError` for any other command set."""
    values, at = {}, 0
    try:
        while at < len(command):
            group, element, length = _ELEMENT.unpack_from(command, at)
            start, at = at + _ELEMENT.size, at + _ELEMENT.size + length
            values[group << 16 | element] = command[start:at]
        numbers = (_COMMAND_FIELD, _MESSAGE_ID, _DATA_SET_TYPE)
        [field], [message_id], [data_set_type] = (_SHORT.unpack(values[each]) for each in numbers)
        uids = [values[each].decode("latin-1").strip("\0 ") for each in (_SOP_CLASS, _SOP_INSTANCE)]
    except (struct.error, KeyError) as error:
        raise ValueError("The command is damaged.") from error
    if at > len(command) or not all(0 < len(each) <= 64 for each in uids):
        raise ValueError("The command is damaged.")
    if field != _STORE_REQUEST or data_set_type == _NO_DATA_SET:
        raise ValueError("The command is no request to store an object.")
    return StoreRequest(message_id, *uids)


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
        _SOP_CLASS: _uid(sop_class),
        _COMMAND_FIELD: _SHORT.pack(_STORE_ANSWER),
        _ANSWERED_ID: _SHORT.pack(message_id),
        _DATA_SET_TYPE: _SHORT.pack(_NO_DATA_SET),
        _STATUS: _SHORT.pack(0),
        _SOP_INSTANCE: _uid(sop_instance),
    }
    group = b"".join(_ELEMENT.pack(0, tag, len(each)) + each for tag, each in values.items())
    return struct.pack("<HHII", 0, 0, 4, len(group)) + group


def _uid(uid: str) -> bytes:
    value = uid.encode("latin-1", "replace")
    return value + b"\0" * (len(value) % 2)
