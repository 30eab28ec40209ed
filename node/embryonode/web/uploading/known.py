"""Which embryo a name means: one that the patient has in that cycle, or else a new one."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta, tzinfo

from embryonode.domain import wording
from embryonode.domain.case import Case
from embryonode.domain.embryo import Patient, Specimen
from embryonode.errors import EmbryonodeError
from embryonode.sdk import Facts
from embryonode.store.received.uploads import Uploads
from embryonode.store.tables import EmbryoState
from embryonode.web.viewing.reading import Shared

_GONE = (EmbryoState.RETRACTED, EmbryoState.MERGED, EmbryoState.DISCARDED)
_ONE_CYCLE = timedelta(days=3)
"""A cycle's oocytes may be inseminated a day or two apart, as in rescue ICSI."""


@dataclass(frozen=True)
class Known:
    case: Case
    key: str
    specimen: Specimen
    patient: Patient


def known_under(patient_id: str, shared: Shared) -> list[Known]:
    """Newest first, whatever the ID's issuer and letter case."""
    shared.listing.catch_up()
    known = []
    for number, key in Uploads(shared.console.store.index).embryos_under(patient_id).items():
        case = shared.desk.case(number)
        if case.state in _GONE:
            continue
        specimen = case.specimen or shared.desk.objects(number)[0].instance.specimen
        known += [Known(case, key, specimen, specimen.patient)] if specimen.patient else []
    return known


def in_its_cycle(
    typed: Specimen, known: Sequence[Known], zone: tzinfo
) -> tuple[Specimen, list[Known]]:
    """With the patient and the cycle as the node has them, and that cycle's embryos."""
    assert typed.patient
    patient = as_known(typed.patient, known)
    theirs = [each for each in known if each.patient.key == patient.key]
    siblings = [each for each in theirs if _is_same_cycle(typed, each.specimen, zone)]
    if len({each.specimen.cycle for each in siblings}) > 1:
        raise EmbryonodeError("More than one of this patient's cycles fits. Choose one by name.")
    times = [time for each in siblings if (time := each.specimen.inseminated_at)]
    if typed.inseminated_at and any(abs(t - typed.inseminated_at) > _ONE_CYCLE for t in times):
        raise EmbryonodeError(
            f"This patient's cycle {typed.cycle!r} was inseminated on "
            f"{times[0].astimezone(zone):%Y-%m-%d}. Check the time, or give the new cycle a name "
            "of its own."
        )
    patient = as_known(typed.patient, siblings) if siblings else patient
    cycle = siblings[0].specimen.cycle if siblings else typed.cycle
    return typed.model_copy(update={"patient": patient, "cycle": cycle}), siblings


def named(name: str, siblings: Sequence[Known]) -> Known | None:
    same = [each for each in siblings if each.specimen.identifier.casefold() == name.casefold()]
    if len(same) > 1:
        raise EmbryonodeError(f"This cycle has several embryos named {name!r}. Rename one first.")
    return next(iter(same), None)


def joining(typed: Specimen, known: Known, zone: tzinfo) -> Specimen:
    """What was typed may add to what is known, but only a correction changes it."""
    specimen = known.specimen
    time, method = specimen.inseminated_at, specimen.method
    mend = "Check the form, or correct the insemination on the embryo's page first."
    if time and typed.inseminated_at and abs(time - typed.inseminated_at) >= timedelta(minutes=1):
        when = f"{time.astimezone(zone):%Y-%m-%d %H:%M}"
        raise EmbryonodeError(f"Embryo {specimen.identifier} was inseminated at {when}. {mend}")
    if method and typed.method not in (None, method):
        raise EmbryonodeError(f"Embryo {specimen.identifier} is from {method.upper()}. {mend}")
    return specimen.model_copy(
        update={
            "patient": typed.patient,
            "inseminated_at": time.astimezone(zone) if time else typed.inseminated_at,
            "method": method or typed.method,
            "facts": Facts(),
        }
    )


def as_known(typed: Patient, known: Sequence[Known]) -> Patient:
    """`known` are under her ID. A name that differs is the one sign that it was mistyped."""
    theirs = [each for each in known if each.patient.key == typed.key]
    for other in () if theirs else (each.patient for each in known):
        if not (typed.issuer and other.issuer) or typed.issuer == other.issuer:
            issuer = f"the issuer {other.issuer!r}" if other.issuer else "no issuer"
            raise EmbryonodeError(
                f"A patient is known by the ID {other.id!r} with {issuer}. If that is this "
                "patient, type the ID and the issuer exactly so."
            )
    patient = next((each.patient for each in theirs if each.patient.name), typed)
    spellings = [each.casefold().split("^") for each in patient.name.split("=")]
    parts = typed.name.casefold().split("^")
    if typed.name and not any(each[: len(parts)] == parts for each in spellings):
        name = " or ".join(wording.spellings(patient))
        raise EmbryonodeError(f"The ID {typed.id!r} is that of {name}. Check the ID and the name.")
    return patient


def _is_same_cycle(typed: Specimen, known: Specimen, zone: tzinfo) -> bool:
    if typed.cycle and known.cycle:
        return typed.cycle.casefold() == known.cycle.casefold()
    one, other = (each.inseminated_at for each in (typed, known))
    return bool(one and other and one.astimezone(zone).date() == other.astimezone(zone).date())
