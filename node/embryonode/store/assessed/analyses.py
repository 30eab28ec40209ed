"""Each embryo's newest analysis, and those that a reviewer may still have on screen."""

import hashlib
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from embryonode.domain.embryo import FocalStack, Specimen
from embryonode.domain.results import Analysis
from embryonode.sdk import Frozen
from embryonode.store.tables import analyses
from embryonode.store.tables.outlines import memos, outlines
from embryonode.store.tables.reviews import earlier_analyses

KEPT_FOR = timedelta(hours=4)
"""After it was replaced. A review that takes longer is shown the newest before it is signed."""


class Basis(Frozen):
    """What was analysed: enough to show the result without assembling the images again."""

    last_object: int
    specimen: Specimen
    """With the facts that the laboratory's systems sent, and none that were signed."""
    newest_stack: FocalStack
    route: str | None


@dataclass(frozen=True)
class Analysed:
    digest: str
    basis: Basis
    analysis: Analysis
    """The machine's alone."""


def replace(
    connection: sa.Connection,
    embryo_id: int,
    revision: int,
    analysis: Analysis,
    basis: Basis | None,
    now: datetime,
) -> None:
    old = connection.execute(
        sa.delete(analyses)
        .where(analyses.c.embryo_id == embryo_id)
        .returning(analyses.c.basis, analyses.c.document)
    ).first()
    connection.execute(
        sa.delete(earlier_analyses).where(earlier_analyses.c.replaced_at < now - KEPT_FOR)
    )
    if old and old.basis:
        connection.execute(
            sa.insert(earlier_analyses).values(
                embryo_id=embryo_id, digest=_digest(*old), replaced_at=now, **old._asdict()
            )
        )
    connection.execute(
        sa.insert(analyses).values(
            embryo_id=embryo_id,
            revision=revision,
            analysed_at=now,
            basis=basis and basis.model_dump_json(),
            document=analysis.model_dump_json(),
        )
    )


def forget(connection: sa.Connection, embryo_id: int) -> None:
    for table in (analyses, earlier_analyses, outlines, memos):
        connection.execute(sa.delete(table).where(table.c.embryo_id == embryo_id))


def newest(connection: sa.Connection, embryo_id: int) -> Analysed | None:
    return _first(connection, sa.select(analyses).where(analyses.c.embryo_id == embryo_id))


def earlier(connection: sa.Connection, embryo_id: int, digest: str) -> Analysed | None:
    its = sa.select(earlier_analyses).where(earlier_analyses.c.embryo_id == embryo_id)
    return _first(connection, its.where(earlier_analyses.c.digest == digest))


def _first(connection: sa.Connection, query: sa.Select[Any]) -> Analysed | None:
    row = connection.execute(query).first()
    if row is None or row.basis is None:
        return None
    basis = Basis.model_validate_json(row.basis)
    return Analysed(
        _digest(row.basis, row.document), basis, Analysis.model_validate_json(row.document)
    )


def _digest(basis: str, document: str) -> str:
    return hashlib.sha256((basis + document).encode()).hexdigest()[:20]
