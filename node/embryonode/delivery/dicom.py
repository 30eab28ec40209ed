"""A PACS that is reached by C-STORE, and may be asked to commit to what it has stored."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial

from pydicom import Dataset
from pydicom.uid import (
    UID,
    EncapsulatedPDFStorage,
    KeyObjectSelectionDocumentStorage,
    SecondaryCaptureImageStorage,
    generate_uid,
)
from pynetdicom.association import Association

from embryonode.delivery.archive import CLASS_NOT_SUPPORTED, Archive, Refusal
from embryonode.delivery.outcomes import (
    RefusedError,
    ShutOutError,
    TransientError,
    UncommittedError,
)
from embryonode.delivery.settings import DicomSettings
from embryonode.store.database.index import Index
from embryonode.store.outbox.commitments import Commitments
from embryonode.transport import commitment
from embryonode.transport.calling import AssociationError
from embryonode.transport.deadline import Deadline
from embryonode.transport.dimse import VERIFICATION, accepted_by, answer_to, associated, refusal_in

OTHER_CLASSES = (
    SecondaryCaptureImageStorage,
    EncapsulatedPDFStorage,
    KeyObjectSelectionDocumentStorage,
)


@dataclass(frozen=True)
class _Session:
    association: Association
    settings: DicomSettings
    commitments: Commitments | None

    @property
    def peer(self) -> str:
        return f"{self.settings.ae_title} at {self.settings.host}:{self.settings.port}"

    def may_accept(self, sop_class: str) -> bool:
        return sop_class in accepted_by(self.association)

    def store(self, dataset: Dataset) -> Refusal | None:
        if not self.may_accept(sop_class := dataset.SOPClassUID):
            return Refusal(CLASS_NOT_SUPPORTED, f"{self.peer} does not accept {sop_class.name}")
        answer = answer_to(partial(self.association.send_c_store, dataset), self.peer)
        why = refusal_in(answer)
        return Refusal(answer.Status, f"{self.peer} refused it with {why}") if why else None

    def lacks(self, uid: str) -> bool:
        return False

    def confirm(self, stored: Sequence[Dataset]) -> None:
        if not self.settings.commitment:
            return
        self.require_commitment()
        assert self.commitments, "Storage commitment needs the index."
        commitments, transaction = self.commitments, generate_uid(None)
        commitments.ask(transaction, [each.SOPInstanceUID for each in stored])

        def on_result(result: commitment.Result) -> None:
            commitments.answer(*result, datetime.now(UTC))

        ask = partial(
            commitment.request,
            self.association,
            transaction,
            stored,
            on_result=on_result,
            is_answered=partial(commitments.is_answered, transaction),
        )
        if why := refusal_in(answer_to(ask, self.peer)):
            raise TransientError(f"{self.peer} refused storage commitment with {why}.")
        raise UncommittedError(
            f"{self.peer} has stored it, and has not yet committed to keeping it. If this lasts, "
            "check that it knows the node's AE title, host and port, and is an allowed sender.",
            transaction,
            timedelta(minutes=self.settings.commitment_minutes),
        )

    def require_commitment(self) -> None:
        if not self.may_accept(commitment.PUSH_MODEL):
            raise ShutOutError(
                f"{self.peer} does not offer storage commitment. Turn it on there, or set "
                "`commitment = false`."
            )


class DicomDestination(Archive):
    def __init__(self, settings: DicomSettings, calling_ae: str, index: Index | None) -> None:
        super().__init__(settings, index)
        self._settings = settings
        self._calling_ae = calling_ae
        self._commitments = Commitments(index) if index else None

    def check(self) -> str:
        with self._session([VERIFICATION, *self._sr_classes, *OTHER_CLASSES]) as session:
            peer, chosen = session.peer, next(filter(session.may_accept, self._sr_classes), None)
            if chosen is None:
                names = ", ".join(each.name for each in self._sr_classes)
                raise RefusedError(f"{peer} accepts none of {names}. Let it store one of them.")
            if self._settings.commitment:
                session.require_commitment()
            echoes = session.may_accept(VERIFICATION)
            if echoes and (why := refusal_in(answer_to(session.association.send_c_echo, peer))):
                raise TransientError(f"{peer} answered C-ECHO with {why}.")
            refused = ", ".join(c.name for c in OTHER_CLASSES if not session.may_accept(c))
        found = f"{peer} answers{' over TLS' * self._settings.tls}, and accepts {chosen.name}"
        return f"{found} but not {refused}." if refused else f"{found} and all that follows it."

    @contextmanager
    def _session(self, sop_classes: Sequence[UID]) -> Iterator[_Session]:
        settings, ours, seconds = self._settings, self._calling_ae, self._settings.timeout_seconds
        proposed = [*sop_classes, *[commitment.PUSH_MODEL] * settings.commitment]
        deadline, association = Deadline(seconds), None
        try:
            with deadline, associated(settings, ours, proposed, seconds, deadline) as association:
                yield _Session(association, settings, self._commitments)
        except AssociationError as error:
            if error.permanent:
                raise ShutOutError(str(error)) from error
            if not deadline.seconds_left:
                raise TransientError(
                    f"{error} The attempt was ended after {seconds:g} s."
                ) from error
            # Orthanc accepts the association of a sender that may not store, and then hangs up.
            kind = ShutOutError if association else TransientError
            raise kind(f"{error} If it is running, check that it lets {ours} store.") from error
