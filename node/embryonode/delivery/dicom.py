"""Stores reports and attachments in a PACS. A repeat is the same object under the same UID."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from embryonode.delivery.outcomes import RefusedError, TransientError
from embryonode.delivery.settings import DicomSettings
from embryonode.domain.attachments import Rendered
from embryonode.domain.cohort import Document
from embryonode.domain.withdrawal import Withdrawal
from embryonode.report.dicom_attachments import encode_attachment
from embryonode.report.rejection_note import encode_rejection
from embryonode.report.structured_report import encode
from embryonode.transport.dimse import AssociationError, store_files

_WAITS = 4  # Connection, association, C-STORE and release share the attempt's time.


class DicomDestination:
    def __init__(self, settings: DicomSettings, calling_ae: str) -> None:
        self._settings = settings
        self._calling_ae = calling_ae

    def deliver(self, report: Document) -> None:
        self._store({"The report": encode(report)})

    def attach(self, document: Document, rendered: Sequence[Rendered]) -> None:
        self._store({each.attachment.title: encode_attachment(document, each) for each in rendered})

    def withdraw(self, withdrawal: Withdrawal) -> None:
        self._store({"The rejection note": encode_rejection(withdrawal)})

    def _store(self, objects: Mapping[str, bytes]) -> None:
        """One that the PACS refuses does not hold back the others."""
        settings = self._settings
        try:
            with TemporaryDirectory() as scratch:  # Readable by its owner alone.
                titles = {Path(scratch, f"{n}.dcm"): title for n, title in enumerate(objects)}
                for path, title in titles.items():
                    path.write_bytes(objects[title])
                outcomes = store_files(
                    list(titles),
                    host=settings.host,
                    port=settings.port,
                    called_ae=settings.ae_title,
                    calling_ae=self._calling_ae,
                    timeout_seconds=settings.timeout_seconds / _WAITS,
                )
                failed = [each for each in outcomes if each.problem]
        except AssociationError as error:
            if error.permanent:
                raise RefusedError(str(error)) from error
            # Orthanc accepts the association of a sender that may not store, and then hangs up.
            hint = f"If it is running, check that it lets {self._calling_ae} store."
            raise TransientError(f"{error} {hint}") from error
        except OSError as error:
            raise TransientError(f"Cannot prepare the report for sending: {error}.") from error
        if failed:
            outcome = (
                TransientError if any(each.worth_retrying for each in failed) else RefusedError
            )
            raise outcome(
                " ".join(f"{titles[each.path]} was not stored: {each.problem}." for each in failed)
            )
