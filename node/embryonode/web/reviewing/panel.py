"""The review panel of the Embryo page, as htmx fragments."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from starlette.datastructures import FormData

from embryonode.domain import signature_wording
from embryonode.domain.case import Case
from embryonode.domain.caveats import caveat
from embryonode.domain.review import MAX_COMMENT_LENGTH, ChangedError, Changes, ReviewError
from embryonode.domain.typed_values import hours_at
from embryonode.sdk import Facts
from embryonode.web.access.dependencies import Render, RowId
from embryonode.web.reviewing.api import Assessment
from embryonode.web.reviewing.entries import (
    FACTS,
    changes_in,
    fact_texts,
    signed_just_now,
    without_grades,
)
from embryonode.web.reviewing.rows import rows_of
from embryonode.web.reviewing.signing import Sign
from embryonode.web.templating import Renderer
from embryonode.web.viewing.findings import warnings_of
from embryonode.web.viewing.reading import Read, Reader

router = APIRouter(prefix="/embryos/{embryo}/review", include_in_schema=False)


@dataclass(frozen=True)
class Entered:
    token: str
    changes: Changes
    fault: ReviewError | None
    form: FormData


async def _entered(request: Request) -> Entered:
    form = await request.form()
    return Entered(str(form.get("token", "")), *changes_in(form), form)


Posted = Annotated[Entered, Depends(_entered)]


@router.get("")
def panel(
    embryo: RowId,
    read: Read,
    render: Render,
    assessment: Assessment = None,
    amend: bool = False,
    seen: Annotated[str, Query(max_length=300)] = "",
) -> Response:
    """Where there is no form to disturb, the panel asks again with what it has `seen`."""
    case = read.case(embryo, assessment)
    if seen == _stamp(case):
        return Response(status_code=204)
    return _panel(case, read, render, earlier=assessment, amend=amend)


@router.post("/draft")
def save(embryo: RowId, entered: Posted, signer: Sign, render: Render) -> Response:
    case = signer.read.case(embryo)
    changes = without_grades(entered.changes) if case.blinded else entered.changes
    draft = signer.save(case, entered.token, changes)
    is_whole = changes == entered.changes
    return render("reviewing/status.html", fault=entered.fault, saved=draft, is_whole=is_whole)


@router.post("/reveal")
def reveal(
    embryo: RowId, entered: Posted, signer: Sign, render: Render, assessment: Assessment = None
) -> Response:
    if entered.fault:
        return _only_the_fault(entered.fault, render)
    signer.save(signer.read.case(embryo), entered.token, entered.changes)
    case = signer.read.case(embryo, assessment)
    fault = ReviewError("Enter a grade first or, before blastulation, its morphology.")
    fault_if_any = fault if case.blinded else None
    return _panel(
        case, signer.read, render, earlier=assessment, fault=fault_if_any, done="revealed"
    )


@router.post("/frame")
def set_at_frame(embryo: RowId, entered: Posted, signer: Sign, render: Render) -> Response:
    """The viewer follows the recording as it is now, so the frame is timed by that too."""
    case, code = signer.read.case(embryo), str(entered.form.get("event"))
    frame = str(entered.form.get("shown_frame"))[:9]
    try:
        if case.record is None or not frame.isdecimal():
            raise ReviewError("No image is shown yet.")
        values = entered.changes.values | {code: hours_at(code, int(frame), case.record)}
    except ReviewError as fault:
        return _only_the_fault(fault, render)
    changes = entered.changes.model_copy(update={"values": values})
    kept = without_grades(changes) if case.blinded else changes
    saved = signer.save(case, entered.token, kept)
    row = next(each for each in rows_of(case, changes).times if each.code == code)
    status = {"fault": entered.fault, "saved": saved, "is_whole": kept == changes}
    return render("reviewing/frame.html", 200, row=row, **status)


@router.post("/discard")
def discard(embryo: RowId, signer: Sign, render: Render) -> Response:
    signer.discard(signer.read.case(embryo))
    return _panel(signer.read.case(embryo), signer.read, render, done="discarded")


@router.post("")
def sign(
    embryo: RowId, entered: Posted, signer: Sign, render: Render, assessment: Assessment = None
) -> Response:
    read = signer.read
    if entered.fault:
        return _only_the_fault(entered.fault, render)
    try:
        signer.sign(read.case(embryo), entered.token, entered.changes)
    except ReviewError as fault:
        # A correction withdraws every assessment, and with it the one being amended.
        earlier = assessment if assessment in _signed_assessments(read, embryo) else None
        case = read.case(embryo, earlier)
        return _panel(case, read, render, earlier=earlier, amend=True, fault=fault)
    case = read.case(embryo, assessment)
    return _panel(case, read, render, earlier=assessment, done="signed")


def _panel(
    case: Case,
    read: Reader,
    render: Renderer,
    *,
    earlier: int | None = None,
    amend: bool = False,
    fault: ReviewError | None = None,
    done: str = "",
) -> Response:
    draft = read.shared.desk.draft(case.id, read.user.name)
    # A person has one draft for an embryo, which amending an earlier assessment would replace.
    is_in_the_way = bool(draft and draft.assessment > case.assessment)
    changes = draft.changes if draft and not is_in_the_way else signed_just_now(case)
    facts = case.specimen.facts if case.specimen else Facts()
    may_edit = read.user.signs and not (case.obstacle or case.expired or is_in_the_way)
    is_changed = isinstance(fault, ChangedError)
    return render(
        "reviewing/panel.html",
        409 if is_changed else 422 if fault else 200,
        case=case,
        earlier=earlier,
        signed=_signed_assessments(read, case.id),
        stamp=_stamp(case),
        draft=draft,
        is_in_the_way=is_in_the_way,
        may_edit=may_edit,
        editing=may_edit and bool(amend or draft or not case.review),
        rows=rows_of(case, changes),
        facts=FACTS,
        facts_shown=fact_texts(facts, Changes()),
        facts_typed=fact_texts(facts, changes),
        comment=changes.comment or (case.review.comment if case.review else ""),
        longest_comment=MAX_COMMENT_LENGTH,
        warnings=warnings_of(case.analysis) if case.analysis else [],
        fault=fault,
        is_changed=is_changed,
        done=done,
        signature_wording=signature_wording,
        caveat=caveat,
    )


def _only_the_fault(fault: ReviewError, render: Renderer) -> Response:
    """The form stays as it is, with the text that could not be read."""
    response = render("reviewing/status.html", 422, fault=fault, saved=None)
    response.headers.update({"HX-Retarget": "#review-status", "HX-Reswap": "innerHTML"})
    return response


def _signed_assessments(read: Reader, embryo: int) -> dict[int, str]:
    """Each one's last signer."""
    versions = reversed(read.shared.desk.versions(embryo))
    return {v.assessment: v.signed_by for v in versions if v.signed_by and not v.withdrawn_at}


def _stamp(case: Case) -> str:
    return f"{case.token} {bool(case.obstacle or case.expired)}"
