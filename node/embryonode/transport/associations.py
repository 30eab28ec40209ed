"""Mends what pynetdicom 3.0 does slowly or without limit, on each connection as it opens.

It has no hooks for these, so this is the one module that replaces its methods.
"""

import queue
import select
import socket
from contextlib import suppress
from typing import Any

from pynetdicom import evt
from pynetdicom.association import Association

PDU_BYTES = 1 << 20
"""The largest PDU that peers are told to send."""
_TOLERATED_PDU_BYTES = 4 * PDU_BYTES
_PATIENCE_SECONDS = 0.005
"""How long a thread waits for work before it looks at its timers and for a release."""


def _on_open(event: evt.Event) -> None:
    association = event.assoc
    if not (association.dul.socket and (connection := association.dul.socket.socket)):
        return
    _set_tcp_option(event, socket.TCP_NODELAY)
    # pynetdicom leaves the socket blocking, so a peer that stalls would hold it for ever.
    connection.settimeout(association.network_timeout)
    _replace(association.dul.socket, "recv", lambda count: _read(connection, count))
    _wake_for_pdus(association, connection)
    _wait_for_messages(association)


def _replace(target: object, method: str, replacement: object) -> None:
    getattr(target, method)  # Fails if a new version has renamed it.
    setattr(target, method, replacement)


def _read(connection: socket.socket, count: int) -> bytearray:
    """pynetdicom reads 4 KB at a time, and as much as a PDU declares: up to 4 GB."""
    if count > _TOLERATED_PDU_BYTES:
        raise OSError(f"A PDU declares {count:,} bytes, and the agreed limit is {PDU_BYTES:,}.")
    received = bytearray()
    while len(received) < count and (part := connection.recv(count - len(received))):
        received += part
    return received


def _wake_for_pdus(association: Association, connection: socket.socket) -> None:
    """The socket's thread sleeps 1 ms between looks. Let it wait for a PDU in either direction."""
    dul = association.dul
    enqueue, look = dul.send_pdu, dul._is_transport_event
    bell, ear = socket.socketpair()
    bell.setblocking(False)

    def enqueue_and_ring(primitive: Any) -> None:
        enqueue(primitive)
        with suppress(OSError):  # It is ringing already, or the connection has closed.
            bell.send(b"\0")

    def wait_and_look() -> bool:
        if dul.event_queue.empty():
            with suppress(OSError, ValueError):  # A closed socket is for `look` to report.
                if ear in select.select([connection, ear], [], [], _PATIENCE_SECONDS)[0]:
                    ear.recv(4096)
        return look()

    def close(event: evt.Event) -> None:
        bell.close()
        ear.close()
        _replace(dul, "_run_loop_delay", _PATIENCE_SECONDS)

    _replace(dul, "send_pdu", enqueue_and_ring)
    _replace(dul, "_is_transport_event", wait_and_look)
    _replace(dul, "_run_loop_delay", 0)
    association.bind(evt.EVT_CONN_CLOSE, close)


def _wait_for_messages(association: Association) -> None:
    """The association's thread polls for requests. A listener's should wait for one instead.

    A sender's polls the queue on which `send_c_store` waits for its answer. It is meant to pause
    meanwhile, but on a busy machine it slips through once in a few thousand files and discards the
    answer. A sender serves no requests, so its poll may come back empty.
    """
    take = association.dimse.get_msg

    def next_message(block: bool = False) -> Any:
        if block:
            return take(True)
        if association.is_acceptor:
            with suppress(queue.Empty):
                return association.dimse.msg_queue.get(timeout=_PATIENCE_SECONDS)
        else:
            association._is_paused = True  # Or each file would wait 1 ms for this thread to pause.
        return None, None

    _replace(association.dimse, "get_msg", next_message)


def _set_tcp_option(event: evt.Event, option: int) -> None:
    transport = event.assoc.dul.socket
    if transport and transport.socket:
        with suppress(OSError):  # The peer has just hung up.
            transport.socket.setsockopt(socket.IPPROTO_TCP, option, 1)


def _acknowledge_at_once(event: evt.Event) -> None:
    """A stock peer holds back its next write until the last is acknowledged: 40 ms an image."""
    if hasattr(socket, "TCP_QUICKACK"):  # Linux, which clears it again by itself.
        _set_tcp_option(event, socket.TCP_QUICKACK)


TCP_HANDLERS: list[evt.EventHandlerType] = [
    (evt.EVT_CONN_OPEN, _on_open),
    (evt.EVT_DATA_RECV, _acknowledge_at_once),
    (evt.EVT_DATA_SENT, _acknowledge_at_once),
]
