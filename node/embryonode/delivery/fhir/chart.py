"""Reads what a FHIR server holds of a report."""

from collections.abc import Iterable, Iterator, Sequence

from embryonode.delivery.fhir.server import FhirServer
from embryonode.delivery.outcomes import HeldError
from embryonode.domain.cohort import Document
from embryonode.domain.identifiers import derived_uuid
from embryonode.report.fhir.addresses import (
    DICOM_UID_SYSTEM,
    Address,
    Addresses,
    Chart,
    Json,
    attached_uids,
    identifier_values,
    unfinished,
)
from embryonode.report.fhir.labels import WITHDRAWN
from embryonode.report.versions import authors, result_codes


def read_context(server: FhirServer, report: Document, patient: str) -> Chart:
    """The embryos, the study and the devices. What has been withdrawn is never used again."""
    addresses, found, fresh_ids = Addresses(report), {}, {}
    for address in addresses.context:
        matches = search(server, address)
        standing = [each for each in matches if each.get("status") != WITHDRAWN]
        found[address] = _only(standing, address, patient)
        if matches and not standing:
            fresh_ids[address], found[address] = first_not_withdrawn(server, address)
    for device in map(addresses.device, authors(report)):
        found[device] = server.read(device.type, device.id)
    return Chart(patient, {address: each for address, each in found.items() if each}, fresh_ids)


def first_not_withdrawn(server: FhirServer, address: Address) -> tuple[str, Json | None]:
    """The node's id for it, and what is there. Each withdrawal moves it on to the next id."""
    resource_id = address.id
    while (found := server.read(address.type, resource_id)) and found.get("status") == WITHDRAWN:
        resource_id = str(derived_uuid("after", resource_id))
    return resource_id, found


def read_observations(
    server: FhirServer, versions: Sequence[Document], charted: Sequence[Json]
) -> dict[Address, Json]:
    """Those of one assessment, as its versions and the `charted` reports name them.

    Reads, unlike searches, never lag a write.
    """
    addresses = Addresses(versions[0])
    codes: list[str] = []
    for each in versions:
        codes += result_codes(each) + (each.predecessor.codes if each.predecessor else ())
    codes += [code for report in charted for code in unfinished(report, "result")]
    ids = [addresses.observation(code).id for code in codes]
    ids += [each for report in charted for each in ids_in(report.get("result", []), "Observation")]
    found = (server.read("Observation", each) for each in dict.fromkeys(ids))
    return {
        addresses.observation(code): observation
        for observation in found
        if observation and (code := addresses.code_of(observation))
    }


def document_uids(report: Json) -> list[str]:
    """Those that the report links to, and any that were written before their link could be."""
    return [*attached_uids(report), *unfinished(report, "document")]


def read_documents(
    server: FhirServer, report: Document, uids: Iterable[str]
) -> dict[Address, Json]:
    addresses = map(Addresses(report).document, dict.fromkeys(uids))
    return {each: found for each in addresses if (found := server.read(each.type, each.id))}


def ids_in(references: Iterable[Json], resource_type: str) -> Iterator[str]:
    for each in references:
        _, is_of_type, rest = each.get("reference", "").rpartition(f"{resource_type}/")
        if is_of_type:
            yield rest.split("/")[0]


def search(server: FhirServer, address: Address) -> list[Json]:
    return server.find(address.type, address.system, address.value)


def find_one(server: FhirServer, address: Address, patient: str) -> Json | None:
    return _only(search(server, address), address, patient)


def is_this_version(report: Document, current: Json) -> bool:
    return f"urn:oid:{report.uid}" in identifier_values(current, DICOM_UID_SYSTEM)


def check_subject(resource: Json, patient: str) -> None:
    reference = resource.get("subject", {}).get("reference")
    if reference and not f"/{reference.split('/_history/')[0]}".endswith(f"/{patient}"):
        raise HeldError(
            f"{resource['resourceType']}/{resource['id']} in the EHR is this embryo's, but belongs "
            "to another patient. Check whose embryo this is."
        )


def _only(matches: Sequence[Json], address: Address, patient: str) -> Json | None:
    if len(matches) > 1:
        raise HeldError(
            f"The EHR has {len(matches)} of {address.type} {address.value}. Remove the copies."
        )
    for resource in matches:
        check_subject(resource, patient)
    return matches[0] if matches else None
