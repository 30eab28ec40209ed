"""What the laboratory has entered about an embryo. None of it is measured by the node."""

from typing import Annotated, Literal

from pydantic import Field

from embryonode.sdk.findings import Frozen

_Count = Annotated[int, Field(ge=0, le=9)]
_TwoAndASmallThird = Annotated[float, Field(ge=2.1, le=2.1)]


class Facts(Frozen):
    """None stands for "not entered", never for "normal"."""

    pronuclei: _Count | _TwoAndASmallThird | None = None
    """A whole number, or 2.1 for two and a small third."""
    genetic_test: Literal["euploid", "mosaic", "aneuploid", "no-result"] | None = None
    fate: Literal["culture", "frozen", "transferred", "discarded", "excluded"] | None = None
    fragmentation_percent: Annotated[float, Field(ge=0, le=100)] | None = None
    stage_specific_cell_size: bool | None = None
    multinucleation: bool | None = None

    def updated(self, later: "Facts") -> "Facts":
        """What `later` does not state stays as it was."""
        return Facts(**self.model_dump() | later.model_dump(exclude_none=True))
