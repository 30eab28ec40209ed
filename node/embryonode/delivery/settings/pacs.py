"""Destinations that take DICOM."""

from typing import Literal, get_args

from pydantic import Field

from embryonode.delivery.settings.base import Target
from embryonode.transport.settings import DicomPeer, HttpPeer

SrClass = Literal["comprehensive-3d", "comprehensive", "enhanced"]


class TakesDicom(Target):
    sr_classes: tuple[SrClass, ...] = Field(
        default=get_args(SrClass),
        min_length=1,
        description="A report is written in the first of these SR classes that the PACS accepts.",
    )


class DicomSettings(DicomPeer, TakesDicom):
    kind: Literal["dicom"] = Field(description="The Structured Report, by C-STORE.")
    commitment: bool = Field(
        default=False, description="Count a delivery only once the PACS commits to keeping it."
    )
    commitment_minutes: float = Field(
        default=60, gt=0, le=10_080, description="How long to wait for that, before sending again."
    )


class DicomwebSettings(HttpPeer, TakesDicom):
    kind: Literal["dicomweb"] = Field(description="The Structured Report, by STOW-RS.")
