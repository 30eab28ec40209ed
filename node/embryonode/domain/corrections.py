"""A person's corrections to what the images say of themselves. Received objects never change."""

from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import AwareDatetime, Field

from embryonode.domain.embryo import InseminationMethod, Patient
from embryonode.domain.review import Reviewer
from embryonode.sdk import Frozen

MAX_REASON_LENGTH = 1000


class Insemination(Frozen):
    kind: Literal["insemination"] = "insemination"
    inseminated_at: AwareDatetime
    method: InseminationMethod | None = None
    """None keeps the images' own."""


class Reassignment(Frozen):
    kind: Literal["reassignment"] = "reassignment"
    patient: Patient
    cycle: str
    identifier: str
    specimen_uid: str
    replaces: tuple[str, ...]
    """Marks of the patients and cycles that its objects had named."""
    later_too: bool = False
    """A person's word that later objects which name those show this embryo too."""


class Split(Frozen):
    kind: Literal["split"] = "split"
    into_key: str
    identifier: str
    specimen_uid: str
    fingerprints: frozenset[str]
    marks: dict[str, bool]
    """Labels and series that only one part has, and whether that is the part that moved."""
    takes_the_rest: bool
    """Whether later images with no such mark move too, as the newest did."""


class Merge(Frozen):
    kind: Literal["merge"] = "merge"
    into_key: str
    identifier: str
    specimen_uid: str
    patient: Patient | None
    container: str
    well: str


class Retraction(Frozen):
    kind: Literal["retraction"] = "retraction"


Change = Insemination | Reassignment | Split | Merge | Retraction


class Act(Frozen):
    by: Reviewer
    at: AwareDatetime
    reason: str


class Correction(Frozen):
    id: int
    embryo_id: int
    embryo_key: str
    other_id: int | None = None
    """The embryo that a split made, or that a merge kept."""
    change: Annotated[Change, Field(discriminator="kind")]
    last_object: int
    """The number of the last object that had been received."""
    made: Act
    undone: Act | None = None

    @property
    def embryo_ids(self) -> tuple[int, ...]:
        return (self.embryo_id, self.other_id) if self.other_id else (self.embryo_id,)


def is_retracted(embryo_id: int, corrections: Iterable[Correction]) -> bool:
    return any(
        isinstance(each.change, Retraction) and each.embryo_id == embryo_id and not each.undone
        for each in corrections
    )
