"""The SDK's `TimePoint`: over images on disk, skimmed, or with another crop."""

from collections.abc import Callable, Sequence
from dataclasses import astuple
from hashlib import blake2b
from typing import TYPE_CHECKING

import numpy as np

from embryonode.analysis.sealed import SealedStack
from embryonode.analysis.sharing.cache import Cache
from embryonode.domain.results import SkippedImage
from embryonode.imaging.evidence import evidence_map
from embryonode.imaging.localisation import Square, crop_window, detector_of
from embryonode.imaging.planes import usable_planes
from embryonode.imaging.views import Views
from embryonode.models.install import BACKBONE_LAYERS
from embryonode.sdk import (
    EvidenceMap,
    Floats,
    Location,
    Pixels,
    Preprocessing,
    UnreadableTimePointError,
    View,
)

if TYPE_CHECKING:
    from embryonode.analysis.sharing.shared_work import SharedWork

PICTURE_BYTES = 112 << 20


class StoredTimePoint:
    _arithmetic = "exact"
    _token_type: type[np.floating] = np.float32

    def __init__(self, index: int, stack: SealedStack, work: "SharedWork") -> None:
        self.index = index
        self.hours = stack.hours_post_insemination
        self.pixel_size_um = stack.pixel_size_um
        self._stack, self._work, self._backbone = stack, work, work.backbone
        self._pictures, self._tokens, self._results = work.pictures, work.tokens, work.results

    @property
    def skipped(self) -> tuple[SkippedImage, ...]:
        """The planes that proved unreadable, now or when the cached results were computed."""
        return self._work.results.get(self._key("skipped")) or ()

    def planes(self) -> Sequence[Pixels]:
        return self._pictures.once(self._key("planes"), self._decode)

    def image(self, view: View = "fused") -> Pixels:
        return self._views().image(view)

    def location(self) -> Location:
        return self._results.once(self._key("location"), lambda: self._views().location)

    def crop(self, view: View = "fused") -> Pixels:
        return self._views().crop(view)

    def from_crop(self, points: Floats) -> Floats:
        left, top, side = self._window()
        return np.asarray(points * side + (left, top), np.float32)

    def map_of(self, grid: Floats) -> EvidenceMap | None:
        return evidence_map(grid, Square(*self._window()))

    def with_crop(self, crop: Pixels) -> "StoredTimePoint":
        return _AlteredTimePoint(self, crop)

    def network_input(self, preprocessing: Preprocessing) -> Floats:
        # MONAI takes seconds to import, and a plugin that is being checked may not need it.
        from embryonode.imaging.preprocessing import CROP_SIDE, preprocess

        crop = self.crop(preprocessing.view)
        return preprocess(Square.whole(crop).cut(crop, CROP_SIDE), preprocessing)

    def features(self, preprocessing: Preprocessing, layer: int) -> Floats:
        def compute() -> Floats:
            segment = self._backbone.segment(layer)
            if layer == BACKBONE_LAYERS[0]:
                given = self.network_input(preprocessing)
            else:
                given = self.features(preprocessing, layer - 3)
            return np.asarray(segment(given), self._token_type)

        key = self._key(self._arithmetic, preprocessing.model_dump_json(), layer)
        return np.asarray(self._tokens.once(key, compute), np.float32)

    def remember(self, key: str, compute: Callable[[], Floats]) -> Floats:
        return self._results.once(self._key(self._arithmetic, key), lambda: np.array(compute()))

    def _window(self) -> list[int]:
        def compute() -> Floats:
            return np.array(astuple(crop_window(self.image(), self.location())), np.float32)

        return [int(each) for each in self._results.once(self._key("window"), compute)]

    def _views(self) -> Views:
        def compute() -> Views:
            views = Views.of(self.planes(), detector_of(self._work.localiser.network))
            views.fused.flags.writeable = views.location.outline.flags.writeable = False
            return views

        return self._pictures.once(self._key("views"), compute)

    def _decode(self) -> "_Planes":
        planes, skipped = usable_planes(self._stack.open())
        if skipped:
            self._work.results.keep(self._key("skipped"), skipped)
        if not planes:
            raise UnreadableTimePointError(skipped[0].reason)
        for pixels in planes:
            pixels.flags.writeable = False
        return _Planes(planes)

    def _key(self, *what: object) -> bytes:
        """A digest, since the planes' fingerprints are larger than most results."""
        return blake2b(f"{self._stack.content}{what!r}".encode(), digest_size=16).digest()


class SkimmedTimePoint(StoredTimePoint):
    """Its pictures go when it does, and its tokens are half the size, so a recording's all fit."""

    _arithmetic = "draft"
    _token_type = np.float16

    def __init__(self, original: StoredTimePoint) -> None:
        vars(self).update(vars(original))
        self._pictures, self._backbone = Cache(PICTURE_BYTES), original._work.draft


class _AlteredTimePoint(StoredTimePoint):
    def __init__(self, original: StoredTimePoint, crop: Pixels) -> None:
        if crop.dtype != np.uint8 or crop.ndim != 2 or not 0 < len(crop) == crop.shape[1]:
            raise ValueError(f"A crop is a square of uint8, not {crop.shape} of {crop.dtype}.")
        vars(self).update(vars(original))
        self._original, self._crop = original, crop
        self._pictures = self._tokens = self._results = Cache(PICTURE_BYTES)

    def planes(self) -> Sequence[Pixels]:
        return (self.image(),)

    def image(self, view: View = "fused") -> Pixels:
        field = self._original.image(view)
        return crop_window(field, self.location()).paste(self._crop, field)

    def location(self) -> Location:
        return self._original.location()

    def crop(self, view: View = "fused") -> Pixels:
        return self._crop


class _Planes(tuple[Pixels, ...]):
    @property
    def nbytes(self) -> int:
        return sum(plane.nbytes for plane in self)
