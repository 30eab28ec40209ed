"""The pictures of one focal stack that models look at, in training as in serving."""

from collections.abc import Sequence
from dataclasses import dataclass

from embryonode.imaging.fusion import fuse, grey, sharpness
from embryonode.imaging.localisation import Detector, Square, crop_window, locate
from embryonode.sdk import Location, Pixels, View


@dataclass(frozen=True)
class Views:
    planes: Sequence[Pixels]
    fused: Pixels
    location: Location

    @classmethod
    def of(cls, planes: Sequence[Pixels], detector: Detector) -> "Views":
        fused = fuse([grey(plane) for plane in planes])
        return cls(planes, fused, locate(fused, detector))

    @property
    def nbytes(self) -> int:
        return self.fused.nbytes + sum(plane.nbytes for plane in self.planes)

    def image(self, view: View) -> Pixels:
        if view == "fused" or len(self.planes) == 1:
            return self.fused
        outline = self.location.outline
        cells = Square.around(outline, 1) if len(outline) else Square.whole(self.fused)
        return max(map(grey, self.planes), key=lambda plane: sharpness(cells.cut(plane)))

    def crop(self, view: View, side: int | None = None) -> Pixels:
        return crop_window(self.fused, self.location).cut(self.image(view), side)
