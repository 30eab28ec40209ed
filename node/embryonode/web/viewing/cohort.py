"""A cycle's embryos as they stand now, ranked. A summary that was sent may be a day older."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from embryonode.domain import wording
from embryonode.domain.case import Case
from embryonode.domain.cohort import Cohort, Member, Place, Ranking
from embryonode.domain.embryo import Patient, Specimen
from embryonode.ranking.ranks import rank
from embryonode.ranking.settings import CohortSettings
from embryonode.report.versions import reference_to
from embryonode.store.tables.worklist import Standing
from embryonode.web.viewing.findings import SIZE_CODES, Findings, findings_of
from embryonode.web.viewing.listing import standing_of

_OBSTACLES = {
    Standing.HELD: "Its images are held until a person has checked them.",
    Standing.FAILED: "Its analysis failed.",
    Standing.RETRACTED: "It has been retracted.",
    Standing.WAITING: "It is waiting to be analysed.",
}
_NAMESAKE = "Another embryo of this cycle has the same name. Merge them, or rename one."


@dataclass(frozen=True)
class Placed:
    case: Case
    place: Place
    findings: Findings
    """None of those that it had before it was held, or before its analysis failed."""


@dataclass(frozen=True)
class Lineup:
    id: int
    ranking: Ranking
    problem: str | None
    embryos: list[Placed]
    empty_wells: list[Case]
    blinded: bool
    """While one grade is hidden all ranks are, since the others' would give it away."""

    @property
    def patients(self) -> list[Patient]:
        """More than one is a conflict."""
        named = filter(None, (each.place.specimen.patient for each in self.embryos))
        return list({(each.id, each.name.casefold()): each for each in named}.values())

    @property
    def shared_flags(self) -> list[str]:
        """What every embryo has is said once."""
        places = self.ranking.places
        second = places[1].flags if len(places) > 1 else ()
        return [flag for flag in second if all(flag in each.flags for each in places)]


def line_up(
    cohort_id: int, name: str, problem: str | None, cases: Sequence[Case], settings: CohortSettings
) -> Lineup:
    ranking = rank(Cohort(uid=str(cohort_id), name=name), map(_member, cases), settings)
    ranking = _with_namesakes_flagged(ranking)
    if blinded := any(case.blinded for case in cases):
        by_name = sorted(ranking.places, key=lambda p: wording.natural_order(p.specimen.identifier))
        hidden = {"rank": None, "tied": False, "reason": ""}
        places = tuple(each.model_copy(update=hidden) if each.rank else each for each in by_name)
        ranking = ranking.model_copy(update={"places": places})
    unplaced = {str(case.id): case for case in cases}
    embryos = [_placed(unplaced.pop(place.specimen.uid), place) for place in ranking.places]
    return Lineup(cohort_id, ranking, problem, embryos, list(unplaced.values()), blinded)


def _placed(case: Case, place: Place) -> Placed:
    stands = standing_of(case) not in _OBSTACLES
    analysis = case.analysis if stands else None
    if analysis:
        findings = tuple(each for each in analysis.findings if each.code not in SIZE_CODES)
        analysis = analysis.model_copy(update={"findings": findings})
    return Placed(case, place, findings_of(replace(case, analysis=analysis)))


def _with_namesakes_flagged(ranking: Ranking) -> Ranking:
    """A rank is acted on by name, at the incubator."""
    names = Counter(each.specimen.identifier.casefold() for each in ranking.places)
    places = tuple(
        each.model_copy(update={"flags": (_NAMESAKE, *each.flags)})
        if names[each.specimen.identifier.casefold()] > 1
        else each
        for each in ranking.places
    )
    return ranking.model_copy(update={"places": places})


def _member(case: Case) -> Member:
    """Its number stands in for its UID, which an embryo whose images disagree does not have."""
    specimen = case.specimen or Specimen(uid="", identifier=case.identifier)
    specimen = specimen.model_copy(update={"uid": str(case.id)})
    if obstacle := _OBSTACLES.get(standing_of(case)):
        return Member(specimen=specimen, obstacle=obstacle)
    return Member(
        specimen=specimen,
        analysis=case.analysis,
        report=case.report and reference_to(case.report),
        signed=case.review is not None,
        signed_earlier=case.signed_earlier.in_brief if case.signed_earlier else None,
    )
