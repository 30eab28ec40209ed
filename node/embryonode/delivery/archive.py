"""Files reports and attachments in a PACS, by either protocol.

A repeat is the same object under the same UID. So a report keeps the SR class in which the PACS may
have it, and whatever refers to it names that class.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from io import BytesIO
from typing import NamedTuple, Protocol

from pydicom import Dataset, dcmread
from pydicom.uid import UID

from embryonode.delivery.outcomes import RefusedError, ShutOutError, TransientError
from embryonode.delivery.settings.pacs import TakesDicom
from embryonode.domain.attachments import Rendered
from embryonode.domain.cohort import Document
from embryonode.domain.withdrawal import Withdrawal
from embryonode.report.dicom.attachments import encode_attachment
from embryonode.report.dicom.rejection_note import encode_rejection
from embryonode.report.dicom.sr_classes import SR_CLASSES, reclassify, reports_in
from embryonode.report.dicom.structured_report import encode
from embryonode.store.database.index import Index
from embryonode.store.outbox.filings import Filings

CLASS_NOT_SUPPORTED = 0x0122
NOT_AUTHORISED = 0x0124
OUT_OF_RESOURCES = 0xA7
"""The first byte of a status."""
PASSING = (0x0110, 0x0213)
"""Processing failure, and resource limitation."""


class Refusal(NamedTuple):
    status: int
    problem: str

    @property
    def may_pass(self) -> bool:
        """The others are about the object or the node (PS3.4 table B.2-1, PS3.7 annex C)."""
        return self.status >> 8 == OUT_OF_RESOURCES or self.status in PASSING


class Session(Protocol):
    """One attempt's dealings with the PACS."""

    def may_accept(self, sop_class: str) -> bool: ...

    def store(self, dataset: Dataset) -> Refusal | None: ...

    def lacks(self, uid: str) -> bool:
        """True only where the PACS says so."""

    def confirm(self, stored: Sequence[Dataset]) -> None:
        """Raises unless these now count as delivered."""


class Archive(ABC):
    def __init__(self, settings: TakesDicom, index: Index | None) -> None:
        """Without an `index`, nothing is remembered from one delivery to the next."""
        self._sr_classes = list(dict.fromkeys(SR_CLASSES[name] for name in settings.sr_classes))
        self._filings = Filings(index, settings.name) if index else None

    @abstractmethod
    def _session(self, sop_classes: Sequence[UID]) -> AbstractContextManager[Session]: ...

    def deliver(self, report: Document) -> None:
        dataset = dcmread(BytesIO(encode(report)))
        # All of them, since the PACS may have this report in one that is no longer configured.
        with self._session(list(SR_CLASSES.values())) as session:
            _raise_for({"The report": self._store_report(session, dataset)})
            session.confirm([dataset])

    def attach(self, document: Document, rendered: Sequence[Rendered]) -> None:
        self._store({each.attachment.title: encode_attachment(document, each) for each in rendered})

    def withdraw(self, withdrawal: Withdrawal) -> None:
        self._store({"The rejection note": encode_rejection(withdrawal)})

    def _store_report(self, session: Session, dataset: Dataset) -> Refusal | None:
        uid = dataset.SOPInstanceUID
        for sop_class in filter(session.may_accept, self._sr_classes):
            known = self._classify(dataset, sop_class)
            refusal = session.store(dataset)
            if not refusal or refusal.status != CLASS_NOT_SUPPORTED:
                return refusal
            absent = {each for each in reports_in(dataset) if each not in known}
            absent |= {u for u in known if known[u] == dataset.SOPClassUID and session.lacks(u)}
            if self._filings:
                self._filings.forget(absent)
            if uid not in absent:
                again = "and may have this report in that class from an earlier attempt"
                return Refusal(refusal.status, f"{refusal.problem}, {again}")
            if dataset.SOPClassUID != sop_class:  # An earlier attempt chose it. Start afresh.
                return self._store_report(session, dataset)
        names = ", ".join(each.name for each in self._sr_classes)
        return Refusal(CLASS_NOT_SUPPORTED, f"the PACS accepts none of {names}")

    def _store(self, objects: Mapping[str, bytes]) -> None:
        """One that the PACS refuses does not hold back the others."""
        datasets = {title: dcmread(BytesIO(encoded)) for title, encoded in objects.items()}
        with self._session(sorted({each.SOPClassUID for each in datasets.values()})) as session:
            for dataset in datasets.values():
                self._classify(dataset, self._sr_classes[0])
            _raise_for({title: session.store(dataset) for title, dataset in datasets.items()})
            session.confirm(list(datasets.values()))

    def _classify(self, dataset: Dataset, sop_class: UID) -> dict[str, str]:
        """Returns the reports that had a class already, and keep it."""
        uids = reports_in(dataset)
        known = self._filings.settle(uids, sop_class) if self._filings else {}
        reclassify(dataset, dict.fromkeys(uids, sop_class) | known)
        return known


def _raise_for(outcomes: Mapping[str, Refusal | None]) -> None:
    if failed := {title: refusal for title, refusal in outcomes.items() if refusal}:
        is_shut_out = any(each.status == NOT_AUTHORISED for each in failed.values())
        lasting = ShutOutError if is_shut_out else RefusedError
        error = TransientError if any(each.may_pass for each in failed.values()) else lasting
        raise error(" ".join(f"{t} was not stored: {r.problem}." for t, r in failed.items()))
