"""Makes one embryo of the objects that share a key, or holds them where they disagree."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import reduce
from typing import TypeVar

from embryonode.domain.embryo import EmbryoRecord, FocalStack, Patient, Specimen
from embryonode.domain.instance import Instance, StoredInstance
from embryonode.intake.assembly.shots import clocks_of
from embryonode.intake.assembly.timeline import focal_stacks
from embryonode.intake.refusals import HeldError
from embryonode.sdk import Facts

T = TypeVar("T", bound=Hashable)


def assemble(stored: Sequence[StoredInstance]) -> EmbryoRecord:
    """The result does not depend on the order of arrival. Raises `HeldError`.

    Beside one image at least, there may be entries of the laboratory.
    """
    stored = in_order(stored)
    specimen = identified(stored)
    clock = next(iter(clocks_of(stored, specimen.inseminated_at)), None)
    stacks = focal_stacks(stored, specimen.inseminated_at, clock)
    check_is_one_embryo(stored, [each.run for each in stacks])
    return EmbryoRecord(specimen=placed(specimen, stacks[-1], stored), stacks=stacks)


def in_order(stored: Iterable[StoredInstance]) -> list[StoredInstance]:
    """The order that the steps below expect."""
    return sorted(stored, key=lambda each: each.instance.sop_instance_uid)


def identified(stored: Sequence[StoredInstance]) -> Specimen:
    instances = [each.instance for each in stored]
    if doubt := next((each.doubt for each in instances if each.doubt), None):
        raise HeldError(doubt)
    patients = {each.patient and each.patient.key for each in instances}
    if len(patients) > 1 and any(each.misfiled for each in stored):
        raise HeldError(
            "Since it was reassigned, images or entries have come that name another patient. If "
            "they are this embryo's, reassign it again. If not, split them off."
        )
    return _specimen(instances)


def check_is_one_embryo(stored: Sequence[StoredInstance], runs: Sequence[int | None]) -> None:
    if stored[0].instance.evidence == "series" and len(runs) > 1 and None in runs:
        raise HeldError(
            "A series has several focal stacks, and nothing says that they show one embryo. "
            "Name the specimen in each image, or number the time points."
        )


def witnesses(stored: Sequence[StoredInstance]) -> list[StoredInstance]:
    """The few that the two steps above answer for as for all, whatever objects are added."""
    first: dict[Hashable, StoredInstance] = {}
    for each in stored:
        instance = each.instance
        entry = instance.entered_at and instance.sop_instance_uid
        first.setdefault((instance.specimen, instance.doubt, each.misfiled, entry), each)
    return list(first.values())


def placed(specimen: Specimen, newest: FocalStack, stored: Iterable[StoredInstance]) -> Specimen:
    """An embryo may be moved to another dish, so its place is the newest image's."""
    path = newest.central_plane.path
    place = next(each.instance.specimen for each in stored if each.path == path)
    return specimen.model_copy(update={"container": place.container, "well": place.well})


def _specimen(instances: Sequence[Instance]) -> Specimen:
    stated = list(dict.fromkeys(each.specimen for each in instances))
    patient = agreed_patient([each.patient for each in stated])
    wells: dict[str, list[str]] = {}
    for each in stated:
        wells.setdefault(each.container, []).append(each.well)
    for in_one_dish in wells.values():
        _agreed("wells of one dish", in_one_dish)
    return Specimen(
        uid=stated[0].uid,
        identifier=_agreed("embryo names", (each.identifier for each in stated)) or "",
        patient=patient,
        cycle=_agreed("cycles", (each.cycle for each in stated)) or "",
        inseminated_at=_agreed("insemination times", (each.inseminated_at for each in stated)),
        method=_agreed("insemination methods", (each.method for each in stated)),
        simulated=any(each.simulated for each in stated),
        facts=_facts(instances),
    )


def _facts(instances: Sequence[Instance]) -> Facts:
    """A later entry updates an earlier one. Two that differ are a correction, not a conflict."""
    in_order = sorted(
        (each for each in instances if each.entered_at), key=lambda it: it.entry_order
    )
    return reduce(Facts.updated, (each.specimen.facts for each in in_order), Facts())


def agreed_patient(stated: Sequence[Patient | None], of: str = "embryo") -> Patient | None:
    named = [each for each in stated if each]
    if not named:
        return None
    if len(named) < len(stated):
        raise HeldError(f"Some images of one {of} name a patient and others do not.")
    return Patient(
        id=_agreed("patient IDs", (each.id for each in named), of=of) or "",
        issuer=_agreed("issuers of the patient ID", (each.issuer for each in named), of=of) or "",
        name=_agreed("patient names", (each.name for each in named), _spelling, of=of) or "",
        birth_date=_agreed("patient birth dates", (each.birth_date for each in named), of=of),
        sex=_agreed("patient sexes", (each.sex for each in named), of=of) or "",
    )


def _spelling(name: str) -> str:
    """Letter case and empty trailing components do not make another name (PS3.5 section 6.2)."""
    return name.casefold().rstrip("^= ")


def _agreed(
    what: str,
    values: Iterable[T | None],
    compared_as: Callable[[T], Hashable] = lambda it: it,
    of: str = "embryo",
) -> T | None:
    """The one value that the images state. Silence does not disagree."""
    stated = [value for value in values if value]
    if len(set(map(compared_as, stated))) > 1:
        raise HeldError(f"Images of one {of} have different {what}. Correct them at the sender.")
    return stated[0] if stated else None
