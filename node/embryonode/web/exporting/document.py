"""A cohort as it stands now, on the pages that its summary is sent on."""

from datetime import datetime

from embryonode.domain.case import Case
from embryonode.domain.results import Rationale, Report
from embryonode.errors import EmbryonodeError
from embryonode.report.versions import issue, issue_summary, reference_to
from embryonode.web.viewing.cohort import Lineup

NOT_ISSUED = 0
"""The version of what exists only in an export."""
_NO_RATIONALE = Rationale(
    text="This analysis is newer than the embryo's last report, and has no rationale yet.",
    written_by="One is written with each report.",
)


def as_pdf(lineup: Lineup, now: datetime) -> bytes:
    from embryonode.rendering.documents import render  # Most visits never need reportlab.

    places, reports = [], []
    for each in lineup.embryos:
        report = _current(each.case, now)
        reports += [report] if report else []
        places.append(each.place.model_copy(update={"report": report and reference_to(report)}))
    if not reports:
        raise EmbryonodeError("No embryo of this cohort has a result yet, so there is no PDF.")
    ranking = lineup.ranking.model_copy(update={"places": tuple(places)})
    summary = issue_summary(ranking, issued_at=now).model_copy(update={"version": NOT_ISSUED})
    return render(summary, reports)[0].content


def _current(case: Case, now: datetime) -> Report | None:
    """A live recording's last report may be a day older than the analysis that ranks it."""
    analysis, report = case.analysis, case.report
    if case.obstacle or not (analysis and case.specimen) or analysis.shows_no_embryo:
        return None
    if report and (report.review or report.analysis == analysis):
        return report
    if case.record is None:
        return None
    record = case.record.model_copy(update={"specimen": case.specimen})
    return issue(record, analysis, _NO_RATIONALE, version=NOT_ISSUED, issued_at=now)
