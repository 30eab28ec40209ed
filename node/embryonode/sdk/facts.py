"""What the laboratory has entered about an embryo. None of it is measured by the node."""

from typing import Annotated, Literal

from pydantic import Field

from embryonode.sdk.findings import Frozen


class Facts(Frozen):
    """None stands for "not entered", never for "normal"."""

    pronuclei: Annotated[int, Field(ge=0, le=9)] | None = None
    genetic_test: Literal["euploid", "mosaic", "aneuploid", "no-result"] | None = None
    fate: Literal["culture", "frozen", "transferred", "discarded", "excluded"] | None = None
    fragmentation_percent: Annotated[float, Field(ge=0, le=100)] | None = None
    stage_specific_cell_size: bool | None = None
    multinucleation: bool | None = None
