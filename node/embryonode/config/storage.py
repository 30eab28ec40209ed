"""The `[storage]` table: how much room is kept free, and how long things are kept."""

from pydantic import Field

from embryonode.sdk import Frozen


class StorageSettings(Frozen):
    min_free_megabytes: int = Field(
        default=1024, ge=0, description="With less room than this, images are refused."
    )
