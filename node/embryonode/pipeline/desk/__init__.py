"""Where people read, sign and correct results. It works beside the jobs, in any thread or process.

Every refusal is a `ReviewError`, whose message is for the person.
"""

from collections.abc import Collection, Iterator
from datetime import datetime
from functools import cache

from embryonode.config import Config
from embryonode.domain.case import Case, Label, Version
from embryonode.domain.corrections import Correction, Retraction
from embryonode.domain.embryo import InseminationMethod, Patient
from embryonode.domain.instance import StoredInstance
from embryonode.domain.results import Report
from embryonode.domain.review import Changes, Draft, Reviewer
from embryonode.pipeline.analysing.assessing import Composes
from embryonode.pipeline.clock import Clock, system_clock
from embryonode.pipeline.desk import proposals
from embryonode.pipeline.desk.cases import Cases, Token, blinded
from embryonode.pipeline.desk.correcting import Correcting
from embryonode.pipeline.desk.drafting import Drafting
from embryonode.pipeline.desk.records import Records
from embryonode.pipeline.desk.signing import Also, Signing
from embryonode.store.assessed import histories
from embryonode.store.assessed.dossiers import Dossier
from embryonode.store.folder import Store
from embryonode.store.received import holdings
from embryonode.store.reviewed import corrections, drafts

__all__ = ["Also", "Desk"]


class Desk:
    """Make one and share it: it holds the cache of records."""

    def __init__(
        self,
        config: Config,
        store: Store,
        clock: Clock = system_clock,
        composer: Composes | None = None,
    ) -> None:
        """Without `composer`, the first signature loads one, which words by fixed rules."""
        self._store = store
        self._cases = Cases(store, Records(store))
        self._drafting = Drafting(self._cases, clock)
        by_rules = cache(lambda: composer or _composer(config))
        self._signing = Signing(config, self._cases, by_rules, clock)
        self._correcting = Correcting(config, store, clock)

    def case(
        self, embryo_id: int, *, assessment: int | None = None, blind_for: str | None = None
    ) -> Case:
        """The current assessment, or an earlier one that was signed. Raises `NoSuchEmbryoError`.

        `blind_for` is the account of a user whose blind mode is on. The case is then stripped
        for as long as `is_blind`.
        """
        dossier = self._cases.dossier(embryo_id)
        return self._as_for(blind_for, dossier, self._cases.case(dossier, assessment))

    def ranked(self, embryo_id: int, *, blind_for: str | None = None) -> Case:
        """The assessment that it is ranked by: a signature outlasts a recording's next images."""
        dossier = self._cases.dossier(embryo_id)
        case = self._cases.case(dossier)
        if (earlier := case.signed_earlier) and earlier.holds:
            case = self._cases.case(dossier, earlier.report.assessment)
        return self._as_for(blind_for, dossier, case)

    def _as_for(self, blind_for: str | None, dossier: Dossier, case: Case) -> Case:
        is_blind = blind_for and self._cases.is_blind(dossier, blind_for, case.assessment)
        return blinded(case) if is_blind else case

    def is_blind(self, embryo_id: int, account: str) -> bool:
        """For a user whose blind mode is on: whether they have yet to grade this assessment.

        While they have, send no rank, rationale, overlay, report or export of the embryo, and
        put any analysis through `domain.blinding.without_grades`.
        """
        return self._cases.is_blind(self._cases.dossier(embryo_id), account)

    def versions(self, embryo_id: int) -> list[Version]:
        """Newest first, withdrawn ones included."""
        with self._store.index.reading() as connection:
            return histories.versions(connection, embryo_id)

    def objects(self, embryo_id: int) -> list[StoredInstance]:
        """Its images and entries as corrected, in order of arrival, even while it is held."""
        with self._store.index.reading() as connection:
            made = corrections.around(connection, embryo_id)
            return holdings.in_use(connection, self._store.files, embryo_id, made)

    def labels(self) -> Iterator[Label]:
        """Those that stand, by embryo and assessment."""
        return self._cases.labels()

    def draft(self, embryo_id: int, account: str) -> Draft | None:
        draft = self._cases.draft(embryo_id, account)
        return draft if draft and draft.changes != Changes() else None

    def save_draft(self, embryo_id: int, account: str, token: str, changes: Changes) -> Draft:
        """Replace this person's draft, however old `token` is. A grade in it ends `is_blind`."""
        return self._drafting.save(account, Token.read(token, embryo_id), changes)

    def discard_draft(self, embryo_id: int, account: str) -> None:
        with self._store.index.writing() as connection:
            drafts.clear(connection, embryo_id, account)

    def sign(
        self, embryo_id: int, by: Reviewer, token: str, changes: Changes, *, also: Also = None
    ) -> Report:
        """Sign what `Case.token` names, with these changes, and queue it. Again, it amends.

        Raises `ChangedError` if that is out of date or had grades hidden, and `ReviewError` for
        impossible input. Either way the changes are kept as this person's draft.
        """
        draft = self.save_draft(embryo_id, by.account, token, changes)
        return self._signing.sign(by, Token.read(token, embryo_id), draft, also)

    def correct_insemination(
        self,
        embryo_id: int,
        by: Reviewer,
        reason: str,
        *,
        inseminated_at: datetime,
        method: InseminationMethod | None = None,
        also: Also = None,
    ) -> Correction:
        """Like each correction, it withdraws all that was issued and has the embryo reassessed."""
        return self._correcting.make(
            embryo_id,
            by,
            reason,
            lambda it, _: proposals.insemination(it, inseminated_at, method),
            also,
        )

    def reassign(
        self,
        embryo_id: int,
        by: Reviewer,
        reason: str,
        *,
        patient: Patient,
        cycle: str,
        identifier: str = "",
        later_too: bool = False,
        also: Also = None,
    ) -> Correction:
        """To another patient or cycle. Without `identifier` it keeps its name.

        A later object that still names the old ones holds it, unless `later_too`.
        """
        return self._correcting.make(
            embryo_id,
            by,
            reason,
            lambda it, _: proposals.reassignment(it, patient, cycle, identifier, later_too),
            also,
        )

    def split(
        self,
        embryo_id: int,
        by: Reviewer,
        reason: str,
        *,
        identifier: str,
        fingerprints: Collection[str] = (),
        from_frame: int | None = None,
        also: Also = None,
    ) -> Correction:
        """Make a new embryo, `other_id`, of some `objects` or of the time points from one on."""
        return self._correcting.make(
            embryo_id,
            by,
            reason,
            lambda it, _: proposals.split(it, identifier, fingerprints, from_frame),
            also,
        )

    def merge(
        self, embryo_id: int, by: Reviewer, reason: str, *, into: int, also: Also = None
    ) -> Correction:
        """Give its images to another embryo of the same patient, which keeps its name."""
        return self._correcting.make(
            embryo_id, by, reason, lambda it, other: proposals.merge(it, other(into)), also
        )

    def retract(
        self, embryo_id: int, by: Reviewer, reason: str, *, also: Also = None
    ) -> Correction:
        """Nothing more is said of it, whatever images come."""
        return self._correcting.make(embryo_id, by, reason, lambda *_: Retraction(), also)

    def undo(
        self, correction_id: int, by: Reviewer, reason: str, *, also: Also = None
    ) -> Correction:
        """Take back a correction. What was withdrawn stays so, and is issued afresh, unsigned."""
        return self._correcting.undo(correction_id, by, reason, also)


def _composer(config: Config) -> Composes:
    from embryonode.rationale.composer import Composer  # Reading needs no guidelines.

    return Composer(config.models_dir, guidelines_dir=config.guidelines_dir)
