"""DICOM networking that the listener and the senders share."""

import socket
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydicom import dcmread
from pydicom.errors import InvalidDicomError
from pydicom.filereader import read_file_meta_info
from pydicom.uid import UID, ExplicitVRLittleEndian, ImplicitVRLittleEndian
from pynetdicom import AE, _config, build_context, evt
from pynetdicom.association import Association
from pynetdicom.status import STATUS_SUCCESS, STATUS_WARNING, code_to_category

from embryonode.errors import EmbryonodeError

PDU_BYTES = 1 << 20
_LITTLE_ENDIAN = [ExplicitVRLittleEndian, ImplicitVRLittleEndian]
_MAX_CONTEXTS = 128  # PS3.8 section 9.3.2.2

# pynetdicom has only process-wide switches for these. Its log handlers format every PDU even when
# nothing is logged; and a file that is sent in chunks goes as it is, without being parsed.
_config.LOG_HANDLER_LEVEL = "none"
_config.STORE_SEND_CHUNKED_DATASET = True


class AssociationError(EmbryonodeError):
    """The peer could not be reached, refused the association, or stopped answering."""

    def __init__(self, message: str, *, permanent: bool = False) -> None:
        super().__init__(message)
        self.permanent = permanent
        """The peer said that asking again is useless."""


@dataclass(frozen=True)
class Stored:
    """What became of one file."""

    path: Path
    status: int | None = None
    """The peer's answer. None where the file could not be offered."""
    problem: str | None = None
    """None where the peer has the file: a warning status counts as stored."""

    @property
    def worth_retrying(self) -> bool:
        """Only "out of resources" passes by itself (PS3.4 table B.2-1)."""
        return self.status is not None and self.status >> 8 == 0xA7


def tuned_ae(ae_title: str, timeout_seconds: float) -> AE:
    """An application entity with a large PDU and all four timeouts set."""
    try:
        ae = AE(ae_title)
    except ValueError as error:
        raise EmbryonodeError(f"{ae_title!r} cannot be an AE title: {error}.") from error
    ae.maximum_pdu_size = PDU_BYTES
    ae.connection_timeout = ae.acse_timeout = timeout_seconds
    ae.dimse_timeout = ae.network_timeout = timeout_seconds
    return ae


def _set_tcp_option(event: evt.Event, option: int) -> None:
    transport = event.assoc.dul.socket
    if transport and transport.socket:
        with suppress(OSError):  # The peer has just hung up.
            transport.socket.setsockopt(socket.IPPROTO_TCP, option, 1)


def _on_open(event: evt.Event) -> None:
    _set_tcp_option(event, socket.TCP_NODELAY)
    transport = event.assoc.dul.socket
    if transport and transport.socket:
        # pynetdicom leaves the socket blocking, so a peer that stalls would hold it for ever.
        transport.socket.settimeout(event.assoc.network_timeout)


def _acknowledge_at_once(event: evt.Event) -> None:
    """A stock peer holds back its next write until the last is acknowledged: 40 ms an image."""
    if hasattr(socket, "TCP_QUICKACK"):  # Linux, which clears it again by itself.
        _set_tcp_option(event, socket.TCP_QUICKACK)


TCP_HANDLERS: list[evt.EventHandlerType] = [
    (evt.EVT_CONN_OPEN, _on_open),
    (evt.EVT_DATA_RECV, _acknowledge_at_once),
    (evt.EVT_DATA_SENT, _acknowledge_at_once),
]


def store_files(
    paths: Sequence[Path],
    *,
    host: str,
    port: int,
    called_ae: str,
    calling_ae: str,
    timeout_seconds: float,
) -> Iterator[Stored]:
    """Send Part 10 files over one association, yielding what became of each as it goes.

    A file that fails does not stop the others. Raises `AssociationError` where the peer does.
    """
    kinds: dict[Path, tuple[UID, UID]] = {}
    for path in paths:
        try:
            meta = read_file_meta_info(path)
            kinds[path] = (meta.MediaStorageSOPClassUID, meta.TransferSyntaxUID)
        except (OSError, InvalidDicomError, AttributeError) as error:
            reason = error.strerror if isinstance(error, OSError) else "it is not a DICOM file"
            yield Stored(path, problem=reason)
    if not kinds:
        return
    peer = f"{called_ae} at {host}:{port}"
    ae = tuned_ae(calling_ae, timeout_seconds)
    association = _associate(ae, set(kinds.values()), host, port, called_ae, peer)
    try:
        accepted = {
            (context.abstract_syntax, context.transfer_syntax[0])
            for context in association.accepted_contexts
        }
        for path, (sop_class, syntax) in kinds.items():
            if (sop_class, syntax) in accepted:
                yield _store(association, path, peer, as_it_is=True)
            elif syntax in _LITTLE_ENDIAN and any(
                (sop_class, s) in accepted for s in _LITTLE_ENDIAN
            ):
                yield _store(association, path, peer, as_it_is=False)
            else:
                problem = f"{peer} does not accept {sop_class.name} as {syntax.name}"
                yield Stored(path, problem=problem)
    finally:
        association.release()


def _associate(
    ae: AE, kinds: set[tuple[UID, UID]], host: str, port: int, called_ae: str, peer: str
) -> Association:
    # A context for each syntax, so that the peer cannot choose one that the file is not in.
    proposed = kinds | {
        (sop_class, other)
        for sop_class, syntax in kinds
        if syntax in _LITTLE_ENDIAN
        for other in _LITTLE_ENDIAN
    }
    if len(proposed) > _MAX_CONTEXTS:
        raise EmbryonodeError(
            "The files are of too many kinds to send at once. Send them in parts."
        )
    try:
        contexts = [build_context(*kind) for kind in sorted(proposed)]
        association = ae.associate(
            host, port, contexts, called_ae, PDU_BYTES, evt_handlers=TCP_HANDLERS
        )
    except (OSError, ValueError) as error:
        permanent = isinstance(error, ValueError)
        raise AssociationError(f"Cannot call {peer}: {error}.", permanent=permanent) from error
    answer = association.acceptor.primitive
    if association.is_rejected and answer:
        raise AssociationError(
            f"{peer} rejected the association: {answer.reason_str.lower()}. "
            f"Check both AE titles, and that it allows the sender {ae.ae_title}.",
            permanent=answer.result == 1,  # PS3.8 table 9-21
        )
    if not association.is_established and not association.rejected_contexts:
        raise AssociationError(
            f"{peer} does not answer. Check the host and port, and that it is up."
        )
    return association


def _store(association: Association, path: Path, peer: str, *, as_it_is: bool) -> Stored:
    lost = AssociationError(f"{peer} stopped answering before it confirmed {path.name}.")
    try:
        answer = association.send_c_store(path if as_it_is else dcmread(path))
    except RuntimeError as error:
        raise lost from error
    except (OSError, ValueError, AttributeError) as error:
        return Stored(path, problem=str(error))
    if "Status" not in answer:
        raise lost
    if code_to_category(answer.Status) in (STATUS_SUCCESS, STATUS_WARNING):
        return Stored(path, answer.Status)
    comment = f" ({answer.ErrorComment})" if answer.get("ErrorComment") else ""
    return Stored(
        path, answer.Status, f"{peer} refused it with status {answer.Status:04X}{comment}"
    )
