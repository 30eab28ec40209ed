"""A cohort's summary in FHIR: a DiagnosticReport, and an Observation of each embryo's rank."""

from collections.abc import Iterable

from embryonode.domain import signature_wording, wording
from embryonode.domain.cohort import Place, Summary
from embryonode.report import codes
from embryonode.report.fhir.addresses import Json
from embryonode.report.fhir.labels import labels
from embryonode.report.fhir.observations import absent, annotated, own_concept
from embryonode.report.fhir.transaction import Transaction
from embryonode.report.statements import conclusion, preamble
from embryonode.report.versions import node_of


def cohort_bundle(summary: Summary, transaction: Transaction, earlier: Iterable[str]) -> Json:
    """`earlier` has the Specimen UIDs of the embryos that earlier versions ranked."""
    ranking, addresses, node = summary.ranking, transaction.addresses, node_of(summary)
    ranks, specimens = {}, {}
    for place in ranking.reported:
        specimen = addresses.specimen(place.specimen.uid)
        specimens[specimen] = transaction.specimen(place.specimen)
        observation = transaction.observation(_rank(summary, place), node, specimen)
        ranks[addresses.observation(place.specimen.uid)] = observation
    withdrawn = {
        address: transaction.observation(_withdrawn(summary, uid), node, None)
        for uid in earlier
        if (address := addresses.observation(uid)) not in ranks
    }
    report = transaction.diagnostic_report(conclusion(summary), specimens, ranks)
    return transaction.bundle(report, ranks | withdrawn, specimens)


def _rank(summary: Summary, place: Place) -> Json:
    words = " ".join([*preamble(summary), signature_wording.place_text(summary.ranking, place)])
    elements: Json = {
        **labels(summary),
        "status": "preliminary",
        "code": own_concept(codes.RANK),
        **annotated(words),
    }
    components = []
    if place.rank is None:
        elements["dataAbsentReason"] = absent(wording.sentence(f"Unranked: {place.reason}"))
    else:
        elements["valueInteger"] = place.rank
        components.append({"code": own_concept(codes.TIED), "valueBoolean": place.tied})
    components += [
        {"code": own_concept(codes.FLAG), "valueString": wording.sentence(flag)}
        for flag in place.flags
    ]
    return elements | ({"component": components} if components else {})


def _withdrawn(summary: Summary, uid: str) -> Json:
    reason = f"Withdrawn: version {summary.version} of the summary has no rank for specimen {uid}."
    return {
        **labels(summary),
        "status": "cancelled",
        "code": own_concept(codes.RANK),
        "dataAbsentReason": absent(reason),
        **annotated(" ".join([*preamble(summary), reason])),
    }
