"""The `[rationale]` table of the configuration."""

from pathlib import Path

from pydantic import Field

from embryonode.sdk import Frozen


class RationaleSettings(Frozen):
    model: Path | None = Field(
        default=None,
        description="A GGUF language model that words the rationale. "
        "`embryonode models pull --language-model recommended` makes one.",
    )
    threads: int = Field(default=2, ge=1, le=256, description="CPU threads for that model.")
    budget_seconds: float = Field(
        default=20,
        ge=5,
        le=600,
        description="How long it may write for one report. The rest goes out as composed.",
    )
