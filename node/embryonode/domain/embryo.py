"""An embryo and its images. Pixels stay on disk until an analyser asks for them."""

from collections.abc import Sequence
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Literal, Protocol

from pydantic import AwareDatetime, Field

from embryonode.sdk import Facts, Frozen

InseminationMethod = Literal["icsi", "ivf"]


class Patient(Frozen):
    id: str
    issuer: str = ""
    name: str = ""
    """A DICOM person name: family^given."""
    birth_date: date | None = None
    sex: str = ""

    @property
    def key(self) -> tuple[str, str]:
        """What makes two patients the same."""
        return self.issuer, self.id


class Study(Frozen):
    """What a result must repeat to be filed in a study. Date and time are as DICOM spells them."""

    uid: str
    id: str = ""
    accession: str = ""
    date: str = ""
    time: str = ""
    referring_physician: str = ""


class DicomReference(Frozen):
    study: Study
    series_uid: str
    sop_class_uid: str
    sop_instance_uid: str
    modality: str = ""


class Image(Frozen):
    """One focal plane at one time: an image file, a DICOM object, or one frame of either."""

    path: Path
    name: str
    """What a report calls it: a file's name or a SOP Instance UID."""
    fingerprint: str
    """Changes whenever the file's content does. Cached work is keyed by it."""
    frame: int | None = None
    """Counted from 0, or a .pdb file's row. None where the file has a single frame."""
    focal_offset_um: float | None = None
    pixel_size_um: float | None = None
    dicom: DicomReference | None = None
    misfiled: bool = False
    """Whether it lies in the study of another patient than the one that it was reassigned to."""

    @property
    def source(self) -> DicomReference | None:
        """What a result may be filed beside, and refer to."""
        return None if self.misfiled else self.dicom


class FocalStack(Frozen):
    """The planes taken at one time, in order of focal offset."""

    planes: Annotated[tuple[Image, ...], Field(min_length=1)]
    hours_post_insemination: float | None = None
    acquired_at: AwareDatetime | None = None
    run: int | None = None
    """The incubator's number for this time point."""

    @property
    def central_plane(self) -> Image:
        return self.planes[len(self.planes) // 2]


class Specimen(Frozen):
    """Which embryo this is, and whose."""

    uid: str
    """The DICOM Specimen UID: the sender's, or derived from the evidence that joined the images."""
    identifier: str
    """The laboratory's name for the embryo."""
    patient: Patient | None = None
    cycle: str = ""
    container: str = ""
    well: str = ""
    inseminated_at: AwareDatetime | None = None
    method: InseminationMethod | None = None
    simulated: bool = False
    facts: Facts = Facts()


class EmbryoRecord(Frozen):
    """The unit of work: a still, a stack, daily stills or a recording, earliest first."""

    specimen: Specimen
    stacks: Annotated[tuple[FocalStack, ...], Field(min_length=1)]


class Recording(Protocol):
    """An `EmbryoRecord`, or one whose stacks are read only when they are asked for."""

    @property
    def specimen(self) -> Specimen: ...

    @property
    def stacks(self) -> Sequence[FocalStack]: ...


class Timed(Protocol):
    @property
    def hours_post_insemination(self) -> float | None: ...

    @property
    def acquired_at(self) -> datetime | None: ...
