"""A cohort as a file to keep: current, and saying what is signed."""

from typing import Literal

from fastapi import APIRouter, HTTPException, Response

from embryonode.store.people.audit import Action
from embryonode.web.access.dependencies import RowId, TheClock, TheConfig
from embryonode.web.exporting.document import as_pdf
from embryonode.web.exporting.spreadsheet import as_csv
from embryonode.web.viewing.reading import Read

router = APIRouter(tags=["exporting"])
_MEDIA_TYPES = {"pdf": "application/pdf", "csv": "text/csv"}


@router.get("/api/cohorts/{cohort}/export.{form}", response_class=Response)
@router.get("/cohorts/{cohort}/export.{form}", include_in_schema=False)
def export(
    cohort: RowId, form: Literal["pdf", "csv"], read: Read, config: TheConfig, clock: TheClock
) -> Response:
    """The cohort as it stands now."""
    lineup, now = read.lineup(cohort), clock().astimezone(config.time_zone)
    if lineup.blinded:
        raise HTTPException(403, "Blind mode hides this until you have graded every embryo.")
    content = as_pdf(lineup, now) if form == "pdf" else as_csv(lineup, config.time_zone)
    read.audit(Action.EXPORTED, cohort=cohort, detail=form.upper())
    saved_as = f'attachment; filename="cohort-{cohort}-{now:%Y%m%d-%H%M}.{form}"'
    return Response(content, 200, {"Content-Disposition": saved_as}, _MEDIA_TYPES[form])
