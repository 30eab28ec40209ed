"""From a cohort's members to its ranking."""

from collections.abc import Iterable, Iterator, Sequence

from embryonode.domain.cohort import Cohort, Member, Place, Ranking
from embryonode.domain.review import BY_A_PERSON
from embryonode.domain.wording import natural_order
from embryonode.ranking import remarks
from embryonode.ranking.criteria import CRITERIA
from embryonode.ranking.evidence import Evidence
from embryonode.ranking.order import tiers
from embryonode.ranking.reasons import Reasons
from embryonode.ranking.settings import CohortSettings
from embryonode.sdk import Facts

_GARDNER = ("gardner-expansion", "gardner-icm", "gardner-te")


def rank(cohort: Cohort, members: Iterable[Member], settings: CohortSettings) -> Ranking:
    """The result does not depend on the members' order. Wells that were never used are left out."""
    listed = sorted(
        (each for each in members if not _is_unused_well(each)),
        key=lambda each: (natural_order(each.specimen.identifier), each.specimen.uid),
    )
    newest = max(filter(None, map(remarks.last_seen_hours, listed)), default=None)
    obstacles = [(each, remarks.why_unranked(each, settings)) for each in listed]
    mixed = _mixed_graders(each for each, obstacle in obstacles if not obstacle)
    standings = [
        *_standings([each for each, obstacle in obstacles if not obstacle], settings),
        *((each, None, False, obstacle) for each, obstacle in obstacles if obstacle),
    ]
    places = (
        Place(
            specimen=member.specimen,
            report=member.report,
            rank=position,
            tied=tied,
            described=remarks.described(member),
            reason=reason,
            flags=(
                *remarks.flags(member, ranked=bool(position), newest_hours=newest),
                *(mixed if position else ()),
            ),
            signed=member.signed,
        )
        for member, position, tied, reason in standings
    )
    order = tuple(CRITERIA[name].title for name in settings.order)
    return Ranking(cohort=cohort, order=order, places=tuple(places))


def _standings(
    members: Sequence[Member], settings: CohortSettings
) -> Iterator[tuple[Member, int | None, bool, str]]:
    criteria = [CRITERIA[name] for name in settings.order]
    readings = [[each.read(embryo) for each in criteria] for embryo in map(Evidence.of, members)]
    reasons = Reasons([each.specimen.identifier for each in members], readings, criteria)
    position, best_first = 1, tiers(readings, criteria)
    for tier in best_first:
        for index in tier:
            yield members[index], position, len(tier) > 1, reasons.of(index, best_first)
        position += len(tier)


def _mixed_graders(members: Iterable[Member]) -> tuple[str, ...]:
    """As after a change of primary, or by two routes. One plugin's A may be another's B."""
    findings = (each for member in members if member.analysis for each in member.analysis.findings)
    graders = {each.plugin for each in findings if each.code in _GARDNER and each.value}
    names = sorted(graders - {BY_A_PERSON})
    return (f"Its cohort was graded by different plugins: {', '.join(names)}.",) * (len(names) > 1)


def _is_unused_well(member: Member) -> bool:
    return Evidence.of(member).value("stage") == "empty" and member.specimen.facts == Facts()
