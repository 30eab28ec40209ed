"""The table `[plugins.NAME]` of a classifier."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, StrictBool


class Settings(BaseModel):
    """Any other key is one of the manifest's, and takes its place."""

    model_config = ConfigDict(frozen=True, extra="allow")

    name: str
    model: Path
    checked_here: StrictBool = False
    """The laboratory has found the model's confidence to hold on its own microscopes."""
