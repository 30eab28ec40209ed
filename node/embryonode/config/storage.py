"""The `[storage]` table: how much room is kept free, and how long things are kept."""

from pydantic import Field

from embryonode.sdk import Frozen

_A_CENTURY = 36_500


class StorageSettings(Frozen):
    min_free_megabytes: int = Field(
        default=1024, ge=0, description="With less room than this, images are refused."
    )
    keep_images_days: int | None = Field(
        default=None,
        ge=1,
        le=_A_CENTURY,
        description="An embryo's images are removed this long after its last one came, if its "
        "work is done. Those that a signed report cites stay. Unset, all are kept.",
    )
    keep_unsigned: bool | None = Field(
        default=None,
        description="Keep the images of a report until somebody has signed it. Unset, they are "
        "kept if a destination takes only signed reports.",
    )
    keep_quarantined_days: int | None = Field(
        default=None,
        ge=1,
        le=_A_CENTURY,
        description="A quarantined object is removed this long after it came. Unset, it is kept.",
    )
