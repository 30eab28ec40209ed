"""Embryos that are due for analysis, and what came of it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

import sqlalchemy as sa

from embryonode.domain.cohort import Cohort, Member
from embryonode.domain.corrections import is_retracted
from embryonode.domain.history import History
from embryonode.domain.outline import Outline
from embryonode.domain.results import Analysis, Report
from embryonode.store.assessed import analyses, discarding, histories, members, reports
from embryonode.store.database.index import Index
from embryonode.store.files import Files
from embryonode.store.keeping import expiry
from embryonode.store.people import audit
from embryonode.store.people.audit import THE_NODE, Action, Actor
from embryonode.store.received import holdings, outlines
from embryonode.store.received.outlines import Holding
from embryonode.store.reviewed import corrections
from embryonode.store.tables import EmbryoState, embryos

_DUE = sa.select(embryos.c.id).where(embryos.c.due_at <= sa.bindparam("now")).order_by("due_at")
_NEXT_DUE = sa.select(sa.func.min(embryos.c.due_at)).where(embryos.c.due_at > sa.bindparam("now"))
_IS_HELD = embryos.c.state == EmbryoState.HELD
_IS_RETRACTED = embryos.c.state == EmbryoState.RETRACTED
DUE_AGAIN = {
    # Were a hold lifted before the embryo is assessed again, its queued reports could slip out.
    "state": sa.case((_IS_HELD | _IS_RETRACTED, embryos.c.state), else_=EmbryoState.WAITING),
    "reason": sa.case((_IS_HELD, embryos.c.reason)),
    "attempts": 0,
}


@dataclass(frozen=True)
class DueEmbryo:
    """An embryo as it stood when its job began."""

    id: int
    revision: int
    attempts: int
    last_received_at: datetime
    corrected: int
    holding: Holding
    """Its objects, of which those that came later are left out."""
    outline: Outline | None
    """As it was last assembled."""
    dispute: str | None
    """Why its identity is in doubt, if an image came again under another one."""
    history: History
    is_retracted: bool
    memo: str | None
    expired: int = 0
    """Its images whose files retention has removed."""
    analysed: analyses.Analysed | None = None
    """Its last analysis, where it has such files."""


@dataclass(frozen=True)
class Outcome:
    state: EmbryoState
    reason: str | None = None
    due_at: datetime | None = None
    """When to look at the embryo again, even if no image comes."""
    attempts: int = 0
    analysis: Analysis | None = None
    basis: analyses.Basis | None = None
    report: Report | None = None
    to_explain: Mapping[str, str] = field(default_factory=dict)
    """As in `reports.add`."""
    cohort: Cohort | None = None
    member: Member | None = None
    """What its cohort is to know of it. None changes nothing there."""
    outline: Outline | None = None
    memo: str | None = None
    """What its next analysis need not work out again."""


class Embryos:
    def __init__(self, index: Index, files: Files) -> None:
        self._index = index
        self._files = files

    def due(self, now: datetime) -> Sequence[int]:
        with self._index.reading() as connection:
            return connection.scalars(_DUE, {"now": now}).all()

    def next_due(self, now: datetime) -> datetime | None:
        with self._index.reading() as connection:
            soonest: datetime | None = connection.scalar(_NEXT_DUE, {"now": now})
        return soonest

    def named(self, name: str) -> Sequence[int]:
        """Those that have this name in the laboratory or, written as "#7", this number."""
        number = re.fullmatch(r"#([0-9]{1,18})", name)
        which = embryos.c.id == int(number[1]) if number else embryos.c.identifier == name
        query = sa.select(embryos.c.id).where(which).order_by(embryos.c.id.desc())
        with self._index.reading() as connection:
            return connection.scalars(query).all()

    def load_if_due(self, embryo_id: int, now: datetime) -> DueEmbryo | None:
        with self._index.reading() as connection:
            embryo = connection.execute(
                sa.select(embryos).where(embryos.c.id == embryo_id, embryos.c.due_at <= now)
            ).first()
            if embryo is None:
                return None
            made = corrections.around(connection, embryo_id)
            last = holdings.last_number(connection, embryo_id)
            expired = expiry.count(connection, embryo_id)
            return DueEmbryo(
                embryo.id,
                embryo.revision,
                embryo.attempts,
                embryo.last_received_at,
                embryo.corrected,
                Holding(self._index, self._files, embryo_id, made, last),
                outline=outlines.of(connection, embryo_id),
                dispute=holdings.dispute(connection, embryo_id, made),
                history=histories.history(connection, self._files, embryo_id, made),
                is_retracted=is_retracted(embryo_id, made),
                memo=outlines.memo_of(connection, embryo_id),
                expired=expired,
                analysed=analyses.newest(connection, embryo_id) if expired else None,
            )

    def conclude(
        self, embryo: DueEmbryo, outcome: Outcome, destinations: Sequence[str], now: datetime
    ) -> bool:
        """Record an outcome, with its report and that report's deliveries, all or nothing.

        Nothing is recorded if images came in the meantime. They may overturn it, and they have
        made the embryo due again.
        """
        with self._index.writing() as connection:
            current = connection.execute(
                sa.update(embryos)
                .where(embryos.c.id == embryo.id, embryos.c.revision == embryo.revision)
                .values(
                    state=outcome.state,
                    reason=outcome.reason,
                    due_at=outcome.due_at,
                    attempts=outcome.attempts,
                )
            ).rowcount
            # These are sound whatever has come since, and spare the next attempt its work.
            outlines.keep(connection, embryo.id, embryo.corrected, outcome.outline, outcome.memo)
            if not current:
                return False
            _audit(connection, embryo.id, outcome, now)
            if outcome.analysis:
                analyses.replace(
                    connection, embryo.id, embryo.revision, outcome.analysis, outcome.basis, now
                )
            if outcome.report:
                reports.add(
                    connection,
                    embryo.id,
                    embryo.revision,
                    outcome.report,
                    destinations,
                    outcome.to_explain,
                )
            if outcome.state is EmbryoState.HELD:
                members.hold(connection, embryo.id, now)
            elif outcome.member:
                live = outcome.state is EmbryoState.LIVE
                members.record(
                    connection, embryo.id, outcome.cohort, outcome.member, now, keep_report=live
                )
        return True

    def retry(self, now: datetime, embryo_id: int | None = None) -> int:
        """Make failed and held embryos due again, and count them."""
        stuck = sa.update(embryos).where(
            embryos.c.state.in_([EmbryoState.FAILED, EmbryoState.HELD]),
            sa.true() if embryo_id is None else embryos.c.id == embryo_id,
        )
        with self._index.writing() as connection:
            return connection.execute(stuck.values(due_at=now, **DUE_AGAIN)).rowcount

    def discard(self, embryo_id: int, now: datetime) -> int:
        """Set aside all of a held embryo's images, and count them."""
        with self._index.writing() as connection:
            return discarding.discard(connection, self._files, embryo_id, now)


def _audit(connection: sa.Connection, embryo_id: int, outcome: Outcome, now: datetime) -> None:
    """Each new version and each change of state, but not every stack of a live recording."""
    detail = str(outcome.state)
    if report := outcome.report:
        plugins = ", ".join(f"{run.name} {run.version}" for run in report.analysis.plugins)
        detail = f"version {report.version} by {plugins}"
    elif outcome.state is EmbryoState.WAITING:
        return
    else:
        last = audit.last_detail(connection, Action.ANALYSED, embryo_id) or ""
        is_checkpoint = last.startswith("version") and outcome.state is EmbryoState.LIVE
        if last == detail or is_checkpoint:
            return
    entry = Actor(THE_NODE, now).did(Action.ANALYSED, embryo=embryo_id, detail=detail)
    audit.record(connection, entry)
