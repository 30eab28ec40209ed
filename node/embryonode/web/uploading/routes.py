"""The Upload page, for a laboratory with no PACS, and the same as JSON."""

from collections import Counter
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Annotated

from fastapi import APIRouter, File, Form, Response

from embryonode.domain import wording
from embryonode.errors import EmbryonodeError
from embryonode.exports.sorting import grouped
from embryonode.sdk import Frozen
from embryonode.store.people.audit import Action
from embryonode.web import typed
from embryonode.web.access.dependencies import Embryologist, Render, RowId, TheConfig
from embryonode.web.typed import Text
from embryonode.web.uploading.form import MAX_FILE_MEGABYTES, MAX_FILES, Dropped, Labels
from embryonode.web.uploading.known import known_under
from embryonode.web.uploading.outcomes import outcome_of
from embryonode.web.uploading.taking import Taking
from embryonode.web.viewing.reading import Read, Reader

router = APIRouter(tags=["uploading"])
Upload = Annotated[Labels, File()]
_ONE_AT_A_TIME = Lock()
"""Two uploads that name one new embryo must not both make it."""


class Uploaded(Frozen):
    name: str
    problem: str | None
    """Why it was not taken."""
    embryo_id: int | None
    joined: bool
    """Whether an image file's embryo was known before."""
    hours: float | None
    acquired_at: datetime | None
    note: str


@router.post("/api/uploads")
def upload(labels: Upload, _: Embryologist, read: Read, response: Response) -> list[Uploaded]:
    """Images or DICOM. The answer is 200 if all were taken, and otherwise 207. See `problem`."""
    files = _take(labels, read)
    response.status_code = 207 if any(each.problem for each in files) else 200
    return [Uploaded.model_validate(each, from_attributes=True) for each in files]


@router.get("/upload", include_in_schema=False)
def page(_: Embryologist, config: TheConfig, render: Render) -> Response:
    limits = {
        "files": MAX_FILES,
        "each": MAX_FILE_MEGABYTES,
        "all": config.web.max_upload_megabytes,
    }
    return render("uploading/upload.html", limits=limits)


@router.post("/upload", include_in_schema=False)
def submit(labels: Upload, _: Embryologist, read: Read, render: Render) -> Response:
    try:
        files = _take(labels, read)
    except EmbryonodeError as error:
        return render("uploading/taken.html", 422, files=[], error=error)
    return render("uploading/taken.html", files=files, error=None)


@router.post("/upload/known", include_in_schema=False)
def offer_known(
    _: Embryologist, read: Read, render: Render, patient_id: Annotated[Text, Form()] = ""
) -> Response:
    """A POST, so that the ID is in no address."""
    try:
        patient_id = typed.label("The patient's ID", patient_id)
    except EmbryonodeError:
        patient_id = ""  # The upload says what is wrong with it.
    known = known_under(patient_id, read.shared) if patient_id else []
    for each in known:
        read.audit(Action.VIEWED, embryo=each.case.id)
    cycles = grouped(
        known, lambda it: (it.patient.key, it.specimen.cycle, it.specimen.inseminated_at)
    )
    for cycle in cycles:
        cycle.sort(key=lambda each: wording.natural_order(each.specimen.identifier))
    return render("uploading/known.html", cycles=cycles, asked=bool(patient_id))


@router.get("/embryos/{embryo}/outcome", include_in_schema=False)
def outcome(embryo: RowId, read: Read, render: Render, hours: float | None = None) -> Response:
    case = read.case(embryo)
    return render("uploading/outcome.html", case=case, outcome=outcome_of(case, hours), hours=hours)


def _take(labels: Labels, read: Reader) -> list[Dropped]:
    with TemporaryDirectory() as folder:
        files = labels.saved(Path(folder))
        try:
            with _ONE_AT_A_TIME:
                Taking(read.shared, labels).take(files)
        finally:
            for embryo, count in Counter(f.embryo_id for f in files if f.embryo_id).items():
                read.audit(
                    Action.UPLOADED, embryo=embryo, detail=f"{count} file{'s' * (count > 1)}"
                )
    return files
