"""A cycle's embryos, their order, and the immutable versions of its summary."""

from datetime import tzinfo

from pydantic import AwareDatetime

from embryonode.domain.embryo import EmbryoRecord, Patient, Specimen, Study
from embryonode.domain.identifiers import derived_uid, stem_for
from embryonode.domain.results import Analysis, Predecessor, Report
from embryonode.domain.review import Reviewer
from embryonode.sdk import Frozen


class Cohort(Frozen):
    uid: str
    """Derived from the patient and the evidence of one cycle."""
    name: str
    """Such as "cycle 2026-03". It names no patient."""

    @property
    def file_stem(self) -> str:
        return stem_for(f"cohort {self.name}", self.uid)


def cohort_of(
    specimen: Specimen, zone: tzinfo, *, study: Study | None = None, place: str = ""
) -> Cohort | None:
    """None where nothing shows which embryos are this one's siblings.

    `study` is that of its first image. For image files, `place` is what holds the dish.
    """
    patient = specimen.patient
    whose = (patient.issuer, patient.id) if patient else (study.uid if study else "",)
    day = f"{specimen.inseminated_at.astimezone(zone):%Y-%m-%d}" if specimen.inseminated_at else ""
    dish = f"dish {specimen.container}" if specimen.container else "one dish"
    if specimen.cycle:
        name, scope = f"cycle {specimen.cycle}", ""
    elif day and any(whose):
        name, scope = f"insemination of {day}", ""
    elif study and (specimen.container or specimen.well or study.accession):
        name, scope = dish, study.uid
    elif place:
        name, scope = dish, f"{place} {day}"
    else:
        return None
    return Cohort(uid=derived_uid("cohort", name, scope, specimen.simulated, *whose), name=name)


def cohort_of_record(record: EmbryoRecord, zone: tzinfo, place: str = "") -> Cohort | None:
    first = record.stacks[0].central_plane.dicom
    return cohort_of(record.specimen, zone, study=first.study if first else None, place=place)


class ReportReference(Frozen):
    uid: str
    version: int
    issued_at: AwareDatetime
    study: Study
    signed_by: Reviewer | None = None


class Member(Frozen):
    """What is known of one embryo when its cohort is ranked."""

    specimen: Specimen
    analysis: Analysis | None = None
    report: ReportReference | None = None
    """The version that holds the analysis."""
    obstacle: str | None = None
    """Why there is no analysis."""
    route: str | None = None
    signed: bool = False
    """Whether its report is signed, and nothing has been entered since."""
    signed_earlier: str | None = None
    """What was signed of it, where its report is the machine's of later images."""


class Place(Frozen):
    """Where one embryo stands."""

    specimen: Specimen
    report: ReportReference | None = None
    rank: int | None
    """Two that tie for first are both 1, and the next is 3. None where it is unranked."""
    tied: bool = False
    described: str
    """Its findings and entries in a few words."""
    reason: str
    """Why it is tied and why it is above the next, or why it is unranked."""
    flags: tuple[str, ...] = ()
    """What a reader must check. No flag moves a rank."""
    signed: bool = False


class Ranking(Frozen):
    cohort: Cohort
    order: tuple[str, ...]
    """The criteria in words, the weightiest first."""
    places: tuple[Place, ...]
    """By rank, and then the unranked."""

    @property
    def simulated(self) -> bool:
        return any(place.specimen.simulated for place in self.places)

    @property
    def signed(self) -> bool:
        """Whether all that it says of the embryos is signed. Nobody signs the order itself."""
        return bool(self.places) and all(place.signed for place in self.places)

    @property
    def reported(self) -> list[Place]:
        """The embryos that have a report of their own. The others are only named."""
        return [place for place in self.places if place.report]


class Summary(Frozen):
    """One version of a cohort's ranking. Every rendering of it is a pure function of it."""

    uid: str
    """Minted once, and the SOP Instance UID of its Structured Report."""
    version: int
    issued_at: AwareDatetime
    ranking: Ranking
    patient: Patient | None
    study: Study
    simulated: bool = False
    predecessor: Predecessor | None = None
    """Its `codes` are the Specimen UIDs of the embryos that it reported."""
    node_version: str = "unknown"
    assessment: int = 1
    """As in a report, it is part of the address in the chart. Only a withdrawal opens the next."""


Document = Report | Summary
"""What goes to a destination."""


def is_signed(document: Document) -> bool:
    """Whether it may go to a destination that takes only signed results."""
    return document.ranking.signed if isinstance(document, Summary) else bool(document.review)
