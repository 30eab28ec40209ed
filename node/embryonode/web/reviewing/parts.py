"""An embryo's images as the split form offers them: one by one or, if many, by what they say."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo

from embryonode.domain import wording
from embryonode.domain.case import Case
from embryonode.domain.instance import StoredInstance
from embryonode.exports.sorting import grouped
from embryonode.web.viewing.recording import key_of

ONE_BY_ONE = 48


@dataclass(frozen=True)
class Part:
    fingerprints: tuple[str, ...]
    when: str
    whose: str
    picture: str
    """An address, or nothing while the embryo is held."""


def parts_of(case: Case, objects: Sequence[StoredInstance], zone: tzinfo) -> list[Part]:
    images = [each for each in objects if each.instance.frames]
    pictures = {
        plane.fingerprint: f"/api/embryos/{case.id}/images/{key_of(stack)}/{number}"
        for stack in (case.record.stacks if case.record else ())
        for number, plane in enumerate(stack.planes)
    }
    groups = [[each] for each in images]
    if len(images) > ONE_BY_ONE:
        groups = grouped(images, lambda it: (_whose(it), it.instance.dicom.series_uid))
    differ = len(set(map(_whose, images))) > 1
    return [
        Part(
            tuple(each.fingerprint for each in group),
            when=f"{len(group)} images from " * (len(group) > 1) + _when(group[0], zone),
            whose=_whose(group[0]) if differ else "",
            picture=pictures.get(group[0].fingerprint, ""),
        )
        for group in groups
    ]


def _when(stored: StoredInstance, zone: tzinfo) -> str:
    frame = stored.instance.frames[0]
    hours, offset = frame.hours_post_insemination, frame.focal_offset_um
    said = (
        hours is not None and f"{wording.number(hours)} h",
        frame.acquired_at and f"{frame.acquired_at.astimezone(zone):%Y-%m-%d %H:%M}",
        offset is not None and f"plane {offset:g} µm",
    )
    return ", ".join(each for each in said if each) or "an unknown time"


def _whose(stored: StoredInstance) -> str:
    specimen, patient = stored.instance.specimen, stored.instance.patient
    said = (
        *((*wording.spellings(patient)[:1], patient.id) if patient else ("no patient",)),
        specimen.cycle and f"cycle {specimen.cycle}",
        specimen.well and f"well {specimen.well}",
        specimen.identifier,
    )
    return " · ".join(filter(None, said))
