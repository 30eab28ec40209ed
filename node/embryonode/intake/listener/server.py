"""One process's listener."""

import socket
import ssl
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial

import structlog
from pydicom import Dataset
from pydicom.uid import UID
from pynetdicom import evt

from embryonode import logs
from embryonode.imaging.dicom.frames import TRANSFER_SYNTAXES
from embryonode.intake.listener.admission import Admission, Rejection
from embryonode.intake.listener.offer import follow_proposal, offer
from embryonode.intake.listener.storing import Receive, store
from embryonode.transport.accepting import Accepting, Caller, bound_socket
from embryonode.transport.acceptor import Acceptor
from embryonode.transport.dimse import tuned_ae
from embryonode.transport.requests import Storage
from embryonode.transport.spool import Spool, SpoolFolder, TooLargeError
from embryonode.transport.tally import Tally

log = structlog.get_logger()
REQUEST_SECONDS = 15
"""From connecting to asking for an association, with the TLS handshake."""
_SUCCESS, _PROCESSING_FAILURE = 0x0000, 0x0110  # PS3.7 annex C


@dataclass(frozen=True)
class Limits:
    associations: int = 32
    object_bytes: int = 1 << 30
    idle_seconds: float = 60
    drain_seconds: float = 20


@dataclass
class Listener:
    """`receive(part10, calling_ae, called_ae)` is called on each association's own thread.

    The sender is told of success only when it has returned. With a `spool`, a large object
    comes as a file there, which `receive` may take by renaming it.
    """

    ae_title: str
    host: str
    port: int
    """Once started, the port that is bound, also where 0 was asked for."""
    receive: Receive
    admission: Admission = field(default_factory=Admission)
    limits: Limits = Limits()
    syntaxes: Sequence[UID] = TRANSFER_SYNTAXES
    tls: ssl.SSLContext | None = None
    spool: SpoolFolder | None = None
    on_commitment: Callable[[str, Dataset], None] | None = None
    """Takes the calling AE title and the event information of a storage commitment result."""

    def start(self, shared: socket.socket | None = None, tally: Tally | None = None) -> None:
        """Several processes pass the one socket that they share, and count together."""
        self._ae = tuned_ae(self.ae_title, self.limits.idle_seconds)
        self._tally, self._stopping = tally or Tally(), threading.Event()
        port = shared or bound_socket(self.host, self.port)
        self.port = port.getsockname()[1]
        patience_seconds = min(REQUEST_SECONDS, self.limits.idle_seconds)
        self._accepting = Accepting(port, self._serve, self._tally, self.tls, patience_seconds)

    @property
    def is_accepting(self) -> bool:
        return self._accepting.is_alive

    def stop(self) -> None:
        """Close the port. An object that is under way may finish, and is acknowledged."""
        self._stopping.set()
        self._accepting.stop(self.limits.drain_seconds)

    def _serve(self, caller: Caller) -> None:
        with ExitStack() as place:
            handlers: list[evt.EventHandlerType] = [
                (evt.EVT_REQUESTED, self._admit, [caller, place]),
                # Before a release is confirmed, or the sender's next call could find no place.
                (evt.EVT_ACSE_RECV, lambda event: place.close()),
                (evt.EVT_N_EVENT_REPORT, self._commitment),
            ]
            storage = Storage(self._new_spool, partial(store, self.receive))
            acceptor = Acceptor(self._ae, caller, handlers, storage, self._stopping)
            acceptor.serve()
        if not (caller.is_admitted or acceptor.is_rejected):
            log.warning("association rejected", reason="protocol", address=str(caller.address))

    def _admit(self, event: evt.Event, caller: Caller, place: ExitStack) -> None:
        """Should this fail, pynetdicom goes on, but has no context that it could accept."""
        association, admission = event.assoc, self.admission
        request = association.requestor.primitive
        assert request is not None
        calling, called = request.calling_ae_title, request.called_ae_title
        may_send = admission.may_send(calling, caller.address)
        commitment = self.on_commitment is not None
        if not (may_send or (commitment and calling in admission.committers)):
            rejection = Rejection.sender
        elif called not in (self.ae_title.strip(), *admission.other_titles):
            rejection = Rejection.title
        elif not self._tally.enter(self.limits.associations):
            rejection = Rejection.limit
        else:
            place.callback(self._tally.leave)
            caller.is_admitted = True
            offered = offer(self.syntaxes, storage=may_send, commitment=commitment)
            proposal = association.requestor.requested_contexts
            association.acceptor.ae_title = called
            association.acceptor.supported_contexts = follow_proposal(proposal, offered)
            return
        who = {"sender": calling, "called": called, "address": str(caller.address)}
        log.warning("association rejected", reason=rejection.name, **who)
        association.acse.send_reject(*rejection.value)
        association.kill()

    def _new_spool(self, head: bytes) -> Spool:
        return Spool(head, self.limits.object_bytes, self.spool)

    def _commitment(self, event: evt.Event) -> tuple[int, None]:
        sender, spool = event.assoc.requestor.ae_title, event.request.EventInformation  # type: ignore[union-attr]
        assert self.on_commitment
        try:
            if isinstance(spool, Spool) and not isinstance(spool.part10(), bytes):
                raise TooLargeError("A result must fit in memory.")
            self.on_commitment(sender, event.event_information)
        except Exception as error:
            log.warning("commitment result refused", sender=sender, error=logs.origin(error))
            return _PROCESSING_FAILURE, None
        return _SUCCESS, None
