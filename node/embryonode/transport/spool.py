"""An object while it arrives: in memory at first, and in a file once it is large."""

import os
import socket
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Any

from embryonode.errors import EmbryonodeError

MEMORY_BYTES = 4 << 20


class TooLargeError(EmbryonodeError):
    """The object is over the limit."""


@dataclass(frozen=True)
class SpoolFolder:
    path: Path
    check_room: Callable[[int], None] = lambda size_bytes: None
    """Raises `OSError` unless that much more may be written."""

    def new_file(self) -> IO[bytes]:
        return NamedTemporaryFile(dir=self.path, prefix=_prefix(os.getpid()), delete=False)

    def discard_left_by(self, pid: int) -> None:
        """What a process was receiving when it was killed."""
        for path in self.path.glob(f"{_prefix(pid)}*"):
            path.unlink(missing_ok=True)


class Spool(BytesIO):
    """A data set. pynetdicom's own spooling is unbounded, and in the system's folder.

    `head` is what precedes the data set in a file. With no `folder`, all stays in memory.
    """

    def __init__(self, head: bytes, limit_bytes: int, folder: SpoolFolder | None) -> None:
        super().__init__()
        self._head, self._limit_bytes, self._folder = head, limit_bytes, folder
        self._size, self._room_bytes = 0, MEMORY_BYTES
        self._file: IO[bytes] | None = None
        self.fault: TooLargeError | OSError | None = None
        """Once set, the rest is thrown away."""

    def write(self, fragment: Any, /) -> int:
        self._size += len(fragment)
        if not self.fault:
            try:
                self._keep(fragment)
            except (TooLargeError, OSError) as error:
                self.fault = error.with_traceback(None)
                self.discard()
        return len(fragment)

    def part10(self) -> bytes | Path:
        """The whole object, or raises `fault`. A file is the caller's until `discard`."""
        if self.fault:
            raise self.fault
        if not self._file:
            return self._head + self.getvalue()
        self._file.close()
        return Path(self._file.name)

    def discard(self) -> None:
        self.truncate(0)
        if self._file:
            with suppress(OSError):  # It flushes, to a disk that may be full.
                self._file.close()
            Path(self._file.name).unlink(missing_ok=True)

    def _keep(self, fragment: bytes) -> None:
        if self._size > self._limit_bytes:
            limit = f"{self._limit_bytes / 2**20:g} MB"
            raise TooLargeError(f"An object is over {limit}. See `dicom.max_object_megabytes`.")
        if self._folder and self._size > self._room_bytes:
            self._folder.check_room(MEMORY_BYTES)
            self._room_bytes += MEMORY_BYTES
            if not self._file:
                self._file = self._folder.new_file()
                self._file.writelines((self._head, self.getvalue()))
                self.truncate(0)
        if self._file:
            self._file.write(fragment)
        else:
            super().write(fragment)


def _prefix(pid: int) -> str:
    return f"spool-{socket.gethostname()}-{pid}-"
