"""What the Worklist, Cohort and Embryo pages show, as JSON and JPEG."""

from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Path, Query, Response

from embryonode.domain.case import Version
from embryonode.domain.embryo import Specimen
from embryonode.domain.results import Analysis, Rationale
from embryonode.domain.review import NoSuchEmbryoError, Review
from embryonode.domain.signature_wording import embryo_notices
from embryonode.imaging.display import as_jpeg
from embryonode.imaging.pixels import UnreadableImageError
from embryonode.sdk import Frozen
from embryonode.store.people.audit import Action
from embryonode.store.reviewed.worklist import Need, Page
from embryonode.store.tables.worklist import Standing
from embryonode.web.access.dependencies import RowId
from embryonode.web.viewing.pictures import Picture
from embryonode.web.viewing.reading import Read
from embryonode.web.viewing.recording import Recording

router = APIRouter(prefix="/api", tags=["viewing"])
Search = Annotated[str, Query(max_length=200)]
PageNumber = Annotated[int, Query(ge=1, le=1_000_000)]
# An address names its content, so the copy is never wrong. It is kept for a working day.
_KEPT = {"Cache-Control": "private, max-age=43200, immutable"}


class EmbryoResult(Frozen):
    id: int
    identifier: str
    cohort_id: int | None
    standing: Standing
    reason: str | None
    specimen: Specimen | None
    assessment: int
    version: int | None
    """That of its newest report, which the rationale is from. The analysis may be newer."""
    analysis: Analysis | None
    rationale: Rationale | None
    review: Review | None
    blinded: bool
    notices: tuple[str, ...]


class CohortPlace(Frozen):
    id: int
    identifier: str
    standing: Standing
    rank: int | None
    tied: bool
    described: str
    reason: str
    flags: tuple[str, ...]


class CohortResult(Frozen):
    id: int
    name: str
    problem: str | None
    order: tuple[str, ...]
    blinded: bool
    embryos: tuple[CohortPlace, ...]
    empty_wells: tuple[int, ...]


@router.get("/worklist")
def get_worklist(read: Read, q: Search = "", need: Need = "all", page: PageNumber = 1) -> Page:
    """Cycles, and embryos that have none, by what needs attention. A page has 40."""
    return read.worklist(q, need, page)


@router.get("/cohorts/{cohort}")
def get_cohort(cohort: RowId, read: Read) -> CohortResult:
    """A cycle's embryos, ranked by their newest analyses or by what has just been signed."""
    lineup = read.lineup(cohort)
    return CohortResult(
        id=cohort,
        name=lineup.ranking.cohort.name,
        problem=lineup.problem,
        order=lineup.ranking.order,
        blinded=lineup.blinded,
        embryos=tuple(
            CohortPlace(
                id=each.case.id,
                identifier=each.case.identifier,
                standing=read.standing(each.case),
                **each.place.model_dump(include={"rank", "tied", "described", "reason", "flags"}),
            )
            for each in lineup.embryos
        ),
        empty_wells=tuple(case.id for case in lineup.empty_wells),
    )


@router.get("/embryos/{embryo}")
def get_embryo(embryo: RowId, read: Read) -> EmbryoResult:
    """Its signed findings or, without a signature, the machine's newest."""
    case = read.case(embryo)
    return EmbryoResult(
        id=case.id,
        identifier=case.identifier,
        cohort_id=case.cohort_id,
        standing=read.standing(case),
        reason=case.reason,
        specimen=case.specimen,
        assessment=case.assessment,
        version=case.report.version if case.report else None,
        analysis=case.analysis,
        rationale=case.rationale,
        review=case.review,
        blinded=case.blinded,
        notices=tuple(embryo_notices(case.specimen, case.review) if case.specimen else ()),
    )


@router.get("/embryos/{embryo}/versions")
def get_versions(embryo: RowId, read: Read) -> list[Version]:
    """Newest first, each with the state of its deliveries."""
    return read.shared.desk.versions(read.case(embryo).id)


@router.get("/embryos/{embryo}/recording")
def get_recording(embryo: RowId, read: Read) -> Recording:
    """Its frames, with the divisions and overlays that belong to them."""
    case = read.case(embryo)
    return read.shared.recordings.of(case, read.explanations(case))


@router.get("/embryos/{embryo}/images/{key}/{plane}", response_class=Response)
def get_image(
    embryo: RowId,
    key: Annotated[str, Path(pattern=r"^[0-9a-f]{20}$")],
    plane: Annotated[int | Literal["fused"], Path()],
    read: Read,
) -> Response:
    """A JPEG of the frame with this key: one focal plane, counted from 0, or all fused."""
    try:
        stack = read.shared.recordings.stack(embryo, key)
    except NoSuchEmbryoError:
        stack = None
    if stack is None or not (plane == "fused" or 0 <= plane < len(stack.planes)):
        raise HTTPException(404, "This embryo has no such image.")
    read.audit(Action.VIEWED, embryo=embryo)
    try:
        if plane == "fused":
            picture = read.shared.pictures.fused(key, stack)
        else:
            picture = Picture(as_jpeg(stack.planes[plane]))
    except UnreadableImageError as error:
        raise HTTPException(422, f"This image cannot be shown.\n{error}") from None
    headers = {"Image-Note": picture.note} if picture.note else _KEPT
    return Response(picture.jpeg, media_type="image/jpeg", headers=headers)
