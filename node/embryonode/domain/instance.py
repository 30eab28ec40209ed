"""What one DICOM object's header says about its embryo."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, FiniteFloat

from embryonode.domain.embryo import DicomReference, Patient, Specimen
from embryonode.sdk import Frozen

Evidence = Literal["specimen-uid", "label", "series", "object"]
"""What joins an object to others. With "object", nothing does."""


class Frame(Frozen):
    """Where a frame lies in time and depth. What the sender did not state is None."""

    run: int | None = None
    """The sender's number for the time point."""
    hours_post_insemination: FiniteFloat | None = None
    acquired_at: AwareDatetime | None = None
    focal_offset_um: FiniteFloat | None = None


class Instance(Frozen):
    embryo_key: str
    """An opaque hash. Equal keys are positive evidence of one embryo."""
    evidence: Evidence
    is_placed: bool = False
    """Whether a person chose its embryo, so that no earlier split moves it."""
    profile: str
    route: str | None = None
    """None where the configuration had no routes."""
    specimen: Specimen
    dicom: DicomReference
    frames: tuple[Frame, ...]
    entered_at: AwareDatetime | None = None
    """Set where the object is no image and has no frames, but holds the specimen's `facts`."""
    series_number: int | None = None
    instance_number: int | None = None
    pixel_size_um: FiniteFloat | None = None
    doubt: str | None = None
    """Why a person must look before this object is analysed."""

    @property
    def sop_instance_uid(self) -> str:
        return self.dicom.sop_instance_uid

    @property
    def entry_order(self) -> tuple[float, str]:
        """Earlier entries first, whichever arrived first."""
        return self.entered_at.timestamp() if self.entered_at else 0, self.sop_instance_uid

    @property
    def patient(self) -> Patient | None:
        """None where the object has no Patient ID."""
        return self.specimen.patient


@dataclass(frozen=True)
class StoredInstance:
    instance: Instance
    path: Path
    fingerprint: str
    number: int | None = None
    """Its row in the index. Later arrivals have higher ones."""
    misfiled: bool = False
    """As in `Image`."""
