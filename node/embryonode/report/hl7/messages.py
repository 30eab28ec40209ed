"""ORU^R01: one order for each assessment or summary, sent whole each time.

A message depends only on its document and the settings, so a repeat is the same, byte for byte.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import NamedTuple

from embryonode.domain import signature_wording
from embryonode.domain.attachments import Rendered
from embryonode.domain.cohort import Document, Summary
from embryonode.domain.embryo import Patient
from embryonode.domain.identifiers import derived_uuid
from embryonode.domain.review import Reviewer
from embryonode.domain.withdrawal import Withdrawal
from embryonode.report import codes, statements
from embryonode.report.hl7 import results
from embryonode.report.hl7.encoding import DELIMITERS, coded, components, moment, segment, text
from embryonode.report.hl7.results import Result
from embryonode.report.versions import study_of, subject_of

_ID_LENGTH = 20  # Of MSH-10, and of OBX-4.
_NAME_LENGTH = 64  # Even with every character escaped, it fits in an ST.


class Message(NamedTuple):
    control_id: str
    content: bytes


@dataclass(frozen=True)
class Messages:
    """Writes one patient's messages for one receiver."""

    header: Mapping[int, str]
    """The site's own fields of MSH, by number."""
    patient: Patient
    authority: str
    """As HD, with ^ between its parts."""
    patient_id_type: str
    site_codes: codes.SiteCodes
    zone: tzinfo | None

    def report(self, document: Document) -> Message:
        found = results.results_of(document, self.site_codes)
        if not isinstance(document, Summary):
            found += results.dropped(document)
        order = self._order(document, found, results.status_of(document), document.issued_at)
        return self._message([document.uid], document.issued_at, order)

    def pdf(self, document: Document, rendered: Rendered) -> Message:
        """An order of its own, or a receiver would replace the results with it."""
        found = [results.notice(document), results.pdf(document, rendered.content)]
        order = self._order(document, found, results.status_of(document), document.issued_at)
        return self._message([rendered.attachment.uid], document.issued_at, order)

    def withdrawal(
        self, withdrawal: Withdrawal, versions: Sequence[Document], *, of_pdf: bool = False
    ) -> Message:
        """For the versions of one assessment. No value is repeated."""
        last = versions[-1]
        if of_pdf:
            sent = [results.notice(last), results.pdf(last, b"")]
        else:
            sent = [each for version in versions for each in results.results_of(version, {})]
        why = f"{statements.preamble(last)[0]} {signature_wording.withdrawal_text(withdrawal)}"
        wrong = {each.term.code: results.as_wrong(each, why) for each in sent}
        # Only C may follow a final result, and after a preliminary one it would read as final.
        was_final = any(results.status_of(each) != results.PRELIMINARY for each in versions)
        status = results.CORRECTED if was_final else results.NO_RESULT
        order = self._order(last, [*wrong.values()], status, withdrawal.issued_at, is_signed=False)
        return self._message([withdrawal.uid, last.assessment, of_pdf], withdrawal.issued_at, order)

    def _message(self, key: list[str | int], at: datetime, order: Iterator[str]) -> Message:
        control_id = derived_uuid("hl7", *key).hex[:_ID_LENGTH]
        fixed = {2: DELIMITERS, 9: "ORU^R01^ORU_R01", 12: "2.5.1", 18: "UNICODE UTF-8"}
        header = segment("MSH", {**self.header, **fixed, 7: moment(at, self.zone), 10: control_id})
        segments = (header, self._patient(), *order)
        return Message(control_id, "".join(f"{each}\r" for each in segments).encode())

    def _patient(self) -> str:
        patient = self.patient
        authority = self.authority.replace("^", "&")
        names = []
        for spelling, script in zip(patient.name.split("="), "AIP", strict=False):
            family, given, middle, prefix, suffix = [*spelling.split("^"), *[""] * 4][:5]
            if components(family, given):  # DICOM has the prefix before the suffix, and HL7 after.
                names.append(components(family, given, middle, suffix, prefix, "", "", script))
        fields = {
            1: "1",
            3: f"{text(patient.id)}^^^{authority}^{self.patient_id_type}",
            5: "~".join(names) or "^^^^^^U",  # It is required. U is "unspecified".
            7: f"{patient.birth_date:%Y%m%d}" if patient.birth_date else "",
            8: patient.sex if patient.sex in ("F", "M", "O") else "",
        }
        return segment("PID", fields)

    def _order(
        self,
        document: Document,
        found: Sequence[Result],
        status: str,
        at: datetime,
        *,
        is_signed: bool = True,
    ) -> Iterator[str]:
        report = None if isinstance(document, Summary) else document
        kind = codes.ASSESSMENT if report else codes.COHORT
        kind = codes.PDF if found[-1].term == codes.PDF else kind
        subject = subject_of(document)
        # With the patient in it, a sender that reuses a UID cannot overwrite another's order.
        key = derived_uuid("order", kind.code, subject.uid, document.assessment, *self.patient.key)
        number = f"{key.hex[:16]}^{self.header[3]}"
        observed_at = report and report.newest_stack.acquired_at
        signer = report.review.reviewer if report and report.review and is_signed else None
        yield segment("ORC", {1: "RE", 3: number})
        yield segment(
            "OBR",
            {
                1: "1",
                3: number,
                4: coded(kind, self.site_codes),
                7: moment(observed_at or document.issued_at, self.zone),
                18: text(study_of(document).accession),
                22: moment(at, self.zone),
                24: "LAB",
                25: status,
                32: _person(signer, "&"),
            },
        )
        for index, result in enumerate(found, 1):
            yield from self._result(index, result, subject.name)
        if report:
            name = text(report.specimen.identifier[:_NAME_LENGTH])
            yield segment("SPM", {1: "1", 2: name and f"^{name}", 4: "C28147^Embryo^NCIt"})

    def _result(self, index: int, result: Result, subject: str) -> Iterator[str]:
        author = result.author
        fields = {
            1: str(index),
            2: result.type,
            3: coded(result.term, self.site_codes),
            4: text(subject[:_ID_LENGTH]),
            5: result.value,
            6: results.unit_of(result),
            8: "IND" if result.is_uncertain else "",
            11: result.status,
            14: moment(result.at, self.zone),
            16: _person(result.signer, "^"),
            18: text(f"{author.name} {author.version}"[:_NAME_LENGTH]) if author else "",
        }
        yield segment("OBX", fields)
        if result.note:
            yield segment("NTE", {1: "1", 2: "L", 3: text(result.note)})


def _person(person: Reviewer | None, separator: str) -> str:
    """The login, and the whole name as the family name."""
    parts = (person.account, person.name) if person else ()
    return components(*(each[:_NAME_LENGTH] for each in parts), separator=separator)
