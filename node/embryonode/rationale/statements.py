"""The sentences of a rationale, each with what it may rest on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from embryonode.domain.results import Analysis, Rationale
from embryonode.rationale.corpus import Passage
from embryonode.sdk import Finding


@dataclass(frozen=True)
class Statement:
    text: str
    """The composed sentence, with its citations. It holds nothing that a sender typed."""
    findings: tuple[Finding, ...] = ()
    passages: tuple[Passage, ...] = ()
    """Those that it cites."""
    may_be_reworded: bool = False
    """Never a limit, a reason for withholding, or words from a clinic's or a vendor's text."""


@dataclass(frozen=True)
class Prose:
    sentences: tuple[str, ...]
    """One for each statement: the model's if it was verified, and otherwise the composed one."""
    written_by: str


class Writer(Protocol):
    def write(self, statements: Sequence[Statement], analysis: Analysis) -> Prose:
        """Never raises, and keeps within its time budget."""


def worded(statements: Sequence[Statement], analysis: Analysis, writer: Writer | None) -> Rationale:
    cited = tuple(dict.fromkeys(p.citation for each in statements for p in each.passages))
    if writer is None:
        return Rationale(text="\n".join(each.text for each in statements), citations=cited)
    prose = writer.write(statements, analysis)
    return Rationale(text="\n".join(prose.sentences), citations=cited, written_by=prose.written_by)
