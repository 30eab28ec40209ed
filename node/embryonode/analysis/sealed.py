"""A record as it crosses to the worker, which opens only the stacks that it has to decode.

Unpickling five days of a live embryo's images would cost more than analysing its new stack.
"""

from typing import NamedTuple, Self

from embryonode.domain.embryo import EmbryoRecord, FocalStack, Specimen


class SealedStack(NamedTuple):
    hours_post_insemination: float | None
    pixel_size_um: float | None
    content: str
    """Changes whenever the pixels of a plane do."""
    whole: FocalStack | str
    """As JSON, if it is to travel."""

    @classmethod
    def of(cls, stack: FocalStack, *, travels: bool = False) -> Self:
        return cls(
            stack.hours_post_insemination,
            stack.central_plane.pixel_size_um,
            repr([(plane.fingerprint, plane.frame) for plane in stack.planes]),
            stack.model_dump_json() if travels else stack,
        )

    def open(self) -> FocalStack:
        whole = self.whole
        return FocalStack.model_validate_json(whole) if isinstance(whole, str) else whole


class SealedRecord(NamedTuple):
    specimen: Specimen
    stacks: tuple[SealedStack, ...]

    @classmethod
    def of(cls, record: EmbryoRecord, *, travels: bool = False) -> Self:
        stacks = (SealedStack.of(stack, travels=travels) for stack in record.stacks)
        return cls(record.specimen, tuple(stacks))


Record = EmbryoRecord | SealedRecord
