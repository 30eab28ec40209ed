"""What `analyze` writes as JSON: a line for each embryo, and one for each cohort."""

import json
from typing import Any

from embryonode.domain import cohort_wording, signature_wording
from embryonode.domain.cohort import Place, Ranking
from embryonode.domain.disagreements import disagreements
from embryonode.domain.embryo import Specimen
from embryonode.domain.results import Analysis, Rationale
from embryonode.domain.review import Review


def json_line(
    source: str,
    analysis: Analysis,
    rationale: Rationale,
    specimen: Specimen,
    ranking: Ranking | None = None,
    review: Review | None = None,
) -> str:
    """One line of ASCII, with no line break at its end and nothing that names the patient."""
    return json.dumps(
        {
            "source": source,
            "embryo": specimen.identifier,
            "findings": [each.model_dump() for each in analysis.findings],
            "facts": specimen.facts.model_dump(),
            "disagreements": list(disagreements(analysis)),
            "cohort": ranking and _standing(ranking, specimen),
            "rationale": rationale.model_dump(),
            "plugins": [run.model_dump() for run in analysis.plugins],
            "skipped": [image.model_dump() for image in analysis.skipped],
            "simulated": specimen.simulated,
            "review": review and _review(review, analysis),
            "notice": " ".join(signature_wording.embryo_notices(specimen, review)),
        },
        allow_nan=False,
    )


def cohort_json(ranking: Ranking) -> str:
    return json.dumps(
        {
            **_cohort(ranking),
            "order": ranking.order,
            "embryos": [
                {"embryo": each.specimen.identifier, "described": each.described, **_place(each)}
                for each in ranking.places
            ],
            "simulated": ranking.simulated,
            "notice": " ".join(
                [*signature_wording.ranking_notices(ranking), cohort_wording.LOCAL_DEFAULT]
            ),
        }
    )


def _review(review: Review, analysis: Analysis) -> dict[str, Any]:
    standings = {each.code: signature_wording.standing(review, each) for each in analysis.findings}
    removed = {each.code: each.action for each in review.verdicts if each.action == "removed"}
    return {
        **review.model_dump(
            mode="json", include={"reviewer", "signed_at", "amends", "comment", "blind"}
        ),
        "findings": removed | standings,
        "machine": [each.model_dump() for each in review.machine],
    }


def _standing(ranking: Ranking, specimen: Specimen) -> dict[str, Any] | None:
    place = next((each for each in ranking.places if each.specimen.uid == specimen.uid), None)
    return _cohort(ranking) | _place(place) if place else None


def _cohort(ranking: Ranking) -> dict[str, Any]:
    ranked = sum(place.rank is not None for place in ranking.places)
    return {"id": ranking.cohort.uid, "name": ranking.cohort.name, "ranked": ranked}


def _place(place: Place) -> dict[str, Any]:
    return place.model_dump(include={"rank", "tied", "reason", "flags", "signed"})
