"""Reads an embryo's versions: which stand, which are signed, and where each has gone."""

from collections.abc import Sequence
from functools import cache

import sqlalchemy as sa

from embryonode.domain.case import Sending, Version
from embryonode.domain.corrections import Correction, Merge
from embryonode.domain.history import History
from embryonode.domain.results import Report
from embryonode.store.assessed.reports import located
from embryonode.store.files import Files
from embryonode.store.tables import EmbryoState, deliveries, embryos, reports

_VERSIONS = (
    sa.select(*reports.c["id", "uid", "version", "assessment", "issued_at"])
    .add_columns(*reports.c["signed_by", "withdrawn_at"])
    .where(reports.c.embryo_id == sa.bindparam("embryo"))
    .order_by(reports.c.version)
)
_DOCUMENT = sa.select(reports.c.document).where(reports.c.id == sa.bindparam("report"))
_STANDS_SIGNED = reports.c.signed_by.is_not(None) & reports.c.withdrawn_at.is_(None)


def history(
    connection: sa.Connection, files: Files, embryo_id: int, corrections: Sequence[Correction]
) -> History:
    rows = connection.execute(_VERSIONS, {"embryo": embryo_id}).all()
    load = cache(lambda report_id: report(connection, files, report_id))
    standing = sorted((row for row in rows if not row.withdrawn_at), key=lambda it: it.assessment)
    signed = [row for row in standing if row.signed_by]
    closed = (row.assessment for row in rows if row.signed_by or row.withdrawn_at)
    merged = [
        row
        for each in corrections
        if isinstance(each.change, Merge) and each.other_id == embryo_id and not each.undone
        for row in connection.execute(_VERSIONS, {"embryo": each.embryo_id})
    ]
    # A signature that stands is later than every correction, and so has all that came before it.
    entered = [row for row in (*merged, *rows) if row.signed_by][-1 if signed else 0 :]
    return History(
        next_version=rows[-1].version + 1 if rows else 1,
        open_assessment=max(closed, default=0) + 1,
        latest=load(standing[-1].id) if standing else None,
        signed=load(signed[-1].id) if signed else None,
        signatures=tuple(load(row.id) for row in entered),
    )


def report(connection: sa.Connection, files: Files, report_id: int) -> Report:
    return located(connection.execute(_DOCUMENT, {"report": report_id}).scalar_one(), files)


def signed(
    connection: sa.Connection, files: Files, embryo_id: int, assessment: int
) -> Report | None:
    """The newest amendment, if it stands."""
    report_id = connection.scalar(
        sa.select(sa.func.max(reports.c.id)).where(
            reports.c.embryo_id == embryo_id, reports.c.assessment == assessment, _STANDS_SIGNED
        )
    )
    return report(connection, files, report_id) if report_id else None


def all_signed(connection: sa.Connection) -> list[tuple[int, int, int]]:
    """Each assessment's newest signature, unless it is held: embryo, row, and `corrected`."""
    query = (
        sa.select(reports.c.embryo_id, sa.func.max(reports.c.id), embryos.c.corrected)
        .join(embryos)
        .where(_STANDS_SIGNED, embryos.c.state != EmbryoState.HELD)
        .group_by(reports.c.embryo_id, reports.c.assessment, embryos.c.corrected)
        .order_by(reports.c.embryo_id, reports.c.assessment)
    )
    return [(embryo, row, corrected) for embryo, row, corrected in connection.execute(query)]


def versions(connection: sa.Connection, embryo_id: int) -> list[Version]:
    sendings: dict[int, list[Sending]] = {}
    its = sa.select(deliveries).join(reports).where(reports.c.embryo_id == embryo_id)
    for row in connection.execute(its.order_by(deliveries.c.id)):
        kind = "attachments" if row.supplement_id else "report"
        sendings.setdefault(row.report_id, []).append(
            Sending(
                row.destination,
                "withdrawal" if row.withdrawal_uid else kind,
                row.state,
                row.reason,
                row.attempted_at,
            )
        )
    found: list[Version] = []
    for row in connection.execute(_VERSIONS, {"embryo": embryo_id}):
        found.append(
            Version(
                uid=row.uid,
                version=row.version,
                assessment=row.assessment,
                issued_at=row.issued_at,
                signed_by=row.signed_by,
                amends=any(each.signed_by and each.assessment == row.assessment for each in found),
                withdrawn_at=row.withdrawn_at,
                sendings=tuple(sendings.get(row.id, ())),
            )
        )
    return found[::-1]
