"""The `[cohort]` table of the configuration."""

import difflib

from pydantic import Field, field_validator

from embryonode.ranking.criteria import CRITERIA
from embryonode.sdk import Frozen

DEFAULT_ORDER = tuple(name for name in CRITERIA if name != "time-to-blastocyst")


class CohortSettings(Frozen):
    order: tuple[str, ...] = Field(
        default_factory=lambda: DEFAULT_ORDER,
        description="The criteria that rank a cycle's embryos, the weightiest first.",
    )
    rank_aneuploid: bool = Field(
        default=False, description="Whether an embryo entered as aneuploid is given a rank."
    )
    quiet_seconds: float = Field(
        default=30,
        ge=0,
        le=86400,
        description="How long a cohort must stay unchanged before its summary is issued.",
    )

    @field_validator("order")
    @classmethod
    def _names_criteria(cls, order: tuple[str, ...]) -> tuple[str, ...]:
        for name in order:
            if name not in CRITERIA:
                nearest = difflib.get_close_matches(name.lower(), CRITERIA, n=1) or CRITERIA
                raise ValueError(f"'{name}' is no criterion. Use {', '.join(nearest)}")
            if order.count(name) > 1:
                raise ValueError(f"'{name}' is listed twice")
        if all(CRITERIA[name].entered for name in order):
            raise ValueError("list at least one criterion that comes from the images")
        return order
