"""Destinations that take DICOM."""

from typing import Literal

from pydantic import Field

from embryonode.delivery.settings.base import Target
from embryonode.transport.settings import DicomPeer, HttpPeer


class DicomSettings(DicomPeer, Target):
    kind: Literal["dicom"] = Field(description="The Structured Report, by C-STORE.")


class DicomwebSettings(HttpPeer, Target):
    kind: Literal["dicomweb"] = Field(description="The Structured Report, by STOW-RS.")
