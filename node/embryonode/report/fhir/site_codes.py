"""Puts a site's own codes beside the node's."""

from typing import Any

from embryonode.report.codes import FHIR_SYSTEM, SiteCodes
from embryonode.report.fhir.addresses import Json


def with_site_codes(resource: Json, site_codes: SiteCodes) -> Json:
    """Doing it twice adds nothing, so it may hold what was read back from a chart."""
    mapped = {key: _within(value, site_codes) for key, value in resource.items()}
    for ours in resource.get("coding", ()):
        if ours.get("system") == FHIR_SYSTEM and (theirs := site_codes.get(ours.get("code"))):
            present = ((each.get("system"), each.get("code")) for each in mapped["coding"])
            if (theirs.system, theirs.code) not in present:
                display = {"display": theirs.display} if theirs.display else {}
                mapped["coding"].append({"system": theirs.system, "code": theirs.code, **display})
    return mapped


def _within(value: Any, site_codes: SiteCodes) -> Any:
    if isinstance(value, list):
        return [_within(each, site_codes) for each in value]
    return with_site_codes(value, site_codes) if isinstance(value, dict) else value
