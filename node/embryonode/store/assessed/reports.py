"""Issued reports and summaries. A version is written once and never changed."""

from collections.abc import Mapping, Sequence

import sqlalchemy as sa

from embryonode.domain.cohort import Document, Summary
from embryonode.domain.embryo import FocalStack
from embryonode.domain.results import Report
from embryonode.store.assessed import supplements
from embryonode.store.database.index import Index
from embryonode.store.files import Files
from embryonode.store.tables import DeliveryState, deliveries, reports


def add(
    connection: sa.Connection,
    subject_id: int,
    revision: int,
    report: Document,
    destinations: Sequence[str],
    to_explain: Mapping[str, str],
) -> None:
    """`subject_id` and `revision` are its embryo's or its cohort's.

    `to_explain` gives a finding's code by the UID of this report or of one that it names.
    """
    is_summary = isinstance(report, Summary)
    review = report.review if isinstance(report, Report) else None
    if not is_summary:
        supplements.drop_stale_explanations(connection, subject_id)
    report_id = connection.scalar(
        sa.insert(reports)
        .values(
            embryo_id=None if is_summary else subject_id,
            cohort_id=subject_id if is_summary else None,
            revision=revision,
            version=report.version,
            uid=report.uid,
            issued_at=report.issued_at,
            document=report.model_dump_json(),
            assessment=report.assessment,
            signed_by=review.reviewer.name if review else None,
        )
        .returning(reports.c.id)
    )
    for destination in destinations:
        connection.execute(
            sa.insert(deliveries).values(
                report_id=report_id,
                destination=destination,
                state=DeliveryState.PENDING,
                attempts=0,
                due_at=report.issued_at,
            )
        )
    for uid, code in [(report.uid, supplements.PICTURES), *to_explain.items()]:
        supplements.request(connection, uid, code, report.issued_at)


class Reports:
    def __init__(self, index: Index, files: Files) -> None:
        self._index = index
        self._files = files

    def has(self, uid: str) -> bool:
        with self._index.reading() as connection:
            return (
                connection.scalar(sa.select(reports.c.id).where(reports.c.uid == uid)) is not None
            )

    def get(self, uid: str) -> Document:
        query = sa.select(reports.c.document, reports.c.cohort_id).where(reports.c.uid == uid)
        with self._index.reading() as connection:
            document, cohort_id = connection.execute(query).one()
        if cohort_id:
            return Summary.model_validate_json(document)
        return located(document, self._files)

    def latest(self, embryo_id: int) -> Report | None:
        """The newest version of its newest assessment, unless that has been withdrawn."""
        query = (
            sa.select(reports.c.document)
            .where(reports.c.embryo_id == embryo_id, reports.c.withdrawn_at.is_(None))
            .order_by(reports.c.assessment.desc(), reports.c.version.desc())
        )
        with self._index.reading() as connection:
            document = connection.scalar(query.limit(1))
        return located(document, self._files) if document else None

    def current(self) -> list[Report]:
        """The latest version of every embryo that has one."""
        query = sa.select(reports.c.embryo_id).distinct().order_by(reports.c.embryo_id)
        with self._index.reading() as connection:
            embryo_ids = connection.scalars(query).all()
        return [report for report in map(self.latest, filter(None, embryo_ids)) if report]


def located(document: str, files: Files) -> Report:
    """The data folder may have moved since the report was issued."""

    def moved(stack: FocalStack) -> FocalStack:
        planes = tuple(
            plane.model_copy(update={"path": files.path(plane.path.stem)}) for plane in stack.planes
        )
        return stack.model_copy(update={"planes": planes})

    report = Report.model_validate_json(document)
    newest = report.newest_stack.central_plane.path
    if newest == files.path(newest.stem):
        return report
    key_stacks = {at: moved(stack) for at, stack in report.key_stacks.items()}
    return report.model_copy(
        update={"key_stacks": key_stacks, "newest_stack": moved(report.newest_stack)}
    )
