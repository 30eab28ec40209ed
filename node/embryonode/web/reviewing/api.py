"""Reviewing and signing, as JSON."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import JSONResponse
from pydantic import Field

from embryonode.domain.review import ChangedError, Changes, Draft, Review, ReviewError
from embryonode.sdk import Facts, Finding, FindingDefinition, Frozen
from embryonode.web.access.dependencies import RowId
from embryonode.web.reviewing.signing import Sign
from embryonode.web.viewing.reading import Read

router = APIRouter(prefix="/api", tags=["reviewing"])
Assessment = Annotated[int | None, Query(ge=1, le=1_000_000)]
"""An earlier one that was signed. Without it, the current one."""


class UnderReview(Frozen):
    token: str
    """Names exactly this state. A draft or a signature gives it back."""
    assessment: int
    obstacle: str | None
    """Why it cannot be signed."""
    blinded: bool
    findings: tuple[Finding, ...]
    definitions: tuple[FindingDefinition, ...]
    """Every finding that may be set, with its values or unit."""
    facts: Facts
    review: Review | None
    draft: Draft | None


class Entries(Changes):
    token: Annotated[str, Field(max_length=1000)]

    @property
    def changes(self) -> Changes:
        return Changes(**self.model_dump(exclude={"token"}))


class Signed(Frozen):
    uid: str
    """The SOP Instance UID of its Structured Report."""
    version: int
    assessment: int
    findings: tuple[Finding, ...]
    review: Review | None


@router.get("/embryos/{embryo}/review")
def get_review(embryo: RowId, read: Read, assessment: Assessment = None) -> UnderReview:
    """What there is to sign, with your own draft."""
    case = read.case(embryo, assessment)
    return UnderReview(
        token=case.token,
        assessment=case.assessment,
        obstacle=case.obstacle,
        blinded=case.blinded,
        findings=case.analysis.findings if case.analysis else (),
        definitions=case.definitions,
        facts=case.specimen.facts if case.specimen else Facts(),
        review=case.review,
        draft=read.shared.desk.draft(embryo, read.user.name),
    )


@router.put("/embryos/{embryo}/review/draft")
def put_draft(embryo: RowId, entries: Entries, signer: Sign) -> Draft:
    """Replace your draft. In blind mode, a grade in it shows you the machine's."""
    return signer.save(signer.read.case(embryo), entries.token, entries.changes)


@router.delete("/embryos/{embryo}/review/draft", status_code=204)
def delete_draft(embryo: RowId, signer: Sign) -> None:
    signer.discard(signer.read.case(embryo))


@router.post("/embryos/{embryo}/review", status_code=201, response_model=Signed)
def sign(embryo: RowId, entries: Entries, signer: Sign) -> Signed | Response:
    """Sign what the token names, with these changes. Signing it again amends it.

    The answer is 409 if the embryo has changed since. The changes are then kept as your draft.
    """
    case = signer.read.case(embryo)
    try:
        report = signer.sign(case, entries.token, entries.changes)
    except ChangedError as error:
        return JSONResponse({"detail": str(error), "changes": error.changes}, 409)
    except ReviewError as error:
        return JSONResponse({"detail": str(error), "finding": error.code}, 422)
    return Signed(
        uid=report.uid,
        version=report.version,
        assessment=report.assessment,
        findings=report.analysis.findings,
        review=report.review,
    )
