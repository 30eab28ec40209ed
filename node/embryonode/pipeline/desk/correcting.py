"""Makes or undoes a correction: what was issued is withdrawn, and the embryo is assessed afresh."""

from collections.abc import Callable
from dataclasses import dataclass

import sqlalchemy as sa
import structlog

from embryonode.config import Config
from embryonode.domain.cohort import Cohort, cohort_of_record
from embryonode.domain.corrections import (
    MAX_REASON_LENGTH,
    Act,
    Change,
    Correction,
    Merge,
    Reassignment,
    Split,
    is_retracted,
)
from embryonode.domain.embryo import Specimen
from embryonode.domain.following import EVENTS
from embryonode.domain.review import NoSuchEmbryoError, Reviewer, ReviewError
from embryonode.intake.assembly.grouping import agreed_patient
from embryonode.intake.refusals import HeldError
from embryonode.pipeline.clock import Clock
from embryonode.pipeline.desk.proposals import Subject
from embryonode.pipeline.desk.signing import Also
from embryonode.store.assessed import analyses, dossiers, members
from embryonode.store.folder import Store
from embryonode.store.received import holdings
from embryonode.store.reviewed import corrections, drafts, withdrawals
from embryonode.store.tables import EmbryoState, cohorts, embryos

log = structlog.get_logger()
Propose = Callable[[Subject, Callable[[int], Subject]], Change]
"""It is given the embryo, and a way to look at another."""
_GONE = {
    EmbryoState.DISCARDED: "its images have been discarded",
    EmbryoState.RETRACTED: "it has been retracted. Undo that first",
    EmbryoState.MERGED: "its images are another embryo's now",
}


@dataclass(frozen=True)
class Correcting:
    config: Config
    store: Store
    clock: Clock

    def make(
        self, embryo_id: int, by: Reviewer, reason: str, propose: Propose, also: Also
    ) -> Correction:
        act = self._act(by, reason)
        with self.store.index.writing() as connection:
            before = self._present(connection, embryo_id)
            change = propose(before, lambda other: self._present(connection, other))
            correction = Correction(
                id=0,
                embryo_id=embryo_id,
                embryo_key=before.dossier.key,
                other_id=_other(connection, change, before),
                change=change,
                last_object=holdings.last_number(connection),
                made=act,
            )
            correction = corrections.add(connection, correction)
            for after in self._apply(connection, correction, act):
                # An embryo that is held may need several corrections, so it may stay held.
                if after.doubt and (isinstance(change, Merge) or not before.doubt):
                    raise ReviewError(f"That cannot be right. {after.doubt}")
                if after.dossier.id == correction.embryo_ids[-1]:
                    self._check_siblings(connection, change, before, after)
            if also:
                also(connection)
        log.info("corrected", embryo=embryo_id, kind=change.kind)
        return correction

    def undo(self, correction_id: int, by: Reviewer, reason: str, also: Also) -> Correction:
        act = self._act(by, reason)
        with self.store.index.writing() as connection:
            fits = 0 < correction_id <= dossiers.LARGEST_NUMBER
            if not (correction := corrections.get(connection, correction_id if fits else 0)):
                raise NoSuchEmbryoError(f"There is no correction numbered {correction_id}.")
            if correction.undone:
                raise ReviewError(f"That {correction.change.kind} has been undone already.")
            for later in reversed(corrections.around(connection, correction.embryo_id)):
                if _builds_on(later, correction):
                    raise ReviewError(
                        f"A later {later.change.kind} (correction {later.id}) builds on it. Undo "
                        "that first."
                    )
            correction = corrections.save(connection, correction.model_copy(update={"undone": act}))
            self._apply(connection, correction, act)
            if also:
                also(connection)
        log.info("correction undone", embryo=correction.embryo_id, kind=correction.change.kind)
        return correction

    def _apply(self, connection: sa.Connection, correction: Correction, act: Act) -> list[Subject]:
        made = corrections.around(connection, correction.embryo_id)
        for embryo_id in correction.embryo_ids:
            withdrawals.withdraw_embryo(connection, embryo_id, correction.change.kind, act)
            members.remove(connection, embryo_id, act.at)
            analyses.forget(connection, embryo_id)
            drafts.drop_values(connection, embryo_id, EVENTS)  # Their hours may be others now.
            holdings.refile(connection, self.store.files, embryo_id, made)
            connection.execute(
                sa.update(embryos)
                .where(embryos.c.id == embryo_id)
                .values(revision=embryos.c.revision + 1, corrected=embryos.c.corrected + 1)
            )
        subjects = [Subject.load(connection, self.store.files, n) for n in correction.embryo_ids]
        for each in subjects:
            self._reopen(connection, each, act)
        return subjects

    def _reopen(self, connection: sa.Connection, embryo: Subject, act: Act) -> None:
        dossier = embryo.dossier
        change = sa.update(embryos).where(embryos.c.id == dossier.id).values(attempts=0)
        if not embryo.stored or is_retracted(dossier.id, dossier.corrections):
            state = EmbryoState.RETRACTED if embryo.stored else EmbryoState.MERGED
            connection.execute(change.values(state=state, reason=None, due_at=None))
            return
        state = EmbryoState.HELD if embryo.doubt else EmbryoState.WAITING
        name = embryo.stored[-1].instance.specimen.identifier
        connection.execute(
            change.values(state=state, reason=embryo.doubt, due_at=act.at, identifier=name)
        )
        if cohort := self._cohort(embryo):
            members.expect(connection, dossier.id, cohort, act.at)

    def _check_siblings(
        self, connection: sa.Connection, change: Change, before: Subject, after: Subject
    ) -> None:
        """A slip in a patient's ID or an embryo's name shows beside the others of that cycle."""
        if not (isinstance(change, Reassignment | Split) and after.record):
            return
        specimen, cohort = after.record.specimen, self._cohort(after)
        found = members.of(connection, cohorts.c.uid == cohort.uid) if cohort else []
        siblings: list[Specimen] = [each.specimen for each in found]
        if any(each.identifier.casefold() == specimen.identifier.casefold() for each in siblings):
            raise ReviewError("That cycle has an embryo of that name. Give this one another.")
        if before.patients != after.patients:
            try:
                agreed_patient([each.patient for each in (specimen, *siblings)], "cycle")
            except HeldError as error:
                raise ReviewError(
                    "The other embryos of that patient ID have another name, birth date or sex. "
                    "Check the ID."
                ) from error

    def _cohort(self, embryo: Subject) -> Cohort | None:
        return cohort_of_record(embryo.record, self.config.time_zone) if embryo.record else None

    def _present(self, connection: sa.Connection, embryo_id: int) -> Subject:
        subject = Subject.load(connection, self.store.files, embryo_id)
        if cause := _GONE.get(subject.dossier.state):
            raise ReviewError(f"Embryo {embryo_id} cannot be corrected: {cause}.")
        return subject

    def _act(self, by: Reviewer, reason: str) -> Act:
        if not 0 < len(reason.strip()) <= MAX_REASON_LENGTH:
            raise ReviewError(f"Give the reason, in at most {MAX_REASON_LENGTH:,} characters.")
        return Act(by=by, at=self.clock().astimezone(self.config.time_zone), reason=reason.strip())


def _other(connection: sa.Connection, change: Change, embryo: Subject) -> int | None:
    if isinstance(change, Split):
        connection.execute(
            sa.insert(embryos).values(
                key=change.into_key,
                identifier=change.identifier,
                revision=0,
                state=EmbryoState.WAITING,
                attempts=0,
                last_received_at=embryo.dossier.last_received_at,
            )
        )
    if isinstance(change, Split | Merge):
        other = sa.select(embryos.c.id).where(embryos.c.key == change.into_key)
        return int(connection.execute(other).scalar_one())
    return None


def _builds_on(later: Correction, correction: Correction) -> bool:
    if later.undone or later.id <= correction.id:
        return False
    both_reassign = all(isinstance(each.change, Reassignment) for each in (later, correction))
    is_entangled = both_reassign or later.other_id or correction.other_id
    return bool(is_entangled and {*later.embryo_ids} & {*correction.embryo_ids})
