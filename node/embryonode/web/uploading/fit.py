"""Refuses photographs that would get their embryo held, or are likely to be a slip."""

import hashlib
from collections.abc import Sequence

from pydicom import dcmread

from embryonode.domain.corrections import Correction
from embryonode.domain.instance import StoredInstance
from embryonode.errors import EmbryonodeError
from embryonode.intake.assembly.corrected import corrected
from embryonode.intake.assembly.grouping import assemble
from embryonode.intake.refusals import SamePlaceError

_COMPARED = 30
"""The newest images, which for uploaded photographs are all. A recording has thousands."""


def check_fit(
    name: str,
    held: Sequence[StoredInstance],
    uploaded: Sequence[StoredInstance],
    corrections: Sequence[Correction],
) -> None:
    had = {each.instance.sop_instance_uid for each in held}
    new = [corrected(e, corrections) for e in uploaded if e.instance.sop_instance_uid not in had]
    if not new:
        return
    stills = [each for each in held[-_COMPARED:] if len(each.instance.frames) == 1]
    stills = [each for each in stills if each.path.exists()]  # Retention may have removed them.
    if stills and not set(map(_pixels, stills)).isdisjoint(map(_pixels, new)):
        raise EmbryonodeError(
            f"Embryo {name} has this very image already, with other labels. If those are wrong, "
            "split the image off, retract it, and upload it again."
        )
    if _takes_a_used_time(held, new):
        raise EmbryonodeError(
            f"Embryo {name} has another image from that time. Check the name and the time. If "
            "that image was a mistake, retract the embryo first."
        )


def _takes_a_used_time(held: Sequence[StoredInstance], new: Sequence[StoredInstance]) -> bool:
    """Assembly lets an image without a focal offset stand beside a stack of the same time."""
    try:
        stacks = assemble([*held, *new]).stacks
    except SamePlaceError:
        return True
    paths = {each.path for each in new}
    times = [(each.hours_post_insemination, each.acquired_at) for each in stacks]
    return any(
        stack.central_plane.path in paths and times.count(time) > 1
        for stack, time in zip(stacks, times, strict=True)
    )


def _pixels(stored: StoredInstance) -> bytes:
    return hashlib.sha256(dcmread(stored.path).PixelData).digest()
