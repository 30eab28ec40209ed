"""A report's pictures and pages as DocumentReferences, and the report's links to them."""

from base64 import b64encode
from collections.abc import Sequence
from hashlib import sha1

from embryonode.domain import signature_wording, wording
from embryonode.domain.attachments import Attachment, Rendered
from embryonode.domain.cohort import Document
from embryonode.report import codes
from embryonode.report.fhir.addresses import Address, Json
from embryonode.report.fhir.labels import labels, practitioner, review_of, status_of
from embryonode.report.fhir.observations import instant, own_concept
from embryonode.report.fhir.transaction import Transaction
from embryonode.report.versions import subject_of


def documents(
    report: Document, rendered: Sequence[Rendered], transaction: Transaction, related: Json
) -> dict[Address, Json]:
    """`related` is a reference to the DiagnosticReport."""
    return {
        transaction.addresses.document(each.attachment.uid): {
            **_document(report, each),
            **transaction.subject,
            "context": {"related": [related]},
        }
        for each in rendered
    }


def linking(charted: Json, attachments: Sequence[Attachment], transaction: Transaction) -> Json:
    """The DiagnosticReport as the chart has it, with links that now resolve."""
    links = [transaction.link(each, present=True) for each in attachments]
    targets = [link["valueReference"]["identifier"] for link in links]
    kept = [
        each
        for each in charted.get("extension", [])
        if each.get("valueReference", {}).get("identifier") not in targets
    ]
    return charted | {"extension": [*kept, *links]}


def described(report: Document, attachment: Attachment, data: Json | None = None) -> Json:
    title = wording.printable(
        f"{attachment.title}, {subject_of(report).name}, version {report.version}"
    )
    named = {
        "contentType": attachment.media_type,
        "title": title,
        "creation": instant(report.issued_at),
    }
    return {
        **labels(report),
        "status": "current",
        "docStatus": status_of(report),
        "type": own_concept(codes.PICTURE if attachment.is_picture else codes.PDF),
        "date": instant(report.issued_at),
        "description": " ".join([wording.sentence(title), *signature_wording.notices(report)]),
        "content": [{"attachment": named | (data or {})}],
    }


def _document(report: Document, rendered: Rendered) -> Json:
    content = rendered.content
    data = {
        "data": b64encode(content).decode(),
        "size": len(content),
        "hash": b64encode(sha1(content, usedforsecurity=False).digest()).decode(),
    }
    review = review_of(report)
    signer = {"authenticator": practitioner(review.reviewer)} if review else {}
    return described(report, rendered.attachment, data) | signer
