"""What follows a report without delaying it: its pictures and pages, and explanations."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from embryonode.domain.attachments import Attachment, Rendered
from embryonode.errors import EmbryonodeError
from embryonode.sdk import Explanation
from embryonode.store.database.index import Index
from embryonode.store.files import Files
from embryonode.store.keeping import expiry
from embryonode.store.outbox import deliveries as outbox
from embryonode.store.tables import SupplementState, attachments, reports, supplements

PICTURES = ""
"""In place of a finding's code: the report's own pictures and pages."""
_WAITING = {"state": SupplementState.WAITING, "attempts": 0, "reason": None}
_IS_WAITING = supplements.c.state == SupplementState.WAITING
_DUE = (
    sa.select(supplements.c.id)
    .where(supplements.c.due_at <= sa.bindparam("now"))
    .order_by(supplements.c.asked.desc(), supplements.c.id)
)
_DUE_PICTURES = _DUE.where(supplements.c.code == PICTURES)
_DUE_EXPLANATIONS = _DUE.where(supplements.c.code != PICTURES)


@dataclass(frozen=True)
class Supplement:
    id: int
    report_uid: str
    code: str
    """The finding that it explains, or `PICTURES`."""
    state: SupplementState
    attempts: int
    reason: str | None
    explanation: Explanation | None
    embryo_id: int | None
    cohort_id: int | None
    asked: bool


def request(
    connection: sa.Connection, report_uid: str, code: str, now: datetime, *, asked: bool = False
) -> int:
    """Each is made once. One that a person `asked` for is kept, and is tried again if it failed."""
    report_id = connection.scalar(sa.select(reports.c.id).where(reports.c.uid == report_uid))
    row = connection.execute(
        sa.select(supplements).where(
            supplements.c.report_id == report_id, supplements.c.code == code
        )
    ).first()
    if row is None:
        new = sa.insert(supplements).values(report_id=report_id, code=code, asked=asked)
        new = new.values(due_at=now, **_WAITING)
        return int(connection.execute(new.returning(supplements.c.id)).scalar_one())
    if asked and row.state != SupplementState.DONE:
        again = sa.update(supplements).where(supplements.c.id == row.id)
        connection.execute(again.values(asked=True, due_at=now, **_WAITING))
    return int(row.id)


def drop_stale_explanations(connection: sa.Connection, embryo_id: int) -> None:
    """Before a new version is added. So a busy node's backlog is at most one for each embryo."""
    connection.execute(
        sa.delete(supplements).where(
            supplements.c.report_id.in_(
                sa.select(reports.c.id).where(reports.c.embryo_id == embryo_id)
            ),
            supplements.c.code != PICTURES,
            _IS_WAITING,
            ~supplements.c.asked,
        )
    )


class Supplements:
    def __init__(self, index: Index, files: Files) -> None:
        self._index = index
        self._files = files

    def request(self, report_uid: str, code: str, now: datetime) -> int:
        with self._index.writing() as connection:
            embryo_id = connection.scalar(sa.select(reports.c.embryo_id).filter_by(uid=report_uid))
            if embryo_id and expiry.count(connection, embryo_id):
                raise EmbryonodeError("Retention has removed its images. Send them again first.")
            return request(connection, report_uid, code, now, asked=True)

    def due(self, now: datetime, *, explanations: bool) -> Sequence[int]:
        """Those that a person waits for, and then the oldest."""
        query = _DUE_EXPLANATIONS if explanations else _DUE_PICTURES
        with self._index.reading() as connection:
            return connection.scalars(query, {"now": now}).all()

    def get(self, supplement_id: int, due_by: datetime | None = None) -> Supplement | None:
        query = (
            sa.select(supplements, *reports.c["uid", "embryo_id", "cohort_id"])
            .select_from(supplements.join(reports))
            .where(supplements.c.id == supplement_id)
            .where(supplements.c.due_at <= due_by if due_by else sa.true())
        )
        with self._index.reading() as connection:
            if (row := connection.execute(query).first()) is None:
                return None
        explanation = Explanation.model_validate_json(row.document) if row.document else None
        state = SupplementState(row.state)
        progress = state, row.attempts, row.reason, explanation
        subject = row.embryo_id, row.cohort_id
        return Supplement(row.id, row.uid, row.code, *progress, *subject, row.asked)

    def conclude(
        self,
        supplement_id: int,
        rendered: Sequence[Rendered],
        explanation: Explanation | None,
        now: datetime,
    ) -> None:
        """Keep it, and queue it for each destination that has its report."""
        for each in rendered:
            self._files.write_attachment(each)
        document = explanation and explanation.model_dump_json()
        with self._index.writing() as connection:
            report_id = connection.scalar(
                sa.update(supplements)
                .where(supplements.c.id == supplement_id, _IS_WAITING)
                .values(state=SupplementState.DONE, reason=None, due_at=None, document=document)
                .returning(supplements.c.report_id)
            )
            for each in rendered:
                path = self._files.attachment_path(each.attachment)
                if report_id is None and not _has(connection, each.attachment.uid):
                    path.unlink(missing_ok=True)  # Cancelled meanwhile, or its patient was erased.
                elif not path.exists():  # With no row yet, it was taken for a stray.
                    self._files.write_attachment(each)
            if report_id is None:
                return
            for attachment in (each.attachment for each in rendered):
                row = {"supplement_id": supplement_id, "document": attachment.model_dump_json()}
                connection.execute(sa.insert(attachments).values(uid=attachment.uid, **row))
            outbox.queue_supplements(connection, report_id, now)

    def record_failure(self, supplement_id: int, reason: str, due_at: datetime | None) -> None:
        state = SupplementState.WAITING if due_at else SupplementState.FAILED
        with self._index.writing() as connection:
            connection.execute(
                sa.update(supplements)
                .where(supplements.c.id == supplement_id, _IS_WAITING)
                .values(state=state, reason=reason, due_at=due_at)
                .values(attempts=supplements.c.attempts + 1)
            )

    def rendered(self, supplement_id: int) -> list[Rendered]:
        query = sa.select(attachments.c.document).where(
            attachments.c.supplement_id == supplement_id
        )
        with self._index.reading() as connection:
            documents = connection.scalars(query.order_by(attachments.c.id)).all()
        return [
            self._files.read_attachment(Attachment.model_validate_json(each)) for each in documents
        ]

    def has_attachment(self, uid: str) -> bool:
        with self._index.reading() as connection:
            return _has(connection, uid)

    def retry(self, now: datetime, embryo_id: int | None = None) -> int:
        failed = sa.update(supplements).where(supplements.c.state == SupplementState.FAILED)
        if embryo_id is not None:
            its_reports = sa.select(reports.c.id).where(reports.c.embryo_id == embryo_id)
            failed = failed.where(supplements.c.report_id.in_(its_reports))
        with self._index.writing() as connection:
            return connection.execute(failed.values(due_at=now, **_WAITING)).rowcount


def _has(connection: sa.Connection, uid: str) -> bool:
    return bool(connection.scalar(sa.exists().where(attachments.c.uid == uid).select()))
