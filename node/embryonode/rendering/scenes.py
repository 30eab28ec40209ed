"""A focal stack as the models saw it, and square views of it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
import PIL.Image
from numpy.typing import ArrayLike
from PIL.ImageColor import getrgb

from embryonode.domain import wording
from embryonode.domain.embryo import FocalStack
from embryonode.imaging.fusion import fuse, grey
from embryonode.imaging.planes import usable_planes
from embryonode.rendering.style import BACKDROP
from embryonode.sdk import Floats, Pixels

_MARGIN = 1.32
_MOST_GAIN = 2.2


class Window(NamedTuple):
    """A square, measured from the outer corner of the image's first pixel."""

    left: float
    top: float
    side: float

    @classmethod
    def around(cls, points: ArrayLike, margin: float = _MARGIN) -> "Window":
        corners = np.asarray(points, np.float64) + 0.5
        low, high = corners.min(axis=0), corners.max(axis=0)
        side = max(float((high - low).max()) * margin, 8)
        left, top = (low + high - side) / 2
        return cls(left, top, side)

    def place(self, points: ArrayLike, side: int) -> Floats:
        """Where an outline's points lie in a view of this window that is `side` pixels wide."""
        shares = (np.asarray(points, np.float64) + 0.5 - (self.left, self.top)) / self.side
        return np.asarray(shares.clip(-20, 20) * side - 0.5, np.float32)


@dataclass(frozen=True)
class Scene:
    stack: FocalStack
    pixels: Pixels | None
    """None where no plane can be read."""
    planes: int

    @classmethod
    def of(cls, stack: FocalStack) -> "Scene":
        planes = [grey(each) for each in usable_planes(stack)[0]]
        return cls(stack, fuse(planes) if planes else None, len(planes))

    @property
    def whole(self) -> Window:
        height, width = (1, 1) if self.pixels is None else self.pixels.shape
        side = max(height, width)
        return Window((width - side) / 2, (height - side) / 2, side)

    @property
    def caption(self) -> str:
        count = len(self.stack.planes)
        if self.pixels is None:
            return f"{hour_text(self.stack)}, cannot be read"
        share = str(count) if self.planes == count else f"{self.planes} of {count}"
        made = "one focal plane" if count == 1 else f"fused from {share} focal planes"
        return f"{hour_text(self.stack)}, {made}"

    def view(self, window: Window, side: int, *, brighten: bool = True) -> PIL.Image.Image:
        """Beyond the image's edge it is dark: nothing is made up. Brightening is linear."""
        backdrop = getrgb(BACKDROP)
        if self.pixels is None:
            return PIL.Image.new("RGB", (side, side), backdrop)
        height, width = self.pixels.shape
        zoom = side / max(window.side, 1)
        size = [max(round(each * min(zoom, 1)), 1) for each in (width, height)]
        source = cv2.resize(self.pixels, size, interpolation=cv2.INTER_AREA)
        x, y = zoom * width / size[0], zoom * height / size[1]
        # OpenCV counts from the centres of pixels.
        move = [[x, 0, (x - 1) / 2 - window.left * zoom], [0, y, (y - 1) / 2 - window.top * zoom]]
        if brighten:
            brightest = np.percentile(cv2.warpAffine(source, np.array(move), (side, side)), 99.7)
            source = cv2.convertScaleAbs(
                source, alpha=np.clip(235 / (brightest + 1), 1, _MOST_GAIN)
            )
        colour = cv2.cvtColor(source, cv2.COLOR_GRAY2RGB)
        shown = cv2.warpAffine(
            colour, np.array(move), (side, side), flags=cv2.INTER_CUBIC, borderValue=backdrop
        )
        return PIL.Image.fromarray(shown)


SceneOf = Callable[[FocalStack], Scene]
"""`Scene.of`, with a cache that lasts for as long as one report is being drawn."""


def hour_text(stack: FocalStack) -> str:
    hours = stack.hours_post_insemination
    return "Hour unknown" if hours is None else f"{wording.number(hours)} h"
