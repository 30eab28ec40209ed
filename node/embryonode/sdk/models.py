"""A trained model as an analyser uses it."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Protocol

from pydantic import Field, JsonValue

from embryonode.sdk.findings import EvidenceMap, Frozen

if TYPE_CHECKING:
    from embryonode.sdk.embryo import Floats, TimePoint

View = Literal["fused", "plane"]
"""All focal planes fused, or the one in which the embryo is sharpest."""


class Transform(Frozen):
    """A class in `monai.transforms`, or the node's `NormalizeInterior`, and its arguments."""

    name: str
    arguments: dict[str, JsonValue] = Field(default_factory=dict)


class Preprocessing(Frozen):
    """From a time point to a network's input. Training and serving run this one description."""

    view: View
    transforms: tuple[Transform, ...]
    """Applied to the crop, which arrives as one channel of 224 x 224 grey levels."""


@dataclass(frozen=True)
class Prediction:
    probabilities: Floats
    """Calibrated; one for each of the model's classes."""
    strangeness: float
    """Distance from the training images. Beyond 1, the image is outside the model's domain."""


class Model(Protocol):
    @property
    def classes(self) -> tuple[str, ...]: ...

    @property
    def extras(self) -> Mapping[str, JsonValue]:
        """Whatever else its task learnt, such as the durations of stages."""

    @property
    def fingerprint(self) -> str:
        """Changes with the model. It belongs in the key of what a time point remembers."""

    def predict(self, time_point: TimePoint) -> Prediction:
        """For a network that classifies one image."""

    def probabilities(self, time_point: TimePoint) -> Floats:
        """Those of `predict`, without the cost of the domain check. They are not remembered."""

    def evidence_map(self, time_point: TimePoint, classes: Collection[str]) -> EvidenceMap | None:
        """Where the image speaks for these classes and not the others, if `attribute` can say."""

    def attribute(self, tokens: Floats, towards: Floats) -> Floats | None:
        """What each of the 16 x 16 patches adds to the outputs' sum, weighted by `towards`.

        `tokens` is the network's input: those of one layer, or of several stacked. It gives None
        for any other input, and for a network with an operator that the node cannot differentiate.
        """

    def input_of(self, time_point: TimePoint) -> Floats:
        """The backbone's tokens at the layer that the bundle names, or else the prepared crop."""

    def run(self, example: Floats, part: str | None = None) -> Floats:
        """The network's plain output for one input, neither with a batch axis.

        `part` names a further network of the bundle, such as one that encodes each frame.
        """

    def strangeness(self, time_point: TimePoint) -> float:
        """As in `Prediction`. The bundle needs a domain check."""
