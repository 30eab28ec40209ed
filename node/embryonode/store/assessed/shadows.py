"""What plugins in shadow mode found, beside the report that was issued. None of it is sent."""

from collections.abc import Iterator
from dataclasses import dataclass

import sqlalchemy as sa

from embryonode.domain.results import Analysis, Report
from embryonode.store.database.index import Index
from embryonode.store.tables import EmbryoState, embryos, reports, shadows


@dataclass(frozen=True)
class Pair:
    embryo_id: int
    live: Report
    shadow: Analysis


class Shadows:
    def __init__(self, index: Index) -> None:
        self._index = index

    def add(self, report_uid: str, plugin: str, analysis: Analysis) -> None:
        report_id = sa.select(reports.c.id).where(reports.c.uid == report_uid).scalar_subquery()
        row = {"report_id": report_id, "plugin": plugin, "document": analysis.model_dump_json()}
        with self._index.writing() as connection:
            connection.execute(sa.insert(shadows).values(row))

    def plugins(self) -> list[str]:
        with self._index.reading() as connection:
            return sorted(connection.scalars(sa.select(shadows.c.plugin).distinct()))

    def newest(self, plugin: str) -> Iterator[Pair]:
        """One for each embryo, so that a long recording counts no more than a still."""
        shadowed = shadows.join(reports).join(embryos)
        last = (
            sa.select(sa.func.max(reports.c.id))
            .select_from(shadowed)
            .where(shadows.c.plugin == plugin)
            .where(embryos.c.state.not_in([EmbryoState.HELD, EmbryoState.DISCARDED]))
            .where(reports.c.withdrawn_at.is_(None))
            .group_by(reports.c.embryo_id)
            .correlate(None)
        )
        query = (
            sa.select(reports.c.embryo_id, reports.c.document, shadows.c.document)
            .select_from(shadows.join(reports))
            .where(shadows.c.plugin == plugin, reports.c.id.in_(last))
            .order_by(reports.c.embryo_id)
        )
        with self._index.reading() as connection:
            for embryo_id, live, shadow in connection.execute(query):
                report = Report.model_validate_json(live)
                yield Pair(embryo_id, report, Analysis.model_validate_json(shadow))
