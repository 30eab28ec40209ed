"""An assembled embryo without its images: small enough to read and write for each new stack."""

from hashlib import blake2b
from typing import Literal, NamedTuple

from pydantic import AwareDatetime

from embryonode.domain.embryo import FocalStack
from embryonode.sdk import Frozen

Clock = Literal["hours", "acquisition"]
"""What every image of a recording states, and so what orders it."""


class Moment(NamedTuple):
    """A focal stack, with its planes as the numbers of their objects."""

    hours_post_insemination: float | None
    acquired_at: AwareDatetime | None
    run: int | None
    pixel_size_um: float | None
    content: str
    """Changes whenever the pixels of a plane do."""
    objects: tuple[int, ...]
    frames: tuple[int, ...]
    """Which frame of its object each plane is. Empty where each is the first."""


class Outline(Frozen):
    """It names no patient. Who the embryo is, is read from its witnesses each time."""

    last_object: int
    route: str | None
    """That of the image which came last. A union could send one route's plugins down another."""
    witnesses: tuple[int, ...]
    """The laboratory's entries, and one image for each way that images describe the embryo."""
    inseminated_at: AwareDatetime | None
    clock: Clock | None
    moments: tuple[Moment, ...]
    rules: str = ""
    """A digest of the code that assembled it. One that other code made is not continued."""

    @property
    def images(self) -> int:
        return sum(len(moment.objects) for moment in self.moments)


def content_of(stack: FocalStack) -> str:
    planes = repr([(plane.fingerprint, plane.frame) for plane in stack.planes])
    return blake2b(planes.encode(), digest_size=16).hexdigest()
