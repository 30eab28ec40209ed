"""Who asserts a resource: its status, its security labels, and the person as a reference."""

from embryonode.domain import signature_wording, wording
from embryonode.domain.cohort import Document, Summary, is_signed
from embryonode.domain.results import Rationale
from embryonode.domain.review import Review, Reviewer
from embryonode.report.fhir.addresses import Json
from embryonode.sdk import Finding

TERMINOLOGY = "http://terminology.hl7.org/CodeSystem"
WITHDRAWN = "entered-in-error"
SIGNED = ("final", "amended", "corrected")

AI_ASSERTED = {
    "system": f"{TERMINOLOGY}/v3-ObservationValue",
    "code": "AIAST",
    "display": "Artificial Intelligence asserted",
}
TEST_DATA = {
    "system": f"{TERMINOLOGY}/v3-ActReason",
    "code": "HTEST",
    "display": "test health data",
}
_CLINICIAN_ASSERTED = {
    "system": f"{TERMINOLOGY}/v3-ObservationValue",
    "code": "CLINAST",
    "display": "clinician asserted",
}
_BY_FIXED_RULES = Rationale(text="").written_by


def review_of(document: Document) -> Review | None:
    return None if isinstance(document, Summary) else document.review


def status_of(document: Document) -> str:
    """A summary stays preliminary: nobody signs an order, and the next machine result moves it."""
    if review := review_of(document):
        return "amended" if review.amends else "final"
    return "preliminary"


def has_machine_content(document: Document) -> bool:
    if not is_signed(document):
        return True
    return not isinstance(document, Summary) and (
        document.rationale.written_by != _BY_FIXED_RULES
        or any(
            signature_wording.machines_own(document.review, each)
            for each in document.analysis.findings
        )
    )


def labels(document: Document) -> Json:
    """The `meta` of what stands for the whole document."""
    return _meta(document, has_machine_content(document), bool(review_of(document)))


def finding_labels(document: Document, finding: Finding | None) -> Json:
    """A confirmed value is both the machine's and the person's. None is a removed finding."""
    review = review_of(document)
    if finding is None:
        return _meta(document, False, True) if review else labels(document)
    by_a_person = signature_wording.standing(review, finding) not in (None, "left")
    return _meta(document, bool(signature_wording.machines_own(review, finding)), by_a_person)


def practitioner(person: Reviewer) -> Json:
    """By name and login alone. The node neither knows nor creates the EHR's own Practitioner."""
    reference: Json = {"type": "Practitioner", "display": signature_wording.name_of(person)}
    if account := wording.printable(person.account):
        reference["identifier"] = {"value": account, "assigner": {"display": "embryonode"}}
    return reference


def _meta(document: Document, machine: bool, person: bool) -> Json:
    security = [AI_ASSERTED] * machine + [_CLINICIAN_ASSERTED] * person
    security += [TEST_DATA] * document.simulated
    return {"meta": {"security": security}} if security else {}
