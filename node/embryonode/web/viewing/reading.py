"""What one user may see of the store. Blind mode is applied here, for pages and API alike."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from embryonode.domain.case import Case
from embryonode.domain.review import NoSuchEmbryoError
from embryonode.pipeline.desk import Desk
from embryonode.store.assessed import attached
from embryonode.store.assessed.supplements import Supplement
from embryonode.store.people.accounts import Account
from embryonode.store.people.audit import Action
from embryonode.store.reviewed.worklist import Need, Page, Worklist
from embryonode.store.tables.worklist import Standing
from embryonode.web.access.dependencies import Audit, Auditor, User
from embryonode.web.access.visit import Console
from embryonode.web.viewing.cohort import Lineup, line_up
from embryonode.web.viewing.listing import Listing, standing_of
from embryonode.web.viewing.pictures import Pictures
from embryonode.web.viewing.recording import Recordings

PAGE_SIZE = 40


class Shared:
    """What all requests to one app share."""

    def __init__(self, console: Console) -> None:
        self.console = console
        self.desk = Desk(console.config, console.store, console.clock)
        self.worklist = Worklist(console.store.index)
        self.listing = Listing(self.worklist, self.desk)
        self.recordings = Recordings(self.desk)
        self.pictures = Pictures()


@dataclass(frozen=True)
class Reader:
    shared: Shared
    user: Account
    audit: Auditor

    def worklist(self, search: str, need: Need, page: int) -> Page:
        self.shared.listing.catch_up()
        self.audit(Action.VIEWED, detail="the worklist")
        return self.shared.worklist.page(search.strip(), need, (page - 1) * PAGE_SIZE, PAGE_SIZE)

    def case(self, embryo_id: int, assessment: int | None = None) -> Case:
        """The current assessment, or an earlier one that was signed."""
        case = self._case(embryo_id)
        self.audit(Action.VIEWED, embryo=embryo_id)
        return case if assessment in (None, case.assessment) else self._case(embryo_id, assessment)

    def unblinded(self, embryo_id: int) -> Case:
        if (case := self.case(embryo_id)).blinded:
            raise HTTPException(403, "Blind mode hides this until you have entered a grade.")
        return case

    def lineup(self, cohort_id: int) -> Lineup:
        if (cohort := self.shared.worklist.cohort(cohort_id)) is None:
            raise HTTPException(404, f"No cohort has the number {cohort_id}.")
        name, problem, embryo_ids = cohort
        self.audit(Action.VIEWED, cohort=cohort_id)
        cases = [self.shared.desk.ranked(each, blind_for=self._blind_for) for each in embryo_ids]
        return line_up(cohort_id, name, problem, cases, self.shared.console.config.cohort)

    def standing(self, case: Case) -> Standing:
        """A blinded case has lost its report, but that it is signed is no secret."""
        standing = standing_of(case)
        if case.blinded and standing == Standing.UNSIGNED:
            for each in self.shared.desk.versions(case.id):
                if each.signed_by and each.assessment == case.assessment and not each.withdrawn_at:
                    return Standing.SIGNED
        return standing

    def explanations(self, case: Case) -> list[Supplement]:
        store = self.shared.console.store
        return attached.explanations(store, case.report.uid) if case.report else []

    @property
    def _blind_for(self) -> str | None:
        return self.user.name if self.user.blind else None

    def _case(self, embryo_id: int, assessment: int | None = None) -> Case:
        try:
            return self.shared.desk.case(
                embryo_id, assessment=assessment, blind_for=self._blind_for
            )
        except NoSuchEmbryoError as error:
            raise HTTPException(404, str(error)) from None


async def _reader(request: Request, user: User, audit: Audit) -> Reader:
    return Reader(request.app.state.shared, user, audit)


Read = Annotated[Reader, Depends(_reader)]
