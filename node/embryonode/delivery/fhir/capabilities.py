"""What a server's CapabilityStatement says of the things that the node needs."""

from embryonode.delivery.outcomes import RefusedError
from embryonode.domain.wording import printable
from embryonode.report.fhir.addresses import Json

_RESULTS = ("DiagnosticReport", "Observation")


def takes_transactions(statement: Json) -> bool:
    return any("transaction" in _interactions(each) for each in _rest(statement))


def described(statement: Json) -> str:
    """Raises where the statement itself says that deliveries would fail."""
    if not statement:
        return "A FHIR server without a CapabilityStatement"
    version = printable(str(statement.get("fhirVersion")))
    if not version.startswith("4."):
        raise RefusedError(f"The server speaks FHIR {version}. Set `url` to its base for R4.")
    offered = {e.get("type"): e for rest in _rest(statement) for e in rest.get("resource", [])}
    for kind in _RESULTS if offered else ():
        each = offered.get(kind, {})
        is_unsafe = each.get("versioning") == "no-version" or each.get("updateCreate") is False
        if is_unsafe or "update" not in _interactions(each):
            raise RefusedError(
                f"The FHIR server does not offer versioned updates of {kind} under ids that the "
                'node chooses. Have that enabled, or send results with `kind = "hl7"`.'
            )
    software = printable(str(statement.get("software", {}).get("name", "A server"))[:80])
    return f"{software}, FHIR {version}"


def _rest(statement: Json) -> list[Json]:
    return [each for each in statement.get("rest", []) if each.get("mode") == "server"]


def _interactions(part: Json) -> set[str]:
    return {each.get("code") for each in part.get("interaction", [])}
