"""DICOM networking that the listener and the senders share."""

import ssl
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

from pydicom import Dataset, dcmread
from pydicom.errors import InvalidDicomError
from pydicom.filereader import read_file_meta_info
from pydicom.uid import UID, ExplicitVRLittleEndian, ImplicitVRLittleEndian
from pynetdicom import AE, _config
from pynetdicom.association import Association
from pynetdicom.status import STATUS_SUCCESS, STATUS_WARNING, code_to_category

from embryonode.errors import EmbryonodeError
from embryonode.transport.associations import PDU_BYTES
from embryonode.transport.calling import AssociationError, Callee, associate
from embryonode.transport.deadline import Deadline
from embryonode.transport.settings import DicomPeer
from embryonode.transport.tls import client_context

VERIFICATION = UID("1.2.840.10008.1.1")
LITTLE_ENDIAN = [ExplicitVRLittleEndian, ImplicitVRLittleEndian]
_FILES_WORTH_AN_ASSOCIATION = 100
_MAX_CONTEXTS = 128  # PS3.8 section 9.3.2.2

# pynetdicom has only process-wide switches for these. Its log handlers format every PDU even when
# nothing is logged; and a file that is sent in chunks goes as it is, without being parsed.
_config.LOG_HANDLER_LEVEL = "none"
_config.STORE_SEND_CHUNKED_DATASET = True
# A query and its answers name patients.
_config.LOG_REQUEST_IDENTIFIERS = _config.LOG_RESPONSE_IDENTIFIERS = False


@dataclass(frozen=True)
class Stored:
    """What became of one file."""

    path: Path
    status: int | None = None
    """The peer's answer. None where the file could not be offered."""
    problem: str | None = None
    """None where the peer has the file: a warning status counts as stored."""


class _File(NamedTuple):
    path: Path
    sop_class: UID
    syntax: UID

    @property
    def possible_syntaxes(self) -> Sequence[UID]:
        """Those it can be sent in without touching its pixels."""
        return LITTLE_ENDIAN if self.syntax in LITTLE_ENDIAN else [self.syntax]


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
    tls: ssl.SSLContext | None = None,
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
    peer = Callee(host, port, called_ae, tls)
    call = partial(associate, tuned_ae(calling_ae, timeout_seconds), peer, _proposal(waiting))
    outcomes: SimpleQueue[Stored | None] = SimpleQueue()

    def send(association: Association | None) -> None:
        try:
            with suppress(AssociationError):  # The peer may take fewer than were asked for.
                association = association or call()
            while association and (file := _next(waiting)):
                outcomes.put(_store(association, file, peer))
        except AssociationError:
            if association:
                association.abort()  # A release could wait out its timeout for a peer that is gone.
            raise
        finally:
            outcomes.put(None)
            if association:
                association.release()

    extra = min(associations - 1, len(waiting) // _FILES_WORTH_AN_ASSOCIATION)
    with ThreadPoolExecutor(1 + extra) as pool:
        senders = [pool.submit(send, each) for each in (call(), *[None] * extra)]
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


def _proposal(files: Iterable[_File]) -> list[tuple[UID, list[UID]]]:
    """A context for each syntax, so that the peer cannot choose one that a file is not in."""
    kinds = {(file.sop_class, syntax) for file in files for syntax in file.possible_syntaxes}
    if len(kinds) > _MAX_CONTEXTS:
        raise EmbryonodeError("The files are of too many kinds to send at once. Send fewer.")
    return [(sop_class, [syntax]) for sop_class, syntax in sorted(kinds)]


def _store(association: Association, file: _File, peer: Callee) -> Stored:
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
    refusal = refusal_in(answer)
    return Stored(path, answer.Status, refusal and f"{peer} refused it with {refusal}")


def refusal_in(answer: Dataset) -> str | None:
    """None for a success or a warning."""
    if code_to_category(answer.Status) in (STATUS_SUCCESS, STATUS_WARNING):
        return None
    comment = f" ({answer.ErrorComment})" if answer.get("ErrorComment") else ""
    return f"status {answer.Status:04X}{comment}"


@contextmanager
def associated(
    peer: DicomPeer,
    calling_ae: str,
    sop_classes: Iterable[str],
    timeout_seconds: float,
    deadline: Deadline | None = None,
) -> Iterator[Association]:
    """It is not established where the peer accepts none of the classes."""
    callee = Callee(peer.host, peer.port, peer.ae_title, client_context(peer) if peer.tls else None)
    proposal = [(each, LITTLE_ENDIAN) for each in sop_classes]
    association = associate(tuned_ae(calling_ae, timeout_seconds), callee, proposal, deadline)
    try:
        yield association
    except BaseException:
        association.abort()  # A release would wait for answers that are still to come.
        raise
    association.release()


def accepted_by(association: Association) -> set[str]:
    return {str(context.abstract_syntax) for context in association.accepted_contexts}


def answer_to(request: Callable[[], Dataset], peer: object) -> Dataset:
    """pynetdicom has two ways of saying that none came."""
    with suppress(RuntimeError):
        if "Status" in (answer := request()):
            return answer
    raise AssociationError(f"{peer} stopped answering.")
