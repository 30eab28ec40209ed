"""Identifiers derived from what they name, so that a repeated step mints the same ones."""

import json
import re
from uuid import UUID, uuid5

from embryonode.domain.embryo import Specimen

_NAMESPACE = UUID("a9bd0c7a-9686-4ba7-acd9-1d4e0ad6252a")


def derived_uuid(*parts: str | int) -> UUID:
    return uuid5(_NAMESPACE, json.dumps(parts))


def derived_uid(*parts: str | int) -> str:
    """The same UUID as a DICOM UID (PS3.5 B.2)."""
    return f"2.25.{derived_uuid(*parts).int}"


def file_stem(specimen: Specimen) -> str:
    """Readable, safe on any file system, and different for every embryo."""
    return stem_for(specimen.identifier, specimen.uid)


def stem_for(name: str, uid: str) -> str:
    safe = re.sub(r"\W+", "-", name)[:40].strip("-") or "embryo"
    return f"{safe}_{derived_uuid(uid).hex[:12]}"
