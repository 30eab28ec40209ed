"""An embryo's record for one assessment, which reads only the headers that it has to."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import overload

from embryonode.analysis.sharing.memo import digest_of_code
from embryonode.domain.embryo import FocalStack, Specimen
from embryonode.domain.outline import Outline
from embryonode.intake.assembly.continuing import Assembly, continued, opened, outlined
from embryonode.intake.refusals import HeldError
from embryonode.store.received.outlines import Holding

OBJECTS_AT_ONCE = 700
"""So that memory does not grow with a recording that arrives whole."""
_RULES = digest_of_code(("embryonode.intake", "embryonode.domain"))
"""Other code may stack the same images otherwise, or hold them."""


class _Stacks(Sequence[FocalStack]):
    def __init__(self, assembly: Assembly, holding: Holding) -> None:
        self._moments, self._holding = assembly.outline.moments, holding
        newest = assembly.record.stacks
        self._opened = dict(enumerate(newest, len(self._moments) - len(newest)))

    def __len__(self) -> int:
        return len(self._moments)

    @overload
    def __getitem__(self, at: int) -> FocalStack: ...

    @overload
    def __getitem__(self, at: slice) -> Sequence[FocalStack]: ...

    def __getitem__(self, at: int | slice) -> FocalStack | Sequence[FocalStack]:
        if isinstance(at, slice):
            return [self[each] for each in range(len(self))[at]]
        if (at := range(len(self))[at]) not in self._opened:
            moment = self._moments[at]
            self._opened[at] = opened(moment, self._holding.numbered(moment.objects))
        return self._opened[at]


@dataclass
class Slot:
    """The embryo's memo. An analyst that keeps one puts the new in place of the old."""

    text: str | None = None


@dataclass(frozen=True)
class KeptRecord:
    specimen: Specimen
    stacks: Sequence[FocalStack]
    outline: Outline
    gained: int
    """The stacks that it has more than the outline which it continues."""
    memo: Slot = field(default_factory=Slot)


def kept_record(holding: Holding, outline: Outline | None) -> KeptRecord | None:
    """What assembling all of its objects gives. None without an image. Raises `HeldError`."""
    outline = outline if outline and outline.rules == _RULES else None
    assembly = _bit_by_bit(holding, outline) or outlined(holding.after(0))
    if assembly is None:
        return None
    stacks, known = _Stacks(assembly, holding), len(outline.moments) if outline else 0
    outline = assembly.outline.model_copy(update={"rules": _RULES})
    return KeptRecord(assembly.record.specimen, stacks, outline, gained=len(stacks) - known)


def _bit_by_bit(holding: Holding, outline: Outline | None) -> Assembly | None:
    while True:
        new = holding.after(outline.last_object if outline else 0, OBJECTS_AT_ONCE)
        try:
            assembly = continued(outline, new, holding.numbered) if outline else outlined(new)
        except HeldError:  # A part may be unclear where the whole is not.
            return None
        if assembly is None or len(new) < OBJECTS_AT_ONCE:
            return assembly
        outline = assembly.outline
