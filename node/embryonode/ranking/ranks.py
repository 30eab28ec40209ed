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
from embryonode.sdk.standard import GARDNER_PARTS


def rank(cohort: Cohort, members: Iterable[Member], settings: CohortSettings) -> Ranking:
    """The result does not depend on the members' order. Wells that were never used are left out."""
    by_name = sorted(
        members, key=lambda it: (natural_order(it.specimen.identifier), it.specimen.uid)
    )
    listed = [each for each in map(Evidence.of, by_name) if not _is_unused_well(each)]
    newest = max(filter(None, map(remarks.last_seen_hours, listed)), default=None)
    obstacles = [(each, remarks.why_unranked(each, settings)) for each in listed]
    ranked = [each for each, obstacle in obstacles if not obstacle]
    mixed = _mixed_graders(each.member for each in ranked)
    standings = [
        *_standings(ranked, settings),
        *((each, None, False, obstacle) for each, obstacle in obstacles if obstacle),
    ]
    places = (
        Place(
            specimen=embryo.member.specimen,
            report=embryo.member.report,
            rank=position,
            tied=tied,
            described=remarks.described(embryo),
            reason=reason,
            flags=(
                *remarks.flags(embryo, ranked=bool(position), newest_hours=newest),
                *(mixed if position else ()),
            ),
            signed=embryo.member.signed,
        )
        for embryo, position, tied, reason in standings
    )
    order = tuple(CRITERIA[name].title for name in settings.order)
    return Ranking(cohort=cohort, order=order, places=tuple(places))


def _standings(
    embryos: Sequence[Evidence], settings: CohortSettings
) -> Iterator[tuple[Evidence, int | None, bool, str]]:
    criteria = [CRITERIA[name] for name in settings.order]
    readings = [[each.read(embryo) for each in criteria] for embryo in embryos]
    reasons = Reasons([each.member.specimen.identifier for each in embryos], readings, criteria)
    position, best_first = 1, tiers(readings, criteria)
    for tier in best_first:
        for index in tier:
            yield embryos[index], position, len(tier) > 1, reasons.of(index, best_first)
        position += len(tier)


def _mixed_graders(members: Iterable[Member]) -> tuple[str, ...]:
    """As after a change of primary, or by two routes. One plugin's A may be another's B."""
    findings = (each for member in members if member.analysis for each in member.analysis.findings)
    graders = {each.plugin for each in findings if each.code in GARDNER_PARTS and each.value}
    names = sorted(graders - {BY_A_PERSON})
    return (f"Its cohort was graded by different plugins: {', '.join(names)}.",) * (len(names) > 1)


def _is_unused_well(embryo: Evidence) -> bool:
    return embryo.value("stage") == "empty" and embryo.facts == Facts()
