"""A correction as a form or a program asks for it, made at the desk and audited."""

from typing import Annotated, Literal

from pydantic import Field

from embryonode.domain.case import Case
from embryonode.domain.corrections import Correction
from embryonode.domain.embryo import Patient
from embryonode.domain.review import ReviewError
from embryonode.sdk import Frozen
from embryonode.store.people.audit import Action
from embryonode.web import typed
from embryonode.web.access.dependencies import LARGEST_ID
from embryonode.web.reviewing.signing import Signer
from embryonode.web.typed import Text
from embryonode.web.uploading.known import as_known, known_under

Kind = Literal["insemination", "reassignment", "split", "merge", "retraction"]


class Reason(Frozen):
    reason: Annotated[str, Field(max_length=4000)] = ""


class Asked(Reason):
    kind: Kind
    inseminated_at: Text = Field(default="", description="For an insemination, with `method`.")
    method: Literal["icsi", "ivf", ""] = ""
    patient_id: Text = Field(default="", description="For a reassignment, with the next five.")
    issuer: Text = ""
    family_name: Text = ""
    given_name: Text = ""
    cycle: Text = ""
    later_too: bool = Field(
        default=False, description="Whether later images with the old labels are reassigned too."
    )
    embryo: Text = Field(default="", description="The new name, in a reassignment or a split.")
    fingerprints: tuple[Text, ...] = Field(default=(), description="For a split: what moves.")
    from_frame: int | None = Field(default=None, description="Or the first time point that does.")
    into: int | None = Field(
        default=None, ge=1, le=LARGEST_ID, description="For a merge: the embryo that is kept."
    )


def correct(signer: Signer, case: Case, asked: Asked) -> Correction:
    desk, console = signer.desk, signer.read.shared.console
    who = case.id, signer.reviewer, asked.reason
    kept = asked.into if asked.kind == "merge" else None
    # The reason stays out of the trail, since it may name a patient.
    also = signer.recording(Action.CHANGED, f"a correction: {asked.kind}", case.id, kept)
    match asked.kind:
        case "insemination":
            zone, now = console.config.time_zone, console.clock()
            time = typed.past_moment("The insemination", asked.inseminated_at, zone, now)
            method = asked.method or None
            return desk.correct_insemination(*who, inseminated_at=time, method=method, also=also)
        case "reassignment":
            patient = _patient(signer, case, asked)
            cycle = typed.label("The cycle", asked.cycle)
            name = typed.label("The name", asked.embryo)
            later = asked.later_too
            return desk.reassign(
                *who, patient=patient, cycle=cycle, identifier=name, later_too=later, also=also
            )
        case "split":
            return desk.split(
                *who,
                identifier=typed.label("The name", asked.embryo),
                fingerprints=asked.fingerprints,
                from_frame=asked.from_frame,
                also=also,
            )
        case "merge":
            if kept is None:
                raise ReviewError("Choose the embryo that is to have its images.")
            return desk.merge(*who, into=kept, also=also)
        case "retraction":
            return desk.retract(*who, also=also)


def correction_of(case: Case, number: int) -> Correction:
    if found := next((each for each in case.corrections if each.id == number), None):
        return found
    raise ReviewError(f"This embryo has no correction numbered {number}.")


def undo(signer: Signer, case: Case, number: int, reason: str) -> Correction:
    made = correction_of(case, number)
    what = f"undid correction {number}: {made.change.kind}"
    also = signer.recording(Action.CHANGED, what, *made.embryo_ids)
    return signer.desk.undo(number, signer.reviewer, reason, also=also)


def _patient(signer: Signer, case: Case, asked: Asked) -> Patient:
    """As the node knows her. For the embryo's own patient, a typed name mends the spelling."""
    patient = typed.patient(asked.patient_id, asked.issuer, asked.family_name, asked.given_name)
    own = case.specimen and case.specimen.patient
    if own and own.key == patient.key:
        return own.model_copy(update={"name": patient.name or own.name})
    known = known_under(patient.id, signer.read.shared)
    found = as_known(patient, [each for each in known if each.case.id != case.id])
    if not patient.name and (found.name or (own and own.name)):
        raise ReviewError(
            "Give the patient's family name too, so that a slip in the ID cannot put the embryo "
            "in a stranger's chart."
        )
    return found
