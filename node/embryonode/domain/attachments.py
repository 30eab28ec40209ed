"""The pictures and pages that follow a report. Nothing waits for them."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

from embryonode.domain.embryo import FocalStack
from embryonode.sdk import Frozen

PNG_MARK = ("Software", "embryonode")
"""The keyword and text of the first chunk after the header, in every PNG that the node draws."""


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


def is_own_picture(path: Path) -> bool:
    """Such a file shows an embryo, but under colours and captions: it is never to be analysed."""
    with suppress(OSError), path.open("rb") as file:
        return b"tEXt" + "\0".join(PNG_MARK).encode() in file.read(64)
    return False
