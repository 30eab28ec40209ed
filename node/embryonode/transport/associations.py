"""Mends what pynetdicom 3.0 does slowly or without limit, on each call that the node makes.

`AE.associate` builds its own objects and has no hooks for these, so this is the one module that
replaces its methods. The listener subclasses instead: see acceptor.py.
"""

import select
import socket
import ssl
from contextlib import suppress
from typing import Any

from pynetdicom import evt
from pynetdicom.association import Association

PDU_BYTES = 1 << 20
"""The largest PDU that peers are told to send."""
TOLERATED_PDU_BYTES = 4 * PDU_BYTES
_PATIENCE_SECONDS = 0.005
"""How long a thread waits for work before it looks at its timers and for a release."""


def _on_open(event: evt.Event) -> None:
    association = event.assoc
    if not (association.dul.socket and (connection := association.dul.socket.socket)):
        return
    with suppress(OSError):  # The peer has just hung up.
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # pynetdicom leaves the socket blocking, so a peer that stalls would hold it for ever.
    connection.settimeout(association.network_timeout)
    _replace(association.dul.socket, "recv", lambda count: _read(connection, count))
    _wake_for_pdus(association, connection)
    _leave_answers_alone(association)


def _replace(target: object, method: str, replacement: object) -> None:
    getattr(target, method)  # Fails if a new version has renamed it.
    setattr(target, method, replacement)


def _read(connection: socket.socket, count: int) -> bytearray:
    """pynetdicom reads 4 KB at a time, and as much as a PDU declares: up to 4 GB."""
    if count > TOLERATED_PDU_BYTES:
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
        is_decrypted = isinstance(connection, ssl.SSLSocket) and connection.pending()
        if dul.event_queue.empty() and not is_decrypted:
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


def _leave_answers_alone(association: Association) -> None:
    """The association's thread polls the queue on which `send_c_store` waits for its answer.

    It is meant to pause meanwhile, but on a busy machine it slips through once in a few thousand
    files and discards the answer. A caller serves no requests from that queue.
    """
    take = association.dimse.get_msg

    def next_message(block: bool = False) -> Any:
        if block:
            return take(True)
        association._is_paused = True  # Or each file would wait 1 ms for this thread to pause.
        return None, None

    _replace(association.dimse, "get_msg", next_message)


def acknowledge_at_once(connection: socket.socket) -> None:
    """A stock peer holds back its next write until the last is acknowledged: 40 ms an image."""
    if hasattr(socket, "TCP_QUICKACK"):  # Linux, which clears it again by itself.
        with suppress(OSError):  # The peer has just hung up.
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)


def _acknowledge_at_once(event: evt.Event) -> None:
    if (transport := event.assoc.dul.socket) and transport.socket:
        acknowledge_at_once(transport.socket)


TCP_HANDLERS: list[evt.EventHandlerType] = [
    (evt.EVT_CONN_OPEN, _on_open),
    (evt.EVT_DATA_RECV, _acknowledge_at_once),
    (evt.EVT_DATA_SENT, _acknowledge_at_once),
]
