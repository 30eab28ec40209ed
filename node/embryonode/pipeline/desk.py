"""Where people read, sign and correct results. It works beside the jobs, in any thread or process.

Every refusal is a `ReviewError`, whose message is for the person.
"""

from collections.abc import Callable, Collection, Iterator
from datetime import datetime

import sqlalchemy as sa

from embryonode.config import Config
from embryonode.domain.case import Case, Label, Version
from embryonode.domain.corrections import Correction
from embryonode.domain.embryo import InseminationMethod, Patient
from embryonode.domain.instance import StoredInstance
from embryonode.domain.results import Report
from embryonode.domain.review import Changes, Draft, Reviewer
from embryonode.pipeline.clock import Clock, system_clock
from embryonode.store.folder import Store

Also = Callable[[sa.Connection], object] | None
"""Runs in the transaction that makes the change, and only if it is made: an audit entry, say."""


class Desk:
    """Make one and share it: it holds the cache of records."""

    def __init__(self, config: Config, store: Store, clock: Clock = system_clock) -> None:
        self._config, self._store, self._clock = config, store, clock

    def case(
        self, embryo_id: int, *, assessment: int | None = None, blind_for: str | None = None
    ) -> Case:
        """The current assessment, or an earlier one that was signed. Raises `NoSuchEmbryoError`.

        `blind_for` is the account of a user whose blind mode is on. The case is then stripped
        for as long as `is_blind`.
        """
        raise NotImplementedError

    def is_blind(self, embryo_id: int, account: str) -> bool:
        """For a user whose blind mode is on: whether they have yet to grade this assessment.

        While they have, send no rank, rationale, overlay, report or export of the embryo, and
        put any analysis through `domain.blinding.without_grades`.
        """
        raise NotImplementedError

    def versions(self, embryo_id: int) -> list[Version]:
        """Newest first, withdrawn ones included."""
        raise NotImplementedError

    def objects(self, embryo_id: int) -> list[StoredInstance]:
        """Its images and entries as corrected, in order of arrival, even while it is held."""
        raise NotImplementedError

    def labels(self) -> Iterator[Label]:
        """Those that stand, by embryo and assessment."""
        raise NotImplementedError

    def draft(self, embryo_id: int, account: str) -> Draft | None:
        raise NotImplementedError

    def save_draft(self, embryo_id: int, account: str, token: str, changes: Changes) -> Draft:
        """Replace this person's draft, however old `token` is. A grade in it ends `is_blind`."""
        raise NotImplementedError

    def discard_draft(self, embryo_id: int, account: str) -> None:
        raise NotImplementedError

    def sign(
        self, embryo_id: int, by: Reviewer, token: str, changes: Changes, *, also: Also = None
    ) -> Report:
        """Sign what `Case.token` names, with these changes, and queue it. Again, it amends.

        Raises `ChangedError` if that is out of date or had grades hidden, and `ReviewError` for
        impossible input. Either way the changes are kept as this person's draft.
        """
        raise NotImplementedError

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
        raise NotImplementedError

    def reassign(
        self,
        embryo_id: int,
        by: Reviewer,
        reason: str,
        *,
        patient: Patient,
        cycle: str,
        identifier: str = "",
        also: Also = None,
    ) -> Correction:
        """To another patient or cycle. Without `identifier` it keeps its name."""
        raise NotImplementedError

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
        raise NotImplementedError

    def merge(
        self, embryo_id: int, by: Reviewer, reason: str, *, into: int, also: Also = None
    ) -> Correction:
        """Give its images to another embryo of the same patient, which keeps its name."""
        raise NotImplementedError

    def retract(
        self, embryo_id: int, by: Reviewer, reason: str, *, also: Also = None
    ) -> Correction:
        """Nothing more is said of it, whatever images come."""
        raise NotImplementedError

    def undo(
        self, correction_id: int, by: Reviewer, reason: str, *, also: Also = None
    ) -> Correction:
        """Take back a correction. What was withdrawn stays so, and is issued afresh, unsigned."""
        raise NotImplementedError
