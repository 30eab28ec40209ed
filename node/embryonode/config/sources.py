"""The `[[sources]]` tables: archives that images can be pulled from."""

from typing import Annotated, Literal

from pydantic import Field

from embryonode.sdk import Frozen
from embryonode.transport.settings import DicomPeer, HttpPeer, Name, matching

Modality = Annotated[str, matching(r"[A-Z0-9_]{1,16}", "a modality is in capitals, such as GM")]


class Source(Frozen):
    name: Name = Field(description="What `pull` calls this source.")
    modalities: tuple[Modality, ...] = Field(
        default=("GM", "SM", "XC", "OT", "SC"),
        description="Series of any other modality are left behind.",
    )
    timeout_seconds: float = Field(
        default=120, gt=0, le=3600, description="How long the archive may be silent."
    )


class DicomSource(DicomPeer, Source):
    kind: Literal["dicom"] = Field(description="C-FIND and C-MOVE.")


class DicomwebSource(HttpPeer, Source):
    kind: Literal["dicomweb"] = Field(description="QIDO-RS and WADO-RS.")


SourceSettings = Annotated[DicomSource | DicomwebSource, Field(discriminator="kind")]
