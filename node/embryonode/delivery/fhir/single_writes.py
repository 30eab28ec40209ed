"""A transaction as single writes, for a server that takes none. Any of them may be the last.

First the charted DiagnosticReport is marked, under If-Match, with what is about to be written. That
stops any delivery that read the chart before, and tells a later one what to clear up. The results
follow, and the new DiagnosticReport, which has no such marks, comes last.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from embryonode.delivery.fhir.server import FhirServer
from embryonode.delivery.outcomes import TransientError
from embryonode.report.fhir.addresses import (
    UNFINISHED_SYSTEM,
    VERSION_SYSTEM,
    Json,
    identifier_values,
)

# Each refers only to those before it, and to the DiagnosticReport, which is there already.
_ORDER = ("Device", "Specimen", "ImagingStudy", "DocumentReference", "Observation", "Provenance")
_SERVERS_OWN = ("versionId", "lastUpdated", "source")


def write_singly(server: FhirServer, transaction: Json, charted: Json) -> None:
    """`charted` is the DiagnosticReport as it was read."""
    entries = transaction["entry"]
    targets = {each["fullUrl"]: each["request"]["url"] for each in entries}
    writes = [(_resolved(e["resource"], targets), e["request"].get("ifMatch")) for e in entries]
    [report] = (each for each, _ in writes if each["resourceType"] == "DiagnosticReport")
    others = [each for each in writes if each[0] is not report]
    marks = [{"system": UNFINISHED_SYSTEM, "value": v} for e, _ in writes for v in _marks(e)]

    marked = _without(charted, marks)
    marked["identifier"] += marks
    claimed = server.put(marked, _etag(charted)) or _read_back(server, marked)
    for resource, if_match in sorted(others, key=lambda e: _ORDER.index(e[0]["resourceType"])):
        present = server.read(resource["resourceType"], resource["id"])
        if present and (not if_match or _content(present) == _content(resource)):
            if resource["resourceType"] == "Observation" and not if_match:
                raise _changed()
            continue  # An earlier attempt, or a sibling's report, has written it.
        if _etag(server.read("DiagnosticReport", report["id"]) or {}) != _etag(claimed):
            raise _changed()
        server.put(resource, if_match)
    server.put(_without(report, marks), _etag(claimed))


def write_each(server: FhirServer, transaction: Json) -> None:
    """In the transaction's own order, for entries that name each other only by their ids."""
    for entry in transaction["entry"]:
        server.put(entry["resource"], entry["request"].get("ifMatch"))


def _marks(resource: Json) -> Iterator[str]:
    match resource["resourceType"]:
        case "DiagnosticReport":
            yield from (f"version/{each}" for each in identifier_values(resource, VERSION_SYSTEM))
        case "Observation":
            yield f"result/{resource['identifier'][0]['value'].rpartition('/')[2]}"
        case "DocumentReference":
            yield f"document/{resource['identifier'][0]['value'].removeprefix('urn:oid:')}"


def _without(report: Json, marks: list[Json]) -> Json:
    return report | {"identifier": [each for each in report["identifier"] if each not in marks]}


def _read_back(server: FhirServer, marked: Json) -> Json:
    """For a server that answers a write without the resource."""
    found = server.read("DiagnosticReport", marked["id"]) or {}
    if any(found.get(key) != marked[key] for key in ("status", "identifier")):
        raise _changed()
    return found


def _changed() -> TransientError:
    return TransientError("The report changed in the chart while the node was writing to it.")


def _etag(resource: Json) -> str:
    return f'W/"{resource.get("meta", {}).get("versionId")}"'


def _content(resource: Json) -> Json:
    meta = {k: v for k, v in resource.get("meta", {}).items() if k not in _SERVERS_OWN}
    return resource | {"meta": meta}


def _resolved(value: Any, targets: Mapping[str, str]) -> Any:
    """Only within a transaction does a server resolve a reference to an entry's `fullUrl`."""
    if isinstance(value, list):
        return [_resolved(each, targets) for each in value]
    if not isinstance(value, dict):
        return value
    return {
        key: targets.get(each, each) if key == "reference" else _resolved(each, targets)
        for key, each in value.items()
    }
