"""What a plugin can add around the analysis: passages, input readers and destinations."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Protocol

from pydantic import Field, FiniteFloat

from embryonode.sdk.findings import Frozen, Meaning

_ONE_LINE = r"^[^\x00-\x1f]+$"


class Guidance(Frozen):
    """A sentence that a rationale gives, as it is, after a finding that it is about."""

    text: Annotated[str, Field(max_length=400, pattern=_ONE_LINE)]
    key: Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9-]{0,31}$")]
    """What the text is cited as, such as "smith-2024"."""
    source: Annotated[str, Field(max_length=400, pattern=_ONE_LINE)]
    """The whole reference, with edition and DOI."""
    about: Annotated[tuple[str, ...], Field(min_length=1)]
    """"code" for any value, "code=value" for one, and "code=?" for an uncertain one."""
    stages: tuple[str, ...] = ()
    """If given, it holds only for an embryo that is surely in one of these."""


class Capture(Frozen):
    """One image that a reader has taken out of a file. What the file does not state is None."""

    file: str
    """The name of a PNG, JPEG, BMP or TIFF file that it has written into the given folder."""
    embryo: Meaning
    """Equal for the images of one embryo, and only for those: "well 7", say."""
    hours: FiniteFloat | None = None
    """Post insemination."""
    run: Annotated[int, Field(ge=0)] | None = None
    """The number of the time point."""
    focal_offset_um: FiniteFloat | None = None
    pixel_size_um: Annotated[FiniteFloat, Field(gt=0)] | None = None


class Reader(Protocol):
    """Opens a kind of file that the node cannot. It sees all that the file holds."""

    @property
    def suffixes(self) -> Sequence[str]:
        """Such as ".acme"."""

    def unpack(self, file: Path, into: Path) -> Iterable[Capture]: ...


class Destination(Protocol):
    """Takes results somewhere. They name the patient."""

    @property
    def name(self) -> str:
        """That of its `[[destinations]]` table."""

    def deliver(self, files: Mapping[str, bytes]) -> None:
        """Take what a folder destination would write, by file name, and return once it is safe.

        After any exception it is called again with the same files, which must then add nothing.
        """
