"""The `[[sources]]` tables: archives that images can be pulled from."""

from typing import Annotated, Literal

from pydantic import Field

from embryonode.transport.settings import DicomPeer, HttpPeer, Name


class DicomSource(DicomPeer):
    name: Name = Field(description="What `pull` calls this source.")
    kind: Literal["dicom"] = Field(description="C-FIND and C-MOVE.")


class DicomwebSource(HttpPeer):
    name: Name = Field(description="What `pull` calls this source.")
    kind: Literal["dicomweb"] = Field(description="QIDO-RS and WADO-RS.")


SourceSettings = Annotated[DicomSource | DicomwebSource, Field(discriminator="kind")]
