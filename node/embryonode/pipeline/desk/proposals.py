"""Turns what a person asks for into a correction, or says why it cannot be one."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Self

import sqlalchemy as sa

from embryonode.domain.corrections import Insemination, Merge, Reassignment, Split
from embryonode.domain.embryo import EmbryoRecord, InseminationMethod, Patient
from embryonode.domain.identifiers import derived_uid, derived_uuid
from embryonode.domain.instance import StoredInstance
from embryonode.domain.review import ReviewError
from embryonode.intake.assembly.corrected import marks_between, owner_marks
from embryonode.intake.assembly.grouping import assemble
from embryonode.intake.refusals import HeldError
from embryonode.store.assessed import dossiers
from embryonode.store.assessed.dossiers import Dossier
from embryonode.store.files import Files
from embryonode.store.received import holdings

_LONGEST_NAME = 64  # An LO, or a group of a PN (PS3.5 table 6.2-1).
_YEARS = range(1978, 2200)


@dataclass(frozen=True)
class Subject:
    """An embryo with its objects, as corrected so far."""

    dossier: Dossier
    stored: list[StoredInstance]
    disputed: list[StoredInstance]
    record: EmbryoRecord | None
    doubt: str | None
    """Why it is held, or will be."""

    @classmethod
    def load(cls, connection: sa.Connection, files: Files, embryo_id: int) -> Self:
        dossier = dossiers.load(connection, files, embryo_id)
        stored = holdings.in_use(connection, files, embryo_id, dossier.corrections)
        record, doubt = None, holdings.dispute(connection, embryo_id, dossier.corrections)
        try:
            if not doubt and any(each.instance.frames for each in stored):
                record = assemble(stored)
        except HeldError as error:
            doubt = str(error)
        return cls(dossier, stored, holdings.disputed(connection, files, embryo_id), record, doubt)

    @property
    def patients(self) -> set[tuple[str, str] | None]:
        named = (each.instance.patient for each in self.stored)
        return {patient.key if patient else None for patient in named}

    def mint(self) -> tuple[str, str]:
        """A key and a Specimen UID that no chart has seen."""
        parts = self.dossier.key, self.dossier.corrected
        return derived_uuid("corrected", *parts).hex, derived_uid("specimen", *parts)


def insemination(
    embryo: Subject, inseminated_at: datetime, method: InseminationMethod | None
) -> Insemination:
    if inseminated_at.utcoffset() is None or inseminated_at.year not in _YEARS:
        raise ReviewError("Give the insemination's date in full, with its time and time zone.")
    for instance in (each.instance for each in embryo.stored):
        frames = (each for each in instance.frames if each.hours_post_insemination is not None)
        if not instance.specimen.inseminated_at and not all(each.acquired_at for each in frames):
            raise ReviewError(
                "Its images state their hours, but no date or time that those could be counted "
                "from. Retract it, and send them again with the right hours."
            )
    now = embryo.record and embryo.record.specimen
    if now and now.inseminated_at == inseminated_at and method in (None, now.method):
        raise ReviewError("That is its insemination time already.")
    return Insemination(inseminated_at=inseminated_at, method=method)


def reassignment(
    embryo: Subject, patient: Patient, cycle: str, identifier: str, later_too: bool
) -> Reassignment:
    if patient.sex not in ("", "F", "M", "O"):
        raise ReviewError("The patient's sex is F, M or O.")
    spellings = [_name("patient's name", each) for each in patient.name.split("=")]
    if len(spellings) > 3 or any(each.count("^") > 4 for each in spellings):
        raise ReviewError("Write the patient's name as Family^Given.")
    patient = patient.model_copy(
        update={
            "id": _name("patient's ID", patient.id, required=True),
            "issuer": _name("issuer", patient.issuer),
            "name": "=".join(spellings),
        }
    )
    last = embryo.stored[-1].instance.specimen
    cycle, identifier = _name("cycle", cycle), _name("embryo's name", identifier) or last.identifier
    now = embryo.record and embryo.record.specimen
    if now and (now.patient, now.cycle, now.identifier) == (patient, cycle, identifier):
        raise ReviewError("It has that patient and cycle already.")
    claims = (each.instance for each in (*embryo.stored, *embryo.disputed))
    owners = {(each.patient, each.specimen.cycle) for each in claims} | {(patient, cycle)}
    return Reassignment(
        patient=patient,
        cycle=cycle,
        identifier=identifier,
        # The old UID is known to the old patient's chart.
        specimen_uid=last.uid if embryo.patients == {patient.key} else embryo.mint()[1],
        replaces=owner_marks(owners),
        later_too=later_too,
    )


def split(
    embryo: Subject, identifier: str, fingerprints: Collection[str], from_frame: int | None
) -> Split:
    identifier = _name("new embryo's name", identifier, required=True)
    chosen = set(fingerprints) | (set() if from_frame is None else _from(embryo, from_frame))
    if chosen - {each.fingerprint for each in embryo.stored}:
        raise ReviewError("Some of those images are not this embryo's. Load it again.")
    images = [each for each in embryo.stored if each.instance.frames]
    moved = [each.instance for each in images if each.fingerprint in chosen]
    kept = [each.instance for each in images if each.fingerprint not in chosen]
    if not (moved and kept):
        raise ReviewError("Choose some of its images, but not all of them.")
    newest = embryo.record.stacks[-1].central_plane if embryo.record else images[-1]
    key, uid = embryo.mint()
    return Split(
        into_key=key,
        identifier=identifier,
        specimen_uid=uid,
        fingerprints=frozenset(chosen),
        marks=marks_between(moved, kept),
        takes_the_rest=newest.fingerprint in chosen,
    )


def merge(embryo: Subject, into: Subject) -> Merge:
    if embryo.dossier.id == into.dossier.id:
        raise ReviewError("An embryo cannot be merged with itself.")
    if into.record is None:
        raise ReviewError(f"The other embryo has no images that agree. {into.doubt or ''}".strip())
    if not embryo.patients <= {None, *into.patients}:
        raise ReviewError("They are of different patients. Reassign one of them first.")
    if embryo.record and _moments(embryo.record) & _moments(into.record):
        raise ReviewError("Both have an image taken at the same time, so they are two embryos.")
    kept = into.record.specimen
    return Merge(
        into_key=into.dossier.key,
        identifier=kept.identifier,
        specimen_uid=kept.uid,
        patient=kept.patient,
        container=kept.container,
        well=kept.well,
    )


def _moments(record: EmbryoRecord) -> set[object]:
    """With the focal offsets, since the planes of one stack may have come apart."""
    timed = ((each.acquired_at or each.hours_post_insemination, each) for each in record.stacks)
    return {(at, plane.focal_offset_um) for at, stack in timed if at for plane in stack.planes}


def _from(embryo: Subject, frame: int) -> set[str]:
    if embryo.record is None:
        raise ReviewError("While it is held its images have no order. Choose them one by one.")
    stacks = embryo.record.stacks
    if not 0 < frame < len(stacks):
        raise ReviewError("Split it at one of its time points after the first.")
    before, after = (
        {plane.fingerprint for stack in part for plane in stack.planes}
        for part in (stacks[:frame], stacks[frame:])
    )
    if before & after:
        raise ReviewError("One file holds images from both sides of that time, and stays whole.")
    return after


def _name(what: str, text: str, *, required: bool = False) -> str:
    text = " ".join(text.split())
    if required and not text:
        raise ReviewError(f"Give the {what}.")
    if len(text) > _LONGEST_NAME or "\\" in text or not text.isprintable():
        raise ReviewError(
            f"The {what} may have {_LONGEST_NAME} characters, and no backslash or invisible one."
        )
    return text
