"""A record as it crosses to the worker, which opens only the stacks that it has to decode.

Unpickling five days of a live embryo's images would cost more than analysing its new stack.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Self

from embryonode.domain.embryo import EmbryoRecord, FocalStack, Specimen
from embryonode.domain.outline import content_of


class SealedStack(NamedTuple):
    hours_post_insemination: float | None
    pixel_size_um: float | None
    content: str
    """Changes whenever the pixels of a plane do."""
    open: Callable[[], FocalStack]

    @classmethod
    def of(cls, stack: FocalStack, *, travels: bool = False) -> Self:
        parse = FocalStack.model_validate_json
        return cls(
            stack.hours_post_insemination,
            stack.central_plane.pixel_size_um,
            content_of(stack),
            partial(parse, stack.model_dump_json()) if travels else lambda: stack,
        )


class SealedRecord(NamedTuple):
    specimen: Specimen
    stacks: tuple[SealedStack, ...]

    @classmethod
    def of(cls, record: EmbryoRecord, *, travels: bool = False) -> Self:
        stacks = (SealedStack.of(stack, travels=travels) for stack in record.stacks)
        return cls(record.specimen, tuple(stacks))


Record = EmbryoRecord | SealedRecord
