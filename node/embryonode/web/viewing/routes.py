"""The Worklist, Cohort and Embryo pages."""

import hashlib
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Query, Response
from fastapi.responses import HTMLResponse
from markupsafe import Markup

from embryonode.domain import cohort_wording, consensus
from embryonode.domain.case import Case
from embryonode.domain.results import Report
from embryonode.rendering import captions, panels, style
from embryonode.store.assessed import attached
from embryonode.store.people.audit import Action
from embryonode.store.reviewed.worklist import Need
from embryonode.store.tables.worklist import Standing
from embryonode.web.access.dependencies import Audit, Embryologist, Render, RowId, TheStore
from embryonode.web.templating import Renderer
from embryonode.web.viewing import api
from embryonode.web.viewing.api import PageNumber, Search
from embryonode.web.viewing.axis import Axis
from embryonode.web.viewing.findings import cited, explainable_names, findings_of
from embryonode.web.viewing.reading import PAGE_SIZE, Read

router = APIRouter()
router.include_router(api.router)
pages = APIRouter(include_in_schema=False)
Seen = Annotated[str | None, Query(max_length=64)]
"""A page asks again with the digest of what it has, and gets only its changing part, or a 204."""


@pages.get("/")
def worklist(
    read: Read,
    render: Render,
    q: Search = "",
    need: Need = "all",
    page: PageNumber = 1,
    seen: Seen = None,
) -> Response:
    found = read.worklist(q, need, page)
    last_page = max(-(-found.counts[need] // PAGE_SIZE), 1)
    values = {"found": found, "q": q, "need": need, "page": page, "last_page": last_page}
    return _current("worklist", render, seen, values)


@pages.get("/cohorts/{cohort}")
def cohort(cohort: RowId, read: Read, render: Render, seen: Seen = None) -> Response:
    lineup = read.lineup(cohort)
    axis = Axis.over(each.findings for each in lineup.embryos)
    values = {"lineup": lineup, "axis": axis, "standing_of": read.standing}
    return _current("cohort", render, seen, values)


@pages.get("/embryos/{embryo}")
def embryo(embryo: RowId, read: Read, render: Render, seen: Seen = None) -> Response:
    case, shared = read.case(embryo), read.shared
    findings = findings_of(case)
    values = {
        "case": case,
        "standing": read.standing(case),
        "findings": findings,
        "axis": Axis.over([findings]),
        "explainable": explainable_names(case),
        "explanations": read.explanations(case),
        "versions": shared.desk.versions(embryo),
        "pdfs": {} if case.blinded else attached.pdfs(shared.console.store, embryo),
        "siblings": shared.worklist.names_in(case.cohort_id) if case.cohort_id else [],
    }
    return _current("embryo", render, seen, values)


@pages.get("/embryos/{embryo}/versions/{version}")
def earlier_version(
    embryo: RowId, version: RowId, read: Read, store: TheStore, render: Render
) -> Response:
    versions = read.shared.desk.versions(read.unblinded(embryo).id)
    if (uid := next((each.uid for each in versions if each.version == version), None)) is None:
        raise HTTPException(404, f"This embryo has no version {version}.")
    report = store.reports.get(uid)
    assert isinstance(report, Report)
    return render("viewing/version.html", report=report)


@pages.get("/embryos/{embryo}/versions/{version}/report.pdf")
def pdf(embryo: RowId, version: RowId, read: Read, store: TheStore, audit: Audit) -> Response:
    if (found := attached.pdfs(store, read.unblinded(embryo).id).get(version)) is None:
        raise HTTPException(404, f"Version {version} of this embryo has no PDF.")
    audit(Action.EXPORTED, embryo=embryo, detail=f"the PDF of version {version}")
    gone = any(e.version == version and e.withdrawn_at for e in read.shared.desk.versions(embryo))
    saved_as = f'attachment; filename="{"WITHDRAWN-" * gone}embryo-{embryo}-version-{version}.pdf"'
    content = store.files.read_attachment(found).content
    return Response(content, media_type=found.media_type, headers={"Content-Disposition": saved_as})


@pages.post("/embryos/{embryo}/explanations")
def ask_for_lime(
    embryo: RowId, code: Annotated[str, Form()], _: Embryologist, read: Read
) -> Response:
    case, console = read.unblinded(embryo), read.shared.console
    if case.report and code in explainable_names(case):
        console.store.supplements.request(case.report.uid, code, console.clock())
        read.audit(Action.ASKED_FOR_LIME, embryo=embryo, detail=code)
        return Response(status_code=204)
    raise HTTPException(400, "Its newest report has no such finding of a model's to explain.")


def _current(page: str, render: Renderer, seen: str | None, values: dict[str, object]) -> Response:
    values |= _VOCABULARY
    changing = bytes(render(f"viewing/{page}_now.html", 200, **values).body)
    digest = hashlib.sha256(changing).hexdigest()[:16]
    if seen == digest:
        return Response(status_code=204)
    if seen is not None:
        return HTMLResponse(changing, headers={"Seen": digest})
    html = Markup(changing.decode())  # Jinja has escaped it.
    return render(f"viewing/{page}.html", 200, changing=html, seen=digest, **values)


def _stamp(case: Case, *others: object) -> str:
    """Changes whenever its frames or overlays may have."""
    marks = (case.token, case.blinded, case.state, case.unanalysed, others)
    return hashlib.sha256(repr(marks).encode()).hexdigest()[:16]


_VOCABULARY: dict[str, object] = {
    "cohort_wording": cohort_wording,
    "captions": captions,
    "consensus": consensus,
    "colours": {"for": style.FOR, "against": style.AGAINST, "opacity": panels.OPACITY},
    "standings": Standing,
    "stamp": _stamp,
    "cited": cited,
}
router.include_router(pages)
