"""Candidate models and their promotions. Every change is audited in its own transaction."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import sqlalchemy as sa

from embryonode.errors import EmbryonodeError
from embryonode.store.database.index import Index
from embryonode.store.folder import visit
from embryonode.store.people import audit
from embryonode.store.people.audit import Action, Actor
from embryonode.store.place import Place
from embryonode.store.tables import reports
from embryonode.store.tables.learning import CandidateState, candidates, learnt, promotions

_ITS = sa.select(sa.func.count()).where(learnt.c.candidate_id == candidates.c.id)
_WITHDRAWN = _ITS.where(reports.c.uid == learnt.c.report_uid, reports.c.withdrawn_at.is_not(None))
_CANDIDATES = sa.select(
    candidates,
    _ITS.scalar_subquery().label("images"),
    _WITHDRAWN.scalar_subquery().label("withdrawn"),
).order_by(candidates.c.id.desc())
_STANDING = (
    sa.select(candidates.c.task, candidates.c.id)
    .join(promotions)
    .where(~promotions.c.rolled_back)
    .order_by(promotions.c.id)
)


@dataclass(frozen=True)
class Candidate:
    id: int
    task: str
    state: str
    note: str
    started_by: str
    started_at: datetime
    sha256: str | None
    comparison: str | None
    images: int
    withdrawn: int
    """Images whose label has been withdrawn since it learnt them."""

    @property
    def name(self) -> str:
        return f"{self.task} candidate {self.id}" + (
            f" ({self.sha256[:12]})" if self.sha256 else ""
        )

    @property
    def warning(self) -> str | None:
        if not self.withdrawn:
            return None
        return (
            f"Of the {self.images} labels that {self.name} learnt, {self.withdrawn} "
            f"{'has' if self.withdrawn == 1 else 'have'} since been withdrawn. Train it again."
        )


def folder_of(data_dir: Path, candidate_id: int) -> Path:
    return data_dir.absolute() / "models" / str(candidate_id)


def live_models(place: Place, configured: Mapping[str, Path]) -> dict[str, Path]:
    """The bundles that replace the plugins' own, by task. A promotion outranks the file."""
    with visit(place) as store:
        live = Candidates(store.index).live() if store else {}
    return {**configured, **{task: folder_of(place.data_dir, each) for task, each in live.items()}}


class Candidates:
    def __init__(self, index: Index) -> None:
        self._index = index

    def begin(self, task: str, by: Actor) -> int:
        row = {"task": task, "state": CandidateState.TRAINING, "note": "Starting"}
        added = sa.insert(candidates).values(started_by=by.name, started_at=by.at, **row)
        with self._index.writing() as connection:
            number: int = connection.execute(added.returning(candidates.c.id)).scalar_one()
            audit.record(
                connection, by.did(Action.TRAINING_STARTED, detail=f"{task} candidate {number}")
            )
        return number

    def note(self, number: int, step: str) -> None:
        self._change(candidates.c.id == number, note=step)

    def fail_unfinished(self, reason: str) -> None:
        training = candidates.c.state == CandidateState.TRAINING
        self._change(training, state=CandidateState.FAILED, note=reason)

    def finish(self, number: int, sha256: str, images: Iterable[tuple[str, str]]) -> None:
        """With the report's UID and the digest of the pixels, for each image."""
        rows = [{"report_uid": uid, "pixels": pixels} for uid, pixels in images]
        ready = {"state": CandidateState.READY, "note": "", "sha256": sha256}
        with self._index.writing() as connection:
            connection.execute(sa.insert(learnt).values(candidate_id=number), rows)
            connection.execute(sa.update(candidates).filter_by(id=number).values(ready))

    def compared(self, number: int, comparison: str) -> None:
        self._change(candidates.c.id == number, comparison=comparison)

    def find(self, limit: int = 1, **equal: str | int) -> list[Candidate]:
        """Newest first."""
        query = _CANDIDATES.where(*(candidates.c[key] == value for key, value in equal.items()))
        with self._index.reading() as connection:
            return [Candidate(**row) for row in connection.execute(query.limit(limit)).mappings()]

    def pixels_learnt(self, *numbers: int) -> set[str]:
        query = sa.select(learnt.c.pixels).where(learnt.c.candidate_id.in_(numbers))
        with self._index.reading() as connection:
            return set(connection.scalars(query))

    def live(self) -> dict[str, int]:
        with self._index.reading() as connection:
            return _live(connection)

    def promoted(self) -> dict[str, Candidate]:
        """Those that are live, by task."""
        return {task: self.find(id=number)[0] for task, number in self.live().items()}

    def promote(self, candidate: Candidate, beaten: int | None, by: Actor, why: str) -> None:
        with self._index.writing() as connection:
            now = connection.execute(_CANDIDATES.where(candidates.c.id == candidate.id)).one()
            if now.withdrawn or _live(connection).get(candidate.task) != beaten:
                raise EmbryonodeError("The live model or the labels changed meanwhile. Try again.")
            row = {"candidate_id": candidate.id, "rolled_back": False}
            connection.execute(sa.insert(promotions).values(row))
            audit.record(
                connection, by.did(Action.MODEL_PROMOTED, detail=f"{candidate.name}: {why}")
            )

    def roll_back(self, task: str, by: Actor) -> Candidate:
        """Return the one that is no longer live."""
        its = _STANDING.where(candidates.c.task == task).add_columns(promotions.c.id.label("row"))
        with self._index.writing() as connection:
            if not (standing := connection.execute(its).all()):
                raise EmbryonodeError(f"No {task} model is promoted, so there is nothing to undo.")
            last = standing[-1]
            connection.execute(
                sa.update(promotions).filter_by(id=last.row).values(rolled_back=True)
            )
            found = connection.execute(_CANDIDATES.where(candidates.c.id == last.id)).mappings()
            candidate = Candidate(**found.one())
            audit.record(connection, by.did(Action.MODEL_ROLLED_BACK, detail=candidate.name))
        return candidate

    def _change(self, which: sa.ColumnElement[bool], **values: str) -> None:
        with self._index.writing() as connection:
            connection.execute(sa.update(candidates).where(which).values(values))


def _live(connection: sa.Connection) -> dict[str, int]:
    return {row.task: row.id for row in connection.execute(_STANDING)}
