"""The page where mistakes are undone, and the same as JSON."""

import hashlib
from typing import Annotated

from fastapi import APIRouter, Form, Query, Response
from fastapi.responses import RedirectResponse
from pydantic import Field

from embryonode.domain.case import Case
from embryonode.domain.corrections import MAX_REASON_LENGTH, Correction
from embryonode.domain.instance import Frame
from embryonode.errors import EmbryonodeError
from embryonode.sdk import Frozen
from embryonode.web.access.dependencies import LARGEST_ID, Render, RowId
from embryonode.web.reviewing import correcting
from embryonode.web.reviewing.correcting import Asked, Kind, Reason
from embryonode.web.reviewing.effects import effects
from embryonode.web.reviewing.parts import Part, parts_of
from embryonode.web.reviewing.signing import Sign, Signer
from embryonode.web.templating import Renderer
from embryonode.web.typed import Text
from embryonode.web.uploading.known import known_under
from embryonode.web.viewing.reading import Read, Reader

api = APIRouter(prefix="/api/embryos/{embryo}", tags=["correcting"])
pages = APIRouter(prefix="/embryos/{embryo}/corrections", include_in_schema=False)
Number = Annotated[int | None, Query(ge=1, le=LARGEST_ID)]


class Corrections(Frozen):
    made: tuple[Correction, ...]
    effects: tuple[str, ...]
    """What any correction, or undoing one, would withdraw now."""


class HeldObject(Frozen):
    fingerprint: str
    sop_instance_uid: str
    frames: tuple[Frame, ...]


class Submitted(Asked):
    csrf_token: Text = ""
    told: Text = ""
    """A digest of the effects that the page stated."""
    undo: int | None = Field(default=None, ge=1, le=LARGEST_ID)
    start: Text = ""
    """`from_frame`, which a form sends empty."""


@api.get("/corrections")
def get_corrections(embryo: RowId, read: Read, other: Number = None) -> Corrections:
    """For a merge, or to undo a split or a merge, name the `other` embryo too."""
    case = read.case(embryo)
    return Corrections(made=case.corrections, effects=tuple(_effects(read, embryo, other)))


@api.get("/objects")
def get_objects(embryo: RowId, read: Read) -> list[HeldObject]:
    """Its DICOM objects, by the fingerprints that a split takes."""
    return [
        HeldObject(
            fingerprint=each.fingerprint,
            sop_instance_uid=each.instance.sop_instance_uid,
            frames=each.instance.frames,
        )
        for each in read.shared.desk.objects(read.case(embryo).id)
    ]


@api.post("/corrections", status_code=201)
def correct(embryo: RowId, asked: Asked, signer: Sign) -> Correction:
    """Withdraw all that was issued for the embryo and, but for a retraction, assess it afresh."""
    return correcting.correct(signer, signer.read.case(embryo), asked)


@api.post("/corrections/{correction}/undo")
def undo(embryo: RowId, correction: RowId, asked: Reason, signer: Sign) -> Correction:
    """What was withdrawn stays so, and is issued afresh, unsigned."""
    return correcting.undo(signer, signer.read.case(embryo), correction, asked.reason)


@pages.get("")
def page(
    embryo: RowId,
    signer: Sign,
    render: Render,
    kind: Kind = "insemination",
    into: Number = None,
    undo: Number = None,
    done: Number = None,
) -> Response:
    form = Submitted(kind=kind, into=into, undo=undo)
    return _page(signer, render, signer.read.case(embryo), form, done=done)


@pages.post("")
def submit(
    embryo: RowId, form: Annotated[Submitted, Form()], signer: Sign, render: Render
) -> Response:
    case = signer.read.case(embryo)
    if form.told != _digest(_effects(signer.read, *_touched(case, form))):
        news = "More has been issued, sent or signed since this page was loaded. Read it again."
        return _page(signer, render, case, form, status=409, fault=news)
    try:
        if form.undo:
            made = correcting.undo(signer, case, form.undo, form.reason)
        else:
            made = correcting.correct(signer, case, _with_whole_parts(signer, case, form))
    except EmbryonodeError as error:
        return _page(signer, render, case, form, status=422, fault=str(error))
    return RedirectResponse(f"/embryos/{embryo}/corrections?done={made.id}", 303)


def _page(
    signer: Signer,
    render: Renderer,
    case: Case,
    form: Submitted,
    *,
    status: int = 200,
    fault: str = "",
    done: int | None = None,
) -> Response:
    read, patient = signer.read, case.specimen and case.specimen.patient
    told = _effects(read, *_touched(case, form))
    known = known_under(patient.id, read.shared) if patient and form.kind == "merge" else []
    return render(
        "reviewing/corrections.html",
        status,
        case=case,
        form=form,
        fault=fault,
        done=done and correcting.correction_of(case, done),
        undoing=form.undo and correcting.correction_of(case, form.undo),
        into=form.into and read.case(form.into),
        candidates=[each for each in known if each.case.id != case.id],
        parts=_parts(signer, case) if form.kind == "split" else [],
        effects=told,
        told=_digest(told),
        longest_reason=MAX_REASON_LENGTH,
    )


def _with_whole_parts(signer: Signer, case: Case, form: Submitted) -> Submitted:
    """The form names each part by its first object."""
    parts = _parts(signer, case) if form.fingerprints else []
    chosen = (part.fingerprints for part in parts if part.fingerprints[0] in form.fingerprints)
    frame = int(form.start[:9]) if form.start.isdecimal() else None
    whole = tuple({*form.fingerprints}.union(*chosen))
    return form.model_copy(update={"fingerprints": whole, "from_frame": frame})


def _parts(signer: Signer, case: Case) -> list[Part]:
    zone = signer.read.shared.console.config.time_zone
    return parts_of(case, signer.desk.objects(case.id), zone)


def _touched(case: Case, form: Submitted) -> tuple[int | None, ...]:
    if form.undo:
        return correcting.correction_of(case, form.undo).embryo_ids
    return case.id, form.into if form.kind == "merge" else None


def _effects(read: Reader, *embryos: int | None) -> list[str]:
    return effects([read.case(each) for each in embryos if each], read.shared.console)


def _digest(told: list[str]) -> str:
    return hashlib.sha256("\n".join(told).encode()).hexdigest()[:16]
