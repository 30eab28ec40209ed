"""Explanations that cost many predictions, and so come after the report."""

from collections.abc import Callable
from typing import Annotated, Protocol, Self, runtime_checkable

from pydantic import Field, FiniteFloat, model_validator

from embryonode.sdk.embryo import Embryo, Floats, Pixels, TimePoint
from embryonode.sdk.findings import Finding, Frozen, Outline, Value


class Region(Frozen):
    outline: Outline
    weight: FiniteFloat
    """What its presence adds to the probability of the value. Negative speaks against it."""


class Explanation(Frozen):
    """The regions of one image that a finding rests on, or why they are not shown."""

    code: str
    value: Value
    time_point: int
    method: str
    """Such as "LIME, 200 perturbations"."""
    regions: Annotated[tuple[Region, ...], Field(max_length=64)] = ()
    """The weightiest first, for or against."""
    fidelity: FiniteFloat | None = None
    """R squared between it and the analyser, on perturbations that it was not fitted to."""
    withheld: str | None = None

    @model_validator(mode="after")
    def _shows_or_says_why_not(self) -> Self:
        if bool(self.regions) == bool(self.withheld):
            raise ValueError(f"Explaining '{self.code}' needs either regions or `withheld`.")
        return self


@runtime_checkable
class BatchPredictor(Protocol):
    """An analyser with this method can be explained."""

    def predict_batch(self, embryo: Embryo, finding: Finding, crops: Pixels) -> Floats:
        """The probability of the finding's value in each of some grey, square images.

        They are altered copies of the crop of the finding's first evidence, stacked on axis 0.
        """


@runtime_checkable
class Explainer(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def version(self) -> str: ...

    def explain(
        self, time_point: TimePoint, finding: Finding, predict: Callable[[Pixels], Floats]
    ) -> Explanation:
        """`predict` is the `predict_batch` of the analyser that gave the finding."""
