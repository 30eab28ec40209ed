"""One limit for a whole exchange. A socket's own timeout starts again with each byte."""

import os
import socket
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self


class Deadline:
    """When the time is up, it cuts the connections that it watches, so that every wait ends."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._ends_at = time.monotonic() + seconds
        self._timer = threading.Timer(seconds, self._cut)
        self._lock = threading.Lock()
        self._watched: list[socket.socket] = []

    def __enter__(self) -> Self:
        self._timer.start()
        return self

    def __exit__(self, *raised: object) -> None:
        self._timer.cancel()
        with self._lock:
            while self._watched:
                self._watched.pop().close()

    @property
    def seconds_left(self) -> float:
        return max(self._ends_at - time.monotonic(), 0)

    def watch(self, connection: socket.socket) -> None:
        # A copy, since TLS replaces the socket, and a closed one's number is soon another's.
        with self._lock:
            self._watched.append(socket.socket(fileno=os.dup(connection.fileno())))
        if not self.seconds_left:
            self._cut()

    def trace(self, event: str, details: Mapping[str, Any]) -> None:
        """For httpx: `extensions={"trace": deadline.trace}` on each request of a new client."""
        if event == "connection.connect_tcp.complete":
            self.watch(details["return_value"].get_extra_info("socket"))

    def _cut(self) -> None:
        with self._lock:
            for connection in self._watched:
                with suppress(OSError):  # It has closed already.
                    connection.shutdown(socket.SHUT_RDWR)
