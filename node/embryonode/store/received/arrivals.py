"""A received object on its way into the store."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from embryonode.domain.cohort import Cohort
from embryonode.domain.instance import Instance
from embryonode.store.received.content import fingerprint_of
from embryonode.store.tables import ObjectState


class Arrival:
    def __init__(self, source: bytes | Path, calling_ae: str, received_at: datetime) -> None:
        """`source` is a Part 10 file. One in the store's `incoming` is moved, and never copied."""
        self.source = source
        self.calling_ae = calling_ae
        self.received_at = received_at
        self.fingerprint = fingerprint_of(source)
        self.size_bytes = len(source) if isinstance(source, bytes) else source.stat().st_size


@dataclass(frozen=True)
class ToKeep:
    arrival: Arrival
    instance: Instance
    due_at: datetime
    """Until when its embryo's analysis is put off."""
    cohort: Cohort | None = None


@dataclass(frozen=True)
class ToQuarantine:
    arrival: Arrival
    reason: str


Parcel = ToKeep | ToQuarantine


class Taken(NamedTuple):
    state: ObjectState | None = None
    """None for a resend."""
    embryo: int | None = None
    begins_burst: bool = False
    """Whether it put its embryo's receipt in the audit trail."""
