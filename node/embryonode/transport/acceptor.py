"""The accepting end of an association: pynetdicom's public classes, made bounded and quick.

As shipped, one thread reads ahead without limit and another polls it every millisecond for
requests. Here the thread that reads a request also answers it, and both wait instead of polling.
"""

import select
import socket
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

import structlog
from pynetdicom import AE, evt
from pynetdicom.association import Association
from pynetdicom.dul import DULServiceProvider
from pynetdicom.presentation import PresentationContext
from pynetdicom.transport import AddressInformation, AssociationSocket

from embryonode.transport.accepting import Caller
from embryonode.transport.associations import PDU_BYTES, TOLERATED_PDU_BYTES, acknowledge_at_once
from embryonode.transport.requests import Requests, Storage

log = structlog.get_logger()
_READ_BYTES = 1 << 16  # More than a TLS record, since `poll` cannot see the rest of one.
_TICK_SECONDS = 0.1
_RELEASE_SECONDS = 0.5
"""While the node stops, how long a sender has to release its association in good order."""
# PS3.8 section 9.2.1
_AWAITING_REQUEST, _ESTABLISHED, _CLOSING = "Sta2", "Sta6", "Sta13"


class Acceptor(Association):
    def __init__(
        self,
        ae: AE,
        caller: Caller,
        handlers: Iterable[evt.EventHandlerType],
        storage: Storage,
        stopping: threading.Event,
    ) -> None:
        super().__init__(ae, "acceptor")
        self.caller, self.stopping = caller, stopping
        self.is_dropped = False
        self.idle_seconds = ae.network_timeout or 0
        self.dul = _Reader(self)
        self.requests = self.dimse = Requests(self, storage)
        self.network_timeout = None  # Its timer would also run while an object is being stored.
        self.set_socket(_Connection(self))
        self.acceptor.ae_title, self.acceptor.maximum_length = ae.ae_title, PDU_BYTES
        self.acceptor.implementation_version_name = ae.implementation_version_name
        self.requestor.address_info = AddressInformation(str(caller.address), 0)
        self.acceptor.address_info = AddressInformation.from_tuple(caller.connection.getsockname())
        self.agreed = threading.Event()
        self.bind(evt.EVT_ESTABLISHED, lambda event: self.agreed.set())
        for handler in handlers:
            self.bind(*handler)

    @cached_property
    def contexts(self) -> dict[int | None, PresentationContext]:
        return {context.context_id: context for context in self.accepted_contexts}

    def serve(self) -> None:
        """Until the association ends, on the calling thread."""
        try:
            self.run_reactor()
        finally:
            self.caller.hang_up()
            self.dul.kill_dul()
            self.dul.join()
            if self.requests.is_midway:
                self.drop("broken")
            self.requests.forget()

    def drop(self, reason: str) -> None:
        if not self.is_dropped:
            self.is_dropped = True
            who = {"sender": self.requestor.ae_title, "address": str(self.caller.address)}
            log.warning("association dropped", reason=reason, **who)
            self.abort(block=False)


class _Reader(DULServiceProvider):
    def __init__(self, acceptor: Acceptor) -> None:
        super().__init__(acceptor)
        self.daemon = True  # A store that hangs must not keep a stopped node alive.

    def run_reactor(self) -> None:
        # Its state machine raises at some PDUs that are out of place, and quotes their values.
        with suppress(Exception):
            super().run_reactor()
        self.to_user_queue.put(None)  # type: ignore[arg-type]  # Wakes the other thread.


class _Connection(AssociationSocket):
    def __init__(self, acceptor: Acceptor) -> None:
        self._acceptor, self._connection = acceptor, acceptor.caller.connection
        super().__init__(acceptor, self._connection)
        self._connection.settimeout(acceptor.idle_seconds)
        self._connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._poll = select.poll()
        self._poll.register(self._connection, select.POLLIN)
        self._unread = bytearray()
        self._active_at = time.monotonic()

    @property
    def ready(self) -> bool:
        state = self.assoc.dul.state_machine.current_state
        if state == _CLOSING or not self.event_queue.empty():
            return False
        is_peers_turn = state in (_AWAITING_REQUEST, _ESTABLISHED)
        if self._unread or self._poll.poll(1000 * _TICK_SECONDS if is_peers_turn else 0):
            return True
        acceptor, silence = self._acceptor, time.monotonic() - self._active_at
        if state == _ESTABLISHED and silence > acceptor.idle_seconds:
            acceptor.drop("idle")
        elif state == _ESTABLISHED and silence > _RELEASE_SECONDS:
            acceptor.requests.end_if_stopping()
        return False

    def recv(self, nr_bytes: int) -> bytearray:
        """As shipped it reads 4 KB at a time, and as much as a PDU declares: up to 4 GB."""
        if nr_bytes > (TOLERATED_PDU_BYTES if self._acceptor.caller.is_admitted else PDU_BYTES):
            raise OSError(f"A PDU declares {nr_bytes:,} bytes.")
        unread, began = self._unread, time.monotonic()
        while len(unread) < nr_bytes:
            if time.monotonic() - began > self._acceptor.idle_seconds:
                raise TimeoutError
            if not (part := self._connection.recv(max(_READ_BYTES, nr_bytes - len(unread)))):
                break
            unread += part
            acknowledge_at_once(self._connection)
        self._unread, self._active_at = unread[nr_bytes:], time.monotonic()
        del unread[nr_bytes:]
        return unread

    def send(self, bytestream: bytes) -> None:
        super().send(bytestream)
        self._active_at = time.monotonic()
