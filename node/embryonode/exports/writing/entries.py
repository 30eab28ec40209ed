"""Writes the laboratory's entries on an embryo, in the encoding that `intake.entries` reads."""

import hashlib
from datetime import UTC, datetime
from pathlib import Path

from pydicom.uid import ComprehensiveSRStorage, ExplicitVRLittleEndian

from embryonode.domain.embryo import Specimen
from embryonode.domain.identifiers import derived_uid, file_stem
from embryonode.exports.writing.encoding import (
    Elements,
    code,
    content_item,
    elements,
    joined,
    part10,
)
from embryonode.intake import entries
from embryonode.intake.typed_facts import typed_facts

SERIES_NUMBER = 8000
_STAMP = "%Y%m%dT%H%M%S%fZ"


def entries_file(
    specimen: Specimen, study: Elements, out_dir: Path, now: datetime
) -> tuple[Path, bytes]:
    """Its path and content: those of the folder's newest for this embryo, if that says the same."""
    prefix = f"{file_stem(specimen)}_entries_"
    if newest := max(out_dir.glob(f"{prefix}{'[0-9]' * 8}T{'[0-9]' * 12}Z.dcm"), default=None):
        then = datetime.strptime(newest.stem.removeprefix(prefix), _STAMP).replace(tzinfo=UTC)
        if (content := entries_object(specimen, study, then)) == newest.read_bytes():
            return newest, content
    now = now.astimezone(UTC)
    return out_dir / f"{prefix}{now:{_STAMP}}.dcm", entries_object(specimen, study, now)


def entries_object(specimen: Specimen, study: Elements, entered_at: datetime) -> bytes:
    context = {"RelationshipType": "HAS OBS CONTEXT"}
    items = [
        content_item("UIDREF", entries.SPECIMEN_UID, UID=specimen.uid, **context),
        content_item("TEXT", entries.SPECIMEN_IDENTIFIER, TextValue=specimen.identifier, **context),
        *(
            content_item(
                "TEXT", entries.CONCEPTS[field], TextValue=text, RelationshipType="CONTAINS"
            )
            for field, text in typed_facts(specimen.facts).items()
        ),
    ]
    dataset = study | elements(
        Modality="SR",
        SeriesInstanceUID=derived_uid("entries", hashlib.sha256(joined(study)).hexdigest()),
        SeriesNumber=SERIES_NUMBER,
        SeriesDescription="Laboratory entries",
        ReferencedPerformedProcedureStepSequence=[],
        PerformedProcedureCodeSequence=[],
        InstanceNumber=specimen.well if specimen.well.isdigit() else 1,
        CompletionFlag="PARTIAL",
        VerificationFlag="UNVERIFIED",
        ContentDate=f"{entered_at:%Y%m%d}",
        ContentTime=f"{entered_at:%H%M%S.%f}",
        TimezoneOffsetFromUTC="+0000",
        ValueType="CONTAINER",
        ConceptNameCodeSequence=code(*entries.TITLE),
        ContinuityOfContent="SEPARATE",
        ContentSequence=items,
    )
    uid = derived_uid("entries", hashlib.sha256(joined(dataset)).hexdigest())
    return part10(dataset, ComprehensiveSRStorage, uid, ExplicitVRLittleEndian)
