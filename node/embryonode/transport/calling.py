"""Opens an association, or says why that failed. pynetdicom says only that it did."""

import ssl
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from pydicom.uid import UID
from pynetdicom import AE, build_context, evt
from pynetdicom.association import Association
from pynetdicom.pdu import A_ASSOCIATE_RJ

from embryonode.errors import EmbryonodeError
from embryonode.transport.associations import PDU_BYTES, TCP_HANDLERS
from embryonode.transport.deadline import Deadline
from embryonode.transport.tls_advice import advice_on


class AssociationError(EmbryonodeError):
    """The peer could not be reached, refused the association, or stopped answering."""

    def __init__(self, message: str, *, permanent: bool = False) -> None:
        super().__init__(message)
        self.permanent = permanent
        """Asking again is useless until a configuration changes."""


class Callee(NamedTuple):
    host: str
    port: int
    ae_title: str
    tls: ssl.SSLContext | None = None

    def __str__(self) -> str:
        return f"{self.ae_title} at {self.host}:{self.port}"


class _TellingSocket(ssl.SSLSocket):
    """Leaves the reason for a failure of TLS with the association's thread, which uses it."""

    def connect(self, addr: Any) -> None:
        with _noting_faults():
            super().connect(addr)

    def read(self, *arguments: Any, **options: Any) -> bytes:
        with _noting_faults():  # TLS 1.3 refuses a client's certificate after the handshake.
            return super().read(*arguments, **options)


@contextmanager
def _noting_faults() -> Iterator[None]:
    try:
        yield
    except ssl.SSLError as error:
        vars(threading.current_thread()).setdefault("tls_fault", error)
        raise


def associate(
    ae: AE,
    peer: Callee,
    proposal: Iterable[tuple[str, Sequence[UID]]],
    deadline: Deadline | None = None,
) -> Association:
    # pynetdicom overlooks a rejection if the peer has hung up by the time that it looks.
    heard: list[object] = []
    listen = (evt.EVT_PDU_RECV, lambda event: heard.append(event.pdu))
    handlers = [*TCP_HANDLERS, listen]
    if deadline:
        handlers.append((evt.EVT_CONN_OPEN, lambda e: deadline.watch(e.assoc.dul.socket.socket)))
    if peer.tls:
        peer.tls.sslsocket_class = _TellingSocket
    try:
        association = ae.associate(
            peer.host,
            peer.port,
            [build_context(sop_class, [*syntaxes]) for sop_class, syntaxes in proposal],
            peer.ae_title,
            PDU_BYTES,
            tls_args=(peer.tls, peer.host) if peer.tls else None,
            evt_handlers=handlers,
        )
    except (OSError, ValueError) as error:
        permanent = isinstance(error, ValueError)
        raise AssociationError(f"Cannot call {peer}: {error}.", permanent=permanent) from error
    association.unbind(*listen)
    if heard and isinstance(answer := heard[0], A_ASSOCIATE_RJ):
        raise AssociationError(
            f"{peer} rejected the association: {answer.reason_str.lower()}. "
            f"Check both AE titles, and that it allows the sender {ae.ae_title}.",
            permanent=answer.result == 1,  # PS3.8 table 9-21
        )
    if not association.is_established and not association.rejected_contexts:
        raise _unanswered(peer, vars(association.dul).get("tls_fault"))
    return association


def _unanswered(peer: Callee, fault: ssl.SSLError | None) -> AssociationError:
    if fault:
        is_untrusted = isinstance(fault, ssl.SSLCertVerificationError)
        return AssociationError(f"Cannot call {peer}: {advice_on(fault)}", permanent=is_untrusted)
    advice = "that it trusts the node's `tls_certificate`" if peer.tls else "whether it needs TLS"
    return AssociationError(
        f"{peer} does not answer. Check the host and port, that it is up, and {advice}."
    )
