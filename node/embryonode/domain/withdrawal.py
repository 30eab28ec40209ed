"""Takes back what a destination was sent, after a person has corrected a mistake."""

from typing import Annotated, Literal

from pydantic import AwareDatetime, Field

from embryonode.domain.attachments import Attachment
from embryonode.domain.cohort import Document
from embryonode.domain.embryo import Patient
from embryonode.domain.review import Reviewer
from embryonode.sdk import Frozen

Cause = Literal["insemination", "reassignment", "split", "merge", "retraction"]


class Withdrawn(Frozen):
    document: Document
    attachments: tuple[Attachment, ...] = ()


class Withdrawal(Frozen):
    """Versions of one embryo's report or one cohort's summary, of one patient, in one study.

    The destination may have any of them, or none: an attempt that failed may still have arrived.
    No later version has the `assessment` of any of them, so their resources are never used again.
    """

    uid: str
    """Minted once, and the SOP Instance UID of its rejection note."""
    issued_at: AwareDatetime
    by: Reviewer
    cause: Cause
    """The kind of correction that was made, or undone."""
    reason: str
    """In the person's words. They may name another patient, so think before sending them."""
    items: Annotated[tuple[Withdrawn, ...], Field(min_length=1)]
    """Oldest first."""
    node_version: str = "unknown"

    @property
    def documents(self) -> tuple[Document, ...]:
        return tuple(each.document for each in self.items)

    @property
    def patient(self) -> Patient | None:
        """Under whom they were filed."""
        return self.items[-1].document.patient
