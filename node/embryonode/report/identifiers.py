"""Identifiers derived from what they name, so that a repeated step mints the same ones."""

import json
from uuid import UUID, uuid5

from embryonode.domain.results import PluginRun

_NAMESPACE = UUID("a9bd0c7a-9686-4ba7-acd9-1d4e0ad6252a")


def derived_uuid(*parts: str | int) -> UUID:
    return uuid5(_NAMESPACE, json.dumps(parts))


def derived_uid(*parts: str | int) -> str:
    """The same UUID as a DICOM UID (PS3.5 B.2)."""
    return f"2.25.{derived_uuid(*parts).int}"


def device_uid(run: PluginRun) -> str:
    """A new plugin version or a retrained model is a new device, in DICOM and FHIR alike."""
    return derived_uid("device", run.name, run.version, *(model.sha256 for model in run.models))
