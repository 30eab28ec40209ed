"""The DICOM listener: C-ECHO and C-STORE, with objects handed on undecoded."""

import logging
from collections.abc import Callable, Collection
from io import BytesIO
from weakref import WeakSet

from pydicom import Dataset, uid
from pynetdicom import build_context, evt
from pynetdicom.association import Association
from pynetdicom.transport import ThreadedAssociationServer

from embryonode.errors import EmbryonodeError
from embryonode.imaging.dicom_frames import TRANSFER_SYNTAXES, UNCOMPRESSED
from embryonode.intake.refusals import NotForAnalysisError, UnreadableObjectError
from embryonode.transport.associations import PDU_BYTES, TCP_HANDLERS
from embryonode.transport.dimse import tuned_ae

IMAGE_CLASSES = (
    uid.VLMicroscopicImageStorage,
    uid.VideoMicroscopicImageStorage,
    uid.VLPhotographicImageStorage,
    uid.SecondaryCaptureImageStorage,
    uid.MultiFrameGrayscaleByteSecondaryCaptureImageStorage,
    uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage,
    uid.MultiFrameTrueColorSecondaryCaptureImageStorage,
)
REPORT_CLASSES = (
    uid.EncapsulatedPDFStorage,
    uid.KeyObjectSelectionDocumentStorage,
    uid.Comprehensive3DSRStorage,
    uid.ComprehensiveSRStorage,
    uid.EnhancedSRStorage,
)
"""A PACS that forwards everything sends our reports back, and would retry a refusal for ever."""
_VERIFICATION = uid.UID("1.2.840.10008.1.1")
_ACCEPTED: dict[uid.UID, tuple[uid.UID, ...]] = {
    **dict.fromkeys(IMAGE_CLASSES, TRANSFER_SYNTAXES),
    **dict.fromkeys((*REPORT_CLASSES, _VERIFICATION), UNCOMPRESSED),
}

# PS3.4 table B.2-1
SUCCESS = 0x0000
OUT_OF_RESOURCES = 0xA700
CANNOT_UNDERSTAND = 0xC000

_log = logging.getLogger(__name__)


class Listener:
    """`receive(part10, calling_ae, called_ae)` is called on each association's own thread.

    The sender is told of success only when it has returned.
    """

    def __init__(
        self,
        ae_title: str,
        host: str,
        port: int,
        receive: Callable[[bytes, str, str], None],
        allowed_senders: Collection[str] = (),
        max_associations: int = 32,
        max_object_bytes: int = 2 << 30,
        idle_seconds: float = 60,
        other_titles: Collection[str] = (),
        on_commitment: Callable[[str, Dataset], None] | None = None,
        committers: Collection[str] = (),
    ) -> None:
        """`allowed_senders` are calling AE titles; with none, any may send."""
        self._address = (host, port)
        self._receive = receive
        self._other_titles = other_titles
        self._on_commitment = on_commitment
        self._senders = allowed_senders
        self._max_object_bytes = max_object_bytes
        self._overflowed: WeakSet[Association] = WeakSet()
        self._server: ThreadedAssociationServer | None = None
        self._ae = tuned_ae(ae_title, idle_seconds)
        self._ae.require_called_aet = True
        self._ae.require_calling_aet = [*allowed_senders, *committers] if allowed_senders else []
        self._ae.maximum_associations = max_associations
        # pynetdicom deep-copies these for each association. `_follow_proposal` sets the real ones.
        self._ae.add_supported_context(_VERIFICATION, list(UNCOMPRESSED))

    @property
    def port(self) -> int:
        """Once started, the port that is bound, also where 0 was asked for."""
        return int(self._server.server_address[1]) if self._server else self._address[1]

    def start(self) -> None:
        handlers: list[evt.EventHandlerType] = [
            *TCP_HANDLERS,
            (evt.EVT_REQUESTED, _follow_proposal),
            (evt.EVT_REQUESTED, self._offer_commitment),
            (evt.EVT_N_EVENT_REPORT, self._commitment),
            (evt.EVT_REQUESTED, self._answer_to_other_titles),
            (evt.EVT_CONN_CLOSE, _free_unused_slot),
            (evt.EVT_REJECTED, _log_rejection),
            (evt.EVT_DATA_RECV, self._drop_overflow),
            (evt.EVT_C_STORE, self._store),
        ]
        try:
            self._server = self._ae.start_server(self._address, block=False, evt_handlers=handlers)
        except OSError as error:
            host, port = self._address
            raise EmbryonodeError(
                f"Cannot listen for DICOM on {host}:{port}: {error.strerror}."
            ) from error
        if self._server and self._server.socket:
            self._server.socket.listen(128)  # The default backlog of 5 drops a burst of senders.

    def stop(self) -> None:
        """Stop listening, abort open associations, and wait for any `receive` to return."""
        if self._server:
            self._server.shutdown()
            self._server = None
        associations = self._ae.active_associations
        for association in associations:
            _hang_up(association)
        for association in associations:
            if association.is_established:
                association.join(self._ae.network_timeout)

    def _answer_to_other_titles(self, event: evt.Event) -> None:
        request = event.assoc.requestor.primitive
        if request and request.called_ae_title in self._other_titles:
            event.assoc.acceptor.ae_title = request.called_ae_title

    def _offer_commitment(self, event: evt.Event) -> None:
        acceptor, request = event.assoc.acceptor, event.assoc.requestor.primitive
        may_send = request and request.calling_ae_title in self._senders
        contexts = acceptor.supported_contexts if may_send or not self._senders else []
        if self._on_commitment:
            context = build_context("1.2.840.10008.1.20.1", list(UNCOMPRESSED))
            context.scu_role = context.scp_role = True
            contexts = [*contexts, context]
        acceptor.supported_contexts = contexts

    def _commitment(self, event: evt.Event) -> tuple[int, None]:
        if self._on_commitment:
            self._on_commitment(event.assoc.requestor.ae_title, event.event_information)
        return SUCCESS, None

    def _drop_overflow(self, event: evt.Event) -> None:
        """pynetdicom gathers an object in memory, however large it grows."""
        message = event.assoc.dimse.message
        if message and message.data_set and message.data_set.tell() > self._max_object_bytes:
            message.data_set = BytesIO()
            self._overflowed.add(event.assoc)
        if message and message.encoded_command_set.tell() > PDU_BYTES:  # A real one is 200 bytes.
            _hang_up(event.assoc)

    def _store(self, event: evt.Event) -> Dataset:
        sender = event.assoc.requestor.ae_title
        encoded = event.encoded_dataset()
        if event.assoc in self._overflowed or len(encoded) > self._max_object_bytes:
            self._overflowed.discard(event.assoc)
            # Not "out of resources", which a sender would retry.
            reason = f"It is larger than the limit of {self._max_object_bytes:,} bytes."
            return _refusal(CANNOT_UNDERSTAND, reason, sender)
        try:
            self._receive(encoded, sender, event.assoc.acceptor.ae_title.strip())
        except NotForAnalysisError as reason:
            _log.info("Ignored an object from %r. %s", sender, reason)
        except UnreadableObjectError as error:
            return _refusal(CANNOT_UNDERSTAND, str(error), sender)
        except OSError as error:
            return _refusal(OUT_OF_RESOURCES, f"It cannot be stored: {error.strerror}.", sender)
        answer = Dataset()
        answer.Status = SUCCESS
        return answer


def _hang_up(association: Association) -> None:
    """An A-ABORT would wait behind a sender that has stalled in the middle of a PDU."""
    if transport := association.dul.socket:
        transport.close()


def _free_unused_slot(event: evt.Event) -> None:
    """After a port check, pynetdicom would wait out its timeout and count as an association."""
    if event.assoc.requestor.primitive is None:
        event.assoc.dul.to_user_queue.put(None)  # type: ignore[arg-type]


def _follow_proposal(event: evt.Event) -> None:
    """Of the syntaxes in a context, take the sender's first: the one that its file is in."""
    contexts = event.assoc.requestor.requested_contexts
    wanted: dict[uid.UID, list[str]] = {}
    for context in sorted(contexts, key=lambda each: len(each.transfer_syntax) == 1):
        if (sop_class := context.abstract_syntax) in _ACCEPTED:
            known = [each for each in context.transfer_syntax if each in _ACCEPTED[sop_class]]
            wanted.setdefault(sop_class, []).extend(known)
    event.assoc.acceptor.supported_contexts = [
        build_context(sop_class, syntaxes or list(UNCOMPRESSED))
        for sop_class, syntaxes in wanted.items()
    ]


def _log_rejection(event: evt.Event) -> None:
    caller, answer = event.assoc.requestor, event.assoc.acceptor.primitive
    reason = answer.reason_str if answer else "no reason given"
    _log.warning(
        "Rejected an association from %r at %s: %s.", caller.ae_title, caller.address, reason
    )


def _refusal(status: int, reason: str, sender: str) -> Dataset:
    _log.warning("Refused an object from %r with status %04X. %s", sender, status, reason)
    answer = Dataset()
    answer.Status = status
    # An LO in the default repertoire (PS3.7 table E.1-1).
    answer.ErrorComment = reason.encode("ascii", "replace").decode().replace("\\", "/")[:64]
    return answer
