"""Writes each version of a report to a folder, as an SR and a FHIR transaction."""

import json
import os
import re
from pathlib import Path
from uuid import uuid4

from embryonode.delivery.outcomes import TransientError
from embryonode.delivery.settings import FolderSettings
from embryonode.domain.results import Report
from embryonode.report.fhir_bundle import bundle
from embryonode.report.identifiers import derived_uuid
from embryonode.report.structured_report import encode


class FolderDestination:
    def __init__(self, settings: FolderSettings) -> None:
        self._settings = settings

    def deliver(self, report: Report) -> None:
        folder, patient = self._settings.path, report.specimen.patient
        system = self._settings.system_for(patient.issuer) if patient else None
        transaction = json.dumps(bundle(report, patient_system=system), indent=2) + "\n"
        stem = _file_stem(report)
        try:
            # The folder guards the files, so that one made beforehand can be shared with a reader.
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            _write(folder / f"{stem}.dcm", encode(report))
            _write(folder / f"{stem}.fhir.json", transaction.encode())
        except OSError as error:
            raise TransientError(f"Cannot write to {folder}: {error.strerror}.") from error


def _file_stem(report: Report) -> str:
    """Such as `E3-1f0c9a7e52b4-v0002-9d41c07a`. An embryo's files sort in version order."""
    specimen = report.specimen
    name = re.sub(r"[^A-Za-z0-9]+", "-", specimen.identifier)[:40].strip("-") or "embryo"
    embryo, content = derived_uuid(specimen.uid).hex[:12], derived_uuid(report.uid).hex[:8]
    return f"{name}-{embryo}-v{report.version:04d}-{content}"


def _write(path: Path, content: bytes) -> None:
    """A program that watches the folder sees the whole file or none, even after a power cut."""
    partial = path.with_name(f".{uuid4().hex}.partial")
    try:
        with partial.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
