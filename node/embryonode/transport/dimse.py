"""DICOM networking that the listener and the senders share."""

from collections import deque
from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

from pydicom import dcmread
from pydicom.errors import InvalidDicomError
from pydicom.filereader import read_file_meta_info
from pydicom.uid import UID, ExplicitVRLittleEndian, ImplicitVRLittleEndian
from pynetdicom import AE, _config, build_context, evt
from pynetdicom.association import Association
from pynetdicom.pdu import A_ASSOCIATE_RJ
from pynetdicom.status import STATUS_SUCCESS, STATUS_WARNING, code_to_category

from embryonode.errors import EmbryonodeError
from embryonode.transport.associations import PDU_BYTES, TCP_HANDLERS

_LITTLE_ENDIAN = [ExplicitVRLittleEndian, ImplicitVRLittleEndian]
_FILES_WORTH_AN_ASSOCIATION = 100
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


class _File(NamedTuple):
    path: Path
    sop_class: UID
    syntax: UID

    @property
    def possible_syntaxes(self) -> Sequence[UID]:
        """Those it can be sent in without touching its pixels."""
        return _LITTLE_ENDIAN if self.syntax in _LITTLE_ENDIAN else [self.syntax]


class _Peer(NamedTuple):
    host: str
    port: int
    ae_title: str

    def __str__(self) -> str:
        return f"{self.ae_title} at {self.host}:{self.port}"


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


def store_files(
    paths: Sequence[Path],
    *,
    host: str,
    port: int,
    called_ae: str,
    calling_ae: str,
    timeout_seconds: float,
    associations: int = 1,
) -> Generator[Stored, None, None]:
    """Send Part 10 files, yielding what became of each as it goes.

    A file that fails does not stop the others. Raises `AssociationError` where the peer does.
    An association idles while the peer writes a file, so several are quicker for many files.
    """
    waiting: deque[_File] = deque()
    for path in paths:
        try:
            meta = read_file_meta_info(path)
            waiting.append(_File(path, meta.MediaStorageSOPClassUID, meta.TransferSyntaxUID))
        except (OSError, InvalidDicomError, AttributeError) as error:
            reason = error.strerror if isinstance(error, OSError) else "it is not a DICOM file"
            yield Stored(path, problem=reason)
    if not waiting:
        return
    peer = _Peer(host, port, called_ae)
    associate = partial(_associate, tuned_ae(calling_ae, timeout_seconds), peer, _proposal(waiting))
    outcomes: SimpleQueue[Stored | None] = SimpleQueue()

    def send(association: Association | None) -> None:
        try:
            with suppress(AssociationError):  # The peer may take fewer than were asked for.
                association = association or associate()
            while association and (file := _next(waiting)):
                outcomes.put(_store(association, file, peer))
        finally:
            outcomes.put(None)
            if association:
                association.release()

    extra = min(associations - 1, len(waiting) // _FILES_WORTH_AN_ASSOCIATION)
    with ThreadPoolExecutor(1 + extra) as pool:
        senders = [pool.submit(send, each) for each in (associate(), *[None] * extra)]
        try:
            for _ in senders:
                yield from iter(outcomes.get, None)
        finally:
            waiting.clear()  # An interrupted caller waits only for the files in flight.
    for sender in senders:
        sender.result()


def _next(waiting: deque[_File]) -> _File | None:
    with suppress(IndexError):
        return waiting.popleft()
    return None


def _proposal(files: Iterable[_File]) -> list[tuple[UID, UID]]:
    """A context for each syntax, so that the peer cannot choose one that a file is not in."""
    kinds = {(file.sop_class, syntax) for file in files for syntax in file.possible_syntaxes}
    if len(kinds) > _MAX_CONTEXTS:
        raise EmbryonodeError("The files are of too many kinds to send at once. Send fewer.")
    return sorted(kinds)


def _associate(ae: AE, peer: _Peer, proposal: list[tuple[UID, UID]]) -> Association:
    # pynetdicom overlooks a rejection if the peer has hung up by the time that it looks.
    heard: list[object] = []
    listen = (evt.EVT_PDU_RECV, lambda event: heard.append(event.pdu))
    try:
        contexts = [build_context(*kind) for kind in proposal]
        association = ae.associate(
            peer.host,
            peer.port,
            contexts,
            peer.ae_title,
            PDU_BYTES,
            evt_handlers=[*TCP_HANDLERS, listen],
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
        raise AssociationError(
            f"{peer} does not answer. Check the host and port, and that it is up."
        )
    return association


def _store(association: Association, file: _File, peer: _Peer) -> Stored:
    path = file.path
    accepted = {
        context.transfer_syntax[0]
        for context in association.accepted_contexts
        if context.abstract_syntax == file.sop_class
    }
    if accepted.isdisjoint(file.possible_syntaxes):
        kind = f"{file.sop_class.name} as {file.syntax.name}"
        return Stored(path, problem=f"{peer} does not accept {kind}")
    lost = AssociationError(f"{peer} stopped answering before it confirmed {path.name}.")
    try:
        answer = association.send_c_store(path if file.syntax in accepted else dcmread(path))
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
