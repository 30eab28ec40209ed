"""From the reports of a cycle's embryos to a summary in the outbox."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import structlog

from embryonode import logs
from embryonode.config import Config
from embryonode.domain.cohort import Member, Ranking, Summary
from embryonode.domain.explaining import lead_finding
from embryonode.intake.refusals import HeldError
from embryonode.pipeline.clock import Clock
from embryonode.pipeline.reporting.release import destinations_for
from embryonode.ranking.ranks import rank
from embryonode.report.versions import issue_summary
from embryonode.routing import named
from embryonode.sdk import Facts
from embryonode.store.assessed.cohorts import DueCohort, Unchanged
from embryonode.store.folder import Store
from embryonode.store.tables import CohortState

log = structlog.get_logger()
WAIT_FOR_SIBLINGS = timedelta(minutes=30)
"""Longer than an incubator's round of a dish, whose wells reach a checkpoint one by one."""


@dataclass(frozen=True)
class Summarising:
    config: Config
    store: Store
    clock: Clock

    def due(self, now: datetime) -> Sequence[int]:
        return self.store.cohorts.due(self._unchanged(now))

    def summarise(self, cohort_id: int) -> None:
        """Safe to repeat: it does nothing unless the cohort is due, and records all or nothing."""
        cohort = self.store.cohorts.load_if_due(cohort_id, self._unchanged(self.clock()))
        if cohort is None:
            return
        summary = reason = None
        destinations: list[str] = []
        try:
            # It tells of every embryo, so it goes only where all of them may.
            routes = [named(self.config.routes, each.route) for each in cohort.members]
            summary = self._next_version(cohort)
            destinations = destinations_for(summary, self.config, *routes) if summary else []
            state = CohortState.SUMMARISED if summary or cohort.latest else CohortState.UNRANKED
        except HeldError as error:
            state, reason = CohortState.HELD, str(error)
        except Exception as error:
            log.error("summary crashed", cohort=cohort.id, error=logs.origin(error))
            state, reason = CohortState.FAILED, f"{type(error).__name__}: {error}"
        automatic = self.config.explains_unasked
        to_explain = _of_the_first(summary.ranking, cohort.members) if summary and automatic else {}
        if self.store.cohorts.conclude(
            cohort,
            state,
            reason=reason,
            summary=summary,
            destinations=destinations,
            to_explain=to_explain,
        ):
            write = log.warning if reason else log.info
            write("ranked", cohort=cohort.id, embryos=len(cohort.members), state=state)

    def _unchanged(self, now: datetime) -> Unchanged:
        quiet = timedelta(seconds=self.config.cohort.quiet_seconds)
        return Unchanged(quiet_since=now - quiet, busy_since=now - WAIT_FOR_SIBLINGS)

    def _next_version(self, cohort: DueCohort) -> Summary | None:
        ranking, latest = rank(cohort.cohort, cohort.members, self.config.cohort), cohort.latest
        if latest and not cohort.is_outdated and not _is_news(ranking, latest.ranking):
            return None
        # One that has gone out is superseded even by a version that ranks nothing.
        if not (cohort.is_published or _can_be_compared(cohort.members)):
            return None
        issued_at = self.clock().astimezone(self.config.time_zone)
        return issue_summary(
            ranking,
            issued_at=issued_at,
            predecessor=latest,
            version=cohort.next_version,
            assessment=cohort.assessment,
        )


def _of_the_first(ranking: Ranking, members: Sequence[Member]) -> dict[str, str]:
    """The lead finding of each embryo that ranks first, by its report's UID."""
    first = {place.report for place in ranking.places if place.rank == 1}
    return {
        each.report.uid: lead.code
        for each in members
        if each.report and each.analysis and each.report in first and not each.report.signed_by
        if (lead := lead_finding(each.analysis))
    }


def _can_be_compared(members: Sequence[Member]) -> bool:
    """Not while all are zygotes, as when the first stack of each well is reported."""
    stages = [each.analysis.finding("stage") for each in members if each.report and each.analysis]
    return len(stages) > 1 and any(stage is None or stage.value != "1-cell" for stage in stages)


def _is_news(ranking: Ranking, earlier: Ranking) -> bool:
    """An image that shows no embryo is listed in the next version, but is no cause for one."""
    listed = {place.specimen.uid for place in ranking.places}
    one_has_left = any(place.specimen.uid not in listed for place in earlier.places)
    return one_has_left or _substance(ranking) != _substance(earlier)


def _substance(ranking: Ranking) -> object:
    places = [each for each in ranking.places if each.report or each.specimen.facts != Facts()]
    return ranking.order, places
