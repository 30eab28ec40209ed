"""The pictures and pages that follow a report. Nothing waits for them."""

from typing import Literal

from embryonode.domain.embryo import FocalStack
from embryonode.sdk import Frozen


class Attachment(Frozen):
    uid: str
    """Derived from its report's, and the SOP Instance UID of its DICOM object."""
    name: str
    """Safe in a file name, and different for each of a report's attachments: "overlay", say."""
    title: str
    media_type: Literal["image/png", "application/pdf"]
    stacks: tuple[FocalStack, ...] = ()
    """What a picture is made from."""

    @property
    def is_picture(self) -> bool:
        return self.media_type == "image/png"


class Rendered(Frozen):
    attachment: Attachment
    content: bytes
