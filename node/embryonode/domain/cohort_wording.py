"""The one phrasing of a ranking, shared by the terminal, DICOM and FHIR."""

from embryonode.domain import wording
from embryonode.domain.cohort import Place, Ranking

LOCAL_DEFAULT = (
    "The order is the laboratory's setting, not a consensus, and predicts no outcome. "
    "An uncertain finding counts only where all its possible values agree."
)


def heading(ranking: Ranking) -> str:
    return wording.printable(f"Cohort summary, {ranking.cohort.name}")


def rank_text(place: Place) -> str:
    if place.rank is None:
        return "unranked"
    return f"{place.rank} (tied)" if place.tied else str(place.rank)


def place_text(place: Place) -> str:
    standing = "unranked" if place.rank is None else f"rank {rank_text(place)}"
    parts = (f"Embryo {place.specimen.identifier}: {standing}", place.described, place.reason)
    return " ".join(wording.sentence(part) for part in (*parts, *place.flags) if part)


def order_text(ranking: Ranking) -> str:
    return f"Ordered by: {'; '.join(ranking.order)}. {LOCAL_DEFAULT}"
