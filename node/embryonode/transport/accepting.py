"""A listening port: a thread for each caller, and bounds on those that are not yet admitted."""

import os
import selectors
import socket
import ssl
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address

import structlog

from embryonode import logs
from embryonode.errors import EmbryonodeError
from embryonode.transport.tally import Tally

log = structlog.get_logger()
MAX_STRANGERS = 128
"""Connections that are not yet admitted. One more displaces the oldest."""
_BACKLOG = 512
_TICK_SECONDS = 0.25
_DEFERENCE_SECONDS = 0.003
"""How long a process leaves a new caller to one that is less busy."""


def bound_socket(host: str, port: int) -> socket.socket:
    is_v6 = ":" in host
    try:
        return socket.create_server(
            (host, port),
            family=socket.AF_INET6 if is_v6 else socket.AF_INET,
            backlog=_BACKLOG,
            dualstack_ipv6=is_v6 and socket.has_dualstack_ipv6(),
        )
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise EmbryonodeError(f"Cannot listen for DICOM on {host}:{port}: {cause}.") from error


class Caller:
    def __init__(self, connection: socket.socket, host: str, patience_seconds: float) -> None:
        self.connection = connection
        address: IPv4Address | IPv6Address = ip_address(host)
        self.address: IPv4Address | IPv6Address = getattr(address, "ipv4_mapped", None) or address
        self.is_admitted = False
        self.admit_by = time.monotonic() + patience_seconds

    def hang_up(self) -> None:
        """Wakes whichever thread waits on it. A TLS socket's own method is not thread-safe."""
        with suppress(OSError):
            socket.socket.shutdown(self.connection, socket.SHUT_RDWR)


class Accepting:
    """Calls `serve` for each caller that says something, after the TLS handshake if there is one.

    pynetdicom's own server shakes hands on its accepting thread, with no time limit, and counts
    every port check as an association.
    """

    def __init__(
        self,
        port: socket.socket,
        serve: Callable[[Caller], None],
        tally: Tally,
        tls: ssl.SSLContext | None,
        patience_seconds: float,
    ) -> None:
        self._port, self._serve, self._tally, self._tls = port, serve, tally, tls
        self._patience_seconds = patience_seconds
        self._callers: dict[Caller, threading.Thread] = {}
        self._ear, self._bell = socket.socketpair()
        self._thread = threading.Thread(target=self._run, name="accepting", daemon=True)
        port.setblocking(False)  # Another process may take the caller first.
        self._thread.start()

    @property
    def is_alive(self) -> bool:
        return self._thread.is_alive()

    def stop(self, drain_seconds: float) -> None:
        """Close the port, and give admitted callers that long to finish."""
        self._bell.close()
        self._thread.join()
        self._ear.close()
        self._port.close()
        for caller in self._strangers():
            caller.hang_up()
        callers, deadline = self._callers.copy(), time.monotonic() + drain_seconds
        for thread in callers.values():
            thread.join(deadline - time.monotonic())
        for caller in callers:
            caller.hang_up()
        deadline = time.monotonic() + 1
        for thread in callers.values():
            thread.join(deadline - time.monotonic())

    def _run(self) -> None:
        with selectors.DefaultSelector() as selector:
            selector.register(self._port, selectors.EVENT_READ)
            selector.register(self._ear, selectors.EVENT_READ)
            while True:
                ready = [key.fileobj for key, _ in selector.select(_TICK_SECONDS)]
                if self._ear in ready:
                    return
                if ready:
                    self._accept()
                self._turn_away_strangers()

    def _accept(self) -> None:
        if self._tally.has_idler_process:
            time.sleep(_DEFERENCE_SECONDS)
        try:
            connection, (host, *_) = self._port.accept()
            connection.settimeout(self._patience_seconds)
            if self._tls:
                connection = self._tls.wrap_socket(
                    connection, server_side=True, do_handshake_on_connect=False
                )
        except (BlockingIOError, ConnectionError, ssl.SSLError):  # Taken, or gone already.
            return
        except OSError as error:  # No descriptor is left, say, until a caller ends.
            log.error("cannot accept", error=error.strerror)
            time.sleep(_TICK_SECONDS)
            return
        caller = Caller(connection, host, self._patience_seconds)
        thread = threading.Thread(target=self._attend, args=[caller], name="caller", daemon=True)
        self._callers[caller] = thread
        self._tally.connected(+1)
        try:
            thread.start()
        except RuntimeError:
            log.error("cannot accept", error="No thread can be started")
            self._forget(caller)

    def _strangers(self) -> list[Caller]:
        return [caller for caller in self._callers.copy() if not caller.is_admitted]

    def _turn_away_strangers(self) -> None:
        now = time.monotonic()
        for newer, caller in enumerate(reversed(self._strangers())):
            if newer >= MAX_STRANGERS or now > caller.admit_by:
                caller.hang_up()

    def _attend(self, caller: Caller) -> None:
        try:
            if _speaks(caller.connection) and _shakes_hands(caller):
                self._serve(caller)
        except Exception as error:
            log.error("association crashed", address=str(caller.address), error=logs.origin(error))
        finally:
            self._forget(caller)

    def _forget(self, caller: Caller) -> None:
        del self._callers[caller]
        self._tally.connected(-1)
        caller.connection.close()


def _speaks(connection: socket.socket) -> bool:
    """A port check does not, and is worth no line in the log."""
    with suppress(OSError):
        return bool(socket.socket.recv(connection, 1, socket.MSG_PEEK))
    return False


def _shakes_hands(caller: Caller) -> bool:
    if isinstance(caller.connection, ssl.SSLSocket):
        try:
            caller.connection.do_handshake()
        except OSError as error:
            words = (getattr(error, name, None) for name in ("verify_message", "reason"))
            detail = next(filter(None, words), "not completed").replace("_", " ").lower()
            log.warning(
                "association rejected", reason="tls", address=str(caller.address), detail=detail
            )
            return False
    return True
