"""MLLP: each message between two marks, on a plain or encrypted socket.

python-hl7's blocking client has no timeout or TLS, and reads only an answer's first packet.
"""

import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from hl7.client import CR, EB, SB

from embryonode.errors import EmbryonodeError
from embryonode.transport.deadline import Deadline
from embryonode.transport.settings import SocketPeer
from embryonode.transport.tls import client_context
from embryonode.transport.tls_advice import advice_on

MAX_ANSWER_BYTES = 1 << 20
_REFUSAL_SECONDS = 0.3


class MllpError(EmbryonodeError):
    """The peer could not be reached, or gave no whole answer."""


class Link:
    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection

    def ask(self, message: bytes) -> Iterator[bytes]:
        """The answers as they come. The caller stops at the one that it wants."""
        self._connection.sendall(SB + message + EB + CR)
        unread, allowed = b"", MAX_ANSWER_BYTES
        while allowed > 0:
            if not (chunk := self._connection.recv(allowed)):
                raise ConnectionError("it closed the connection")
            allowed -= len(chunk)
            *blocks, unread = (unread + chunk).split(EB)
            yield from (block.rpartition(SB)[2] for block in blocks)
        raise ConnectionError(f"it sent {MAX_ANSWER_BYTES >> 20} MB and no acknowledgement")

    def wait_for_refusal(self) -> None:
        """A peer refuses the node's address, or with TLS 1.3 its certificate, only afterwards."""
        self._connection.settimeout(_REFUSAL_SECONDS)
        with suppress(TimeoutError):
            if not self._connection.recv(1):
                raise ConnectionError(
                    "it closed the connection at once, and may not allow this host"
                )


@contextmanager
def linked(peer: SocketPeer, timeout_seconds: float) -> Iterator[Link]:
    context, address = client_context(peer) if peer.tls else None, (peer.host, peer.port)
    with Deadline(timeout_seconds) as deadline:
        try:
            with socket.create_connection(address, timeout_seconds) as plain:
                deadline.watch(plain)
                secure = context and context.wrap_socket(plain, server_hostname=peer.host)
                with secure or plain as connection:
                    yield Link(connection)
        except (OSError, UnicodeError) as error:
            late = f"timed out after {timeout_seconds:g} s. Check `tls`, and that it acknowledges."
            why = advice_on(error) if deadline.seconds_left else late
            raise MllpError(f"No answer from {peer.host}:{peer.port}: {why}") from error
