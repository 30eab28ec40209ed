"""Writes each version of a report to a folder, as an SR and a FHIR transaction."""

import json
from pathlib import Path

from embryonode.delivery.outcomes import TransientError
from embryonode.delivery.settings import FolderSettings
from embryonode.domain.cohort import Document, Summary
from embryonode.domain.identifiers import derived_uuid, file_stem
from embryonode.durable import write_durably
from embryonode.report.fhir_bundle import bundle
from embryonode.report.structured_report import encode


class FolderDestination:
    def __init__(self, settings: FolderSettings) -> None:
        self._settings = settings

    def deliver(self, report: Document) -> None:
        folder, patient = self._settings.path, report.patient
        system = self._settings.system_for(patient.issuer) if patient else None
        # Such as `E3_1f0c9a7e52b4_v0002_9d41c07a`. An embryo's files sort in version order.
        content = derived_uuid(report.uid).hex[:8]
        name = (
            report.ranking.cohort.file_stem
            if isinstance(report, Summary)
            else file_stem(report.specimen)
        )
        stem = f"{name}_v{report.version:04d}_{content}"
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_report(report, folder, stem, patient_system=system)
        except OSError as error:
            raise TransientError(f"Cannot write to {folder}: {error.strerror}.") from error


def write_report(
    report: Document, folder: Path, stem: str, *, patient_system: str | None = None
) -> None:
    transaction = json.dumps(bundle(report, patient_system=patient_system), indent=2) + "\n"
    # The folder guards the files, so that one made beforehand can be shared with a reader.
    write_durably(folder / f"{stem}.dcm", encode(report), mode=0o666)
    write_durably(folder / f"{stem}.fhir.json", transaction.encode(), mode=0o666)
