"""Sends each version as one message, which counts only once it is acknowledged.

A receiver cannot be asked what it holds, so the outbox keeps the versions in order.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import tzinfo

from embryonode.delivery.hl7.acknowledgements import await_acceptance
from embryonode.delivery.outcomes import HeldError, RefusedError, ShutOutError, TransientError
from embryonode.delivery.release import check_released, patient_of
from embryonode.delivery.settings.ehr import Hl7Settings
from embryonode.domain.attachments import Rendered
from embryonode.domain.cohort import Document, is_signed
from embryonode.domain.withdrawal import Withdrawal
from embryonode.domain.wording import printable
from embryonode.report.hl7.messages import Message, Messages
from embryonode.transport.mllp import Link, MllpError, linked

MAX_PDF_BYTES = 10 << 20
_ASKED_FOR: dict[str, dict[int, str]] = {
    "original": {},
    "commit": {15: "AL", 16: "NE"},
    "application": {15: "AL", 16: "AL"},
}


class Hl7Destination:
    def __init__(self, settings: Hl7Settings, zone: tzinfo | None = None) -> None:
        self._settings = settings
        self._zone = zone

    def deliver(self, report: Document) -> None:
        check_released(self._settings, report)
        self._send(self._messages(report).report(report))

    def attach(self, document: Document, rendered: Sequence[Rendered]) -> None:
        check_released(self._settings, document)
        for each in rendered:
            if self._settings.takes(each.attachment):
                if len(each.content) > MAX_PDF_BYTES:
                    raise RefusedError(
                        f"The PDF is over {MAX_PDF_BYTES >> 20} MB, HL7's limit here."
                    )
                self._send(self._messages(document).pdf(document, each))

    def withdraw(self, withdrawal: Withdrawal) -> None:
        last = withdrawal.documents[-1]
        if last.patient is None or not last.patient.id:
            return  # Nothing can have been sent.
        messages, refusals = self._messages(last), []
        for versions in self._assessments(withdrawal):
            for of_pdf in (False, True) if self._settings.pdf else (False,):
                try:
                    self._send(messages.withdrawal(withdrawal, versions, of_pdf=of_pdf))
                except ShutOutError:
                    raise
                except (HeldError, RefusedError) as error:
                    refusals.append(error)  # It may never have had this order, but has the next.
        if refusals:
            raise refusals[0]

    def check(self) -> str:
        with self._link() as link:
            link.wait_for_refusal()
        how = "with TLS" if self._settings.tls else "without TLS"
        return (
            f"{self._settings.host}:{self._settings.port} takes a connection {how}. "
            "No message was sent: HL7 v2 has none that is sure to be harmless."
        )

    def _assessments(self, withdrawal: Withdrawal) -> list[list[Document]]:
        documents = list(withdrawal.documents)
        if not self._settings.takes_unreviewed:
            # If none is signed, they were sent before `release` was changed.
            documents = [*filter(is_signed, documents)] or documents
        numbers = dict.fromkeys(each.assessment for each in documents)
        return [[each for each in documents if each.assessment == number] for number in numbers]

    def _messages(self, document: Document) -> Messages:
        settings = self._settings
        patient, authority = patient_of(document, settings.authority_for, "assigning_authority")
        if printable(patient.id) != patient.id:
            raise HeldError(
                "The patient ID has odd spacing or control characters. Mend the images."
            )
        header = {
            3: settings.sending_application,
            4: settings.sending_facility or "",
            5: settings.receiving_application or "",
            6: settings.receiving_facility or "",
            11: settings.processing_id,
            **_ASKED_FOR[settings.acknowledgement],
        }
        return Messages(
            header, patient, authority, settings.patient_id_type, settings.site_codes, self._zone
        )

    def _send(self, message: Message) -> None:
        suffices = self._settings.acknowledgement != "application"
        with self._link() as link:
            answers = link.ask(message.content)
            await_acceptance(answers, message.control_id, commit_suffices=suffices)

    @contextmanager
    def _link(self) -> Iterator[Link]:
        try:
            with linked(self._settings, self._settings.timeout_seconds) as link:
                yield link
        except MllpError as error:
            raise TransientError(str(error)) from error
