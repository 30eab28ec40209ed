"""Opens the archive that a `[[sources]]` table describes."""

from collections.abc import Sequence

from embryonode.config.sources import DicomSource, SourceSettings
from embryonode.errors import EmbryonodeError
from embryonode.pulling.dicomweb import DicomwebArchive
from embryonode.pulling.dimse import DimseArchive


def open_source(settings: SourceSettings, calling_ae: str) -> DimseArchive | DicomwebArchive:
    """Nothing is connected until it is used. Its `check` reads no patient's data."""
    if isinstance(settings, DicomSource):
        return DimseArchive(settings, calling_ae)
    return DicomwebArchive(settings)


def source_named(sources: Sequence[SourceSettings], name: str | None) -> SourceSettings:
    """The only source needs no name."""
    if not sources:
        raise EmbryonodeError("The configuration has no [[sources]] table. Check --config.")
    matching = [each for each in sources if name in (None, each.name)]
    if len(matching) != 1:
        names = ", ".join(each.name for each in sources)
        raise EmbryonodeError(f"Choose a source with --source: {names}.")
    return matching[0]
