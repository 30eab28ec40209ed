"""DICOM files on disk, read as the node reads them, with a person's options on top."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import tzinfo
from pathlib import Path

from embryonode.domain.embryo import EmbryoRecord
from embryonode.domain.identifiers import derived_uid
from embryonode.domain.instance import Instance, StoredInstance
from embryonode.errors import EmbryonodeError
from embryonode.exports.context import Context, facts_over_time
from embryonode.exports.records import fingerprint
from embryonode.exports.timing import hours_from_start
from embryonode.intake.assembly.grouping import assemble
from embryonode.intake.headers import read_instance
from embryonode.intake.profiles import load_profiles
from embryonode.intake.refusals import NotForAnalysisError, UnreadableObjectError
from embryonode.progress import Progress


def read_objects(
    paths: Sequence[Path],
    zone: tzinfo,
    problem: Callable[[str], None],
    note: Callable[[str], None],
    progress: Progress,
) -> list[StoredInstance]:
    """Each object once, however many copies there are."""
    profiles = load_profiles()
    objects: dict[str, StoredInstance] = {}
    for done, path in enumerate(paths):
        progress("Reading headers", done, len(paths))
        try:
            instance = read_instance(path, profiles, calling_ae="", site_zone=zone)
        except NotForAnalysisError as reason:
            note(f"{path} was passed over. {reason}")
        except (UnreadableObjectError, OSError) as error:
            problem(f"{path}: {error}")
        else:
            stored = StoredInstance(instance, path, fingerprint(path))
            first = objects.setdefault(instance.sop_instance_uid, stored)
            if first.fingerprint != stored.fingerprint:
                problem(f"{path} was left out: it has the UID of {first.path} but other content.")
    return list(objects.values())


def one_by_one(embryo: Sequence[StoredInstance]) -> Iterator[list[StoredInstance]]:
    """Each image as an embryo of its own, for --each, with the laboratory's entries."""
    entries = [each for each in embryo if each.instance.entered_at]
    for image in (each for each in embryo if each.instance.frames):
        uid = derived_uid("specimen", image.instance.sop_instance_uid)
        yield [_as_specimen(each, uid) for each in (image, *entries)]


def _as_specimen(stored: StoredInstance, uid: str) -> StoredInstance:
    instance = stored.instance
    alone = {"embryo_key": uid, "specimen": instance.specimen.model_copy(update={"uid": uid})}
    return StoredInstance(instance.model_copy(update=alone), stored.path, stored.fingerprint)


def record_of(objects: Sequence[StoredInstance], contexts: Mapping[Path, Context]) -> EmbryoRecord:
    record = assemble(
        [replace(each, instance=_amended(each.instance, contexts[each.path])) for each in objects]
    )
    rows = [[contexts[plane.path] for plane in stack.planes] for stack in record.stacks]
    facts = record.specimen.facts.updated(facts_over_time(rows))
    specimen = record.specimen.model_copy(update={"facts": facts})
    record = record.model_copy(update={"specimen": specimen})
    timings = {(each.start_hours, each.interval_minutes) for planes in rows for each in planes}
    if len(timings) > 1:
        raise EmbryonodeError("Its files differ in start_hours. Give each its own in `hours`.")
    start, interval = timings.pop()
    if start is None:
        return record
    runs = [stack.run for stack in record.stacks]
    own_hours = [stack.hours_post_insemination for stack in record.stacks]
    if None in runs or len(set(runs)) < len(runs):
        runs = list(range(len(runs)))
        if len(runs) > 1 and None in own_hours:
            raise EmbryonodeError("Its images have no run numbers to time. Give --inseminated-at.")
        interval = None
    stacks = tuple(
        stack.model_copy(update={"hours_post_insemination": hours})
        for stack, hours in zip(
            record.stacks, hours_from_start(start, interval, runs, own_hours), strict=True
        )
    )
    return record.model_copy(update={"stacks": stacks})


def _amended(instance: Instance, context: Context) -> Instance:
    """An option replaces what the header says, except who the patient is."""
    stated = {
        "identifier": context.embryo_id,
        "cycle": context.cycle,
        "inseminated_at": context.inseminated_at,
        "method": context.method,
    }
    specimen = instance.specimen.model_copy(update={k: v for k, v in stated.items() if v})
    if instance.entered_at:  # Its UID joins it to the images, which a manifest may rename.
        specimen = specimen.model_copy(update={"identifier": ""})
    place = {"hours_post_insemination": context.hours, "focal_offset_um": context.focal_offset_um}
    place = {field: value for field, value in place.items() if value is not None}
    if place and len(instance.frames) > 1:
        raise EmbryonodeError("It has many frames, so one hour or focal offset cannot describe it.")
    return instance.model_copy(
        update={
            "specimen": specimen,
            "pixel_size_um": context.pixel_size_um or instance.pixel_size_um,
            "frames": tuple(frame.model_copy(update=place) for frame in instance.frames),
        }
    )
