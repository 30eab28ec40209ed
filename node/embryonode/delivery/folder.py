"""Writes each version of a report to a folder: the SR, a FHIR transaction, pictures and pages."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from tempfile import TemporaryFile

from embryonode.delivery.outcomes import TransientError
from embryonode.delivery.settings import FolderSettings, WritesFhir
from embryonode.domain.attachments import Rendered
from embryonode.domain.cohort import Document, Summary
from embryonode.domain.identifiers import derived_uuid, file_stem
from embryonode.domain.withdrawal import Withdrawal
from embryonode.durable import write_durably
from embryonode.report.dicom.attachments import encode_attachment
from embryonode.report.dicom.rejection_note import encode_rejection
from embryonode.report.dicom.structured_report import encode
from embryonode.report.fhir.addresses import Json
from embryonode.report.fhir.bundle import attachment_bundle, bundle
from embryonode.report.fhir.site_codes import with_site_codes
from embryonode.report.fhir.withdrawal import withdrawal_bundle

ATTACHMENTS = "attachments"
"""A subfolder, so that a `*.dcm` or `*.fhir.json` in the folder is a report or a withdrawal."""


class WritesFiles(ABC):
    def __init__(self, settings: WritesFhir) -> None:
        self._settings = settings

    def deliver(self, report: Document) -> None:
        with self._folder() as folder:
            write_report(report, folder, _stem(report), self._settings)

    def attach(self, document: Document, rendered: Sequence[Rendered]) -> None:
        stem = _stem(document)
        with self._folder() as folder:
            write_pages(rendered, folder, stem)
            write_attachments(document, rendered, folder, stem, self._settings)

    def withdraw(self, withdrawal: Withdrawal) -> None:
        last = withdrawal.documents[-1]
        stem = f"{_stem(last)}_withdrawn"  # It sorts after that version, and before any reissue.
        transaction = withdrawal_bundle(withdrawal, patient_system=_system(last, self._settings))
        with self._folder() as folder:
            _write_forms(folder, stem, encode_rejection(withdrawal), transaction, self._settings)

    @abstractmethod
    def _folder(self) -> AbstractContextManager[Path]:
        """Where to write. On leaving it, the files have arrived."""


class FolderDestination(WritesFiles):
    def __init__(self, settings: FolderSettings) -> None:
        super().__init__(settings)
        self._path = settings.path

    def check(self) -> str:
        """Its trial file has no name, so that nothing that watches the folder picks it up."""
        nearest = next(each for each in (self._path, *self._path.parents) if os.path.lexists(each))
        try:
            with TemporaryFile(dir=nearest, buffering=0) as trial:
                trial.write(b"\0")
        except OSError as error:
            raise TransientError(
                f"Cannot write to {nearest}: {error.strerror}. Check `path`, that the folder is "
                "mounted and has room, and that the node's user may write there."
            ) from error
        return f"{self._path} can be {'written to' if nearest == self._path else 'created'}."

    @contextmanager
    def _folder(self) -> Iterator[Path]:
        folder = self._path
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            yield folder
        except OSError as error:
            raise TransientError(f"Cannot write to {folder}: {error.strerror}.") from error


def write_report(
    report: Document, folder: Path, stem: str, settings: WritesFhir | None = None
) -> None:
    dicom = encode(report)  # First, since a PACS waits for the same bytes.
    transaction = bundle(report, patient_system=_system(report, settings))
    _write_forms(folder, stem, dicom, transaction, settings)


def write_pages(rendered: Sequence[Rendered], folder: Path, stem: str) -> None:
    """As PNG and PDF."""
    for each in rendered:
        suffix = "png" if each.attachment.is_picture else "pdf"
        _write(folder / f"{stem}_{each.attachment.name}.{suffix}", each.content)


def write_attachments(
    report: Document,
    rendered: Sequence[Rendered],
    folder: Path,
    stem: str,
    settings: WritesFhir | None = None,
) -> None:
    """As DICOM and FHIR."""
    (folder / ATTACHMENTS).mkdir(exist_ok=True)
    for each in rendered:
        dicom, name = encode_attachment(report, each), f"{stem}_{each.attachment.name}"
        transaction = attachment_bundle(report, each, patient_system=_system(report, settings))
        _write_forms(folder / ATTACHMENTS, name, dicom, transaction, settings)


def _stem(report: Document) -> str:
    """Such as `E3_1f0c9a7e52b4_v0002_9d41c07a`. An embryo's files sort in version order."""
    name = (
        report.ranking.cohort.file_stem
        if isinstance(report, Summary)
        else file_stem(report.specimen)
    )
    return f"{name}_v{report.version:04d}_{derived_uuid(report.uid).hex[:8]}"


def _system(report: Document, settings: WritesFhir | None) -> str | None:
    return settings.system_for(report.patient.issuer) if settings and report.patient else None


def _write_forms(
    folder: Path, stem: str, dicom: bytes, transaction: Json, settings: WritesFhir | None
) -> None:
    transaction = with_site_codes(transaction, settings.site_codes if settings else {})
    _write(folder / f"{stem}.dcm", dicom)
    _write(folder / f"{stem}.fhir.json", (json.dumps(transaction, indent=2) + "\n").encode())


def _write(path: Path, content: bytes) -> None:
    # The folder guards the files, so that one made beforehand can be shared with a reader.
    write_durably(path, content, mode=0o666)
