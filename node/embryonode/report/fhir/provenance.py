"""Who made one version of a report, or withdrew it."""

from collections.abc import Iterable

from embryonode.domain import signature_wording, wording
from embryonode.domain.cohort import Document
from embryonode.domain.review import Reviewer
from embryonode.domain.withdrawal import Withdrawal
from embryonode.report.fhir.addresses import Json
from embryonode.report.fhir.labels import (
    AI_ASSERTED,
    TERMINOLOGY,
    has_machine_content,
    labels,
    practitioner,
    review_of,
)
from embryonode.report.fhir.observations import concept, instant


def of_version(document: Document, targets: Iterable[Json], devices: Iterable[Json]) -> Json:
    elements: Json = {
        **labels(document),
        "target": list(targets),
        "recorded": instant(document.issued_at),
        "agent": [{"type": _role("author"), "who": each} for each in devices],
    }
    if has_machine_content(document):
        elements["reason"] = [{"coding": [AI_ASSERTED]}]
    if review := review_of(document):
        wrote = any(each.action != "confirmed" for each in review.verdicts)
        roles = ("verifier", "author") if wrote else ("verifier",)
        elements["agent"][:0] = [_person(role, review.reviewer) for role in roles]
        elements["occurredDateTime"] = instant(review.signed_at)
    return elements


def of_withdrawal(withdrawal: Withdrawal, targets: Iterable[Json]) -> Json:
    return {
        "target": list(targets),
        "recorded": instant(withdrawal.issued_at),
        "reason": [{"text": signature_wording.withdrawal_text(withdrawal)}],
        "activity": concept(f"{TERMINOLOGY}/v3-DataOperation", "NULLIFY", "nullify"),
        "agent": [_person("performer", withdrawal.by)],
    }


def _person(role: str, person: Reviewer) -> Json:
    agent = {"type": _role(role), "who": practitioner(person)}
    if organisation := wording.printable(person.organisation):
        agent["onBehalfOf"] = {"type": "Organization", "display": organisation}
    return agent


def _role(code: str) -> Json:
    return concept(f"{TERMINOLOGY}/provenance-participant-type", code, code.capitalize())
