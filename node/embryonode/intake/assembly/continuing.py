"""Adds new objects to an assembled embryo, at a cost that does not grow with its history."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple, Self

from embryonode.domain.embryo import EmbryoRecord, FocalStack
from embryonode.domain.instance import StoredInstance
from embryonode.domain.outline import Moment, Outline, content_of
from embryonode.intake.assembly import grouping, shots, timeline
from embryonode.intake.refusals import HeldError

MOST_STACKS_REDONE = 64
"""Where an image is later than this, assembling everything costs little more."""
Load = Callable[[Collection[int]], Sequence[StoredInstance]]


class Assembly(NamedTuple):
    outline: Outline
    record: EmbryoRecord
    """With only the newest stacks, where it was continued."""

    def after(self, before: EmbryoRecord) -> Self:
        """With all of its stacks, given the record that it continues."""
        kept = before.stacks[: len(self.outline.moments) - len(self.record.stacks)]
        whole = self.record.model_copy(update={"stacks": (*kept, *self.record.stacks)})
        return self._replace(record=whole)


def outlined(stored: Sequence[StoredInstance]) -> Assembly | None:
    """From all of its objects, in order of arrival. None without an image. Raises `HeldError`."""
    if not (images := [each.instance for each in stored if each.instance.frames]):
        return None
    record = grouping.assemble(stored)
    inseminated_at = record.specimen.inseminated_at
    outline = Outline(
        last_object=stored[-1].number or 0,
        route=images[-1].route,
        witnesses=_witnesses(grouping.in_order(stored)),
        inseminated_at=inseminated_at,
        clock=next(iter(shots.clocks_of(stored, inseminated_at)), None),
        moments=_moments(record.stacks, stored),
    )
    return Assembly(outline, record)


def continued(old: Outline, new: Sequence[StoredInstance], load: Load) -> Assembly | None:
    """What `outlined` gives for the old objects and the new, where that is plain. Else None.

    It never holds an embryo: the cause is for `outlined` to name.
    """
    with suppress(HeldError):
        return _continued(old, new, load)
    return None


def opened(moment: Moment, stored: Sequence[StoredInstance]) -> FocalStack:
    by_number = {each.number: each for each in stored}
    planes = zip(moment.objects, moment.frames or [0] * len(moment.objects), strict=True)
    return FocalStack(
        planes=tuple(shots.image_of(by_number[number], frame) for number, frame in planes),
        hours_post_insemination=moment.hours_post_insemination,
        acquired_at=moment.acquired_at,
        run=moment.run,
    )


def _continued(old: Outline, new: Sequence[StoredInstance], load: Load) -> Assembly | None:
    telling = grouping.in_order([*load(old.witnesses), *new])
    specimen = grouping.identified(telling)
    inseminated_at, clock = specimen.inseminated_at, old.clock
    if inseminated_at != old.inseminated_at or clock not in shots.clocks_of(new, inseminated_at):
        return None
    assert clock
    # Planes are dealt out in time order, so no stack changes before the last to begin earlier.
    first = shots.earliest(new, inseminated_at, clock)
    start = max(bisect_left(old.moments, first, key=partial(shots.seconds_by, clock)) - 1, 0)
    kept, redone = old.moments[:start], old.moments[start:]
    numbers = {number for moment in redone for number in moment.objects}
    if len(redone) > MOST_STACKS_REDONE or not all(numbers.isdisjoint(m.objects) for m in kept):
        return None
    stored = grouping.in_order([*load(numbers), *new])
    stacks = timeline.focal_stacks(stored, inseminated_at, clock)
    moments = (*kept, *_moments(stacks, stored))
    runs = [moment.run for moment in moments]
    counted = [run for run in runs if run is not None]
    if len(set(counted)) < len(counted):
        return None  # Whether a run may repeat depends on every image's series.
    timeline.check_time_runs_forwards(moments)
    grouping.check_is_one_embryo(telling, runs)
    routes = [old.route, *(each.instance.route for each in new if each.instance.frames)]
    update = {
        "last_object": new[-1].number if new else old.last_object,
        "route": routes[-1],
        "witnesses": _witnesses(telling),
        "inseminated_at": inseminated_at,
        "moments": moments,
    }
    record = EmbryoRecord(specimen=grouping.placed(specimen, stacks[-1], stored), stacks=stacks)
    return Assembly(old.model_copy(update=update), record)


def _witnesses(in_order: Sequence[StoredInstance]) -> tuple[int, ...]:
    return tuple(each.number or 0 for each in grouping.witnesses(in_order))


def _moments(stacks: Sequence[FocalStack], stored: Sequence[StoredInstance]) -> tuple[Moment, ...]:
    numbers = {each.fingerprint: each.number or 0 for each in stored}

    def moment(stack: FocalStack) -> Moment:
        frames = tuple(plane.frame or 0 for plane in stack.planes)
        return Moment(
            stack.hours_post_insemination,
            stack.acquired_at,
            stack.run,
            stack.central_plane.pixel_size_um,
            content_of(stack),
            tuple(numbers[plane.fingerprint] for plane in stack.planes),
            frames if any(frames) else (),
        )

    return tuple(map(moment, stacks))
