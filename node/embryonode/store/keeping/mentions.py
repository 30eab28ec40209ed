"""Finds a patient in the index's JSON documents, and in files that the node could not read."""

import json
import mmap
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import pydicom
import sqlalchemy as sa

from embryonode.domain.embryo import Patient

DISTINCTIVE = 5
"""An ID with fewer characters turns up by chance, so it counts only as a Patient ID."""


def may_name(column: sa.ColumnElement[str], patient_id: str) -> sa.ColumnElement[bool]:
    """Whatever the issuer and the letter case."""
    start = f'"patient":{{"id":{json.dumps(patient_id, ensure_ascii=False)}'
    return column.icontains(start, autoescape=True)


def owners_in(document: str) -> Iterator[tuple[Patient, str]]:
    """Each patient that it names, with the cycle if it gives one."""
    found: list[dict[str, Any]] = []

    def note(part: dict[str, Any]) -> dict[str, Any]:
        found.append(part)
        return part

    json.loads(document, object_hook=note)
    for part in found:
        if isinstance(part.get("patient"), dict):
            yield Patient.model_validate(part["patient"]), part.get("cycle", "")


def file_is_of(path: Path, patient_id: str, issuer: str | None) -> bool:
    """An object that states no issuer is taken to be the patient's."""
    with suppress(Exception):  # pydicom has no one exception for what it cannot parse.
        header = pydicom.dcmread(path, specific_tags=["PatientID", "IssuerOfPatientID"], force=True)
        stated = str(header.PatientID).strip()
        if stated == patient_id:
            return issuer is None or str(header.get("IssuerOfPatientID") or issuer) == issuer
        if stated:
            return False
    # After the tag of Patient ID come four bytes of VR and length.
    before = rb"(?<![A-Za-z0-9])|" * (len(patient_id) >= DISTINCTIVE) + rb"\x10\x00\x20\x00.{4}"
    pattern = b"(?:%b)%b(?![A-Za-z0-9])" % (before, re.escape(patient_id.encode()))
    with (
        suppress(FileNotFoundError, ValueError),  # An empty file cannot be mapped.
        path.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
    ):
        is_there = content.find(patient_id.encode()) >= 0  # Many times faster than the pattern.
        return is_there and bool(re.search(pattern, content, re.DOTALL))
    return False
