"""A withdrawal in FHIR: each resource becomes `entered-in-error` and loses what it claimed.

The server's history keeps the values. A reader that ignores `status` must not find them.
"""

from collections.abc import Sequence

from embryonode.domain.cohort import Summary
from embryonode.domain.signature_wording import withdrawal_text
from embryonode.domain.withdrawal import Withdrawal
from embryonode.report.fhir.addresses import Addresses, Json
from embryonode.report.fhir.bundle import bundle, patient_by_identifier
from embryonode.report.fhir.documents import described
from embryonode.report.fhir.labels import WITHDRAWN
from embryonode.report.fhir.observations import absent, annotated
from embryonode.report.fhir.provenance import of_withdrawal
from embryonode.report.fhir.transaction import put, transaction_of

_CLAIMS = ("component", "interpretation", "conclusionCode", "presentedForm")
_WITHOUT_LINKS = ("resourceType", "id", "meta", "identifier", "category", "code", "type", "subject")


def takes_the_specimen(withdrawal: Withdrawal) -> bool:
    """Whether it puts in doubt that this patient has such an embryo."""
    return withdrawal.cause != "insemination" and not isinstance(withdrawal.documents[-1], Summary)


def withdrawal_bundle(withdrawal: Withdrawal, *, patient_system: str | None = None) -> Json:
    """For a server that has not been read, but has been given the documents' own bundles."""
    kinds = ["DiagnosticReport", "Observation", *["Specimen"] * takes_the_specimen(withdrawal)]
    resources: dict[str, Json] = {}
    for document, attachments in ((each.document, each.attachments) for each in withdrawal.items):
        for entry in bundle(document, patient_system=patient_system)["entry"]:
            if (sent := entry["resource"])["resourceType"] in kinds:
                resources[sent["id"]] = {key: sent[key] for key in _WITHOUT_LINKS if key in sent}
        subject = patient_by_identifier(document, patient_system)
        for attachment in attachments:
            address = Addresses(document).document(attachment.uid)
            resources[address.id] = {
                "resourceType": address.type,
                "id": address.id,
                "identifier": [address.identifier],
                **described(document, attachment),
                **({"subject": subject} if subject else {}),
            }
    withdrawn = [nullified(withdrawal, each) for each in resources.values()]
    return transaction(withdrawal, [*withdrawn, provenance(withdrawal, withdrawn)])


def transaction(withdrawal: Withdrawal, resources: Sequence[Json]) -> Json:
    """Those that were read from a server are written under If-Match."""
    return transaction_of([put(each, each) for each in resources], withdrawal.issued_at)


def nullified(withdrawal: Withdrawal, resource: Json) -> Json:
    text = withdrawal_text(withdrawal)
    kept = {k: v for k, v in resource.items() if k not in _CLAIMS and not k.startswith("value")}
    kept["status"] = WITHDRAWN
    match resource["resourceType"]:
        case "DiagnosticReport":
            return kept | {"conclusion": text}
        case "Observation":
            return kept | {"dataAbsentReason": absent(text), **annotated(text)}
        case "DocumentReference":
            named = resource["content"][0]["attachment"]
            empty = {key: named[key] for key in ("contentType", "title") if key in named}
            content = [{"attachment": empty}]
            return kept | {"docStatus": WITHDRAWN, "description": text, "content": content}
    return kept | annotated(text)


def provenance(withdrawal: Withdrawal, resources: Sequence[Json]) -> Json:
    address = Addresses(withdrawal.documents[-1]).withdrawal(withdrawal.uid)
    targets = ({"reference": f"{each['resourceType']}/{each['id']}"} for each in resources)
    elements = of_withdrawal(withdrawal, targets)
    return {"resourceType": address.type, "id": address.id, **elements}
