"""Messages on a socket: JSON, then the bytes of arrays, with open files beside them."""

import json
import math
import socket
import struct
import time
from dataclasses import dataclass, field
from typing import Any

MAX_JSON_BYTES = 8 << 20
MAX_ARRAY_BYTES = 256 << 20
MAX_FILES = 250
"""Linux passes 253 in one message."""
_LENGTHS = struct.Struct("<QQ")


class BrokenWireError(Exception):
    """The conversation cannot go on, so nothing but its owner may catch this."""


class OverdueError(BrokenWireError):
    pass


class HungUpError(BrokenWireError):
    pass


@dataclass
class Message:
    body: Any = None
    arrays: bytearray = field(default_factory=bytearray)
    files: list[int] = field(default_factory=list)


class Wire:
    def __init__(self, end: socket.socket, *, takes_files: bool) -> None:
        self._socket, self._takes_files = end, takes_files
        self.deadline = math.inf
        """By `time.monotonic`. It bounds every wait, however slowly the bytes come."""

    def send(self, message: Message) -> None:
        """Raises `ValueError`, having sent nothing, if it is too large."""
        text = json.dumps(message.body, separators=(",", ":"), default=_plain).encode()
        if len(text) > MAX_JSON_BYTES or len(message.arrays) > MAX_ARRAY_BYTES:
            raise ValueError(
                f"A call or its result is too large. The limits are {MAX_JSON_BYTES >> 20} MB of "
                f"values and {MAX_ARRAY_BYTES >> 20} MB of arrays."
            )
        head = _LENGTHS.pack(len(text), len(message.arrays)) + text
        try:
            sent = socket.send_fds(self._in_time(), [head], message.files) if message.files else 0
            for part in (head[sent:], message.arrays):
                if part:
                    self._in_time().sendall(part)
        except OSError as error:
            raise _broken(error) from error

    def receive(self) -> Message:
        try:
            # Linux closes the files that come with a message if there is no room for them.
            room = MAX_FILES if self._takes_files else 0
            head, files, _, _ = socket.recv_fds(self._in_time(), _LENGTHS.size, room)
            text_bytes, array_bytes = _LENGTHS.unpack(head + self._read(_LENGTHS.size - len(head)))
            if text_bytes > MAX_JSON_BYTES or array_bytes > MAX_ARRAY_BYTES:
                raise ValueError("too long")
            return Message(json.loads(self._read(text_bytes)), self._read(array_bytes), files)
        except (OSError, ValueError, RecursionError) as error:
            raise _broken(error) from error

    def close(self) -> None:
        self._socket.close()

    def _read(self, size: int) -> bytearray:
        rest = memoryview(whole := bytearray(size))
        while rest:
            if not (count := self._in_time().recv_into(rest)):
                raise HungUpError
            rest = rest[count:]
        return whole

    def _in_time(self) -> socket.socket:
        if self.deadline < math.inf:
            if (left := self.deadline - time.monotonic()) <= 0:
                raise OverdueError
            self._socket.settimeout(left)
        return self._socket


def _broken(error: Exception) -> BrokenWireError:
    if isinstance(error, TimeoutError):
        return OverdueError()
    return HungUpError() if isinstance(error, OSError) else BrokenWireError()


def _plain(value: Any) -> Any:
    """numpy's numbers, which a finding holds if it was made without validation."""
    if not hasattr(value, "tolist"):
        raise TypeError(f"A {type(value).__name__} cannot pass between a plugin and the node.")
    return value.tolist()
