"""The laboratory's entries as a DICOM object of their own: a small Structured Report.

Were they in the images, a new entry would make every image a new object.
"""

from datetime import datetime, tzinfo

from embryonode.domain.embryo import Specimen
from embryonode.domain.instance import Instance
from embryonode.intake import frames
from embryonode.intake.identity import UID_PATTERN, embryo_key, read_patient, read_reference
from embryonode.intake.refusals import UnreadableObjectError
from embryonode.intake.sources import Header
from embryonode.intake.typed_facts import read_facts
from embryonode.sdk import Facts

SCHEME = "99EMBRYONODE"
TITLE = (SCHEME, "ENTRIES", "Laboratory entries on an embryo")
SPECIMEN_UID = ("DCM", "121039", "Specimen UID")
SPECIMEN_IDENTIFIER = ("DCM", "121041", "Specimen Identifier")
CONCEPTS = {
    "pronuclei": (SCHEME, "PRONUCLEI", "Pronuclei"),
    "genetic_test": (SCHEME, "GENETIC-TEST", "Genetic test result"),
    "fate": (SCHEME, "FATE", "Fate"),
    "fragmentation_percent": (SCHEME, "FRAGMENTATION", "Fragmentation"),
    "stage_specific_cell_size": (SCHEME, "CELL-SIZE", "Stage-specific cell size"),
    "multinucleation": (SCHEME, "MULTINUCLEATION", "Multinucleation"),
}


def is_entry(header: Header) -> bool:
    parts = ("CodingSchemeDesignator", "CodeValue")
    return tuple(header.text(f"ConceptNameCodeSequence.{each}") for each in parts) == TITLE[:2]


def read_entry(header: Header, site_zone: tzinfo) -> Instance:
    uid = _item(header, SPECIMEN_UID)
    identifier = _item(header, SPECIMEN_IDENTIFIER)
    if not (UID_PATTERN.fullmatch(uid) and identifier):
        raise UnreadableObjectError("Its entries need a Specimen UID and a Specimen Identifier.")
    facts = _facts(header)
    return Instance(
        embryo_key=embryo_key("specimen-uid", uid),
        evidence="specimen-uid",
        profile="",
        specimen=Specimen(
            uid=uid, identifier=identifier, patient=read_patient(header), facts=facts
        ),
        dicom=read_reference(header),
        frames=(),
        entered_at=_entered_at(header, site_zone),
    )


def _item(header: Header, concept: tuple[str, str, str]) -> str:
    return header.text(f"ContentSequence[{concept[0]} {concept[1]}]")


def _facts(header: Header) -> Facts:
    try:
        return read_facts({field: _item(header, concept) for field, concept in CONCEPTS.items()})
    except ValueError as error:
        raise UnreadableObjectError(f"Its {error}") from error


def _entered_at(header: Header, site_zone: tzinfo) -> datetime:
    sources = ("ObservationDateTime", "ContentDate+ContentTime")
    if moment := frames.read_moment(header, sources, site_zone):
        return moment
    raise UnreadableObjectError("It does not say when its entries were made.")
