"""What was asked for, and which of an archive's answers are exactly that."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Protocol

from embryonode.errors import EmbryonodeError
from embryonode.intake.identity import UID_PATTERN

MAX_STUDIES = 1000
MAX_SERIES = 10_000
MAX_INSTANCES = 200_000
KEYS = {
    "STUDY": ("StudyInstanceUID", "StudyDate", "IssuerOfPatientID", "AccessionNumber", "PatientID"),
    "SERIES": ("StudyInstanceUID", "SeriesInstanceUID", "Modality", "SeriesDescription"),
    "IMAGE": ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID"),
}
_LONGEST_VALUE = 64
_SPECIAL = re.compile(r"[*\\,]")
"""A wildcard, and what separates several values in C-FIND and in QIDO-RS."""
_ENTRIES = ("SR", "Laboratory entries")
"""The one kind of document that is input. `convert` writes it."""

Match = Mapping[str, str]
"""By keyword. It has every key that was asked for, and a value that is absent is empty."""


class Searchable(Protocol):
    def find(self, level: str, keys: Match, limit: int) -> Iterator[Match]:
        """An empty value asks for that attribute. Gives more than `limit` only if there are."""


@dataclass(frozen=True)
class Wanted:
    """None matches anything. An empty issuer matches studies that name none."""

    accession: str | None = None
    patient_id: str | None = None
    issuer: str | None = None

    def __post_init__(self) -> None:
        given = [each for each in (self.accession, self.patient_id) if each is not None]
        if not given or not all(map(plain, given)):
            raise EmbryonodeError("Give --accession or --patient-id, with a value.")
        for each in map(plain, (*given, self.issuer or "")):
            if len(each) > _LONGEST_VALUE or not each.isprintable():
                raise EmbryonodeError(f"An identifier has up to {_LONGEST_VALUE} characters.")


@dataclass(frozen=True)
class Series:
    study: Match
    uid: str
    modality: str
    description: str

    @property
    def keys(self) -> Match:
        return {"StudyInstanceUID": self.study["StudyInstanceUID"], "SeriesInstanceUID": self.uid}

    def may_show_embryos(self, modalities: Iterable[str]) -> bool:
        return self.modality in ("", *modalities) or (self.modality, self.description) == _ENTRIES


def plain(text: str) -> str:
    """Spaces around a DICOM value mean nothing."""
    return unicodedata.normalize("NFC", text).strip()


def studies_of(archive: Searchable, wanted: Wanted) -> list[Match]:
    """One patient's. An archive may ignore a key or letter case, so each answer is checked."""
    typed = {"AccessionNumber": wanted.accession, "PatientID": wanted.patient_id}
    exact = {key: plain(value) for key, value in typed.items() if value is not None}
    found = _found(archive, "STUDY", "StudyInstanceUID", MAX_STUDIES, exact)
    if wanted.issuer is not None and found:
        others = _issuers(found)
        found = [each for each in found if each["IssuerOfPatientID"] == plain(wanted.issuer)]
        if not found:
            raise EmbryonodeError(f"Nothing matches with that issuer. What matches has {others}.")
    if len({each["PatientID"] for each in found}) > 1:
        raise EmbryonodeError("Several patients have that accession number. Add --patient-id.")
    if len({each["IssuerOfPatientID"] for each in found}) > 1:
        raise EmbryonodeError(
            f"That patient ID has several issuers, {_issuers(found)}, and so may be several "
            "people's. Choose one with --issuer."
        )
    return sorted(found, key=lambda each: (each["StudyDate"], each["StudyInstanceUID"]))


def series_of(archive: Searchable, study: Match) -> list[Series]:
    within = {"StudyInstanceUID": study["StudyInstanceUID"]}
    found = _found(archive, "SERIES", "SeriesInstanceUID", MAX_SERIES, within)
    series = (
        Series(study, each["SeriesInstanceUID"], each["Modality"], each["SeriesDescription"])
        for each in found
    )
    return sorted(series, key=lambda each: (each.modality, each.description, each.uid))


def instances_of(archive: Searchable, series: Series) -> set[str]:
    found = _found(archive, "IMAGE", "SOPInstanceUID", MAX_INSTANCES, series.keys)
    return {each["SOPInstanceUID"] for each in found}


def _found(archive: Searchable, level: str, uid: str, limit: int, exact: Match) -> list[Match]:
    # DICOM cannot escape these. `?` matches the character itself, and few others.
    keys = {key: _SPECIAL.sub("?", exact.get(key, "")) for key in KEYS[level]}
    found = {}
    for count, answer in enumerate(archive.find(level, keys, limit), 1):
        if count > limit:
            raise EmbryonodeError(
                f"The archive has over {limit:,} matches at {level} level, so it may be ignoring "
                "what was asked for."
            )
        match = {key: plain(value) for key, value in answer.items()}
        # The UID goes into the next request, where an empty one would mean "all".
        if exact.items() <= match.items() and UID_PATTERN.fullmatch(match[uid]):
            found[match[uid]] = match
    return list(found.values())


def _issuers(studies: Iterable[Match]) -> str:
    return " and ".join(sorted({f'"{each["IssuerOfPatientID"]}"' for each in studies}))
