"""An embryo as the console shows it, and as the node learns from it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

from embryonode.domain.corrections import Correction
from embryonode.domain.embryo import EmbryoRecord, Specimen
from embryonode.domain.results import Analysis, Rationale, Report
from embryonode.domain.review import Review
from embryonode.sdk import FindingDefinition


@dataclass(frozen=True)
class SignedEarlier:
    """The newest signature, where later images have opened another assessment."""

    report: Report
    in_brief: str
    holds: bool
    """Whether so little has happened since that the embryo is still ranked by it."""


@dataclass(frozen=True)
class Case:
    """One assessment of an embryo, at one moment."""

    id: int
    identifier: str
    state: str
    """An `EmbryoState`."""
    reason: str | None
    cohort_id: int | None
    specimen: Specimen | None
    """With the corrections and the newest facts. None where it has no images that agree."""
    assessment: int
    analysis: Analysis | None
    """The signed one or else the machine's newest, with the division times signed earlier."""
    rationale: Rationale | None
    """That of `report`, which for a live recording may be older than `analysis`."""
    report: Report | None
    """The newest version of this assessment, if one has been issued and stands."""
    token: str
    """Names exactly this. A draft or a signature gives it back."""
    unanalysed: int
    """Objects that have come since the analysis. `record` gains them once they are analysed."""
    obstacle: str | None
    """Why it cannot be signed."""
    definitions: tuple[FindingDefinition, ...]
    """Every finding that a reviewer may set: the standard ones, and those of its plugins."""
    corrections: tuple[Correction, ...]
    """Its own, and those that moved images to it. Oldest first, undone ones included."""
    load_record: Callable[[], EmbryoRecord | None] = field(repr=False, compare=False)
    signed_earlier: SignedEarlier | None = None
    blinded: bool = False
    """Whether grades, report and rationale have been taken out."""
    expired: str | None = None
    """Says that retention has removed images. Its results stand, but nothing more is signed."""

    @property
    def record(self) -> EmbryoRecord | None:
        """The stacks that the findings' `evidence` indexes. Assembled on first use, and cached."""
        return self.load_record()

    @property
    def review(self) -> Review | None:
        """The signature of this assessment. Signing again amends it."""
        return self.report.review if self.report else None


@dataclass(frozen=True)
class Sending:
    """A version's way to one destination."""

    destination: str
    kind: str
    """ "report", "attachments" or "withdrawal"."""
    state: str
    """A `DeliveryState`."""
    reason: str | None
    attempted_at: datetime | None


@dataclass(frozen=True)
class Version:
    uid: str
    """`store.reports.get` gives the report."""
    version: int
    assessment: int
    issued_at: datetime
    signed_by: str | None
    """The reviewer's name."""
    amends: bool
    withdrawn_at: datetime | None
    sendings: tuple[Sending, ...]


@dataclass(frozen=True)
class Label:
    """The newest signature of one assessment, which has not been withdrawn."""

    embryo_id: int
    report: Report
    """It has the patient, and the findings as they were signed."""
    review: Review
    """It has the findings as the machine had them, and the verdicts."""
    load_record: Callable[[], EmbryoRecord] = field(repr=False, compare=False)

    @property
    def record(self) -> EmbryoRecord:
        """The images up to the newest that was signed for. Assembled on first use."""
        return self.load_record()
