"""What an embryologist enters about an embryo, and what a signature records."""

from collections.abc import Collection
from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, Field

from embryonode.errors import EmbryonodeError
from embryonode.sdk import Facts, Finding, Frozen
from embryonode.sdk.findings import Value

BY_A_PERSON = "embryologist"
"""In `Finding.plugin`: a person gave this value, or the values that it is derived from.

An unsigned report has such findings too, where division times were signed in an earlier assessment.
"""
MAX_COMMENT_LENGTH = 4000
_MAX_FINDINGS = 200

Action = Literal["confirmed", "corrected", "filled-in", "removed"]


class Reviewer(Frozen):
    account: Annotated[str, Field(min_length=1)]
    """The login, which never changes."""
    name: Annotated[str, Field(min_length=1)]
    """As people write it, not as a DICOM person name."""
    organisation: str = ""


class Verdict(Frozen):
    """How a signed finding stands to the machine's."""

    code: str
    action: Action


class Review(Frozen):
    """A signature. The signed values are the findings and the facts of its report."""

    reviewer: Reviewer
    signed_at: AwareDatetime
    comment: str = ""
    machine: tuple[Finding, ...] = ()
    """What the machine had said, without its evidence."""
    verdicts: tuple[Verdict, ...] = ()
    """A finding that was left withheld or uncertain has none. Any other that was left is confirmed.

    An amendment's are against the machine too, and so include those that it amends.
    """
    blind: bool = False
    """Whether the reviewer entered a grade before the machine's was shown."""
    blind_values: dict[str, Value] = Field(default_factory=dict)
    """What was entered then, which may differ from what was signed."""
    amends: bool = False
    """Whether its assessment had been signed before."""
    received_facts: Facts = Facts()
    """What the laboratory's systems had sent. Only what they change later overrides the signed."""
    last_object: int = 0
    """The number of the last object that had come, of those that the reviewer was shown."""

    def action(self, code: str) -> Action | None:
        return next((each.action for each in self.verdicts if each.code == code), None)

    def machine_finding(self, code: str) -> Finding | None:
        return next((each for each in self.machine if each.code == code), None)


class Changes(Frozen):
    """What a reviewer enters. Whatever it does not mention is signed as it stands."""

    values: dict[str, Value] = Field(default_factory=dict, max_length=_MAX_FINDINGS)
    """By finding code, and as typed if need be ("4", "25,5"). The value shown confirms it."""
    frames: dict[str, int] = Field(default_factory=dict, max_length=_MAX_FINDINGS)
    """For a division's code, the index of the time point that first shows it."""
    removed: Annotated[tuple[str, ...], Field(max_length=_MAX_FINDINGS)] = ()
    facts: Facts = Facts()
    """What it leaves out stays as it is."""
    cleared_facts: tuple[str, ...] = ()
    """Fields of `Facts` that go back to "not entered"."""
    comment: Annotated[str, Field(max_length=MAX_COMMENT_LENGTH)] = ""

    def without(self, codes: Collection[str]) -> Self:
        values = {code: value for code, value in self.values.items() if code not in codes}
        return self.model_copy(update={"values": values})


class Draft(Frozen):
    """One person's unsigned entries for one embryo."""

    changes: Changes
    """Its frames have become hours in `values`, which no late image can shift."""
    saved_at: AwareDatetime
    assessment: int
    """The one that was shown or, if it is later, the one that was graded."""
    has_graded: bool = False
    """In that assessment, even if the grade has been taken out again."""
    blind_values: dict[str, Value] | None = None
    """The first grades that were entered while the machine's were hidden."""


class ReviewError(EmbryonodeError):
    """What was asked for is impossible, and nothing was signed or corrected."""

    def __init__(self, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.code = code
        """The finding at fault, if it is one."""


class ChangedError(ReviewError):
    """The embryo is no longer as it was shown. Show it again, with the draft, which was kept."""

    def __init__(self, *changes: str) -> None:
        super().__init__(" ".join((*changes, "Check it again. Your entries have been kept.")))
        self.changes = changes
        """Each in a sentence."""


class NoSuchEmbryoError(ReviewError):
    """No embryo, assessment or correction has that number."""
