"""Stores the Structured Report in a PACS. A repeat is the same object under the same UID."""

from pathlib import Path
from tempfile import TemporaryDirectory

from embryonode.delivery.outcomes import RefusedError, TransientError
from embryonode.delivery.settings import DicomSettings
from embryonode.domain.cohort import Document
from embryonode.network import AssociationError, store_files
from embryonode.report.structured_report import encode

_WAITS = 4  # Connection, association, C-STORE and release share the attempt's time.


class DicomDestination:
    def __init__(self, settings: DicomSettings, calling_ae: str) -> None:
        self._settings = settings
        self._calling_ae = calling_ae

    def deliver(self, report: Document) -> None:
        settings = self._settings
        try:
            with TemporaryDirectory() as scratch:  # Readable by its owner alone.
                path = Path(scratch, f"{report.uid}.dcm")
                path.write_bytes(encode(report))
                [stored] = store_files(
                    [path],
                    host=settings.host,
                    port=settings.port,
                    called_ae=settings.ae_title,
                    calling_ae=self._calling_ae,
                    timeout_seconds=settings.timeout_seconds / _WAITS,
                )
        except AssociationError as error:
            if error.permanent:
                raise RefusedError(str(error)) from error
            # Orthanc accepts the association of a sender that may not store, and then hangs up.
            hint = f"If it is running, check that it lets {self._calling_ae} store."
            raise TransientError(f"{error} {hint}") from error
        except OSError as error:
            raise TransientError(f"Cannot prepare the report for sending: {error}.") from error
        if stored.problem:
            outcome = TransientError if stored.worth_retrying else RefusedError
            raise outcome(f"The report was not stored: {stored.problem}.")
