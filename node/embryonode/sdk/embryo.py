"""What an analyser sees of an embryo: pixels and times, and nothing of the patient."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from embryonode.sdk.facts import Facts
from embryonode.sdk.findings import EvidenceMap, Finding
from embryonode.sdk.models import Model, Preprocessing, View

Pixels = NDArray[np.uint8]
Floats = NDArray[np.float32]
Fault = Literal["no-embryo", "several", "dark", "blurred", "cut-off", "too-small"]
T = TypeVar("T")


class UnreadableTimePointError(Exception):
    """None of a time point's planes can be decoded. The report already names them."""


@dataclass(frozen=True)
class Location:
    """Where the embryo is, in the pixels of the whole image."""

    outline: Floats
    """Rows of x and y around the cells, zona excluded. Empty where no embryo was found."""
    fault: Fault | None = None
    """Why the image is not fit to be judged."""

    @property
    def area_px(self) -> float:
        x, y = self.outline.astype(np.float64).T
        return float(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2)

    @property
    def diameter_px(self) -> float:
        """That of the circle with the same area."""
        return float(2 * np.sqrt(self.area_px / np.pi))


class TimePoint(Protocol):
    """The images taken at one time. Each step is computed when first asked for, and then shared.

    Every method but `remember` raises `UnreadableTimePointError` if no plane can be decoded.
    """

    @property
    def index(self) -> int: ...

    @property
    def hours(self) -> float | None:
        """Post insemination."""

    @property
    def pixel_size_um(self) -> float | None: ...

    def planes(self) -> Sequence[Pixels]:
        """The readable planes in order of focal offset, grey or RGB."""

    def image(self, view: View = "fused") -> Pixels:
        """The whole field, in grey."""

    def location(self) -> Location: ...

    def crop(self, view: View = "fused") -> Pixels:
        """A square around the embryo and its zona; the whole field if there is none."""

    def from_crop(self, points: Floats) -> Floats:
        """Rows of x and y, from shares of the crop's side to the pixels of the whole image."""

    def map_of(self, grid: Floats) -> EvidenceMap | None:
        """From a square grid over the crop, in any unit. Positive is for the finding's value.

        One finer than 32 x 32 is averaged down. None if it is zero everywhere.
        """

    def with_crop(self, crop: Pixels) -> "TimePoint":
        """This time point with another grey square, of any size, in place of its crop.

        It keeps the location, and nothing that is computed from it enters the shared caches.
        """

    def network_input(self, preprocessing: Preprocessing) -> Floats:
        """The crop after MONAI's transforms."""

    def features(self, preprocessing: Preprocessing, layer: int) -> Floats:
        """The shared backbone's tokens after layer 3, 6, 9 or 12: the class token, then patches."""

    def remember(self, key: str, compute: Callable[[], Floats]) -> Floats:
        """Keep a small result for as long as these images are unchanged and the cache has room.

        The key must name all else that the result depends on, such as a model's hash. It
        outlives a restart, so an analyser's `version` must change with its code.
        """


class Embryo(Protocol):
    @property
    def time_points(self) -> Sequence[TimePoint]:
        """Earliest first; never empty."""

    @property
    def findings(self) -> Mapping[str, Finding]:
        """What the analysers that ran before this one found, by code."""

    @property
    def facts(self) -> Facts: ...

    def model(self, bundle: Path) -> Model:
        """Load a model bundle, or the clinic's of the same name, and name it in the report."""

    def clinic_model(self, name: str) -> Model | None:
        """The bundle that the configuration gives for a task which ships none."""

    def skim(self, look: Callable[[TimePoint], T], points: Sequence[TimePoint]) -> list[T]:
        """What `look` gives for each point, for going through many frames of a recording quickly.

        It may be called in several threads at once, and its time point's `features` come from an
        8-bit backbone, a few per cent off, as do a model's fine-tuned blocks on top of them. So
        use it where frames vote, not where one decides.
        """
