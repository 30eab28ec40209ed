"""The `[rationale]` table of the configuration."""

from pathlib import Path

from pydantic import Field

from embryonode.sdk import Frozen


class RationaleSettings(Frozen):
    model: Path | None = Field(
        default=None, description="A GGUF language model that words the rationale."
    )
