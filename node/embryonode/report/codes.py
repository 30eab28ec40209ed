"""The node's own code system. No standard one has embryo stages, grades or division times."""

from collections.abc import Mapping
from dataclasses import dataclass

from embryonode.domain import signature_wording
from embryonode.domain.identifiers import derived_uid
from embryonode.domain.wording import printable
from embryonode.sdk import FindingDefinition
from embryonode.sdk.findings import Value

DICOM_SCHEME = "99EMBRYONODE"  # Private designators begin with 99 (PS3.3 section 8.2).
SCHEME_UID = derived_uid("code system", "DICOM")
# FHIR's codes are longer than DICOM's 16 characters allow, so they are a system of their own.
FHIR_SYSTEM = f"urn:oid:{derived_uid('code system', 'FHIR')}"
HL7_SYSTEM = "99EMBRYO"  # FHIR's codes, under a name that HL7 table 0396 leaves for local use.


@dataclass(frozen=True)
class Concept:
    """A term of the report itself. No finding's code can hold a colon, so none can clash."""

    code: str
    meaning: str


@dataclass(frozen=True)
class SiteCode:
    """What a site calls one of the node's codes."""

    system: str
    code: str
    display: str | None = None


SiteCodes = Mapping[str, SiteCode]


def value_concept(definition: FindingDefinition, value: Value) -> Concept:
    """Prefixed, since "A" or "good" means something else under each finding."""
    return Concept(printable(f"{definition.code}:{value}"), definition.choice(value).meaning)


ASSESSMENT = Concept("en:assessment", "Embryo assessment")
NOTICE = Concept("en:notice", "Subject and review status")
HOURS = Concept("en:hours", "Hours post insemination of the assessed image")
CONFIDENCE = Concept("en:confidence", "Confidence")
INTERVAL = Concept("en:interval", "Interval")
INTERVAL_LOW = Concept("en:interval-low", "Lower end of the interval")
INTERVAL_HIGH = Concept("en:interval-high", "Upper end of the interval")
ALTERNATIVE = Concept("en:alternative", "Alternative that cannot be excluded")
WITHHELD = Concept("en:withheld", "Reason for withholding")
NOTE = Concept("en:note", "How the finding was reached")
OUTLINE = Concept("en:outline", "Outline in the assessed image")
WEIGHT = Concept("en:weight", "Share of one image in the decision")
ENTRIES = Concept("en:entries", "Entries of the laboratory")
FLAG = Concept("en:flag", "To be checked")
RATIONALE = Concept("en:rationale", "Rationale")
WRITTEN_BY = Concept("en:written-by", "Who wrote the rationale")
PDF = Concept("en:pdf", "Report as PDF")
PICTURE = Concept("en:picture", "Picture for the report")
REFERENCE = Concept("en:reference", "Reference")
REVIEW = Concept("en:review", "What the review did to the finding")
MACHINE_VALUE = Concept("en:machine-value", "What the machine had said")
CHANGE = Concept("en:change", "Change made in the review")
COMMENT = Concept("en:comment", "Comment of the signer")
STANDINGS = {
    name: Concept(f"en:{name}", text) for name, text in signature_wording.STANDINGS.items()
}
COHORT = Concept("en:cohort", "Cohort summary")
ORDER = Concept("en:order", "Order of the criteria")
RANK = Concept("en:rank", "Rank in the cohort")
TIED = Concept("en:tied", "Tied with another embryo")
RANK_REASON = Concept("en:rank-reason", "Reason for the rank, or for having none")

TERMS = (
    *(each for each in [*globals().values()] if isinstance(each, Concept)),
    *STANDINGS.values(),
)
