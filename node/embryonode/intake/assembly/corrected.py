"""Applies people's corrections to received objects, each time that they are assembled."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import lru_cache

from embryonode.domain.corrections import Correction, Insemination, Merge, Reassignment, Split
from embryonode.domain.embryo import Patient
from embryonode.domain.identifiers import derived_uuid
from embryonode.domain.instance import Frame, Instance, StoredInstance


def corrected(stored: StoredInstance, corrections: Sequence[Correction]) -> StoredInstance:
    """Each applies in turn to the objects that its embryo has by then, whenever they arrive."""
    instance = stored.instance
    for correction in corrections:
        if correction.undone or correction.embryo_key != instance.embryo_key:
            continue
        match change := correction.change:
            case Insemination():
                instance = _retimed(instance, change)
            case Reassignment() if _follows(stored, instance, change, correction):
                # Unless vouched for, it keeps its name, so that the old one holds the embryo.
                vouched = _is_vouched_for(stored, change, correction)
                name = change.identifier if vouched else instance.specimen.identifier
                owner = {"patient": change.patient, "cycle": change.cycle}
                instance = _named(instance, change, identifier=name, key="", **owner)
            case Reassignment():
                instance = _named(instance, change)
            case Split() if _moves(replace(stored, instance=instance), change, correction):
                instance = _named(instance, change, change.into_key)
            case Merge():
                place = {"container": change.container, "well": change.well}
                patient = instance.patient or change.patient
                instance = _named(instance, change, change.into_key, patient=patient, **place)
                # A person's word is evidence enough that the series shows one embryo.
                instance = instance.model_copy(update={"evidence": "label"})
    if instance is stored.instance:
        return stored
    before, after = (each.patient and each.patient.key for each in (stored.instance, instance))
    return replace(stored, instance=instance, misfiled=before != after)


def owner_mark(instance: Instance) -> str:
    return _owner(instance.patient, instance.specimen.cycle)


def owner_marks(owners: Collection[tuple[Patient | None, str]]) -> tuple[str, ...]:
    """Of patients with their cycles. An object may be silent about the cycle."""
    return tuple(sorted({_owner(patient, c) for patient, cycle in owners for c in (cycle, "")}))


def _owner(patient: Patient | None, cycle: str) -> str:
    return _mark(*(patient.key if patient else ()), cycle)


def marks_between(moved: Iterable[Instance], kept: Iterable[Instance]) -> dict[str, bool]:
    """What will tell the later images of two embryos apart."""
    ones, others = ({mark for each in part for mark in _marks(each)} for part in (moved, kept))
    return {mark: mark in ones for mark in sorted(ones ^ others)}


def _marks(instance: Instance) -> tuple[str, ...]:
    """The weightiest first."""
    place = _mark("well", instance.specimen.container, instance.specimen.well)
    return owner_mark(instance), place, _mark(instance.dicom.series_uid)


@lru_cache(maxsize=256)
def _mark(*parts: str) -> str:
    return derived_uuid("mark", *parts).hex[:16]


def _was_there(stored: StoredInstance, correction: Correction) -> bool:
    return stored.number is not None and stored.number <= correction.last_object


def _is_vouched_for(stored: StoredInstance, change: Reassignment, correction: Correction) -> bool:
    return change.later_too or _was_there(stored, correction)


def _follows(
    stored: StoredInstance, instance: Instance, change: Reassignment, correction: Correction
) -> bool:
    """The old label may pass to the embryo that it rightly names, as after a swap of two dishes."""
    mark = owner_mark(instance)
    if mark in owner_marks([(change.patient, change.cycle)]):
        return True
    is_vouched_for = _is_vouched_for(stored, change, correction)
    return mark in change.replaces and (is_vouched_for or instance.patient is None)


def _moves(stored: StoredInstance, split: Split, correction: Correction) -> bool:
    if stored.fingerprint in split.fingerprints:
        return True
    if _was_there(stored, correction) or stored.instance.is_placed:
        return False
    told = (split.marks[mark] for mark in _marks(stored.instance) if mark in split.marks)
    # An entry names the embryo, and the name stays with the part that is left.
    return next(told, split.takes_the_rest and bool(stored.instance.frames))


def _named(
    instance: Instance, change: Reassignment | Split | Merge, key: str = "", **fields: object
) -> Instance:
    names = {"uid": change.specimen_uid, "identifier": change.identifier}
    specimen = instance.specimen.model_copy(update=names | fields)
    update = {"specimen": specimen, "embryo_key": key or instance.embryo_key}
    return instance.model_copy(update=update)


def _retimed(instance: Instance, change: Insemination) -> Instance:
    stated = instance.specimen.inseminated_at

    def retimed(frame: Frame) -> Frame:
        hours = frame.hours_post_insemination
        if frame.acquired_at:
            hours = None
        elif hours is not None and stated:
            hours = round(hours + (stated - change.inseminated_at) / timedelta(hours=1), 6)
        return frame.model_copy(update={"hours_post_insemination": hours})

    method = change.method or instance.specimen.method
    update = {"inseminated_at": change.inseminated_at, "method": method}
    specimen, frames = instance.specimen.model_copy(update=update), map(retimed, instance.frames)
    return instance.model_copy(update={"specimen": specimen, "frames": tuple(frames)})
